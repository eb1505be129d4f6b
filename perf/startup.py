"""Time a new process that imports nbtrain, fits and predicts: with an empty cache, then a warm one.

python perf/startup.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = 5
SCRIPT = """
import numpy as np, nbtrain
x = np.random.default_rng(0).normal(size=({rows}, 8))
nbtrain.fit(x, np.sin(x[:, 0]), max_iter=10).predict(x)
"""


def time_process(rows, cache):
    start = time.perf_counter()
    command = [sys.executable, "-c", SCRIPT.format(rows=rows)]
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - start


def time_cold_and_warm(rows):
    with tempfile.TemporaryDirectory() as cache:
        return time_process(rows, cache), time_process(rows, cache)


def format_times(times):
    return f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def main():
    # Few rows run in one compiled loop, and many over shards: each compiles its own kernels.
    for rows in 200, 10_000:
        cold, warm = zip(*(time_cold_and_warm(rows) for _ in range(ROUNDS)), strict=True)
        print(f"{rows:>6} rows: first run {format_times(cold)}, later runs {format_times(warm)}")


if __name__ == "__main__":
    main()
