"""The contract of `train` and `fit` for every method, on three outputs."""

import numpy as np
import pytest

from nbtrain import BFGS, DFP, LM, MLM, Backprop, Descent, Network, Status, fit, train
from perf.problems import make_synthetic_data
from tests import oracle

SIZES = (2, 5, 3)
X, Y = make_synthetic_data(SIZES, 60)
METHODS = [
    *["lm", "mlm", "bfgs", "dfp", "descent", "backprop"],
    BFGS(layerwise=True),
    BFGS(line_search="doubling", self_scaled=False),
    DFP(layerwise=True),
    Descent(layerwise=True, steps_per_layer=2),
    Backprop(rate=0.02, momentum=0.5, shuffle=False),
]

pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture(params=METHODS, ids=str)
def method(request):
    return request.param


def compute_loss(net, weights, rows=slice(None)):
    return np.mean((oracle.compute_outputs(net, weights, X[rows]) - Y[rows]) ** 2)


def test_validation_callback_and_penalty_combine(method):
    net, training_rows, validation_rows, weight_history = (
        Network(SIZES),
        slice(40),
        slice(40, None),
        [None],
    )

    def callback(progress):
        w = net.weights.copy()
        gradient = oracle.compute_central_differences(
            lambda w: compute_loss(net, w, training_rows) + w @ w / 600, w
        )
        assert progress.gradient == pytest.approx(np.linalg.norm(gradient), rel=1e-5, abs=1e-8)
        assert progress.loss == pytest.approx(compute_loss(net, w, training_rows))
        assert progress.validation_loss == pytest.approx(compute_loss(net, w, validation_rows))
        weight_history.append(w)
        return progress.iteration == 6

    options = {
        "validation": (X[validation_rows], Y[validation_rows]),
        "regularize": 0.2,
        "callback": callback,
    }
    result = train(net, X[training_rows], Y[training_rows], method, **options)
    assert (result.status, result.iterations, len(weight_history)) == (Status.STOPPED, 6, 7)
    assert result.best_iteration == result.history["validation_loss"].argmin()
    np.testing.assert_array_equal(net.weights, weight_history[result.best_iteration])


def test_objective_includes_weights_missing_targets_and_anchor(method):
    random, net, losses = np.random.default_rng(0), Network(SIZES), []
    anchor, omega = random.normal(size=len(net.weights)), random.uniform(0, 2, Y.shape)
    y = np.where(random.random(Y.shape) < 0.2, np.nan, Y)
    total = omega[~np.isnan(y)].sum()

    def compute_weighted_loss(w):
        return np.nansum(omega * (oracle.compute_outputs(net, w, X) - y) ** 2) / total

    def compute_objective(w):
        return compute_weighted_loss(w) + 0.5 * np.sum((w - anchor) ** 2) / total

    def callback(progress):
        gradient = oracle.compute_central_differences(compute_objective, net.weights.copy())
        assert progress.gradient == pytest.approx(np.linalg.norm(gradient), rel=1e-5, abs=1e-8)
        assert (
            progress.loss
            == progress.validation_loss
            == pytest.approx(compute_weighted_loss(net.weights))
        )
        losses.append(compute_objective(net.weights))

    start = compute_objective(net.weights)
    options = {"sample_weight": omega, "anchor": anchor, "regularize": 0.5, "max_iter": 5}
    train(net, X, y, method, validation=(X, y, omega), callback=callback, **options)
    assert len(losses) == 5
    assert losses[-1] < start


def test_a_strong_penalty_ends_at_the_anchor(method):
    net, anchor = Network((2, 1)), np.array([3.0, -2.0, 1.0])
    train(net, X / 100, np.full(60, 3), method, regularize=100, anchor=anchor, max_iter=200)
    np.testing.assert_allclose(net.weights, anchor, atol=0.01)


def test_a_softmax_is_trained_on_its_cross_entropy(method):
    net, y = Network(SIZES, output="softmax"), np.eye(3)[Y.argmax(axis=1)]
    weights = np.linspace(0, 2, len(X))
    if "mlm" in str(method):
        with pytest.raises(ValueError, match="MLM needs squared errors"):
            train(net, X, y, method)
        return

    def compute_weighted_loss(w):
        return -np.average(np.log(oracle.compute_outputs(net, w, X)[y == 1]), weights=weights)

    start = compute_weighted_loss(net.weights)
    result = train(net, X, y, method, sample_weight=weights, regularize=0.2, max_iter=30)
    gradient = oracle.compute_central_differences(
        lambda w: compute_weighted_loss(w) + 0.1 * w @ w / 60, net.weights
    )
    assert result.history["gradient"][-1] == pytest.approx(np.linalg.norm(gradient), abs=1e-7)
    assert result.loss == pytest.approx(compute_weighted_loss(net.weights))
    assert result.loss < 0.8 * start


