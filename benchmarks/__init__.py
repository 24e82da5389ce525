"""Benchmarks. `python -m benchmarks` runs them all; `python -m benchmarks.NAME --help` shows one's flags."""
