"""Both papers' experiments, on any trace and through the real engine."""
