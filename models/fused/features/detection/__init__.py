"""The detector's features, for each pair. The groups, in order: pair, rhythm, endpoints."""
