import numpy as np
import pytest

from nbtrain import LM, Network, Status, train
from perf.problems import make_synthetic_data

SIZES = (2, 8, 2)
X, Y = make_synthetic_data(SIZES, 60)
VALIDATION_DATA = X[40:], Y[40:]

pytestmark = pytest.mark.usefixtures("backend")


def compute_loss(net, x, y):
    return np.mean((net.predict(x) - y) ** 2)


@pytest.mark.parametrize("max_iter", [0, 1, 7, 300])
def test_history_has_one_entry_per_iteration(max_iter):
    net = Network((2, 20, 2))
    start = compute_loss(net, X, Y)
    result = train(net, X, Y, LM(geodesic=False), max_iter=max_iter)
    assert (result.status, result.iterations) == (Status.MAX_ITER, max_iter)
    assert "max_iter" in result.message
    lengths = {name: len(values) for name, values in result.history.items()}
    assert lengths == dict.fromkeys(["loss", "sse", "gradient", "mu"], max_iter + 1)
    losses = result.history["loss"]
    assert losses[0] == pytest.approx(start)
    assert losses[-1] == result.loss == pytest.approx(compute_loss(net, X, Y))
    assert (np.diff(losses) < 0).all()


@pytest.mark.parametrize(
    ("option", "column", "status"),
    [("goal", "loss", Status.GOAL), ("min_gradient", "gradient", Status.SMALL_GRADIENT)],
)
def test_a_threshold_stops_the_first_iteration_that_meets_it(option, column, status):
    result = train(Network(SIZES), X, Y, max_iter=10**30, **{option: 0.01})
    assert result.status == status
    assert result.history[column][-1] <= 0.01 < result.history[column][:-1].min()


@pytest.mark.parametrize("decay", [None, 2.5])
@pytest.mark.parametrize("mu", ["auto", 1e25])
def test_a_linear_network_converges_to_ridge_regression(decay, mu):
    net, design = Network((2, 2)), np.c_[np.ones(len(X)), X]
    result = train(net, X, Y, LM(mu=mu), regularize=decay)
    expected = np.linalg.solve(design.T @ design + (decay or 0) * np.eye(3), design.T @ Y)
    np.testing.assert_allclose(net.layer(1), expected.T, atol=1e-8)
    assert result.status == Status.NO_PROGRESS
    assert result.loss == pytest.approx(compute_loss(net, X, Y))


def test_exceeding_mu_max_returns_damping_limit():
    result = train(Network(SIZES), X, Y, LM(mu=1e-12, mu_max=1e-11))
    assert result.status == Status.DAMPING_LIMIT
    assert result.message.startswith("Not converged")
    assert "raise mu_max" in result.message


def test_zero_max_seconds_returns_time_limit():
    result = train(Network(SIZES), X, Y, max_seconds=0)
    assert (result.status, result.iterations) == (Status.TIME_LIMIT, 0)


def test_validation_ends_with_the_best_weights():
    net = Network(SIZES)
    result = train(net, X[:40], Y[:40], validation=VALIDATION_DATA, patience=6)
    losses = result.history["validation_loss"]
    assert result.status == Status.VALIDATION
    assert 0 < result.best_iteration == losses.argmin() == result.iterations - 6
    assert (
        result.validation_loss == losses.min() == pytest.approx(compute_loss(net, *VALIDATION_DATA))
    )
    assert result.loss == pytest.approx(compute_loss(net, X[:40], Y[:40]))


def test_a_callback_sees_each_iteration_and_can_stop():
    net, recorded = Network(SIZES), []

    def callback(progress):
        assert progress.loss == pytest.approx(compute_loss(net, X, Y))
        recorded.append((progress.iteration, progress.mu))
        return progress.iteration == 4 or "only True stops"

    result = train(net, X, Y, callback=callback)
    assert (result.status, result.iterations) == (Status.STOPPED, 4)
    assert recorded == list(enumerate(result.history["mu"]))[1:]


def test_an_interrupted_run_leaves_the_best_weights():
    net, losses = Network(SIZES), []

    def raise_interrupt(progress):
        losses.append(progress.validation_loss)
        if progress.validation_loss > min(losses):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(net, X[:40], Y[:40], validation=VALIDATION_DATA, callback=raise_interrupt)
    assert compute_loss(net, *VALIDATION_DATA) == pytest.approx(min(losses))


@pytest.mark.parametrize("geodesic", [False, True])
def test_a_trial_that_overflows_is_rejected(geodesic):
    net = Network((2, 4, 4, 2), "softplus")
    result = train(net, X, Y * 1e150, LM(geodesic=geodesic, mu=1e-12), max_iter=20)
    assert result.status == Status.NO_PROGRESS
    assert "scale the data" in result.message
    assert np.isfinite(net.weights).all()
    assert result.loss <= result.history["loss"][0] < np.inf


def test_overflow_at_initial_weights_returns_not_finite():
    net = Network(SIZES)
    assert train(net, X, Y * 1e200).status == Status.NOT_FINITE
    np.testing.assert_array_equal(net.weights, Network(SIZES).weights)


def test_targets_must_be_in_the_range_of_the_output():
    net, signs = Network(SIZES, output="tanh"), np.sign(X)
    assert train(net, X, signs, goal=1e-3).status == Status.GOAL
    with pytest.raises(ValueError, match=r"Y at row 1, column 1 is 400.0, .*\[-1, 1\] of a tanh"):
        train(net, X[:2], [[0, 1], [0, 400]])
    with pytest.raises(ValueError, match=r"validation y .*\[0, 1\] of a logistic"):
        train(Network(SIZES, output="logistic"), X, signs > 0, validation=(X, signs))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"net": "net"}, "net must be a Network"),
        ({"X": X.T}, r"X must have 2 columns, but has shape \(2, 60\).*transposed"),
        ({"Y": Y[:, 0]}, "Y must have 2 columns"),
        ({"method": "adam"}, "method must be one of 'backprop', 'bfgs', .* 'lm', 'mlm'"),
        ({"max_iter": 1.5}, "max_iter must be an integer"),
        ({"goal": -1}, "goal must be at least 0"),
        ({"regularize": True}, "regularize must be a number"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"patience": 5}, "patience applies only with validation"),
        ({"validation": 0.2}, r"validation must be a pair \(X, y\)"),
        ({"validation": (X, Y[1:])}, "validation X has 60 rows but validation y has 59"),
        ({"callback": 1}, "callback must be callable"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(**{"net": Network(SIZES), "X": X, "Y": Y} | options)
