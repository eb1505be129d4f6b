"""Plot an iteration's time and a run's memory against the rows, weights, outputs and threads.

    python perf/scaling.py [SIZES [ROWS]] [--methods lm bfgs] [--points 6] [--out DIR]

Each panel varies one quantity from SIZES on ROWS rows and one thread, by default 8-20-1 and 10,000:
the rows by a factor of 100 each way, the hidden layers by 10, and the outputs from 1 to 32. The
threads share 20 times the rows. Memory is the peak that `train` allocates, beyond the data.
"""

import machine  # isort: split

import argparse
import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from problems import make_synthetic_data, parse_sizes

import nbtrain

METHODS = ["lm", "bfgs", "mlm", "dfp", "descent", "backprop"]
ITERATIONS = 5


def make_sweeps(sizes, row_count, point_count):
    """Return the (sizes, rows, threads) of each point, for each axis."""
    inputs, *hidden, outputs = sizes

    def space_points(low, high):
        points = np.geomspace(max(low, 1), high, point_count)
        return np.unique(points.round().astype(int)).tolist()

    def scale_hidden(width):
        return inputs, *(max(round(size * width / hidden[0]), 1) for size in hidden), outputs

    widths = space_points(hidden[0] / 10, 10 * hidden[0])
    return {
        "rows": [(sizes, rows, 1) for rows in space_points(row_count / 100, 100 * row_count)],
        "weights": [(scale_hidden(width), row_count, 1) for width in widths],
        "outputs": [((inputs, *hidden, count), row_count, 1) for count in space_points(1, 32)],
        "threads": [(sizes, 20 * row_count, count) for count in space_points(1, os.cpu_count())],
    }


def measure_run(method, sizes, rows, threads):
    """Return the milliseconds per iteration, and the peak megabytes."""
    x, y = make_synthetic_data(sizes, rows)

    def run():
        net, start = nbtrain.Network(sizes), time.perf_counter()
        result = nbtrain.train(net, x, y, method, max_iter=ITERATIONS, threads=threads)
        return (time.perf_counter() - start) / max(result.iterations, 1)

    seconds = min(run() for _ in range(3))
    tracemalloc.start()
    run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return 1e3 * seconds, peak / 1e6


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("sizes", nargs="?", type=parse_sizes, default="8-20-1", metavar="SIZES")
    parser.add_argument("rows", nargs="?", type=int, default=10_000, metavar="ROWS")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS[:3])
    parser.add_argument("--points", type=int, choices=range(1, 21), default=6, metavar="N")
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR")
    machine.add_avx2_option(parser)
    arguments = parser.parse_args()
    if len(arguments.sizes) < 3 or min(*arguments.sizes, arguments.rows) < 1:
        parser.error("SIZES needs a hidden layer, and all sizes and ROWS must be positive")
    sweeps = make_sweeps(arguments.sizes, arguments.rows, arguments.points)

    figure = Figure((12, 5.5), layout="constrained")
    panels = figure.subplots(2, 4, sharex="col", subplot_kw={"xscale": "log", "yscale": "log"})
    print(f"{'axis':<8} {'method':<8} {'value':>9} {'ms':>10} {'MB':>9}")
    for (axis, problems), column in zip(sweeps.items(), panels.T, strict=True):
        for method in arguments.methods:
            points = []
            for sizes, rows, threads in problems:
                weights = len(nbtrain.Network(sizes).weights)
                value = dict(rows=rows, weights=weights, outputs=sizes[-1], threads=threads)[axis]
                points.append((value, *measure_run(method, sizes, rows, threads)))
                print("{:<8} {:<8} {:>9} {:>10.4g} {:>9.3g}".format(axis, method, *points[-1]))
            values, *measured = zip(*points, strict=True)
            for axes, measurements in zip(column, measured, strict=True):
                axes.plot(values, measurements, "o-", label=method)
        column[1].set_xlabel(axis)
    panels[1, 3].set_xticks(values, map(str, values))
    panels[1, 3].set_xticks([], minor=True)
    panels[0, 0].set_ylabel("ms for an iteration")
    panels[1, 0].set_ylabel("MB")
    panels[0, 0].legend()
    arguments.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.out / "scaling.png")
    print(f"Wrote scaling.png in {arguments.out}")


if __name__ == "__main__":
    main()
