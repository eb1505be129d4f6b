"""The defaults of `fit` on representative data sets."""

import numpy as np
import pytest

from nbtrain import Network, Status, fit, train


def compute_rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 10)])
def test_default_regularisation_keeps_noise_free_fit_accurate(low, high):
    x, grid = np.linspace(low, high, 300), np.linspace(low, high, 1001)
    errors = fit(x, np.sinc(10 * x / np.pi)).predict(grid) - np.sinc(10 * grid / np.pi)
    assert np.mean(errors**2) < 1e-8


def test_small_nonlinearity_on_linear_trend_is_fitted():
    x = np.linspace(0, 1, 30)
    y = x + 1e-4 * np.sin(6 * x)
    assert compute_rms(fit(x, y).predict(x) - y) < 1e-6


def test_exactly_linear_data_needs_no_iterations():
    x = np.random.default_rng(0).normal(size=(50, 3))
    model = fit(x, x @ [1, 2, 3] + 4)
    assert {(result.status, result.iterations) for result in model.results} == {(Status.EXACT, 0)}
    assert model.predict([[100, 100, 100]]) == pytest.approx(604, rel=1e-9)


@pytest.mark.parametrize("kind", ["log-normal", "outliers", "100 inputs", "30 rows", "pure noise"])
def test_linear_data_is_fitted_as_accurately_as_least_squares(kind):
    rows, inputs = {"100 inputs": (200, 100), "30 rows": (30, 5)}.get(kind, (200, 5))
    ratios = []
    for seed in range(3 if inputs == 100 else 9):
        random = np.random.default_rng(seed)
        x = random.normal(size=(rows + 1000, inputs))
        x = np.exp(x) if kind == "log-normal" else x
        true_values = x @ random.normal(size=inputs) * (kind != "pure noise")
        y = true_values[:rows] + random.normal(0, 0.5, rows)
        if kind == "outliers":
            y[: rows // 20] += random.normal(0, 10, rows // 20)
        design = np.c_[np.ones(len(x)), x]
        linear_prediction = design[rows:] @ np.linalg.lstsq(design[:rows], y)[0]
        actual = fit(x[:rows], y).predict(x[rows:])
        ratios.append(
            compute_rms(actual - true_values[rows:])
            / compute_rms(linear_prediction - true_values[rows:])
        )
    assert np.median(ratios) < 1.05


@pytest.mark.parametrize("common", [0, 1])
def test_a_signal_in_the_small_difference_of_two_inputs_is_found(common):
    level, difference, noise = np.random.default_rng(0).uniform(-1, 1, (3, 400))
    x, true_values = np.c_[level, level + 1e-4 * difference], difference + common * level
    model = fit(x[:200], (true_values + 0.1 * noise)[:200], hidden=3)
    assert np.abs(model.predict(x[200:]) - true_values[200:]).max() < 0.05


def test_the_bypass_extrapolates_where_networks_saturate():
    x = np.linspace(0, 1, 60)
    y = 5 * x + np.random.default_rng(0).normal(0, 0.05, 60)
    assert fit(x, y).predict([20]) == pytest.approx(100, rel=0.02)
    assert fit(x, y, bypass=False).predict([20]) < 50


def test_nearly_linear_output_does_not_degrade_other_output():
    x, test = np.random.default_rng(0).uniform(-1, 1, (2, 200, 2))
    y = np.c_[np.sin(3 * x[:, 0]) * x[:, 1], x.sum(axis=1).round(3)]
    assert (
        compute_rms(
            fit(x, y, max_iter=100).predict(test)[:, 0] - np.sin(3 * test[:, 0]) * test[:, 1]
        )
        < 0.005
    )


def test_noisy_output_does_not_degrade_low_noise_output():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (1500, 3))
    true_values = np.c_[
        np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], np.cos(x[:, 0] * x[:, 1]) + x[:, 2]
    ]
    y = true_values[:500] + random.normal(0, [0.01, 1], (500, 2))
    actual, equal = (
        (fit(x[:500], y, sample_weight=weights).predict(x[500:]) - true_values[500:]).std(axis=0)
        for weights in (None, [[1, 1]])
    )
    assert (actual < [0.4, 1.1] * equal).all()


def test_binary_column_is_scaled_by_half_its_range():
    x = np.c_[np.arange(100) == 0, 10 * (np.arange(100) % 2), np.arange(100) % 3]
    scale = fit(x, np.arange(100), max_iter=0).input_scaling.scale
    np.testing.assert_allclose(scale, [0.5, 5, x[:, 2].std()])


@pytest.mark.parametrize("seed", range(6))
def test_repeated_readings_at_few_levels_interpolate_smoothly(seed):
    x, grid = np.repeat(np.linspace(0, 1, 8), 5), np.linspace(0, 1, 200)
    model = fit(x, 1 - np.exp(-2.5 * x) + np.random.default_rng(seed).normal(0, 0.002, 40))
    assert np.abs(model.predict(grid) - 1 + np.exp(-2.5 * grid)).max() < 0.01
    assert model.noise == pytest.approx(0.002, rel=0.3)


@pytest.mark.parametrize("seed", range(6))
def test_effective_parameters_do_not_grow_with_the_network(seed):
    x = np.linspace(-1, 1, 41)
    noise = np.random.default_rng(seed).normal(0, 0.1, 41)
    y = np.sin(np.pi * x) + noise
    models = [fit(x, y, hidden=size, regularize="bayes", validation=None) for size in (10, 30)]
    results = [train(Network((1, size, 1)), x, y, regularize="bayes") for size in (10, 30)]
    for small, large in models, results:
        assert 4 < small.effective_parameters < 12
        assert large.effective_parameters == pytest.approx(small.effective_parameters, abs=2)
        assert [small.noise, large.noise] == pytest.approx([noise.std()] * 2, abs=0.02)


def test_the_width_grows_with_the_rows_and_shrinks_with_the_inputs():
    def get_hidden_width(rows, inputs):
        x = np.random.default_rng(0).normal(size=(rows, inputs))
        return fit(x, x[:, 0], max_iter=0).networks[0].sizes[1]

    assert (
        get_hidden_width(1000, 100)
        < get_hidden_width(100, 8)
        < get_hidden_width(1000, 8)
        < get_hidden_width(10_000, 8)
        == 50
    )
