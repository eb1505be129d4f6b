import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import kernels as k
from nbtrain.kernels.solvers.lm_workspace import prefers_dual
from tests import oracle
from tests.kernels.cases import (
    SMOOTH_ACTIVATIONS,
    dual_cases,
    make_case,
    network_cases,
    run_trainer,
)


def run_reference_lm(case, mu, decay, geodesic, steps):
    """Gain-ratio LM with an explicit Jacobian. Returns the weights, and mu after each step."""
    w, omega, mus = case.net.weights.copy(), case.error_weights, []

    def compute_objective(w):
        return omega @ case.compute_errors(w) ** 2 + decay * w @ w

    for _ in range(steps):
        jacobian = oracle.compute_jacobian(case.net, w, case.x)
        weighted = jacobian.T * omega
        gradient = weighted @ case.compute_errors(w) + decay * w
        nu = 2
        while True:
            damped = weighted @ jacobian + (decay + mu) * np.eye(len(w))
            v = -np.linalg.solve(damped, gradient)
            second_derivative = oracle.compute_second_derivative(case.net, w, v, case.x) * geodesic
            a = -np.linalg.solve(damped, weighted @ second_derivative)
            decrease = compute_objective(w) - compute_objective(w + v + a / 2)
            if decrease > 0 and np.linalg.norm(a) <= 0.75 * np.linalg.norm(v):
                break
            mu, nu = mu * nu, 2 * nu
        rho = decrease / (v @ (mu * v - gradient))
        w, mu = w + v + a / 2, mu * max(1 / 3, 1 - (2 * rho - 1) ** 3)
        mus.append(mu)
    return w, mus


@given(network_cases(SMOOTH_ACTIVATIONS) | dual_cases(), st.sampled_from([0.0, 0.3]), st.booleans())
def test_steps_match_a_reference(case, decay, geodesic):
    mu = 0.05 * case.y.size
    weights, mus = run_reference_lm(case, mu, decay, geodesic, steps=2)
    settings = k.LMSettings(mu=mu, decay=decay, geodesic=geodesic)
    _, history = run_trainer("lm", case, settings, k.StopRules(max_iter=2))
    oracle.assert_close(case.net.weights, weights, 1e-7)
    np.testing.assert_allclose(history["mu"], [mu, *mus], rtol=1e-5)

    errors, omega = case.compute_errors(case.net.weights), case.error_weights
    gradient = 2 * (case.compute_jacobian().T @ (omega * errors) + decay * weights) / omega.sum()
    oracle.assert_close(history["loss"][-1], omega @ errors**2 / omega.sum(), 1e-12)
    oracle.assert_close(history["gradient"][-1], np.linalg.norm(gradient), 1e-7)


@pytest.mark.parametrize("settings", [{"slope": 1}, {"bayes": 1, "warm_up": 1}, {"decay": 0.2}])
def test_dual_form_matches_primal_form(settings):
    """Zero-weight rows force the primal form without changing the problem."""
    runs = []
    for rows in 12, 60:
        case = make_case((3, 12, 2), ["tanh", "tanh"], 60, k.Tiling(), weighted=True)
        case.omega[12:] = 0
        case.x, case.y, case.omega = case.x[:rows], np.tanh(case.y[:rows]), case.omega[:rows]
        case.anchor = case.net.weights[::-1].copy()
        assert prefers_dual(case.net.shape, rows, case.tiling) == (rows == 12)
        _, history = run_trainer(
            "lm", case, k.LMSettings(**settings), k.StopRules(max_iter=5), entries=2
        )
        runs.append(np.r_[case.net.weights, history["loss"], history["effective_parameters"]])
    oracle.assert_close(*runs, 1e-8)


@pytest.mark.parametrize(("columns", "unit"), [(slice(1), 1.7e9), (slice(None), 1e-9)])
def test_underdetermined_fit_converges_at_extreme_input_scales(columns, unit):
    case = make_case((60, 1), ["linear"], 30, k.Tiling())
    case.x[:, columns] *= unit
    _, history = run_trainer("lm", case, k.LMSettings(), k.StopRules(max_iter=100))
    assert history["loss"][-1] < 1e-20


def test_signals_are_not_reused_after_a_failed_step():
    """Two blocks disable signal reuse. These settings end the warm-up with a failed step."""
    settings = k.LMSettings(bayes=1, mu=1.0, mu_max=1.0, mu_up=1e6)
    for seed in range(60):
        losses = []
        for block in 32, 16:
            case = make_case((2, 5, 1), ["tanh", "linear"], 30, k.Tiling(block=block), seed=seed)
            losses.append(run_trainer("lm", case, settings, k.StopRules(max_iter=6))[1]["loss"])
        np.testing.assert_allclose(*losses, rtol=1e-7)
