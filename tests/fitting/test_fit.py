import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numba.core import event

from nbtrain import Status, fit
from perf.problems import make_synthetic_data

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-3, 3, 200)
NOISY = np.sin(X) + RANDOM.normal(0, 0.05, 200)
GRID = np.linspace(-2.8, 2.8, 101)


def compute_sine_rmse(predicted):
    return np.sqrt(np.mean((predicted - np.sin(GRID)) ** 2))


def test_defaults_fit_noisy_and_noise_free_sine():
    model = fit(X, NOISY)
    assert compute_sine_rmse(model.predict(GRID)) < 0.025
    assert model.results[0].status == Status.VALIDATION
    assert compute_sine_rmse(fit(X, np.sin(X)).predict(GRID)) < 1e-6


@pytest.mark.parametrize(
    ("shift", "x_scale", "y_scale"),
    [(1000, 1, 1), (0, 1, 1e-6), (0, 1, 1e6), (0, 1e-200, 1e200), (0, 1e300, 1e-300)],
)
def test_fit_is_invariant_to_units(shift, x_scale, y_scale):
    model = fit(X * x_scale + shift, NOISY * y_scale)
    predicted = model.predict(GRID * x_scale + shift) / y_scale
    # Training magnifies the rounding of the scaled data, but to far less than the fit's error.
    np.testing.assert_allclose(predicted, fit(X, NOISY).predict(GRID), atol=1e-4)


def test_relative_error_is_independent_of_output_scale():
    sizes, y = [100, 0.01], np.c_[np.sin(X), np.cos(X)]
    errors = (fit(X, y * sizes, max_iter=30).predict(X) / sizes - y).std(axis=0)
    assert errors == pytest.approx((fit(X, y, max_iter=30).predict(X) - y).std(axis=0), rel=1e-3)
    assert errors.max() < 1e-3


@pytest.mark.parametrize("sizes", [[100], [100, 0.01]])
def test_the_goal_is_in_the_units_of_y(sizes):
    y = np.c_[np.sin(X), np.cos(X)][:, : len(sizes)] * sizes
    options = {"hidden": 5, "restarts": 1, "validation": None}
    model = fit(X, y, goal=1e-3, **options)
    earlier_model = fit(X, y, max_iter=model.results[0].iterations - 1, **options)
    assert model.results[0].status == Status.GOAL
    assert (
        np.mean((model.predict(X) - y) ** 2) <= 1e-3 < np.mean((earlier_model.predict(X) - y) ** 2)
    )


@pytest.mark.parametrize("seed", range(10))
def test_fit_learns_xor(seed):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = fit(x, y, seed=seed)
    assert model.predict(x) == pytest.approx(y, abs=1e-3)
    assert model.results[0].validation_loss is None
    assert fit(x, y, seed=seed, regularize=None).predict(x) == pytest.approx(y, abs=1e-9)
    assert fit(x, y, seed=seed, goal=1e-12).results[0].status == Status.GOAL


@pytest.mark.parametrize("rows", [12, 19])
def test_few_noisy_rows_do_not_overfit(rows):
    for seed in range(10):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, rows)
        model, grid = fit(x, 2 * x + random.normal(0, 0.2, rows)), np.linspace(min(x), max(x))
        assert np.abs(model.predict(grid) - 2 * grid).max() < 1


def test_high_frequency_signal_is_fitted():
    x = np.linspace(0, 1, 200)
    y = np.sin(20 * np.pi * x)
    assert np.std(fit(x, y).predict(x) - y) < 0.01


def test_a_rare_category_is_never_held_out():
    x = np.c_[np.arange(40), np.eye(40)[:, :8]]
    y = x[:, 0] + 50 * x[:, 1:].sum(axis=1)
    assert fit(x, y, hidden=(), validation=0.5).predict(x) == pytest.approx(y)


