import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain.kernels._jit.lanes import LANES
from nbtrain.kernels.linalg.matmul import add_products, multiply_matrices
from nbtrain.kernels.linalg.vectors import dot
from tests import oracle
from tests.processes import run_python

heights, lengths = st.integers(1, 10), st.integers(0, 60)


def make_random_array(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@given(lengths)
def test_dot_uses_length_of_second_argument(length):
    a, b = make_random_array(2, length)
    assert dot(np.append(a, np.nan), b) == pytest.approx(a @ b, abs=1e-13)


@given(heights, heights, lengths)
def test_add_products_accumulates_at_column_offset(rows, columns, length):
    a, b, out = (
        make_random_array(rows, 64),
        make_random_array(columns, 61),
        make_random_array(rows + 1, columns + 5),
    )
    a[:, length:] = b[:, length:] = np.nan
    expected = out.copy()
    expected[:rows, 2 : 2 + columns] += a[:, :length] @ b[:, :length].T
    add_products(a, b, length, out, 2)
    oracle.assert_close(out, expected, 1e-13)


@given(heights, st.integers(0, 9), lengths, st.booleans(), st.booleans())
def test_multiply_matrices_writes_only_selected_columns(
    rows, terms, length, accumulate, transposed
):
    factors, values, out = (
        make_random_array(rows, terms),
        make_random_array(terms, 70),
        make_random_array(rows, 67),
    )
    columns, expected = slice(3, 3 + length), out.copy()
    expected[:, columns] = accumulate * out[:, columns] - 2 * factors @ values[:, columns]
    if not accumulate:
        out[:, columns] = np.nan
    strided = (factors.T.ravel(), 1, rows) if transposed else (factors.ravel(), terms, 1)
    multiply_matrices(-2.0, *strided, values, 3, 3 + length, accumulate, out)
    oracle.assert_close(out, expected, 1e-13)


@pytest.mark.skipif(LANES == 4, reason="they have just run on four lanes")
def test_matmul_tests_pass_with_narrower_lanes():
    report = run_python("-m", "pytest", "-rs", __file__, NUMBA_CPU_NAME="generic")
    assert "on four lanes" in report
