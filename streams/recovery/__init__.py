"""What brings Redis and Kafka back into line after a crash, a restore or a lost log."""
