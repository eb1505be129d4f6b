import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from nbtrain import kernels as k
from nbtrain.kernels.linalg.cholesky import compute_inverse_trace
from tests.kernels.cases import (
    SMOOTH_ACTIVATIONS,
    dual_cases,
    make_case,
    make_nan_array,
    network_cases,
    run_trainer,
)


@given(st.integers(1, 70), st.sampled_from([1, 3, 24, 29]))
def test_inverse_trace_matches_numpy(size, columns):
    factor = np.triu(np.random.default_rng(size).normal(size=(size, size))) / size + 4 * np.eye(
        size
    )
    expected = np.trace(np.linalg.inv(factor.T @ factor))
    factor[np.tril_indices(size, -1)] = np.nan
    assert compute_inverse_trace(factor, make_nan_array(size, columns)) == pytest.approx(
        expected, rel=1e-12
    )


@given(network_cases(SMOOTH_ACTIVATIONS) | dual_cases(), st.integers(0, 4))
def test_evidence_statistics_match_current_weights(case, iterations):
    _, history = run_trainer(
        "lm", case, k.LMSettings(bayes=1, warm_up=2), k.StopRules(max_iter=iterations)
    )
    last, jacobian = history[-1], case.compute_jacobian()
    eigenvalues = np.linalg.eigvalsh(jacobian.T * case.error_weights @ jacobian).clip(0)
    if last["decay"] > 1e-8:  # for a smaller decay, rounding errors in JᵀJ dominate
        gamma = np.sum(eigenvalues / (eigenvalues + last["decay"]))
        assert last["effective_parameters"] == pytest.approx(gamma, abs=1e-3)
    residual_degrees = max(np.count_nonzero(case.error_weights) - last["effective_parameters"], 1)
    assert last["noise"] ** 2 * residual_degrees == pytest.approx(
        case.compute_objective(case.net.weights), abs=1e-12
    )


@pytest.mark.parametrize("anchored", [False, True])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_linear_model_converges_to_maximum_evidence(anchored, unit):
    random, case = np.random.default_rng(0), make_case((12, 1), ["linear"], 30, k.Tiling())
    design, omega = np.c_[np.ones(30), case.x], random.uniform(0.5, 2, 30)
    y = design @ random.normal(size=13) + random.normal(size=30) / np.sqrt(omega)
    case.y, case.omega = y[:, None], unit * omega[:, None]
    if anchored:
        case.anchor = random.normal(size=13)
        y = y - design @ case.anchor

    def compute_negative_log_evidence(logs):
        noise, decay = np.exp(logs)
        covariance = noise**2 * (np.diag(1 / omega) + design @ design.T / decay)
        return -multivariate_normal(cov=covariance).logpdf(y)

    noise, decay = np.exp(
        minimize(compute_negative_log_evidence, [0, 0], method="Nelder-Mead", tol=1e-10).x
    )
    _, history = run_trainer("lm", case, k.LMSettings(bayes=1), k.StopRules())
    assert history[-1]["decay"] == pytest.approx(unit * decay, rel=1e-4)
    assert history[-1]["noise"] == pytest.approx(np.sqrt(unit) * noise, rel=1e-4)


def test_the_decay_rises_only_after_the_warm_up():
    case = make_case((2, 6, 1), ["tanh", "linear"], 50, k.Tiling())
    _, history = run_trainer("lm", case, k.LMSettings(bayes=1, warm_up=5), k.StopRules(max_iter=8))
    assert history["decay"][:6].max() == 0.01 < history["decay"][6]
