"""The path of a check-in, from Kafka to its alert: `intake`, `agent`, then `processor`."""
