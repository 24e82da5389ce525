rule_files: [../../../infra/prometheus/alerts.yml]

tests:
  - name: a worker that is down is a warning, and all of them are critical
    interval: 1m
    input_series:
      - {series: 'up{job="sojourn",instance="a"}', values: 0x30}
      - {series: 'up{job="sojourn",instance="b"}', values: 1x10 0x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: SojournNoWorker, exp_alerts: []}
      - eval_time: 10m
        alertname: SojournWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, job: sojourn, instance: a}
            exp_annotations:
              summary: A worker does not answer. The others have its partitions.
      - eval_time: 15m
        alertname: SojournNoWorker
        exp_alerts:
          - exp_labels: {severity: critical, job: sojourn}
            exp_annotations:
              summary: No worker answers. The last line of a worker's log says why it stopped.
      - {eval_time: 15m, alertname: SojournWorkerDown, exp_alerts: []}

  - name: workers that are no longer scraped are missed
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: SojournNoWorker
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker answers. The last line of a worker's log says why it stopped.

  - name: a part that stays down or flaps is reported, and a blip is not
    interval: 1m
    input_series:
      - {series: 'sojourn_part_healthy{part="webhooks"}', values: 0 0 0 1 0 0 0 1 0 0 0}
      - {series: 'sojourn_part_healthy{part="agent"}', values: 1x6 0 1x3}
    alert_rule_test:
      - eval_time: 8m
        alertname: SojournUnhealthy
        exp_alerts:
          - exp_labels: {severity: critical, part: webhooks}
            exp_annotations:
              summary: "Held up in webhooks. `sojourn status` and /healthz name the cause."
      - eval_time: 10m
        alertname: SojournUnhealthy
        exp_alerts:
          - exp_labels: {severity: critical, part: webhooks}
            exp_annotations:
              summary: "Held up in webhooks. `sojourn status` and /healthz name the cause."

  - name: a lag that grows or stands is reported, and one that shrinks is not
    interval: 1m
    input_series:
      - {series: 'sojourn_intake_lag_records{instance="a"}', values: 20000+100x20}
      - {series: 'sojourn_intake_lag_records{instance="b"}', values: 900000-1000x20}
      - {series: 'sojourn_agent_lag_batches{instance="a"}', values: 500x20}
      - {series: 'sojourn_agent_lag_batches{instance="b"}', values: 900-10x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: SojournIntakeFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Check-ins arrive faster than this worker reads them.
      - eval_time: 15m
        alertname: SojournAgentFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Check-ins arrive faster than this worker stores them.

  - name: repeated errors are reported, and a single one is not
    interval: 1m
    input_series:
      - {series: 'sojourn_agent_errors_total{instance="a"}', values: 0+1x20}
      - {series: 'sojourn_agent_errors_total{instance="b"}', values: 0 1x19}
    alert_rule_test:
      - eval_time: 17m
        alertname: SojournAgentErrors
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The agent keeps meeting errors, which its log names.

  - name: a loss is reported for an hour, also one that was found at start-up
    interval: 1m
    input_series:
      - {series: 'sojourn_last_loss_timestamp_seconds{job="hit"}', values: 1x70}
      - {series: 'sojourn_last_loss_timestamp_seconds{job="whole"}', values: 0x70}
    alert_rule_test:
      - eval_time: 1m
        alertname: SojournRecordsLost
        exp_alerts:
          - exp_labels: {severity: critical, job: hit}
            exp_annotations:
              summary: Kafka lost records before they were stored. `sojourn status` has the count.
      - {eval_time: 65m, alertname: SojournRecordsLost, exp_alerts: []}

  - name: a feed that is all rejected is reported, and a few rejects are not
    interval: 1m
    input_series:
      - {series: 'sojourn_healthy{job="broken"}', values: 1x20}
      - {series: 'sojourn_rejected_total{job="broken"}', values: 0+5x20}
      - {series: 'sojourn_healthy{job="good"}', values: 1x20}
      - {series: 'sojourn_rejected_total{job="good"}', values: 0+5x20}
      - {series: 'sojourn_checkins_total{job="good"}', values: 0+500x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: SojournManyRejected
        exp_alerts:
          - exp_labels: {severity: warning, job: broken}
            exp_annotations:
              summary: Over one record is rejected for every ten check-ins. See `sojourn tail rejected`.

  - name: failed refits are reported once the snapshot is old
    interval: 1m
    input_series:
      - {series: 'sojourn_refits_total{job="failing",outcome="failed"}', values: 0+1x40}
      - {series: 'sojourn_snapshot_age_seconds{job="failing"}', values: 60+60x40}
      - {series: 'sojourn_refits_total{job="quiet",outcome="failed"}', values: 1x40}
      - {series: 'sojourn_snapshot_age_seconds{job="quiet"}', values: 60+60x40}
    alert_rule_test:
      - {eval_time: 10m, alertname: SojournRefitsFailing, exp_alerts: []}
      - eval_time: 35m
        alertname: SojournRefitsFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: failing}
            exp_annotations:
              summary: Refits fail, so homes and the snapshot are out of date.

  - name: failed refits are reported when there has never been a snapshot
    interval: 1m
    input_series:
      - {series: 'sojourn_refits_total{job="new",outcome="failed"}', values: 1+1x5}
      - {series: 'sojourn_snapshot_age_seconds{job="new"}', values: 0x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: SojournRefitsFailing, exp_alerts: []}
      - eval_time: 4m
        alertname: SojournRefitsFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: new}
            exp_annotations:
              summary: Refits fail, so homes and the snapshot are out of date.

  - name: a lasting backlog of webhooks is reported
    interval: 1m
    input_series:
      - {series: 'sojourn_webhook_lag_records{instance="a"}', values: 6000x15}
    alert_rule_test:
      - {eval_time: 5m, alertname: SojournWebhookBacklog, exp_alerts: []}
      - eval_time: 12m
        alertname: SojournWebhookBacklog
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: Webhooks wait, because the receiver is slower than the alerts.

  - name: a dropped webhook is reported, and history is not
    interval: 1m
    input_series:
      - {series: 'sojourn_webhooks_total{job="sojourn",outcome="expired"}', values: 0 0 1x5}
      - {series: 'sojourn_webhooks_total{job="sojourn",outcome="historical"}', values: 0+900x7}
    alert_rule_test:
      - eval_time: 5m
        alertname: SojournWebhooksDropped
        exp_alerts:
          - exp_labels: {severity: warning, job: sojourn, outcome: expired}
            exp_annotations:
              summary: "Webhooks were not delivered: expired."
