import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import make_nan_array

parametrize_updates = pytest.mark.parametrize("name", ["dfp", "bfgs"])


def make_positive_definite(random, n):
    root = random.normal(size=(n, n))
    return root @ root.T / n + 0.2 * np.eye(n)


def apply_update(name, step, change, inverse):
    return getattr(k, f"{name}_update")(step, change, inverse, make_nan_array(3 * len(step)))


@parametrize_updates
@given(n=st.integers(1, 40), seed=st.integers(0, 999))
def test_update_matches_paper_satisfies_secant_equation_and_is_definite(name, n, seed):
    random = np.random.default_rng(seed)
    inverse, step = make_positive_definite(random, n), random.normal(size=n)
    change = make_positive_definite(random, n) @ step
    expected = oracle.UPDATES[name](inverse, step, change)
    inverse[np.tril_indices(n, -1)] = np.nan
    assert apply_update(name, step, change, inverse) == k.Status.OK
    oracle.assert_close(inverse, expected, 1e-12)
    oracle.assert_close(inverse @ change, step, 1e-12)
    np.testing.assert_array_equal(inverse, inverse.T)
    assert np.linalg.eigvalsh(inverse).min() > 0


@parametrize_updates
@given(n=st.integers(1, 8), seed=st.integers(0, 999))
def test_n_exact_searches_of_a_quadratic_find_its_inverse_hessian(name, n, seed):
    random = np.random.default_rng(seed)
    hessian, w, inverse = make_positive_definite(random, n), random.normal(size=n), np.eye(n)
    for _ in range(n):
        direction = -inverse @ hessian @ w
        step = -(direction @ hessian @ w) / (direction @ hessian @ direction) * direction
        assert apply_update(name, step, hessian @ step, inverse) == k.Status.OK
        w += step
    oracle.assert_close(inverse, np.linalg.inv(hessian), 1e-8)
    oracle.assert_close(w, np.zeros(n), 1e-10)


@parametrize_updates
@pytest.mark.parametrize(
    ("change", "corner"),
    [
        ([-1.0, 0.5], 1),
        ([1e-11, 1], 1),
        ([0.0, 0.0], 1),
        ([np.nan, 1], 1),
        ([1e200, 1], 1),
        ([1.0, 2], -1),
    ],
)
def test_an_unsafe_update_is_skipped(name, change, corner):
    inverse = np.diag([1.0, corner])
    status = apply_update(name, np.array([1.0, 0]), np.array(change), inverse)
    assert status == k.Status.NOT_POSITIVE_DEFINITE
    np.testing.assert_array_equal(inverse, np.diag([1, corner]))
