"""Kafka: clients, topics, and the batches that travel between the intake and the agents."""
