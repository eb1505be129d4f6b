"""Compare starting weights: scaled normal, which `Network` uses, against Nguyen-Widrow.

    python perf/initialisation.py [TABLE.csv ...]

Noise-free functions count iterations to a tight goal. Tables, as `problems.generate_splits` reads
them, give the mean test RMSE with a validation stop. All data is standardised, as `fit` does.
"""

import sys
from pathlib import Path

import numpy as np
from problems import FUNCTIONS, generate_splits, sample_function, standardise

import nbtrain

SEED_COUNT = 20
MAX_ITER = 1000


def initialise_scaled_normal(sizes, seed):
    return nbtrain.Network(sizes, seed=seed)


def initialise_nguyen_widrow(sizes, seed):
    """Hidden neurons get weights of length 0.7 neurons^(1/inputs), and biases within that."""
    random = np.random.default_rng(seed)
    net = nbtrain.Network(sizes, init_range=0.5, seed=seed)
    for m in range(1, len(sizes) - 1):
        layer = net.layer(m)
        length = 0.7 * sizes[m] ** (1 / sizes[m - 1])
        layer[:, 1:] *= length / np.linalg.norm(layer[:, 1:], axis=1, keepdims=True)
        layer[:, 0] = random.uniform(-length, length, sizes[m])
    net.layer(1)[:, 1:] /= np.sqrt(3)  # the rule is for [-1, 1]; standardised, that is ±√3
    return net


def evaluate_on_function(initialise, sizes, rows, half_range, function, goal):
    x, y = sample_function(sizes, rows, half_range, function)
    runs = [
        nbtrain.train(initialise(sizes, s), x, y, goal=goal, max_iter=MAX_ITER)
        for s in range(SEED_COUNT)
    ]
    counts = [run.iterations if run.status == nbtrain.Status.GOAL else np.inf for run in runs]
    return f"{np.median(counts):.0f} ({np.isfinite(counts).sum()}/{SEED_COUNT})"


def evaluate_on_table(initialise, table):
    errors = []
    for seed, (x, y, x_test, y_test) in enumerate(generate_splits(table)):
        validation_mask = np.random.default_rng(seed).random(len(x)) < 0.15
        inputs, targets = standardise(x, x), standardise(y, y)
        net = initialise((x.shape[1], 20, 1), seed)
        nbtrain.train(
            net,
            inputs[~validation_mask],
            targets[~validation_mask],
            validation=(inputs[validation_mask], targets[validation_mask]),
        )
        predicted = net.predict(standardise(x_test, x))[:, 0] * y.std() + y.mean()
        errors.append(np.sqrt(np.mean((predicted - y_test) ** 2)))
    return f"{np.mean(errors):.4g}"


def main():
    initialisers = {
        "scaled_normal": initialise_scaled_normal,
        "nguyen_widrow": initialise_nguyen_widrow,
    }
    print(f"{'':<20}", *(f"{label:>16}" for label in initialisers))
    print("median iterations (runs that reach the goal)")
    for name, problem in FUNCTIONS.items():
        print(
            f"{name:<20}",
            *(
                f"{evaluate_on_function(initialise, *problem):>16}"
                for initialise in initialisers.values()
            ),
        )
    print("mean test RMSE, 20 hidden neurons")
    for table in sys.argv[1:]:
        print(
            f"{Path(table).stem:<20}",
            *(
                f"{evaluate_on_table(initialise, table):>16}"
                for initialise in initialisers.values()
            ),
        )


if __name__ == "__main__":
    main()
