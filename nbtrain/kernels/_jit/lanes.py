"""`Lanes`: a SIMD vector of as many reals as one register holds, with +, - and *.

The compiler vectorises simple loops by itself. The matrix products allocate their registers
explicitly instead, so that they fit in sixteen, and end each row with a masked operation. lanes.h
is the C equivalent of this file; in plain C99, `Lanes` is one real.
"""

import operator
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from .decorators import register_lowering
from .numba_hooks import CPU_FEATURES, ArrayView
from .types import ConstMatrix, ConstVector, Vector

LANES = 8 if "+avx512f" in CPU_FEATURES.split(",") else 4  # LLVM splits it on 128-bit registers

_INT64, _INT32 = ir.IntType(64), ir.IntType(32)
_REGISTER = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _REGISTER)


_LANES = _LanesType("Lanes")
Lanes = Annotated[NDArray[np.float64], _LANES]


def broadcast(value: float) -> Lanes:
    """Return `value` in every lane."""
    return np.full(LANES, value)


def load(row: ConstVector, start: int, count: int) -> Lanes:
    """Return row[start:] in the first `count` lanes, and 0 in any others."""
    return np.array([row[start + n] if n < count else 0.0 for n in range(LANES)])


def load_column(table: ConstMatrix, start: int, column: int) -> Lanes:
    """Return table[start : start + LANES, column]."""
    return table[start : start + LANES, column]


def store(lanes: Lanes, row: Vector, start: int, count: int) -> None:
    """Write the first `count` lanes to row[start:]."""
    for n in range(min(count, LANES)):
        row[start + n] = lanes[n]


def sum_lanes(lanes: Lanes) -> float:
    return float(lanes.sum())


def add_lane_sums(first: Lanes, second: Lanes, third: Lanes, out: Vector) -> None:
    """Add the three sums to out[:3], which may be shorter. The reductions share their shuffles."""
    out[:3] += np.sum([first, second, third], axis=1)[: len(out)]


@register_lowering(broadcast)
def _emit_broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT32(0))
    return _emit_shuffle(builder, first, first, [0] * LANES)


@register_lowering(load)
def _emit_load(builder: Any, row: ArrayView, start: Any, count: Any) -> Any:
    arguments = row.get_pointer(start), _emit_mask(row, start, count), _REGISTER(None)
    return _emit_call(builder, f"llvm.masked.load.v{LANES}f64.p0", _REGISTER, *arguments)


@register_lowering(load_column)
def _emit_load_column(builder: Any, table: ArrayView, start: Any, column: Any) -> Any:
    lanes = _REGISTER(None)
    for n in map(_INT64, range(LANES)):
        value = builder.load(table.get_checked_pointer(builder.add(start, n), column))
        lanes = builder.insert_element(lanes, value, n)
    return lanes


@register_lowering(store)
def _emit_store(builder: Any, lanes: Any, row: ArrayView, start: Any, count: Any) -> None:
    arguments = lanes, row.get_pointer(start), _emit_mask(row, start, count)
    _emit_call(builder, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), *arguments)


@register_lowering(sum_lanes)
def _emit_sum_lanes(builder: Any, lanes: Any) -> Any:
    return builder.extract_element(_emit_reduction(builder, lanes, 1), _INT32(0))


@register_lowering(add_lane_sums)
def _emit_add_lane_sums(builder: Any, a: Any, b: Any, c: Any, out: ArrayView) -> None:
    halves = _emit_pairwise_sums(builder, a, b, 1), _emit_pairwise_sums(builder, c, c, 1)
    sums = _emit_reduction(builder, _emit_pairwise_sums(builder, *halves, 2), 4)
    for n in map(_INT64, range(3)):
        with builder.if_then(builder.icmp_signed("<", n, out.shape[0]), likely=True):
            total = builder.fadd(builder.load(out.get_pointer(n)), builder.extract_element(sums, n))
            builder.store(total, out.get_pointer(n))


def _register_operator(operation: Any, instruction: str) -> None:
    @register_lowering(operation, _LANES(_LANES, _LANES))
    def emit_operation(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=["contract"])


_register_operator(operator.add, "fadd")
_register_operator(operator.sub, "fsub")
_register_operator(operator.mul, "fmul")


def _emit_mask(row: ArrayView, start: Any, count: Any) -> Any:
    """Select the first `count` lanes. LLVM removes the mask if that is a constant ≥ LANES."""
    builder = row.builder
    if row.context.enable_boundscheck:
        for n in map(_INT64, range(LANES)):
            with builder.if_then(builder.icmp_signed("<", n, count)):
                row.check_bounds(builder.add(start, n), row.shape[0])
    indices = ir.VectorType(_INT64, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", indices, _emit_broadcast(builder, count))


def _emit_call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), arguments)


def _emit_shuffle(builder: Any, a: Any, b: Any, indices: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(indices))(list(indices)))


def _emit_pairwise_sums(builder: Any, a: Any, b: Any, width: int) -> Any:
    """Add adjacent groups of `width` lanes, from `a` and `b` alternately."""
    even = [n if n & width == 0 else LANES + n - width for n in range(LANES)]
    odd = [n + width for n in even]
    return builder.fadd(_emit_shuffle(builder, a, b, even), _emit_shuffle(builder, a, b, odd))


def _emit_reduction(builder: Any, lanes: Any, width: int) -> Any:
    """Add the upper half of `lanes` to the lower, until `width` lanes remain."""
    while (half := lanes.type.count // 2) >= width:
        low, high = (_emit_shuffle(builder, lanes, lanes, range(n, n + half)) for n in (0, half))
        lanes = builder.fadd(low, high)
    return lanes
