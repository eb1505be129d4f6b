"""Table I and figures 3 to 6 of Wilamowski, Iplikci, Kaynak and Efe: modified LM on parity.

    python examples/wilamowski.py [--seeds 1000] [--picture wilamowski.png]

The paper gives no protocol. docs/reproduction.md explains these, and discusses the results.
"""

import argparse
import itertools
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from nbtrain import LM, MLM, Network, Status, plots, train

# name: (inputs, hidden neurons)
PROBLEMS = {"XOR/2": (2, 2), "Parity-3/2": (3, 2), "Parity-3/3": (3, 3), "Parity-4/6": (4, 6)}
PAPER = {"Paper, derivative": (50, 64, 45, 175), "Paper, slope": (36, 46, 35, 134)}
PLOTTED_SEED_COUNT = 10


class Protocol(NamedTuple):
    target: float  # magnitude of the targets
    init_range: float
    mu_down: float
    sse: float  # success threshold for the sum of squared errors
    max_iter: int


TABLE_I = Protocol(target=0.5, init_range=0.5, mu_down=0.5, sse=0.2, max_iter=500)
SATURATED = Protocol(target=0.9, init_range=4, mu_down=0.1, sse=0.01, max_iter=1000)


def make_methods(protocol):
    damping = {"mu": 0.01, "mu_up": 10, "mu_down": protocol.mu_down}
    textbook = {"damping": "marquardt", "geodesic": False, **damping}
    return {
        "MLM, derivative": MLM(**damping),
        "MLM, slope": MLM(**damping, slope=True),
        "LM, derivative": LM(**textbook),
        "LM, slope": LM(**textbook, slope=True),
    }


def train_seeds(problem, method, protocol, seed_count):
    inputs, hidden = PROBLEMS[problem]
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=inputs)))
    y = protocol.target * np.where((x > 0).sum(axis=1) % 2 == 1, 1, -1)
    results = []
    for seed in range(seed_count):
        net = Network((inputs, hidden, 1), output="tanh", seed=seed, init_range=protocol.init_range)
        goal = protocol.sse / len(x)
        results.append(train(net, x, y, method, goal=goal, max_iter=protocol.max_iter))
    return results


def summarise_runs(results):
    """Return the mean iteration count of the successful runs, and their percentage."""
    counts = [result.iterations for result in results if result.status == Status.GOAL]
    return np.mean(counts) if counts else np.nan, 100 * len(counts) / len(results)


def print_row(label, cells):
    print(f"{label:<18}", *(f"{cell:>13}" for cell in cells))


def run_protocol(protocol, seed_count):
    """Print a row for each method, and return the results by method and problem."""
    results = {}
    for label, method in make_methods(protocol).items():
        results[label] = {
            problem: train_seeds(problem, method, protocol, seed_count) for problem in PROBLEMS
        }
        summaries = map(summarise_runs, results[label].values())
        print_row(
            label,
            (
                f"{mean:.0f} ({percentage:.0f}%)" if percentage else "none"
                for mean, percentage in summaries
            ),
        )
    return results


def plot_results(results, path):
    figure = Figure(figsize=(10, 7), layout="constrained")
    for ax, problem in zip(figure.subplots(2, 2).flat, PROBLEMS, strict=True):
        labels = "MLM, derivative", "MLM, slope", "LM, derivative"
        plotted_runs = {label: results[label][problem][:PLOTTED_SEED_COUNT] for label in labels}
        plots.compare_runs(plotted_runs, y="sse", ax=ax)
        ax.axhline(TABLE_I.sse, color="gray", linestyle=":")
        ax.set(title="{} with {} hidden neurons".format(*problem.split("/")))
        ax.set_ylim(bottom=TABLE_I.sse / 2)
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--picture", default="wilamowski.png")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")

    print(f"Mean iterations of the runs that succeed, and their share of {arguments.seeds} seeds.")
    print("The first run compiles the kernels.\n")
    print_row("Table I", PROBLEMS)
    for label, counts in PAPER.items():
        print_row(label, counts)
    results = run_protocol(TABLE_I, arguments.seeds)
    print()
    print_row("Saturated starts", PROBLEMS)
    run_protocol(SATURATED, arguments.seeds)
    plot_results(results, arguments.picture)
    print(f"\nSaved {arguments.picture}.")


if __name__ == "__main__":
    main()
