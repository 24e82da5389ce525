"""The outside world: records, settings, files, Redis, Kafka and webhooks."""
