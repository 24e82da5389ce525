"""What a worker reads from Redis and keeps in memory, and how it is erased."""
