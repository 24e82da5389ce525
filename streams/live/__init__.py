"""The live driver. A check-in goes from Kafka to its alert through `intake`, `agent` and `processor`."""
