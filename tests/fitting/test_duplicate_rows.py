"""`fit` on repeated rows: copies, and noisy readings at set points."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

from nbtrain import fit

TEST_GRID = [
    grid.ravel() for grid in np.meshgrid(np.linspace(0, 1000, 41), np.linspace(-20, 85, 43))
]


def simulate_counts(kilopascal, celsius, noise=0):
    """Return the ADC counts of a pressure cell and its thermometer. `noise`=3 is 0.07 kPa."""
    p, t = kilopascal / 1000, celsius - 25
    cell = 6000 + 14 * t + 0.09 * t**2 + 48000 * (1 - 0.0019 * t) * (p - 0.025 * p**2)
    errors = np.random.default_rng(0).normal(0, [noise, noise / 6], (len(p), 2))
    return np.c_[cell, 2000 + 11 * t + 0.006 * t**2] + errors


def compute_interpolation_rmse(model):
    return np.sqrt(np.mean((model.predict(simulate_counts(*TEST_GRID)) - TEST_GRID[0]) ** 2))


def make_set_points(repeats):
    grids = np.meshgrid(np.linspace(0, 1000, 6), np.linspace(-20, 85, 5))
    return [np.repeat(grid.ravel(), repeats) for grid in grids]


@pytest.mark.parametrize("repeats", [3, 10, 100])
@pytest.mark.parametrize("scatter", [0, 30], ids=["even", "pumped by hand"])
def test_fit_interpolates_between_repeated_set_points(repeats, scatter):
    pressure, temperature = make_set_points(repeats)
    pressure += np.repeat(np.random.default_rng(1).normal(0, scatter, 30), repeats)
    readings = simulate_counts(pressure, temperature, 3)
    model = fit(readings, pressure)
    assert compute_interpolation_rmse(model) < 0.4  # a piecewise-constant fit has 30
    assert model.noise == pytest.approx(0.07, rel=0.3)
    assert model.in_range(readings).all()


@pytest.mark.parametrize("noise", [3, 300])
@pytest.mark.parametrize("rows", [300, 3000])
def test_fit_interpolates_set_points_during_temperature_sweep(rows, noise):
    pressure = 200.0 * (np.arange(rows) % 6)
    model = fit(simulate_counts(pressure, np.linspace(-20, 85, rows), noise), pressure)
    assert compute_interpolation_rmse(model) < 0.3 + 0.03 * noise


def test_fit_interpolates_memory_mapped_set_points(tmp_path):
    pressure, temperature = make_set_points(1200)
    np.save(tmp_path / "x.npy", simulate_counts(pressure, temperature, 3))
    model = fit(np.load(tmp_path / "x.npy", mmap_mode="r"), pressure, max_iter=40, restarts=1)
    assert compute_interpolation_rmse(model) < 0.5


def test_variation_within_clusters_is_fitted():
    x = np.repeat([0, 1, 2, 3], 50) + np.tile(np.linspace(-0.1, 0.1, 50), 4)
    y = x + 0.05 * np.sin(2 * np.pi * x)
    assert np.abs(fit(x, y).predict(x) - y).max() < 1e-4


def test_outliers_do_not_merge_other_rows_into_one_set_point():
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(-1, 1, 200), 30, -30]
    y = np.r_[x[:200] + random.normal(0, 1, 200), 300, -300]
    assert np.ptp(fit(x, y).predict([-1, 1])) == pytest.approx(2, rel=0.3)


def test_step_function_is_fitted():
    x = np.linspace(0, 4, 400, endpoint=False)
    assert np.abs(fit(x, np.floor(x)).predict([0.5, 1.3, 2.7, 3.5]) - [0, 1, 2, 3]).max() < 0.02


def test_duplicating_every_row_does_not_change_fit():
    x, y = load_diabetes(return_X_y=True)
    original_model, triplicated_model = (
        fit(np.repeat(x[:200], n, 0), np.repeat(y[:200], n)) for n in (1, 3)
    )
    np.testing.assert_allclose(
        triplicated_model.interval(x[200:]), original_model.interval(x[200:]), rtol=1e-6
    )


def test_duplicating_memory_mapped_rows_does_not_change_fit(tmp_path):
    x, y = load_diabetes(return_X_y=True)
    np.save(tmp_path / "x.npy", np.tile(x[:200], (400, 1)))
    duplicated_model = fit(np.load(tmp_path / "x.npy", mmap_mode="r"), np.tile(y[:200], 400))
    np.testing.assert_allclose(
        duplicated_model.predict(x), fit(x[:200], y[:200]).predict(x), rtol=1e-6
    )


def test_bootstrap_sample_matches_count_weighted_rows():
    x, y = load_diabetes(return_X_y=True)
    sample_indices = np.sort(np.random.default_rng(0).integers(0, 200, 200))
    rows, weights = np.unique(sample_indices, return_counts=True)
    expected = fit(x[rows], y[rows], sample_weight=weights).predict(x)
    np.testing.assert_allclose(
        fit(x[sample_indices], y[sample_indices]).predict(x), expected, rtol=1e-6
    )


def test_fit_keeps_duplicates_of_discrete_inputs():
    random = np.random.default_rng(0)
    x = random.integers(0, 2, (2000, 2))
    labels = random.random(2000) < np.where(x[:, 0] == x[:, 1], 0.7, 0.3)
    probabilities = fit(x, labels).predict_proba([[0, 0], [0, 1]])[:, 1]
    assert probabilities == pytest.approx([0.7, 0.3], abs=0.06)


def test_fit_keeps_duplicates_on_regular_grid():
    random = np.random.default_rng(0)
    prices, hours = random.uniform(1, 5, 24), random.integers(0, 24, 1000)
    np.testing.assert_allclose(fit(hours, prices[hours]).predict(range(24)), prices, atol=1e-3)


@pytest.mark.parametrize("ripple", [0, 0.5])
def test_steps_between_wide_regimes_are_learned(ripple):
    random = np.random.default_rng(0)
    regime, t = random.integers(0, 3, 600), random.random(600)
    x = np.c_[regime + random.uniform(-0.3, 0.3, 600), t]
    y = np.array([0, 10, 25])[regime] + ripple * np.sin(6 * t) + random.normal(0, 0.05, 600)
    assert np.std(fit(x[:300], y[:300]).predict(x[300:]) - y[300:]) < 0.1  # a smooth fit has 0.8


def test_measured_set_points_are_not_merged():
    random = np.random.default_rng(0)
    grid = np.repeat(np.mgrid[:7, :7].reshape(2, -1).T / 6, 2, axis=0)
    x = np.r_[grid + random.normal(0, 0.005, grid.shape), random.random((200, 2))]
    y = np.sin(4 * x[:, 0]) * np.cos(3 * x[:, 1])
    assert np.std(fit(x[:98], y[:98]).predict(x[98:]) - y[98:]) < 1e-3


@pytest.mark.parametrize(("frequency", "points"), [(3, 8), (10, 20), (25, 50)])
def test_interpolation_error_matches_noise_and_intervals_cover_it(frequency, points):
    random = np.random.default_rng(0)
    true_x = np.r_[np.linspace(0, 1, points).repeat(8), random.random(500)]
    x, y = true_x + random.normal(0, 3e-4, len(true_x)), np.sin(frequency * true_x)
    y += random.normal(0, 1e-3, len(y))
    model = fit(x[:-500], y[:-500])
    noise = np.hypot(1e-3, 3e-4 * frequency / 2**0.5)
    low, high = model.interval(x[-500:])
    assert np.std(model.predict(x[-500:]) - y[-500:]) < 1.3 * noise
    assert np.mean((low < y[-500:]) & (y[-500:] < high)) > 0.85
