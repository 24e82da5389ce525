# Alert rules for the workers' metrics. They expect the scrape job's name to start with "sojourn".
groups:
  - name: sojourn.checkins
    rules:
      - alert: SojournNoWorker
        expr: max by (job) (up{job=~"sojourn.*"}) == 0 or absent(up{job=~"sojourn.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers. The last line of a worker's log says why it stopped.

      - alert: SojournWorkerDown
        expr: up{job=~"sojourn.*"} == 0 and on (job) max by (job) (up) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker does not answer. The others have its partitions.

      - alert: SojournUnhealthy
        # Also a part that recovers for a moment between its failures.
        expr: avg_over_time(sojourn_part_healthy[4m]) < 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Held up in {{ $labels.part }}. `sojourn status` and /healthz name the cause."

      - alert: SojournIntakeFallingBehind
        expr: sojourn_intake_lag_records > 10000 and deriv(sojourn_intake_lag_records[5m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Check-ins arrive faster than this worker reads them.

      - alert: SojournAgentFallingBehind
        expr: sojourn_agent_lag_batches > 100 and deriv(sojourn_agent_lag_batches[5m]) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Check-ins arrive faster than this worker stores them.

      - alert: SojournAgentErrors
        expr: increase(sojourn_agent_errors_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent keeps meeting errors, which its log names.

      - alert: SojournRecordsLost
        expr: time() - max by (job) (sojourn_last_loss_timestamp_seconds > 0) < 3600
        labels: {severity: critical}
        annotations:
          summary: Kafka lost records before they were stored. `sojourn status` has the count.

      - alert: SojournManyRejected
        expr: >-
          sum by (job) (rate(sojourn_rejected_total[10m]))
          > 0.1 * (sum by (job) (rate(sojourn_checkins_total[10m])) or 0 * max by (job) (sojourn_healthy))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over one record is rejected for every ten check-ins. See `sojourn tail rejected`.

      - alert: SojournRefitsFailing
        expr: >-
          sum by (job) (increase(sojourn_refits_total{outcome="failed"}[30m])) > 0
          and min by (job) (sojourn_snapshot_age_seconds) > 1800
          or sum by (job) (sojourn_refits_total{outcome="failed"}) > 2
          and max by (job) (sojourn_snapshot_age_seconds) == 0
        labels: {severity: warning}
        annotations:
          summary: Refits fail, so homes and the snapshot are out of date.

  - name: sojourn.webhooks
    rules:
      - alert: SojournWebhookBacklog
        expr: sojourn_webhook_lag_records > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Webhooks wait, because the receiver is slower than the alerts.

      - alert: SojournWebhooksDropped
        expr: sum by (job, outcome) (increase(sojourn_webhooks_total{outcome=~"refused|expired"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Webhooks were not delivered: {{ $labels.outcome }}."