def test_single_row_fit_predicts_its_target():
    assert fit([[1, 2]], [0.1]).predict([[1, 2], [5, -5]]).tolist() == [0.1, 0.1]


@pytest.mark.parametrize(
    "column",
    [
        np.zeros(200),
        np.full(200, 0.1),
        np.sin(X) ** 2 + np.cos(X) ** 2,
        np.sin(np.float32(X)) ** 2 + np.cos(np.float32(X)) ** 2,
    ],
)
def test_a_constant_input_has_no_effect(column):
    model = fit(np.c_[X, column].astype(column.dtype), NOISY)
    assert model.networks[0].sizes[0] == 2
    assert "ignored as constant   input 1" in str(model)
    predictions = [model.predict(np.c_[GRID, np.full(101, value)]) for value in (1, -1e9)]
    np.testing.assert_array_equal(*predictions)
    assert compute_sine_rmse(predictions[0]) < 0.025


def test_constant_detection_uses_column_dtype():
    noise = 1 + np.finfo(np.float32).eps * (np.arange(200) % 2)
    frame = pd.DataFrame({"x": X, "single": noise.astype(np.float32), "double": noise})
    assert (fit(frame, NOISY).input_scaling.scale > 0).tolist() == [True, False, True]


def test_small_variation_on_large_offset_is_not_constant():
    assert compute_sine_rmse(fit(1e12 + X, NOISY).predict(1e12 + GRID)) < 0.025


def test_a_constant_target_is_predicted():
    model = fit(X, np.full(200, 0.7))
    assert (model.predict(GRID) == 0.7).all()
    assert model.results[0].status == Status.EXACT
    both = fit(X, np.c_[NOISY, np.full(200, 0.7)]).predict(GRID)
    assert (both[:, 1] == 0.7).all()
    assert compute_sine_rmse(both[:, 0]) < 0.025


def compute_exact_sse(x, y):
    """Return the minimum sum of squared residuals, by elimination in rational arithmetic."""
    columns = np.vectorize(Fraction)(np.c_[np.ones(len(y)), x, y])
    products = columns.T @ columns
    while len(products) > 1:
        products = products[1:, 1:] - np.outer(products[1:, 0], products[0, 1:]) / products[0, 0]
    return float(products[0, 0])


def make_load_cell_data():
    load = np.linspace(1.5e5, 3e6, 40)
    return np.c_[load, load**2], 7e-7 * load - 3e-15 * load**2 + 2e-4 * np.sin(load)


def make_collinear_data():
    random, year = np.random.default_rng(1), np.arange(1950.0, 1966.0)
    x = year[:, None] * random.uniform(1, 500, 6) * (1 + 2e-5 * random.normal(size=(16, 6)))
    return x, x @ random.normal(size=6) + 300 * random.normal(size=16)


@pytest.mark.parametrize("problem", [make_load_cell_data, make_collinear_data])
def test_a_linear_model_is_least_squares_to_8_digits(problem):
    x, y = problem()
    residuals = fit(x, y, hidden=()).predict(x) - y
    assert residuals @ residuals == pytest.approx(compute_exact_sse(x, y), rel=1e-8, abs=0)


def test_validation_fraction_is_held_out():
    model = fit(X, NOISY, validation=0.25, restarts=1, bypass=False, max_iter=1)  # no refit
    result = model.results[0]
    assert result.history["sse"][0] / result.history["loss"][0] == pytest.approx(150)
    sse = (150 * result.loss + 50 * result.validation_loss) * model.output_scaling.scale[0] ** 2
    assert sse == pytest.approx(np.sum((model.predict(X) - NOISY) ** 2))


def test_options_reach_the_network_and_the_run():
    model = fit(X, NOISY, hidden=(4, 3), activation=["softplus", "logistic"], max_seconds=0)
    assert model.networks[0].sizes == (1, 4, 3, 1)
    assert model.networks[0].activation == ("softplus", "logistic")
    assert model.results[0].status == Status.TIME_LIMIT
    assert fit(X, NOISY, regularize=1e6, validation=None, bypass=False).predict(GRID).std() < 1e-3
    assert (fit(X, NOISY, seed=1).predict(GRID) != fit(X, NOISY).predict(GRID)).all()


