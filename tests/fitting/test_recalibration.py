import copy

import numpy as np
import pandas as pd
import pytest

from nbtrain import Model, Network, fit

RANDOM = np.random.default_rng(0)
X, X_NEW, X_TEST = (RANDOM.uniform([0, 10], [2, 40], (rows, 2)) for rows in (300, 12, 500))
NOISE = RANDOM.normal(0, 0.1, 300)


def simulate_sensor(x):
    return 10 * np.exp(x[:, 0] - 1) * (1 + 0.02 * x[:, 1]) + 5 * np.sin(3 * x[:, 0])


DRIFTS = {
    "offset": lambda x: simulate_sensor(x) + 2,
    "gain": lambda x: 1.1 * simulate_sensor(x),
    "reading": lambda x: simulate_sensor(x * [0.95, 1] + [0.08, 0]),
    "curvature": lambda x: simulate_sensor(x) + x[:, 0] ** 2,
}


@pytest.fixture(scope="module")
def base_model():
    return fit(X, simulate_sensor(X) + NOISE, restarts=2)


@pytest.mark.parametrize("drift", DRIFTS)
def test_recalibration_outperforms_base_model_and_new_fit(base_model, drift):
    def compute_rmse(model):
        return np.sqrt(np.mean((model.predict(X_TEST) - DRIFTS[drift](X_TEST)) ** 2))

    y = DRIFTS[drift](X_NEW) + NOISE[:12]
    assert compute_rmse(fit(X_NEW, y, start=base_model)) < 0.5 * min(
        compute_rmse(base_model), compute_rmse(fit(X_NEW, y))
    )


def test_recalibration_keeps_scalings_and_does_not_mutate_base_model(base_model):
    before = copy.deepcopy(base_model)
    new = fit(X_NEW + np.array([1, 0]), simulate_sensor(X_NEW), start=base_model)
    np.testing.assert_array_equal(base_model.predict(X_TEST), before.predict(X_TEST))
    assert repr([new.input_scaling, new.output_scaling]) == repr(
        [base_model.input_scaling, base_model.output_scaling]
    )
    assert new.in_range(np.r_[X, X_NEW + np.array([1, 0])]).all()


def test_a_strong_decay_keeps_the_old_weights(base_model):
    new = fit(X_NEW, simulate_sensor(X_NEW) + 2, start=base_model, regularize=1e12)
    np.testing.assert_allclose(new.predict(X_TEST), base_model.predict(X_TEST), atol=1e-6)


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_offset_is_fitted_from_few_rows_with_base_noise(base_model, rows):
    new = fit(X_NEW[:rows], simulate_sensor(X_NEW[:rows]) + 2, start=base_model)
    assert np.abs(new.predict(X_TEST) - simulate_sensor(X_TEST) - 2).mean() < 0.1
    assert new.noise < 2 * base_model.noise


def test_output_without_new_targets_is_unchanged():
    initial_model = fit(X, np.c_[simulate_sensor(X) + NOISE, np.sin(X[:, 0])], hidden=6, restarts=1)
    new = fit(X_NEW, np.c_[simulate_sensor(X_NEW) + 2, np.full(12, np.nan)], start=initial_model)
    assert (new.predict(X_TEST) - initial_model.predict(X_TEST)).mean(axis=0) == pytest.approx(
        [2, 0], abs=0.05
    )
    assert new.noise[1] == pytest.approx(initial_model.noise[1])


def test_constants_cannot_be_recalibrated():
    initial_model = fit(X * [1, 0], np.c_[X[:, 0], np.ones(300)], max_iter=1)
    assert (
        not fit(X_NEW, np.c_[X_NEW[:, 0], np.ones(12)], start=initial_model).in_range(X_NEW).any()
    )
    with pytest.raises(ValueError, match="row 0, column 1 has changed"):
        fit(X_NEW, X_NEW, start=initial_model)


def test_a_classifier_keeps_its_classes_and_columns():
    table = pd.DataFrame(X, columns=["a", "b"])
    initial_model = fit(
        table, np.array(["low", "mid", "top"])[np.digitize(X[:, 0], [0.7, 1.4])], hidden=3
    )
    rows = X[:, 0] < 1.2
    labels = np.where(X[rows, 0] < 0.4, "low", "mid")
    recalibrated = fit(table[rows][["b", "a"]], labels, start=initial_model)
    assert recalibrated.predict([[0.2, 20], [0.55, 20], [1.9, 20]]).tolist() == [
        "low",
        "mid",
        "top",
    ]
    with pytest.raises(ValueError, match="'new', not one of the classes"):
        fit(table[:1], ["new"], start=initial_model)


def test_constructed_model_with_bounded_output_is_recalibrated():
    initial_model = Model([Network((1, 1), output="tanh", weights=[0, 1])])
    x = np.linspace(-1, 1, 10)
    assert fit(x, np.tanh(2 * x), start=initial_model).networks[0].weights == pytest.approx(
        [0, 2], abs=1e-4
    )


@pytest.mark.parametrize(
    "option",
    [
        {"hidden": 3},
        {"activation": "relu"},
        {"restarts": 1},
        {"bypass": False},
        {"task": "classify"},
    ],
    ids=str,
)
def test_options_must_agree_with_the_start(base_model, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}=.* start"):
        fit(X_NEW, simulate_sensor(X_NEW), start=base_model, **option)


def test_output_range_ignores_missing_targets_and_never_shrinks():
    x = np.linspace(0, 1, 20)
    y = np.column_stack([x, np.where(x > 0.5, np.nan, 10 * x)])
    base_model = fit(x, y, hidden=2, max_iter=3)
    np.testing.assert_array_equal(base_model.output_range, [[0, 0], [1, 10 * x[9]]])
    new = fit(x[-3:], y[-3:] + 1, start=base_model, max_iter=3)
    np.testing.assert_array_equal(new.output_range, [[0, 0], [2, 10 * x[9]]])


def test_intervals_widen_outside_recalibration_data(base_model):
    def simulate_drifted(x):
        return simulate_sensor(x) + 2 + 0.03 * (x[:, 1] - 25)

    x_fixed_temperature = np.c_[X_NEW[:, 0], np.full(12, 25.0)]
    new = fit(
        x_fixed_temperature, simulate_drifted(x_fixed_temperature) + NOISE[:12], start=base_model
    )
    low, high = new.interval(X_TEST)
    assert np.mean((low < simulate_drifted(X_TEST)) & (simulate_drifted(X_TEST) < high)) > 0.9
    assert np.diff(new.interval(x_fixed_temperature), axis=0).mean() < 0.8


def test_new_rows_in_gap_narrow_intervals():
    x = np.linspace(0, 1, 300)
    y = np.sin(5 * x) + np.random.default_rng(0).normal(0, 0.01, 300)
    base_model = fit(x[abs(x - 0.5) > 0.3], y[abs(x - 0.5) > 0.3])
    new = fit(x, y, start=base_model)
    assert np.ptp(base_model.interval([0.5])) > 0.2 > 0.06 > np.ptp(new.interval([0.5]))
    assert f"from an RMSE of {np.mean((base_model.predict(x) - y) ** 2) ** 0.5:.3g}" in repr(new)
