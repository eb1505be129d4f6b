"""Functions that are casts or macros in C. They are not transpiled: support.h defines them."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from .decorators import helper, register_lowering
from .numba_hooks import ArrayView

_EXPONENT_BIAS = 1023
_MANTISSA_BITS = 52
_ROUNDING_OFFSET = 1.5 * 2.0**_MANTISSA_BITS


def select_by_precision[Number: (int, float)](for_double: Number, _for_float: Number) -> Number:
    """Define a constant that has a second value in C that is compiled with float."""
    return for_double


def select_by_word_size(for_64_bits: int, _for_32_bits: int) -> int:
    """Define a constant that has a second value in C on a 32-bit processor."""
    return for_64_bits


@helper
def round_to_integer(x: float) -> float:
    """Round `x`, where |x| < 2^21. The sum has no mantissa bits left for a fraction."""
    return (x + _ROUNDING_OFFSET) - _ROUNDING_OFFSET


def as_matrix(vector: NDArray[np.float64], columns: int) -> NDArray[np.float64]:
    """View `vector` as a matrix with `columns` columns, and as many complete rows as fit."""
    return vector[: len(vector) - len(vector) % columns].reshape(-1, columns)


def as_vector(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """View `matrix` as one vector."""
    return matrix.reshape(-1)


def exp2_integer(exponent: float) -> float:
    """Return 2 to an integer `exponent` in [-1022, 1023], by writing its bits."""
    return math.ldexp(1.0, int(exponent))


def _emit_as_matrix(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector, columns = ArrayView(context, builder, signature.args[0], args[0]), args[1]
    rows = builder.udiv(vector.shape[0], columns)
    return vector.make_view(signature.return_type, vector.get_pointer(rows.type(0)), rows, columns)


def _emit_as_vector(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = ArrayView(context, builder, signature.args[0], args[0])
    length = builder.mul(*matrix.shape)
    return matrix.make_view(signature.return_type, matrix.get_pointer(length.type(0)), length)


@register_lowering(exp2_integer)
def _emit_exp2_integer(builder: Any, exponent: Any) -> Any:
    # Adding 2^52 leaves the biased exponent in the lowest bits, with no conversion to an integer:
    # AVX2 has none for vectors, and it is undefined for NaN.
    real, integer = ir.DoubleType(), ir.IntType(64)
    biased = builder.fadd(exponent, real(2.0**_MANTISSA_BITS + _EXPONENT_BIAS))
    bits = builder.shl(builder.bitcast(biased, integer), integer(_MANTISSA_BITS))
    return builder.bitcast(bits, real)


type_callable(as_vector)(lambda _context: lambda matrix: matrix.copy(ndim=1))
lower_builtin(as_vector, types.Array)(_emit_as_vector)
type_callable(as_matrix)(lambda _context: lambda vector, columns: vector.copy(ndim=2))
lower_builtin(as_matrix, types.Array, types.int64)(_emit_as_matrix)
