"""Constructors of the kernels' arguments. They allocate, so call them outside compiled code."""

import ctypes
import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from nbtrain.kernels._jit.types import Vector
from nbtrain.kernels.network.activations import Activation
from nbtrain.kernels.network.layout import MAX_NEURONS, MAX_WEIGHTS, Layer, Shape, weight_count
from nbtrain.kernels.network.tiling import Tiling
from nbtrain.kernels.solvers.state import Iteration

UNWEIGHTED = np.empty((0, 0))
UNANCHORED = np.empty(0)

MAX_LAYERS = 100  # the work of JᵀJ grows faster than their square

_ALIGNMENT = 64  # bytes: a cache line, and the widest vector
_REALS_PER_LINE = _ALIGNMENT // 8
_TABLE_BYTES = 4 * 2**20


def make_shape(
    sizes: Sequence[int],
    activation: Activation | str | Sequence[Activation | str] = Activation.TANH,
    output: Activation | str = Activation.LINEAR,
    gain: float = 1.0,
) -> Shape:
    """Return the shape with `sizes`, inputs first. `activation` may vary by layer."""
    if len(sizes) > MAX_LAYERS + 1:
        raise ValueError(f"{len(sizes) - 1:,} layers exceed the limit of {MAX_LAYERS}")
    neurons = tuple(map(operator.index, sizes))
    if len(neurons) < 2 or min(neurons) < 1:
        raise ValueError(f"sizes must be two or more positive numbers, not {neurons}")
    weights = sum((fan_in + 1) * size for fan_in, size in itertools.pairwise(neurons))
    if sum(neurons) > MAX_NEURONS or weights > MAX_WEIGHTS:
        raise ValueError(
            f"sizes {neurons} exceed the limit of {MAX_NEURONS:,} neurons "
            f"and {MAX_WEIGHTS:,} weights"
        )
    hidden = [activation] if isinstance(activation, str | int) else activation
    shape: Any = np.zeros(len(sizes), Layer.dtype)
    shape["neurons"], shape["gain"] = neurons, gain
    shape["activation"][1:-1] = list(map(_parse_activation, hidden))
    shape["activation"][-1] = _parse_activation(output)
    if weight_count(shape) == 0:
        raise ValueError("only the output can be a softmax, and gain must be positive and finite")
    return cast(Shape, shape)


def _parse_activation(activation: Activation | str) -> Activation:
    return Activation(Activation.__members__.get(str(activation).upper(), cast(int, activation)))


def make_tiling(shape: Shape, rows: int) -> Tiling:
    """Return a tiling for this number of `rows` that is fast on a PC, in about 5 MB at most."""
    if getattr(shape, "dtype", None) != Layer.dtype or getattr(rows, "ndim", 0):
        raise TypeError("make_tiling takes a shape from make_shape, and the number of rows")
    return Tiling(block=_choose_block_length(np.asarray(shape).tobytes(), rows))


@functools.lru_cache(16)
def _choose_block_length(layers: bytes, rows: int) -> int:
    sizes: list[int] = np.frombuffer(layers, Layer.dtype)["neurons"].tolist()
    table_rows = sum(sizes) + (1 + sizes[-1]) * sum(sizes[1:])
    # Blocks of equal length: a short last block costs nearly as much as a full one.
    balanced = rows / max(1, round(rows / Tiling.block))
    max_length = _TABLE_BYTES / (8 * max(table_rows, 1))
    # An even number of cache lines, which the padding makes odd.
    return (
        2 * _REALS_PER_LINE * math.ceil(max(1, min(balanced, max_length)) / (2 * _REALS_PER_LINE))
    )


def make_history(entries: int) -> NDArray[Any]:
    """Return an array for `entries` iterations, counting the start, with fields such as "loss"."""
    return np.zeros(entries, Iteration.dtype)


def workspace(size: int) -> Vector:
    """Return an array for `work`. Any float64 array is valid, but this aligned one is faster."""
    buffer: Any = np.empty(size + _REALS_PER_LINE)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer)) % _ALIGNMENT // 8
    return cast(Vector, buffer[start : start + size])
