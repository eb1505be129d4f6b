"""Time for nbtrain to reach the final test error of scikit-learn's MLP.

Both train the same network from the same weights, on a table's first splits. The baseline is
whichever of Adam and L-BFGS ends sooner, with its default settings. nbtrain is timed for the
iterations that first bring its mean test error down to the baseline's. That uses hindsight, so the
baseline is also timed for the fewest of several iteration counts that reach its own final error.
"""

import copy
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from peers import set_weights
from problems import generate_splits, standardise
from sklearn.neural_network import MLPClassifier, MLPRegressor
from timing import Comparison

import nbtrain

HIDDEN = 50
SPLIT_COUNT = 5
BASELINE_STEPS = 1, 2, 3, 5, 8, 12, 20, 30, 45, 70, 100, 130, 160, 180
MAX_STEPS = {"bfgs": 1000, "lm": 40}


class Split:
    """A standardised train/test split and its initial network."""

    def __init__(self, seed, x, y, x_test, y_test):
        self.x, self.x_test = standardise(x, x), standardise(x_test, x)
        self.classes = None if y.dtype.kind == "f" else np.unique(y)
        if self.classes is None:
            self.y, self.y_test = standardise(y, y), standardise(y_test, y)
            self.targets, output = self.y[:, None], "linear"
        else:
            self.y, self.y_test = y, y_test
            self.targets, output = (y[:, None] == self.classes).astype(float), "softmax"
        sizes = x.shape[1], HIDDEN, self.targets.shape[1]
        self.start = nbtrain.Network(sizes, output=output, seed=seed)

    def compute_error(self, predicted):
        """Return the test RMSE, or the misclassification rate."""
        if self.classes is None:
            return np.sqrt(np.mean((predicted - self.y_test) ** 2))
        return np.mean(predicted != self.y_test)

    def evaluate_network(self, net):
        outputs = net.predict(self.x_test)
        return self.compute_error(
            outputs[:, 0] if self.classes is None else self.classes[outputs.argmax(1)]
        )

    def train(self, method, steps, net=None, **options):
        net = net or self.start.copy()
        nbtrain.train(net, self.x, self.targets, method, max_iter=steps, threads=1, **options)
        return net

    def record_error_history(self, method):
        net, errors, steps = self.start.copy(), [], MAX_STEPS[method]
        self.train(method, steps, net, callback=lambda _: errors.append(self.evaluate_network(net)))
        return np.pad(errors, (0, steps - len(errors)), "edge")

    def make_mlp(self, solver):
        """Return an MLP that warm-starts from the initial weights."""
        mlp_class = MLPRegressor if self.classes is None else MLPClassifier
        options = {"activation": "tanh", "solver": solver, "random_state": 0, "warm_start": True}
        mlp = mlp_class(hidden_layer_sizes=HIDDEN, max_iter=1, **options).fit(self.x, self.y)
        set_weights(mlp, self.start.sizes, self.start.weights)
        return mlp.set_params(max_iter=mlp_class().max_iter)


def fit_all(splits, mlps, **settings):
    fitted = [
        copy.deepcopy(mlp).set_params(**settings).fit(s.x, s.y)
        for s, mlp in zip(splits, mlps, strict=True)
    ]
    errors = [s.compute_error(mlp.predict(s.x_test)) for s, mlp in zip(splits, fitted, strict=True)]
    return np.mean(errors), len(splits)


def train_all(splits, method, steps, goal):
    error = np.mean([split.evaluate_network(split.train(method, steps)) for split in splits])
    return error, len(splits) * bool(error <= goal)


def compare_time_to_error(table):
    if not Path(table).is_file():
        raise SystemExit(f"there is no file {table}")
    splits = [
        Split(n, *parts) for n, parts in enumerate(islice(generate_splits(table), SPLIT_COUNT))
    ]
    baselines = []
    for solver in "adam", "lbfgs":
        run = partial(fit_all, splits, [split.make_mlp(solver) for split in splits])
        start, (error, _) = time.perf_counter(), run()
        baselines.append((time.perf_counter() - start, error, {f"scikit-learn, {solver}": run}))
    _, goal, baseline = min(baselines, key=lambda entry: entry[0])
    [run] = baseline.values()
    shorter_runs = (partial(run, max_iter=steps) for steps in BASELINE_STEPS)
    stronger_baselines = {
        "the same, with hindsight": next((r for r in shorter_runs if r()[0] <= goal), run)
    }
    for method in MAX_STEPS:
        errors = np.mean([split.record_error_history(method) for split in splits], axis=0)
        steps = 1 + int(np.argmax(errors <= max(goal, errors.min())))
        run_nbtrain = partial(train_all, splits, method, steps, goal)
        yield Comparison(f"{Path(table).stem}, {method}", run_nbtrain, baseline, stronger_baselines)
