"""`sojourn serve`: the HTTP API, and the live page on top of the same reads."""
