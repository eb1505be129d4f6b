import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import kernels as k
from tests.kernels.cases import make_unchecked_shape


@given(st.lists(st.integers(1, 6), min_size=2, max_size=5))
def test_weights_are_ordered_by_m_i_j(sizes):
    shape, position = k.make_shape(sizes), np.empty(3, np.int64)
    expected = [
        (m, i, j)
        for m in range(1, len(sizes))
        for i in range(1, sizes[m] + 1)
        for j in range(sizes[m - 1] + 1)
    ]
    assert k.weight_count(shape) == len(expected)
    for index, mij in enumerate(expected):
        assert k.weight_index(shape, *mij) == index
        assert k.weight_position(shape, index, position) == k.Status.OK
        assert tuple(position) == mij


@pytest.mark.parametrize("mij", [(0, 1, 0), (3, 1, 0), (1, 0, 0), (1, 4, 0), (1, 1, -1), (1, 1, 3)])
def test_weight_index_rejects_out_of_range_position(mij):
    assert k.weight_index(k.make_shape((2, 3, 1)), *mij) == k.Status.BAD_SIZE


@pytest.mark.parametrize("index", [-1, 13])
def test_weight_position_rejects_out_of_range_index(index):
    position = np.empty(3, np.int64)
    assert k.weight_position(k.make_shape((2, 3, 1)), index, position) == k.Status.BAD_SIZE


@pytest.mark.parametrize("sizes", [(3,), (2, 0, 1), (2, -1), (2**62, 2**62), (2**15, 2**15)])
def test_invalid_and_oversized_shapes_have_no_weights(sizes):
    assert k.weight_count(make_unchecked_shape(*sizes)) == 0
