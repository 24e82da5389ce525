"""The engine and its two drivers: replay from a file, and Faust from Kafka."""
