"""Tables 1 and 2 and figures 1 and 2 of Stanevski and Tsvetkov: cos and sin, layer by layer.

    python examples/stanevski.py [--seeds 100] [--picture stanevski.png]

As in the paper, the error is half the sum of squares. docs/reproduction.md discusses the results.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from nbtrain import BFGS, DFP, Backprop, Descent, Network, plots, train

X = -np.pi + 0.1 * np.arange(63)
Y = np.column_stack([np.cos(X), np.sin(X)])
SEARCH_COUNT = 16 * 22  # in 16 epochs: one for each weight

# The paper's errors, by epoch.
# fmt: off
TABLE_1 = {
    0: 31.5, 1: 6.024, 2: 4.128, 3: 0.120, 4: 0.093, 5: 0.091, 6: 0.090, 7: 0.087, 8: 0.086,
    9: 0.084, 10: 0.082, 11: 0.079, 12: 0.076, 13: 0.075, 14: 0.073, 15: 0.070, 16: 0.066,
}
TABLE_2 = {
    0: 31.5, 10: 4.510, 20: 3.288, 30: 3.006, 40: 2.835, 50: 2.685, 60: 2.596, 70: 2.516,
    80: 2.439, 90: 2.338, 100: 2.248, 110: 2.141, 120: 1.958, 130: 1.813, 140: 1.691,
    150: 1.581, 160: 1.464, 170: 1.339, 250: 0.573,
}
# fmt: on
SUCCESS_THRESHOLD = 0.1  # an error that the paper's run passes in its fourth epoch

PAPER_DFP = DFP(layerwise=True, line_search="doubling")
WHOLE_BFGS = BFGS(line_search="doubling", self_scaled=False)
# Two interpretations of the paper's control, which removes the update of H.
ONE_STEP = Descent(layerwise=True, line_search="doubling", steps_per_layer=1)
FULL_VISITS = Descent(layerwise=True, line_search="doubling")
# label: (method, iterations, range of the starting weights)
VARIANTS = {
    "Layer-wise DFP": (PAPER_DFP, 16, 0.1),
    "  with the Wolfe search": (DFP(layerwise=True, line_search="wolfe"), 16, 0.1),
    "Layer-wise BFGS": (BFGS(layerwise=True, line_search="doubling", self_scaled=False), 16, 0.1),
    "  from U(-1, 1)": (BFGS(layerwise=True, line_search="doubling", self_scaled=False), 16, 1),
    "Whole-network BFGS": (WHOLE_BFGS, SEARCH_COUNT, 0.1),
    "  Wolfe and self-scaled": (BFGS(), SEARCH_COUNT, 0.1),
    "Descent, one step a layer": (ONE_STEP, SEARCH_COUNT // 2, 0.1),
    "Descent, full visits": (FULL_VISITS, 16, 0.1),
    "LM, 100 steps": ("lm", 100, 0.1),
}


def train_network(method, iterations, init_range, seed):
    net = Network((1, 5, 2), "logistic", seed=seed, init_range=init_range)
    return net, train(net, X, Y, method, max_iter=iterations)


def train_seeds(method, iterations, init_range, seed_count):
    return [train_network(method, iterations, init_range, seed)[1] for seed in range(seed_count)]


def get_history_values(results, column, iteration):
    """Return `column` at `iteration` for each run, or its last value if it stopped earlier."""
    return np.array([r.history[column][min(iteration, r.iterations)] for r in results])


def get_errors(results, iteration):
    return get_history_values(results, "sse", iteration) / 2


def format_distribution(values):
    low, median, high = np.percentile(values, [25, 50, 75])
    success_rate = np.mean(values < SUCCESS_THRESHOLD)
    return f"{median:>9.3g} {f'{low:.2g} to {high:.2g}':>20} {success_rate:>10.0%}"


DISTRIBUTION_HEADER = f"{'median':>9} {'quartiles':>20} {f'below {SUCCESS_THRESHOLD}':>10}"


def print_table_1(results):
    print(f"\nTable 1: layer-wise DFP\nepoch  searches    paper {DISTRIBUTION_HEADER}")
    for epoch, paper_error in TABLE_1.items():
        searches = np.median(get_history_values(results, "searches", epoch))
        print(
            f"{epoch:>5} {searches:>9.0f} {paper_error:>8.3f}",
            format_distribution(get_errors(results, epoch)),
        )
    print(f"Runs that end in NaN: {sum(np.isnan(result.loss) for result in results)}")


def print_table_2(seed_count):
    last = max(TABLE_2)
    descents = [train_seeds(method, last, 0.1, seed_count) for method in (ONE_STEP, FULL_VISITS)]
    backprop = train_seeds(Backprop(rate=0.05, shuffle=False), last, 0.1, seed_count)
    print("\nTable 2: no update of H. Median error (line searches)")
    print("epoch    paper  one step a layer       full visits  back-propagation")
    for epoch, paper_error in TABLE_2.items():
        cells = [
            f"{np.median(get_errors(r, epoch)):.3f} "
            f"({np.median(get_history_values(r, 'searches', epoch)):.0f})"
            for r in descents
        ]
        cells.append(f"{np.median(get_errors(backprop, epoch)):.3f}")
        print(f"{epoch:>5} {paper_error:>8.3f}", *(f"{cell:>17}" for cell in cells))
    return descents[0]


def print_variants(results):
    print(f"\n{f'After {SEARCH_COUNT} line searches':<26} {DISTRIBUTION_HEADER}")
    for label, group in results.items():
        print(f"{label:<26}", format_distribution(get_errors(group, SEARCH_COUNT)))


def plot_results(results, one_step, path):
    figure = Figure(figsize=(14, 4.2), layout="constrained")
    *fits, curves = figure.subplots(1, 3)
    panels = [
        ("Layer-wise DFP", PAPER_DFP, 16, results["Layer-wise DFP"]),
        ("Line search only", ONE_STEP, max(TABLE_2), one_step),
    ]
    for ax, (title, method, epochs, group) in zip(fits, panels, strict=True):
        median_seed = int(np.argsort(get_errors(group, epochs))[len(group) // 2])
        net, result = train_network(method, epochs, 0.1, median_seed)
        plots.fit_against_data(net, X, Y, ax=ax)
        ax.legend(["cos", "fit", "sin", "fit"])
        ax.set_title(f"{title}, epoch {epochs}: error {result.history['sse'][-1] / 2:.3f}")
    labels = "Layer-wise DFP", "Whole-network BFGS", "Descent, one step a layer"
    plotted_runs = {label: results[label][:10] for label in (*labels, "Descent, full visits")}
    plots.compare_runs(plotted_runs, x="searches", y="sse", ax=curves)
    curves.set(ylim=(1e-5, None), title="Twice the error, for ten seeds")
    curves.get_legend().set_loc("lower left")
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--picture", default="stanevski.png")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")

    print(f"Errors over {arguments.seeds} seeds. The first run compiles the kernels.", flush=True)
    results = {label: train_seeds(*variant, arguments.seeds) for label, variant in VARIANTS.items()}
    print_table_1(results["Layer-wise DFP"])
    one_step = print_table_2(arguments.seeds)
    print_variants(results)
    plot_results(results, one_step, arguments.picture)
    print(f"\nSaved {arguments.picture}.")


if __name__ == "__main__":
    main()
