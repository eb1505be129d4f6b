"""On random shapes, methods and extreme data, a call is correct or raises a known error."""

import re
from functools import partial

import numpy as np
import pytest

from nbtrain import BFGS, DFP, LM, MLM, Backprop, Descent, Network, Status, fit, load, train
from tests.seeds import count_successes

COLUMNS = {
    "plain": lambda r, v: v,
    "huge": lambda r, v: v * 10.0 ** r.choice([8, 100, 160, 300]),
    "tiny": lambda r, v: v * 10.0 ** r.choice([-8, -100, -170, -320]),
    "offset": lambda r, v: v + 10.0 ** r.choice([6, 12, 17]),
    "constant": lambda r, v: np.full(len(v), r.choice([0, 0.1, -1e300])),
    "levels": lambda r, v: np.round(v),
    "set points": lambda r, v: np.round(2 * v) + 1e-3 * r.normal(size=len(v)),
    "spike": lambda r, v: np.where(np.arange(len(v)) == 0, 10.0 ** r.choice([3, 30, 300]), v),
    "rare": lambda r, v: 1.0 * (np.arange(len(v)) == 0),
    "decades": lambda r, v: 10.0 ** (5 * v),
}
METHODS = [
    LM(),
    LM(damping="marquardt", geodesic=False, mu=1e-20),
    MLM(),
    BFGS(),
    BFGS(layerwise=True, line_search="doubling"),
    DFP(),
    DFP(layerwise=True),
    Descent(),
    Backprop(),
]
ACTIVATIONS = ["tanh", "logistic", "bipolar", "softplus", "relu", "linear"]
CAUSES = [
    "there is no target to use",
    "and so is its whole column",
    "leaves none of the",
    "no row can be held out",
    "far from",
    "Scale the weights",
    "has that output as a constant",
    "back-propagation diverged",
    "needs squared errors",
    "needs two classes",
]


def choose_option(random, *options):
    return options[random.integers(len(options))]


def distort_columns(random, table):
    kinds = [choose_option(random, "plain", choose_option(random, *COLUMNS)) for _ in table.T]
    return np.column_stack([COLUMNS[k](random, v) for k, v in zip(kinds, table.T, strict=True)])


