"""Give every method the same time, on one thread, and print the training loss that it reaches.

    python perf/methods.py [--seconds 0.1] [--init-range R] [TABLE.csv ...]

The problems are the noise-free functions, and any tables, with a header and the target last, for
20 hidden neurons. All data is standardised. Each figure is a median over the seeds.
"""

import argparse
import statistics
from pathlib import Path

import numpy as np
from problems import FUNCTIONS, sample_function, standardise

from nbtrain import BFGS, DFP, LM, MLM, Backprop, Descent, Network, train

METHODS = {
    "LM": LM(),
    "BFGS": BFGS(),
    "BFGS, doubling": BFGS(line_search="doubling"),
    "BFGS, not self-scaled": BFGS(self_scaled=False),
    "BFGS, layer-wise": BFGS(layerwise=True),
    "BFGS, layer-wise, doubling": BFGS(layerwise=True, line_search="doubling"),
    "DFP": DFP(),
    "DFP, doubling": DFP(line_search="doubling"),
    "DFP, layer-wise": DFP(layerwise=True),
    "DFP, layer-wise, Wolfe": DFP(layerwise=True, line_search="wolfe"),
    "Backprop": Backprop(),
    "Backprop, unshuffled": Backprop(shuffle=False),
    "Descent": Descent(),
    "Descent, doubling": Descent(line_search="doubling"),
    "MLM": MLM(),
}


def generate_problems(tables):
    """Yield a name, the layer sizes, the inputs and the targets."""
    for name, (sizes, rows, half_range, function, _) in FUNCTIONS.items():
        yield name, sizes, *sample_function(sizes, rows, half_range, function)
    for table in tables:
        data = np.loadtxt(table, delimiter=",", skiprows=1)
        data = standardise(data, data)
        yield Path(table).stem, (data.shape[1] - 1, 20, 1), data[:, :-1], data[:, -1]


def measure_median_loss(method, sizes, x, y, arguments):
    train(Network(sizes), x, y, method, max_iter=1, threads=1)  # compiles
    rules = {"max_iter": 10**9, "max_seconds": arguments.seconds, "threads": 1}
    return statistics.median(
        train(
            Network(sizes, seed=seed, init_range=arguments.init_range), x, y, method, **rules
        ).loss
        for seed in range(arguments.seeds)
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE.csv")
    parser.add_argument("--seconds", type=float, default=0.1)
    parser.add_argument("--seeds", type=int, default=7)
    parser.add_argument("--init-range", type=float, help="as for Network")
    arguments = parser.parse_args()
    problems = {name: problem for name, *problem in generate_problems(arguments.tables)}
    print(f"{'':<26}", *(f"{name:>14}" for name in [*problems, "geometric mean"]))
    for name, method in METHODS.items():
        losses = [measure_median_loss(method, *problem, arguments) for problem in problems.values()]
        losses.append(statistics.geometric_mean(losses))
        print(f"{name:<26}", *(f"{loss:>14.2g}" for loss in losses), flush=True)


if __name__ == "__main__":
    main()
