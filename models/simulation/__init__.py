"""Seeded cities, people and visits, shaped like real check-in traces. For demos and benchmarks only."""
