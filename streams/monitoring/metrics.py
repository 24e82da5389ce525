"""A worker's Prometheus metrics. No label holds anything that a user sent."""

from prometheus_client import Counter, Gauge, Histogram

CHECKINS = Counter("sojourn_checkins", "Check-ins processed, by what became of them", ["outcome"])
REJECTED = Counter("sojourn_rejected", "Raw records rejected", ["reason"])
PUBLISHED = Counter("sojourn_published", "Output records that Kafka acknowledged", ["topic"])
REFUSED = Counter("sojourn_refused_commits", "Commits that Redis refused because the worker's view was stale")
AGENT_ERRORS = Counter("sojourn_agent_errors", "Steps that failed, and were tried again")
# Totals of the whole deployment. Most are found at start-up, where a counter's rise would not be seen.
LOST = Gauge("sojourn_lost_records", "Records that expired before they were read", ["topic"])
LOG_RESETS = Gauge("sojourn_log_resets", "Times that a partition was found cut or replaced", ["topic"])
LAST_LOSS = Gauge("sojourn_last_loss_timestamp_seconds", "When either was last found; 0 if never")
LATENCY = Histogram(
    "sojourn_latency_seconds",
    "From the producer's timestamp to the acknowledged outputs, for the oldest check-in of each step",
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)
INTAKE_LAG = Gauge("sojourn_intake_lag_records", "Raw records that wait for this worker's intake")
AGENT_LAG = Gauge("sojourn_agent_lag_batches", "Batches that wait in this worker's partitions")
OUTBOX = Gauge("sojourn_outbox_depth", "Entries that wait in the outboxes of this worker's partitions")
PARTITIONS = Gauge("sojourn_partitions", "Partitions that this worker owns")
CACHE = Gauge("sojourn_cache_bytes", "Memory in cached trajectories")
HEALTHY = Gauge("sojourn_healthy", "1 when /healthz passes")
PART_HEALTHY = Gauge("sojourn_part_healthy", "1 when /healthz has nothing to say of this part", ["part"])
REFITS = Counter("sojourn_refits", "Refits that this worker ran", ["outcome"])
REFIT_SECONDS = Gauge("sojourn_refit_seconds", "How long the current snapshot took to make")
SNAPSHOT_AGE = Gauge("sojourn_snapshot_age_seconds", "Time since the current snapshot was published")