def test_callback_returning_goal_keeps_current_weights(method):
    net = Network(SIZES)

    def callback(progress):
        assert progress.loss == pytest.approx(compute_loss(net, net.weights))
        return Status.GOAL if progress.iteration == 4 else None

    result = train(net, X, Y, method, max_iter=4, validation=(X, -Y), callback=callback)
    assert result.history["validation_loss"].argmin() < 4
    assert (result.status, result.best_iteration) == (Status.GOAL, 4)
    assert result.loss == pytest.approx(compute_loss(net, net.weights))


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ({"max_iter": 3}, Status.MAX_ITER),
        ({"goal": 0.2}, Status.GOAL),
        ({"min_gradient": 0.1}, Status.SMALL_GRADIENT),
        ({"max_seconds": 0}, Status.TIME_LIMIT),
        ({"validation": (X, -Y), "patience": 4}, Status.VALIDATION),
    ],
)
def test_each_stop_rule_returns_its_status(method, rule, status):
    net = Network(SIZES)
    result = train(net, X, Y, method, **rule)
    assert result.status == status
    assert {len(column) for column in result.history.values()} == {result.iterations + 1}
    assert result.loss == pytest.approx(compute_loss(net, net.weights))


@pytest.mark.parametrize("method", [m for m in METHODS if "ackprop" not in str(m)], ids=str)
def test_a_linear_network_converges_to_ridge_regression(method):
    net, design = Network((2, 1)), np.c_[np.ones(len(X)), X]
    result = train(net, X, Y[:, 0], method, regularize=2.5)
    expected = np.linalg.solve(design.T @ design + 2.5 * np.eye(3), design.T @ Y[:, 0])
    np.testing.assert_allclose(net.weights, expected, atol=1e-6)
    assert result.status in (Status.NO_PROGRESS, Status.SMALL_GRADIENT)


def test_weights_are_independent_of_thread_count(method):
    nets = [Network(SIZES) for _ in range(2)]
    for threads, net in enumerate(nets, 1):
        train(net, X, Y, method, max_iter=3, threads=threads)
    np.testing.assert_array_equal(nets[0].weights, nets[1].weights)


@pytest.mark.parametrize("scale", [1e-200, 1e70, 1e150, 1e200])
def test_data_of_extreme_size_leaves_finite_weights(method, scale):
    net = Network(SIZES, "softplus")
    result = train(net, X * scale, Y * scale, method, max_iter=20)
    assert np.isfinite(net.weights).all()
    assert result.status == Status.NOT_FINITE or np.isfinite(result.loss)


def test_fit_converges_with_each_method(method):
    y = np.c_[X[:, 0] + X[:, 1], 100 * np.tanh(X[:, 0]), 5 - X[:, 1]]
    model = fit(X, y, hidden=5, method=method, max_iter=100, restarts=1, bypass=False)
    assert ((model.predict(X) - y).std(axis=0) < 0.25 * y.std(axis=0)).all()


def test_intervals_and_recalibration_work_with_each_method(method):
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 1200)
    y = np.sin(2 * x) + random.normal(0, 0.2, 1200)
    model = fit(x[:200], y[:200], hidden=5, method=method, max_iter=40, restarts=2)
    low, high = model.interval(x[200:])
    assert 0.9 < np.mean((low < y[200:]) & (y[200:] < high)) < 0.99
    recalibrated = fit(x[:15], y[:15] + 3, start=model, method=method, max_iter=40)
    assert abs(np.mean(recalibrated.predict(x) - y - 3)) < 0.2


@pytest.mark.parametrize("method", [LM(slope=True), MLM(slope=True)], ids=str)
@pytest.mark.parametrize("output", ["tanh", "bipolar", "logistic"])
def test_secant_slope_trains_saturated_outputs(method, output):
    def train_saturated(method):
        net = Network(SIZES, output=output)
        net.layer(2)[:, 0] = 100
        return train(net, X, 0.5 + Y / 4, method, max_iter=30).loss

    assert train_saturated(method) < 0.2 * train_saturated(type(method)())
