"""Test error and time of `fit`, beside scikit-learn's MLP, gradient boosting and a linear model.

python perf/accuracy.py --data DIR [TABLE ...]

Errors are the RMSE, or the share misclassified, as means over the splits. Times are medians.
`problems.generate_splits` describes the files.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from problems import find_tables, generate_splits, parse_sizes
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nbtrain


def make_baselines(is_classification):
    """Yield (name, fit) for standardised data. The MLPs get 1000 iterations, not 200."""
    mlp = neural_network.MLPClassifier if is_classification else neural_network.MLPRegressor
    if is_classification:
        boosting, linear = ensemble.HistGradientBoostingClassifier, linear_model.LogisticRegression
    else:
        boosting, linear = ensemble.HistGradientBoostingRegressor, linear_model.LinearRegression
    estimators = {
        "MLP, Adam": mlp(max_iter=1000, random_state=0),
        "MLP, L-BFGS": mlp(
            hidden_layer_sizes=50, activation="tanh", solver="lbfgs", max_iter=1000, random_state=0
        ),
        "boosting": boosting(random_state=0),
        "linear": linear(),
    }
    for name, estimator in estimators.items():
        scaled = make_pipeline(StandardScaler(), estimator)
        if not is_classification:
            scaled = TransformedTargetRegressor(scaled, transformer=StandardScaler())
        yield name, scaled.fit


def evaluate_fit(fit, splits):
    """Format the mean error, the median time, and the test coverage of 95% intervals."""
    errors, seconds, coverages = [], [], []
    for x, y, x_test, y_test in splits:
        start = time.perf_counter()
        model = fit(x, y)
        seconds.append(time.perf_counter() - start)
        predicted = model.predict(x_test)
        if y.dtype.kind != "f":
            errors.append(np.mean(predicted != y_test))
            continue
        errors.append(np.sqrt(np.mean((predicted - y_test) ** 2)))
        if isinstance(model, nbtrain.Model):
            low, high = model.interval(x_test)
            coverages.append(np.mean((low <= y_test) & (y_test <= high)))
    line = f"{np.mean(errors):10.4g} {np.median(seconds):9.3f}"
    return line + (f" {np.mean(coverages):9.1%}" if coverages else "")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default, all in DIR")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--splits", type=int, default=20, help="use only the first few")
    parser.add_argument("--alone", action="store_true", help="leave scikit-learn out")
    parser.add_argument("--hidden", type=parse_sizes, help="such as 50, or 20-10")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    paths = [path for path in find_tables(args.data) if path.stem in (args.tables or [path.stem])]
    if len(paths) < len(set(args.tables)):
        parser.error(f"not all of {', '.join(args.tables)} are in {args.data}")

    def fit(x, y, **options):
        return nbtrain.fit(
            x, y, hidden=args.hidden or "auto", seed=args.seed, progress=False, **options
        )

    warnings.simplefilter("ignore", ConvergenceWarning)
    print(f"{'table':12} {'model':12} {'error':>10} {'seconds':>9} {'covered':>9}")
    for path in paths:
        splits = list(generate_splits(path))[: args.splits]
        x, y, *_ = splits[0]
        fit(x, y, max_iter=1)  # compiles
        baselines = [] if args.alone else make_baselines(y.dtype.kind != "f")
        for name, method in [("nbtrain", fit), *baselines]:
            print(f"{path.stem:12} {name:12} {evaluate_fit(method, splits)}", flush=True)


if __name__ == "__main__":
    main()
