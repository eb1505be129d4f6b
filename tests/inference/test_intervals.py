import pickle

import numpy as np
import pytest
from scipy import stats

from nbtrain import fit
from nbtrain._inference.intervals import compute_student_quantile, estimate_tail_degrees


def compute_widths(model, x):
    low, high = model.interval(x)
    return high - low


@pytest.mark.parametrize("degrees", [1, 2.3, 7, 300, 1e9])
@pytest.mark.parametrize("level", [0.1, 0.68, 0.95, 0.999])
def test_student_quantile_matches_scipy(level, degrees):
    expected = stats.t(degrees).ppf((1 + level) / 2)
    assert compute_student_quantile(level, degrees) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("degrees", [2.5, 4, 30])
def test_tail_degrees_are_estimated_from_mean_absolute_error(degrees):
    ratio = stats.t(degrees).expect(abs) / stats.t(degrees).std()
    assert estimate_tail_degrees(np.array([ratio])) == pytest.approx(degrees, rel=0.01)


def test_linear_model_interval_matches_least_squares():
    x, x_query = np.linspace(10, 20, 9), np.array([0, 15, 20, 50])
    y = 3 * x + np.random.default_rng(0).normal(size=9)
    line, design = np.polyfit(x, y, 1), np.vander(x, 2)
    variance = np.sum((np.polyval(line, x) - y) ** 2) / 7
    leverages = np.diag(
        np.vander(x_query, 2) @ np.linalg.inv(design.T @ design) @ np.vander(x_query, 2).T
    )
    expected = stats.t(7, np.polyval(line, x_query), np.sqrt(variance * (1 + leverages))).interval(
        0.9
    )
    np.testing.assert_allclose(fit(x, y, hidden=()).interval(x_query, 0.9), expected, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"restarts": 1},
        {"combine": "best"},
        {"validation": None, "hidden": 8},
        {"split": "last"},
    ],
    ids=str,
)
@pytest.mark.parametrize("tails", [3, 1000])
def test_intervals_reach_nominal_coverage_per_output(options, tails):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (4600, 2))
    y = np.c_[np.sin(x[:, 0]) * x[:, 1], 500 * np.cos(x[:, 0])]
    y += random.standard_t(tails, y.shape) * [0.1, 90]
    low, high = fit(x[:600], y[:600], **{"hidden": 12} | options).interval(x[600:])
    assert np.mean((low < y[600:]) & (y[600:] < high), axis=0) == pytest.approx(
        [0.95] * 2, abs=0.03
    )


@pytest.mark.parametrize("rows", [9, 15])
def test_intervals_reach_coverage_on_small_samples(rows):
    coverages = []
    for seed in range(12):
        random, x, x_query = (
            np.random.default_rng(seed),
            np.linspace(0, 2, rows),
            np.linspace(0, 2, 200),
        )
        low, high = fit(x, np.exp(x) + random.normal(0, 0.1, rows)).interval(x_query)
        y = np.exp(x_query) + random.normal(0, 0.1, 200)
        coverages.append([np.mean((low < y) & (y < high)), np.mean(high - low)])
    assert np.mean(coverages, axis=0)[0] > 0.88
    assert np.median(coverages, axis=0)[1] < 1.2


@pytest.mark.parametrize("function", [np.sin, np.positive, np.zeros_like])
def test_intervals_widen_beyond_the_data(function):
    x = np.linspace(-3, 3, 100)
    model = fit(x, function(x) + np.random.default_rng(0).normal(0, 0.1, 100))
    for side in -1, 1:
        actual = compute_widths(model, side * np.array([0, 4, 8, 30, 100]))
        assert (np.diff(actual) > 0).all()
        assert actual[-1] > 3 * actual[0]


def test_intervals_widen_in_a_gap():
    x = np.r_[np.linspace(-4, -2, 50), np.linspace(2, 4, 50)]
    model = fit(x, np.sin(2 * x) + np.random.default_rng(0).normal(0, 0.05, 100))
    assert compute_widths(model, [0]) > 2 * compute_widths(model, [3])


def test_intervals_widen_between_a_few_repeated_levels():
    x = np.repeat(np.linspace(0, 1, 5), 3)
    model = fit(x, np.sqrt(1 + 9 * x))
    low, high = model.interval([0.375])
    assert low < np.sqrt(1 + 9 * 0.375) < high
    assert compute_widths(model, [0.25]) < 0.01 * (high - low)


def test_interval_width_uses_input_range_of_each_output():
    x = np.linspace(0, 1, 100)
    y = np.c_[np.sin(6 * x), np.where(x < 0.5, np.cos(6 * x), np.nan)]
    [[known, unknown]] = compute_widths(
        fit(x, y + np.random.default_rng(0).normal(0, 0.02, y.shape)), [0.9]
    )
    assert unknown > 20 * known


@pytest.mark.parametrize("explicit_validation", [False, True])
def test_error_estimates_are_unbiased_for_many_inputs(explicit_validation):
    ratios = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        x = random.normal(size=(1000, 40))
        y = x.sum(axis=1) + random.normal(size=1000)
        validation = (x[80:200], y[80:200]) if explicit_validation else "auto"
        model = fit(x[:80], y[:80], validation=validation, max_iter=5)
        error = np.sqrt(np.mean((model.predict(x[200:]) - y[200:]) ** 2))
        ratios.append(
            [model.validation_error[0] / error, compute_widths(model, x[200:]).mean() / 4 / error]
        )
    assert np.mean(ratios, axis=0) == pytest.approx([1, 1], abs=0.15)


def test_interpolating_bypass_reports_no_validation_error():
    x = np.random.default_rng(0).normal(size=(25, 200))
    y = x[:, :2] @ [1, 1] + x.sum(axis=1) / 3
    model = fit(x, x @ (x.T @ y), hidden=1, max_iter=1)
    assert np.isnan(model.validation_error).all()
    assert model.noise == pytest.approx(np.std(x @ (x.T @ y)))


def test_pickle_size_is_linear_in_weight_count():
    x = np.random.default_rng(0).normal(size=(100, 30))
    model = fit(x, x[:, 0] ** 2, hidden=30, restarts=1, max_iter=2)
    assert len(pickle.dumps(model)) < 16 * len(model.networks[0].weights)


def test_intervals_widen_between_the_three_levels_of_an_input():
    random = np.random.default_rng(0)
    x = np.c_[random.uniform(-1, 1, 200), np.arange(200) % 3 - 1]
    model = fit(x, x[:, 0] * x[:, 1] + x[:, 1] ** 2 + random.normal(0, 0.001, 200), restarts=1)
    between, at_level = np.diff(model.interval([[0.3, 0.5], [0.3, 1]]), axis=0)[0]
    assert at_level < 0.01
    assert abs(model.predict([[0.3, 0.5]])[0] - 0.4) < between / 2
