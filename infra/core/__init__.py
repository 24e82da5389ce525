"""What files, Kafka and Redis share: ids, partitions, local time and packed check-ins."""