def generate_data(random):
    """Return x, y and weights, with random duplicates, missing targets and uneven weights."""
    rows, inputs, outputs = choose_option(random, 1, 2, 5, 19, 40, 150), *random.integers(1, 4, 2)
    x = random.normal(size=(rows, inputs))
    y = np.sin(x @ random.normal(size=(inputs, outputs)))
    y += choose_option(random, 0, 0.1) * random.normal(size=y.shape)
    order = choose_option(
        random, np.arange(rows), np.arange(rows), random.integers(-(-rows // 3), size=rows)
    )
    x, y = distort_columns(random, x)[order], distort_columns(random, y)[order]
    x[:, -1] = choose_option(random, x[:, -1], x[:, -1], x[:, 0])
    y[random.random(y.shape) < choose_option(random, 0, 0, 0.3)] = np.nan
    uneven_weights = 10.0 ** random.uniform(-9, 9, rows)
    return (
        x,
        y,
        choose_option(
            random,
            None,
            None,
            uneven_weights,
            np.full(rows, 10.0 ** choose_option(random, -300, -14, 14, 300)),
        ),
    )


def matches_known_cause(error):
    return re.search("|".join(CAUSES), str(error))


@np.errstate(all="ignore")
def compute_weighted_mse(errors, weights):
    weights = np.ones(len(errors)) if weights is None else weights / weights.max()
    weights = np.where(np.isnan(errors), 0, weights[:, None])
    return np.sum(np.nan_to_num(errors * np.sqrt(weights / weights.sum())) ** 2)


def check_train(seed):
    """Return whether the run ended with a finite loss."""
    random = np.random.default_rng(seed)
    x, y, weights = generate_data(random)
    sizes = x.shape[1], *random.integers(1, 7, random.integers(3)), y.shape[1]
    output = choose_option(random, "linear", "linear", "tanh")
    y = np.tanh(y) if output == "tanh" else y
    net = Network(
        sizes,
        choose_option(random, *ACTIVATIONS),
        output,
        init_range=choose_option(random, None, 1e-9, 50),
    )
    method, goal, start = (
        choose_option(random, *METHODS),
        choose_option(random, 0, 0.05),
        net.copy(),
    )
    regularize = choose_option(
        random, None, None, 1e-3, "bayes" if isinstance(method, LM) else 1e30
    )
    validation = choose_option(random, None, None, (x[::2], y[::2]))
    options = {"regularize": regularize, "validation": validation, "sample_weight": weights}
    try:
        result = train(net, x, y, method, goal=goal, max_iter=15, **options)
    except ValueError as error:
        assert matches_known_cause(error)  # noqa: PT017
        np.testing.assert_array_equal(net.weights, start.weights)
        return False

    assert np.isfinite(net.weights).all()
    assert len(result.history["loss"]) == result.iterations + 1
    if result.status == Status.NOT_FINITE:
        assert np.nanmax(np.abs(np.c_[x, y, np.ones(len(x)) if weights is None else weights])) > 1e7
        return False
    with np.errstate(all="ignore"):
        loss = compute_weighted_mse(net.predict(x) - y, weights)
        rounding = 1e-20 * compute_weighted_mse(y, weights) + 1e-300
    assert result.loss == pytest.approx(loss, rel=1e-6, abs=rounding)
    assert {
        Status.GOAL: result.loss <= goal,
        Status.EXACT: result.history["loss"][-1] == 0,
        Status.MAX_ITER: result.iterations == 15,
        Status.SMALL_GRADIENT: result.history["gradient"][-1] == 0,
        Status.DAMPING_LIMIT: isinstance(method, LM | MLM),
        Status.DIVERGED: isinstance(method, Backprop),
    }.get(result.status, result.status == Status.NO_PROGRESS)
    if regularize is None and not isinstance(method, Backprop | MLM):
        assert (np.diff(result.history["loss"]) <= 0).all()
    return True


def generate_fit_options(random):
    options = {
        "hidden": choose_option(random, 1, 4, (3, 2), ()),
        "method": choose_option(random, *METHODS),
        "validation": choose_option(random, None, 0.5),
        "regularize": choose_option(random, None, 1e-3),
        "restarts": choose_option(random, 1, 2),
        "combine": "best",
        "bypass": False,
    }
    selected_options = {name: value for name, value in options.items() if random.random() < 0.25}
    if selected_options.get("hidden") != () and random.random() < 0.25:
        selected_options["activation"] = choose_option(random, *ACTIVATIONS)
    return selected_options | {"max_iter": 20}


def check_fit(tmp_path, seed):
    """Return whether the data was accepted."""
    random = np.random.default_rng(seed)
    (x, y, weights), options = generate_data(random), generate_fit_options(random)
    try:
        model = fit(x, y, sample_weight=weights, **options)
        if seed % 4 == 0:
            model = fit(x, y, sample_weight=weights, start=model, max_iter=5)
    except ValueError as error:
        assert matches_known_cause(error)  # noqa: PT017
        return False

    predicted, (low, high) = model.predict(x), model.interval(x)
    assert np.isfinite(predicted).all()
    assert ((low <= high) & np.isfinite(model.noise)).all()
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(x), predicted)
    if (
        len(options) == 1 and weights is None
    ):  # with defaults, the RMSE is at most 1.2 times that of the mean
        unit = np.nanmax(np.abs(y), axis=0) + 1e-307
        errors = np.sqrt(np.nanmean((predicted / unit - y / unit) ** 2, axis=0))
        assert (errors <= 1.2 * np.nanstd(y / unit, axis=0) + 1e-12).all()
    return True


def check_classification(seed):
    """Return whether the data was accepted."""
    random = np.random.default_rng(seed)
    (x, y, weights), options = generate_data(random), generate_fit_options(random)
    labels = np.array(["a", "b", "c"])[
        y[:, 0].argsort().argsort() * choose_option(random, 2, 3) // len(y)
    ]
    try:
        model = fit(x, labels, sample_weight=weights, **options)
    except ValueError as error:
        assert matches_known_cause(error)  # noqa: PT017
        return False
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)
    assert set(model.predict(x)) <= set(labels) == set(model.classes)
    return True


def test_train_is_correct_or_raises_known_error():
    assert count_successes(check_train, range(300)) >= 220


def test_fit_is_correct_or_raises_known_error(tmp_path):
    assert count_successes(partial(check_fit, tmp_path), range(300)) >= 260


def test_classification_is_correct_or_raises_known_error():
    assert count_successes(check_classification, range(100)) >= 75
