import numpy as np
import pytest
import scipy.linalg

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import make_nan_array


def make_positive_definite(n):
    root = np.random.default_rng(n).normal(size=(n, 2 * n + 3))
    return root @ root.T


@pytest.mark.parametrize(
    "n", [1, 2, 3, 4, 5, 7, 8, 9, 31, 32, 33, 41, 128, 129, 150, 512, 513, 1111]
)
@pytest.mark.parametrize("extra_columns", [0, 3])
def test_factor_and_solution_match_scipy(n, extra_columns):
    a, b = make_positive_definite(n), np.cos(np.arange(n))
    upper_only = np.where(np.tri(n, dtype=bool).T, a, np.nan)
    factor, solution = make_nan_array(n, n + extra_columns), make_nan_array(n)
    assert k.cholesky(upper_only, 0.5, factor) == k.Status.OK
    assert k.cholesky_solve(factor, b, solution) == k.Status.OK
    damped = a + 0.5 * np.eye(n)
    oracle.assert_close(factor[:, :n], scipy.linalg.cholesky(damped), 1e-12)
    oracle.assert_close(solution, scipy.linalg.solve(damped, b), 1e-11)


def test_factorisation_and_solve_work_in_place():
    a, b = make_positive_definite(530), np.ones(530)
    expected = scipy.linalg.solve(a, b)
    assert k.cholesky(a, 0.0, a) == k.Status.OK
    assert k.cholesky_solve(a, b, b) == k.Status.OK
    oracle.assert_close(b, expected, 1e-10)


@pytest.mark.parametrize("index", [(0, 0), (599, 599), (2, 35), (2, 590)])
@pytest.mark.parametrize("value", [-1e4, np.nan, np.inf])
def test_a_bad_pivot_is_reported(index, value):
    a = make_positive_definite(600)
    a[index] = value
    assert k.cholesky(a, 0.0, make_nan_array(600, 600)) == k.Status.NOT_POSITIVE_DEFINITE


@pytest.mark.parametrize("n", [1, 2, 9, 40])
def test_unblocked_solve_matches_scipy(n):
    a, b, solution = make_positive_definite(n), np.cos(np.arange(n)), make_nan_array(n)
    upper_only = np.where(np.tri(n, dtype=bool).T, a, np.nan)
    assert k.solve_unblocked(upper_only, 0.5, b, solution, make_nan_array(n * n)) == k.Status.OK
    oracle.assert_close(solution, scipy.linalg.solve(a + 0.5 * np.eye(n), b), 1e-11)
    assert (
        k.solve_unblocked(-a, 0.0, b, solution, make_nan_array(n * n))
        == k.Status.NOT_POSITIVE_DEFINITE
    )
