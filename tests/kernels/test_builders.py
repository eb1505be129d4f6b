import inspect
import pickle

import numpy as np
import pytest

from nbtrain import Network
from nbtrain import kernels as k


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: k.make_shape((1, 6.7, 1)), "integer"),
        (lambda: k.make_shape((1, 6, 1), "tan"), "'tan' is not a valid Activation"),
        (lambda: k.make_shape((2, 0, 1)), "positive numbers"),
        (lambda: k.make_shape((2, 5, 2), "softmax"), "only the output"),
        (lambda: k.make_tiling((2, 5, 2), 100), "a shape from make_shape"),
        (lambda: k.make_tiling(k.make_shape((1, 1)), np.ones((9, 1))), "the number of rows"),
        (lambda: k.weight_count((2, 5, 2)), "shape must be from make_shape, not tuple"),
        (lambda: k.StopRules(max_iter=2.7), "max_iter must be an integer"),
        (lambda: k.StopRules(iterations=2), "no field iterations"),
    ],
)
def test_invalid_builder_arguments_raise(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_activations_can_be_named():
    named = k.make_shape((1, 2, 3, 2), ["relu", "tanh"], "softmax")
    assert (named == Network((1, 2, 3, 2), ["relu", "tanh"], "softmax").shape).all()


def test_kernel_signature_omits_numba_types():
    assert str(inspect.signature(k.cholesky)) == "(a, damping, factor)"


def test_a_record_has_only_its_own_fields_and_values():
    rules = k.StopRules(goal=0.5)
    rules.max_iter = 3
    assert "goal=0.5, min_loss=0.0, max_iter=3," in repr(pickle.loads(pickle.dumps(rules)))
    assert k.StopRules().max_iter == k.StopRules.max_iter == 1000
    with pytest.raises(AttributeError, match="no field iterations"):
        rules.iterations = 3


def test_kernel_accepts_record_from_any_buffer():
    shape, tilings = k.make_shape((1, 1)), [k.Tiling(block=n, padding=0) for n in (1, 2)]
    in_a_buffer = np.ndarray(2, k.Tiling.dtype, bytearray(np.array(tilings).tobytes()))
    for tiling in tilings[1], np.array(tilings)[1], in_a_buffer[1]:
        assert k.forward_work_size(shape, tiling) == 8


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_workspace_starts_on_a_cache_line(size):
    work = k.workspace(size)
    assert (len(work), work.ctypes.data % 64) == (size, 0)
