import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import make_nan_array


def compute_step(jacobian, errors, mu):
    step, work = make_nan_array(jacobian.shape[1]), make_nan_array(len(errors) * (len(errors) + 1))
    assert k.mlm_step(jacobian, errors, mu, step, work) == k.Status.OK
    return step


@given(st.integers(1, 9), st.integers(1, 40), st.floats(0.01, 100), st.integers(0, 999))
def test_equations_8_16_and_17_give_the_same_step(outputs, count, mu, seed):
    random = np.random.default_rng(seed)
    J, E, eye = random.normal(size=(outputs, count)), random.random(outputs), np.eye(count)
    step = compute_step(J, E, mu)
    eq8 = -np.linalg.inv(J.T @ J + mu * eye) @ J.T @ E
    eq16 = -(eye / mu - J.T @ np.linalg.inv(np.eye(outputs) + J @ J.T / mu) @ J / mu**2) @ J.T @ E
    oracle.assert_close(step, eq8, 1e-9)
    oracle.assert_close(step, eq16, 1e-7)

    J, E, scalar = J[:1], E[:1], make_nan_array(count)
    assert k.mlm_scalar_step(J[0], E[0], mu, scalar) == k.Status.OK
    eq17 = -(eye - J.T @ J / (mu + J @ J.T)) @ J.T @ E / mu
    oracle.assert_close(scalar, eq17, 1e-11)
    oracle.assert_close(scalar, compute_step(J, E, mu), 1e-14)


def test_tiny_mu_causes_no_cancellation():
    random, mu = np.random.default_rng(0), 1e-12
    jacobian, errors = random.normal(size=(3, 12)), random.random(3)
    with mpmath.workdps(60):
        J, E = mpmath.matrix(jacobian), mpmath.matrix(errors)
        eq8 = -mpmath.lu_solve(J.T * J + mu * mpmath.eye(12), J.T * E)
    np.testing.assert_allclose(
        compute_step(jacobian, errors, mu), list(map(float, eq8)), rtol=1e-12
    )


@pytest.mark.parametrize("entry", [0.0, np.nan, 1e200])
def test_singular_or_non_finite_system_returns_status(entry):
    jacobian, step = np.full((2, 3), entry), make_nan_array(3)
    assert (
        k.mlm_step(jacobian, np.ones(2), 0, step, make_nan_array(6))
        == k.Status.NOT_POSITIVE_DEFINITE
    )
    assert k.mlm_scalar_step(jacobian[0], 1, 0, step) == k.Status.NOT_POSITIVE_DEFINITE
