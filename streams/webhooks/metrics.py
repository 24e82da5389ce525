"""The webhooks' Prometheus metrics. Only a worker that sends webhooks has them."""

from enum import StrEnum, auto

from prometheus_client import Counter, Gauge


class Outcome(StrEnum):
    DELIVERED = auto()
    REFUSED = auto()  # with status 422
    HISTORICAL = auto()  # too old already when it was published
    EXPIRED = auto()  # became too old while it waited
    FORGOTTEN = auto()
    COOLDOWN = auto()
    INVALID = auto()  # no gap record


MESSAGES = Counter("sojourn_webhooks", "Alerts and retractions, by what became of them", ["outcome"])
FAILED_ATTEMPTS = Counter("sojourn_webhook_failed_attempts", "POSTs that got no 2xx")
LAG = Gauge("sojourn_webhook_lag_records", "Records of the gaps topic that wait for this worker's webhooks")

for outcome in Outcome:  # Prometheus sees no increase in a series that starts above zero
    MESSAGES.labels(outcome)
