"""When and how a worker makes the next snapshot."""
