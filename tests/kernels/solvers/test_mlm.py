import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import (
    SMOOTH_ACTIVATIONS,
    bounded_cases,
    make_case,
    network_cases,
    run_trainer,
)


def run_reference_mlm(case, mu, decay, slope, steps):
    """Eq. 8, with its N × N matrix. Returns the weights, and mu after each step."""
    w, outputs, mus = case.net.weights.copy(), case.y.shape[1], []

    def compute_residuals(w):
        return case.compute_squared_errors(w) + decay * w @ w / outputs

    for _ in range(steps):
        J, E = (
            case.compute_output_gradients(w, slope) + 2 * decay * w / outputs,
            compute_residuals(w),
        )
        while True:
            trial = w - np.linalg.solve(J.T @ J + mu * np.eye(len(w)), J.T @ E)
            if np.linalg.norm(compute_residuals(trial)) < np.linalg.norm(E):
                break
            mu *= 10
            if mu > 1e12:
                return None, None
        w, mu = trial, mu / 2
        mus.append(mu)
    return w, mus


def assert_matches_reference(case, decay, slope):
    weights, mus = run_reference_mlm(case, 0.5, decay, slope, steps=2)
    assume(weights is not None)
    settings = k.MLMSettings(mu=0.5, decay=decay, slope=slope)
    _, history = run_trainer("mlm", case, settings, k.StopRules(max_iter=2))
    oracle.assert_close(case.net.weights, weights, 1e-7)
    np.testing.assert_allclose(history["mu"], [0.5, *mus])


@given(network_cases(SMOOTH_ACTIVATIONS), st.sampled_from([0.0, 0.3]))
def test_steps_match_a_reference(case, decay):
    assert_matches_reference(case, decay, slope=False)


@given(bounded_cases())
def test_steps_with_the_secant_match_a_reference(case):
    assert_matches_reference(case, 0.0, slope=True)


def test_total_sse_of_several_outputs_may_increase():
    case = make_case((2, 1, 2), ["linear", "linear"], 40, k.Tiling())
    case.y = case.x * [1, 1.2]  # one hidden neuron cannot fit both outputs
    run_trainer("lm", case, k.LMSettings(), k.StopRules())
    before = case.compute_squared_errors(case.net.weights)
    run_trainer("mlm", case, k.MLMSettings(), k.StopRules())
    after = case.compute_squared_errors(case.net.weights)
    assert after @ after < 0.9 * before @ before
    assert after.sum() > 1.01 * before.sum()
