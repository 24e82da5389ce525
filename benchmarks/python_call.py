"""Print the seconds that a function of the Python API takes on a trace that is already in memory.

Benchmarks run this as a command, with the function's name and a CSV file, to measure its memory apart.
"""

import sys
import time

import polars as pl

import sojourn

name, path = sys.argv[1:]
function = getattr(sojourn, name)
frame = pl.read_csv(path, try_parse_dates=True)
function(frame.head(2_000))  # loads the compiled code

start = time.perf_counter()
function(frame)
print(time.perf_counter() - start)
