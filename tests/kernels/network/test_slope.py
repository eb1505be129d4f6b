import numpy as np
import pytest
from hypothesis import assume, given

from nbtrain import Network
from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import (
    Case,
    bounded_cases,
    compute_output_gradients,
    make_case,
    make_nan_array,
    run_trainer,
)


def compute_slope(output, net, target, gain=None):
    """Return the secant slope of one neuron whose only nonzero weight is its bias."""
    neuron = Network((1, 1), output=output, weights=[net, 0], gain=gain)
    case = Case(neuron, np.zeros((1, 1)), np.full((1, 1), float(target)), k.UNWEIGHTED, k.Tiling())
    return compute_output_gradients(case, slope=1)[0, 0] / (
        2 * (neuron.predict([0])[0, 0] - target)
    )


@given(bounded_cases())
def test_secant_replaces_derivative_only_in_output_layer(case):
    expected = case.compute_output_gradients(case.net.weights, slope=True)
    oracle.assert_close(compute_output_gradients(case, slope=1), expected, 1e-9)


@pytest.mark.parametrize("target_offset", [1e-6, 1e-9, -1e-12])
def test_secant_converges_to_derivative(target_offset):
    output = np.tanh(2 * 0.7 / 2)
    slope = compute_slope("bipolar", 0.7, output + target_offset, gain=2)
    assert slope == pytest.approx(2 * (1 - output**2) / 2, rel=2 * abs(target_offset))


@pytest.mark.parametrize("net", [30, 1e3, 1e100])
def test_secant_does_not_vanish_at_saturation(net):
    assert compute_slope("tanh", net, -0.9) * (net + np.arctanh(0.9)) == pytest.approx(1.9)


@pytest.mark.parametrize(
    ("output", "target", "expected"),
    [
        ("tanh", 1, 0.99 / np.arctanh(0.99)),
        ("tanh", -3, 0.99 / np.arctanh(0.99)),
        ("logistic", 0, 0.495 / np.log(0.995 / 0.005)),
    ],
)
def test_target_beyond_asymptote_is_clipped_only_in_secant(output, target, expected):
    assert compute_slope(output, 0, target) == pytest.approx(expected)


@given(bounded_cases())
def test_lm_steps_with_the_secant(case):
    w, mu = case.net.weights.copy(), 10.0 * case.y.size
    jacobian = oracle.compute_secant_jacobian(case.net, w, case.x, case.y)
    weighted = jacobian.T * case.error_weights
    step = -np.linalg.solve(
        weighted @ jacobian + mu * np.eye(len(w)), weighted @ case.compute_errors(w)
    )
    assume(case.compute_objective(w + step) < case.compute_objective(w))
    settings = k.LMSettings(damping=k.Damping.MARQUARDT, geodesic=0, mu=mu, slope=1)
    run_trainer("lm", case, settings, k.StopRules(max_iter=1))
    oracle.assert_close(case.net.weights, w + step, 1e-9)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("mlm", k.MLMSettings(slope=1)),
        ("lm", k.LMSettings(slope=1)),
        ("lm", k.LMSettings(slope=1, damping=k.Damping.MARQUARDT, geodesic=0)),
    ],
)
def test_solver_falls_back_to_derivative_when_secant_stalls(method, settings):
    case = make_case((1, 1), ["tanh"], 30, k.Tiling())
    case.y = np.tanh(2 * case.x + case.y)
    state, _ = run_trainer(method, case, settings, k.StopRules(max_iter=5000), entries=1)
    assert (state.status, state.uses_secant) == (k.Status.NO_PROGRESS, 0)
    assert np.abs(case.compute_output_gradients(case.net.weights)).max() < 1e-4
    assert np.abs(case.compute_output_gradients(case.net.weights, slope=True)).max() > 0.01


@pytest.mark.parametrize("output", ["linear", "softplus", "relu"])
def test_an_unbounded_output_is_refused(output):
    case = make_case((1, 1), [output], 5, k.Tiling())
    workspace = case.make_workspace(k.lm_work_size)
    assert (
        k.output_gradients(*case.data, 1, make_nan_array(1, 2), *workspace) == k.Status.BAD_SETTINGS
    )
    for trainer, settings in (k.lm_train, k.LMSettings), (k.mlm_train, k.MLMSettings):
        records = settings(slope=1), k.StopRules(), k.State(), k.make_history(1)
        assert trainer(*case.data, case.anchor, *records, *workspace) == k.Status.BAD_SETTINGS
