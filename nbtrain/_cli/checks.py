"""The errors of a fit, and of a linear model, on holdout rows that neither is trained on."""

import sys
from typing import Any, NamedTuple

import numpy as np

from nbtrain._cli.tables.rows import Rows
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array, Mask
from nbtrain._fitting.errors import ErrorSums, sum_errors
from nbtrain._fitting.fit import fit
from nbtrain._model.model import Model

FEW_ROWS = 10
_MAX_UNSEEN_FRACTION = 0.1  # of the holdout, with a class that no other row has
_LINEAR_OPTIONS = {"task", "sample_weight", "seed", "threads"}


class Holdout(NamedTuple):
    description: str
    mask: Mask


class Score(NamedTuple):
    description: str
    errors: list[Array]  # of the fit and of a linear model: each RMSE, or the error rate
    failure: str = ""  # why there are none
    worst: Array | None = None  # the fit's largest error for each target
    outside_fraction: float = 0.0  # of the rows, beyond the ranges of the others


def make_holdouts(row_count: int, fraction: float, seed: int) -> list[Holdout]:
    """Return random rows, and the last ones, since logged data may drift."""
    if row_count < FEW_ROWS or fraction == 0:
        return []
    count = min(max(round(fraction * row_count), 1), row_count - 1)
    order = np.random.default_rng(abs(seed)).permutation(row_count)
    return [
        Holdout(f"{count:,} random rows", order < count),
        Holdout(f"the last {count:,} rows", np.arange(row_count) >= row_count - count),
    ]


def score_holdout(rows: Rows, holdout: Holdout, options: dict[str, Any]) -> Score:
    weights = np.ones(len(rows.x)) if rows.weights is None else rows.weights
    x, y = rows.x[~holdout.mask], rows.y[~holdout.mask]
    holdout_x, actual = rows.x[holdout.mask], rows.y[holdout.mask]
    if rows.classifies and (is_new := ~np.isin(actual, np.unique(y))).mean() > _MAX_UNSEEN_FRACTION:
        return Score(holdout.description, [], f"no row has the class {actual[is_new].item(0)!r}")
    print(f"Fitting again without {holdout.description}...", file=sys.stderr)
    options = options | {"sample_weight": None if rows.weights is None else weights[~holdout.mask]}
    linear = {name: value for name, value in options.items() if name in _LINEAR_OPTIONS}

    def compute_model_errors(model: Model) -> Array:
        predicted = model.predict(holdout_x)
        errors = (predicted != actual)[:, None] if rows.classifies else predicted - actual
        return np.asarray(errors, float)

    def compute_metric(errors: Array) -> Array:
        omega = weights[holdout.mask, None] * ~np.isnan(errors)
        sums = ErrorSums(*sum_errors(errors, Samples(holdout_x, errors, omega)))
        return sums.mean_magnitudes if rows.classifies else np.sqrt(sums.mean_squares)

    try:
        models = fit(x, y, **options), fit(x, y, hidden=(), **linear)
    except ValueError as error:  # such as a single class in the rows that are left
        return Score(holdout.description, [], str(error))
    errors = list(map(compute_model_errors, models))
    worst = np.fmax.reduce(np.abs(errors[0][weights[holdout.mask] > 0]), initial=np.nan)
    outside = 1 - float(models[0].in_range(holdout_x).mean())
    return Score(
        holdout.description,
        list(map(compute_metric, errors)),
        worst=worst,
        outside_fraction=outside,
    )