def test_the_callers_data_and_random_state_are_untouched():
    x, y, state = X.copy(), NOISY.copy(), repr(np.random.get_state())  # noqa: NPY002
    fit(x, y, validation=None, max_iter=3).predict(x)
    np.testing.assert_array_equal([x, y], [X, NOISY])
    assert repr(np.random.get_state()) == state  # noqa: NPY002


def test_fits_from_several_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        predictions = list(pool.map(lambda _: fit(X, NOISY).predict(GRID), range(8)))
    np.testing.assert_array_equal(predictions, [fit(X, NOISY).predict(GRID)] * 8)


def test_repeated_fits_do_not_compile_or_leak_memory():
    def fit_many(seeds):
        for n in seeds:
            x, y = make_synthetic_data((1 + n % 5, 1 + n % 3), 10 + n, seed=n)
            x = (10 * x).astype([np.float64, np.float32, np.int32][n % 3], order="CF"[n % 2])
            fit(x, y, hidden=(1 + n % 7,) * (n % 4), max_iter=3).predict(x)
        gc.collect()
        # The interpreter's attribute cache retains a varying set of a few thousand names.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]

    fit(X, NOISY).predict(X)
    tracemalloc.start()
    with event.install_recorder("numba:compile") as compiles:
        before, after = fit_many(range(20)), fit_many(range(20, 120))
    tracemalloc.stop()
    assert not compiles.buffer
    assert after - before < 50_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": 0}, "hidden must be at least 1"),
        ({"hidden": (5, -1)}, r"hidden\[1\] must be at least 1"),
        ({"hidden": "20"}, "hidden must be a sequence"),
        ({"validation": 1}, "validation must be above 0 and below 1"),
        ({"validation": 0.999}, "leaves none of the 200 rows"),
        ({"validation": (np.c_[X, X], X)}, "validation X must have 1 column,"),
        ({"validation": 0}, "give validation=None"),
        ({"validation": (X, X, X, X)}, "has 4 items"),
        ({"validation": (X, np.r_[1e200, X[1:]])}, "a validation row is far"),
        ({"hidden": (), "activation": "relu"}, "needs a hidden layer"),
        ({"regularize": "l2"}, "regularize must be 'bayes', a number or None"),
        ({"regularize": "bayes", "method": "bfgs"}, "needs method='lm'"),
        ({"restarts": 0}, "restarts must be at least 1"),
        ({"combine": "median"}, "combine must be one of"),
        ({"task": "cluster"}, "task must be one of"),
        ({"split": "first"}, "split must be one of"),
        ({"split": "last", "validation": None}, "split='last' applies only"),
        ({"split": "last", "validation": (X, X)}, "split='last' applies only"),
        ({"patience": 5, "validation": None}, "patience applies only"),
        ({"bypass": True, "hidden": ()}, "bypass=True needs a hidden layer"),
        ({"bypass": "yes"}, "bypass must be True or False"),
        ({"progress": 1}, "progress must be True or False"),
        ({"start": "model.json"}, "start must be a Model"),
        ({"goal": np.nan}, "goal must be at least 0"),
        ({"seed": None}, "seed must be an integer"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(X, NOISY, **options)


@pytest.mark.parametrize(("name", "x_unit", "y_offset"), [("X", 1000, 0), ("y", 1, 273)])
def test_validation_data_in_other_units_is_refused(name, x_unit, y_offset):
    x = np.linspace(0, 700, 100)
    with pytest.raises(ValueError, match=f"column 0 of validation {name} is mostly far from"):
        fit(x, np.sin(x / 200), validation=(x_unit * x, np.sin(x / 200) + y_offset))
