"""Weights of rows and outputs, and missing targets."""

import numpy as np
import pandas as pd
import pytest

from nbtrain import Network, fit, train, train_decoupled
from perf.problems import make_synthetic_data

X, Y = make_synthetic_data((2, 2), 90)
MISSING_MASK = np.c_[np.zeros(90, bool), np.arange(90) % 3 == 0]
COUNTS = np.random.default_rng(0).integers(0, 4, 90)


def train_and_predict(x, y, **options):
    net = Network((2, 4, 2))
    train(net, x, y, max_iter=10, **options)
    return net.predict(X)


def fit_and_predict(x, y, **options):
    return fit(x, y, max_iter=10, **options).predict(X)


def train_decoupled_and_predict(x, y, **options):
    return train_decoupled(Network((2, 4, 2)), x, y, max_iter=10, **options).network.predict(X)


@pytest.mark.parametrize(
    "predict", [train_and_predict, fit_and_predict, train_decoupled_and_predict]
)
def test_missing_target_equals_zero_weight(predict):
    expected = predict(X, np.where(MISSING_MASK, 1e9, Y), sample_weight=~MISSING_MASK)
    for y in (
        np.where(MISSING_MASK, np.nan, Y),
        np.ma.array(Y, mask=MISSING_MASK),
        pd.DataFrame(Y).mask(MISSING_MASK),
    ):
        np.testing.assert_array_equal(predict(X, y), expected)
    assert np.abs(predict(X, Y) - expected).max() > 1e-3


@pytest.mark.parametrize("predict", [train_and_predict, train_decoupled_and_predict])
def test_integer_weight_equals_repeated_rows_in_train(predict):
    repeated = predict(X.repeat(COUNTS, 0), Y.repeat(COUNTS, 0), regularize=0.1)
    np.testing.assert_allclose(predict(X, Y, sample_weight=COUNTS, regularize=0.1), repeated)


def test_a_linear_fit_is_weighted_least_squares():
    root, design = np.sqrt(COUNTS)[:, None], np.c_[np.ones(90), X]
    expected = design @ np.linalg.lstsq(root * design, root * Y)[0]
    np.testing.assert_allclose(
        fit(X, Y, hidden=(), sample_weight=COUNTS).predict(X), expected, atol=1e-8
    )


def test_fit_ignores_zero_weight_rows_and_weight_scale():
    nonzero_mask = COUNTS > 0
    expected = fit_and_predict(X[nonzero_mask], Y[nonzero_mask], sample_weight=COUNTS[nonzero_mask])
    x_with_outliers = np.where(nonzero_mask[:, None], X, 1e300)
    for unit in 1, 2.0**-500, 2.0**500:
        np.testing.assert_array_equal(
            fit_and_predict(x_with_outliers, Y, sample_weight=unit * COUNTS), expected
        )


def test_fixed_decay_is_relative_to_unnormalised_weights():
    np.testing.assert_allclose(
        fit_and_predict(X, Y, sample_weight=np.full(90, 4), regularize=8),
        fit_and_predict(X, Y, regularize=2),
        atol=1e-9,
    )


def test_per_output_weights_reduce_error_of_heavier_output():
    errors = [
        (fit(X, Y, hidden=3, sample_weight=[w]).predict(X) - Y).std(axis=0)
        for w in ([100, 1], [1, 100])
    ]
    assert errors[0][0] < 0.7 * errors[1][0]
    assert errors[1][1] < 0.7 * errors[0][1]


def test_output_with_few_targets_has_finite_intervals():
    y = np.where(np.c_[np.zeros(90, bool), np.arange(90) > 1], np.nan, Y)
    model = fit(X, y)
    assert np.isfinite(model.interval(X)).all()


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (Y, [1, 2], r"must have shape \(90,\), \(90, 2\) or \(1, 2\), but has \(2,\)"),
        (Y, COUNTS - 1, r"sample_weight at row \d+, column 0 is negative"),
        (Y, np.r_[np.nan, COUNTS[1:]], "sample_weight at row 0, column 0 is NaN"),
        (Y, 0 * COUNTS, "sample_weight is zero for all"),
        (Y * np.nan, None, "all of y is NaN"),
        (Y * [1, np.nan], None, "column 1 is NaN or has weight zero, and so is its whole column"),
        (Y * [1, np.inf], None, "y at row 0, column 1 is infinite"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(y, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, sample_weight=weights)
