"""The scalar Cholesky solve. The blocked one applies the same three steps to its diagonal."""

import math

from nbtrain.kernels._jit.decorators import helper, inlined, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.status import Status

from .vectors import copy


@helper
def factorise_block(factor: Matrix, first: int, last: int) -> bool:
    """Factorise factor[first:last, first:last] in place. False: a pivot is not positive."""
    for i in range(first, last):
        if not (factor[i, i] > 0.0 and factor[i, i] < math.inf):
            return False
        inverse = 1.0 / factor[i, i]
        for k in range(i + 1, last):
            for j in range(k, last):
                factor[k, j] -= factor[i, k] * inverse * factor[i, j]
        factor[i, i] = math.sqrt(factor[i, i])
        for j in range(i + 1, last):
            factor[i, j] /= factor[i, i]
    return True


@inlined
def substitute_forward(factor: ConstMatrix, first: int, last: int, x: Vector) -> None:
    """Replace x[first:last] with U⁻ᵀ x[first:last], where U is that diagonal block of `factor`."""
    for i in range(first, last):
        remainder = x[i]
        for k in range(first, i):
            remainder -= factor[k, i] * x[k]
        x[i] = remainder * (1.0 / factor[i, i])


@inlined
def substitute_backward(factor: ConstMatrix, first: int, last: int, x: Vector) -> None:
    """As `substitute_forward`, with U⁻¹."""
    for i in range(last - 1, first - 1, -1):
        remainder = x[i]
        for k in range(last - 1, i, -1):
            remainder -= factor[i, k] * x[k]
        x[i] = remainder * (1.0 / factor[i, i])


@kernel
def solve_unblocked(
    a: ConstMatrix, damping: float, b: ConstVector, solution: Vector, work: Vector
) -> int:
    """Solve (a + damping I) solution = b, from the upper triangle of `a`. `work` has n² entries."""
    n = len(a)
    if n == 0 or a.shape[1] != n or len(b) != n or len(solution) != n:
        return Status.BAD_SIZE
    if len(work) < n * n:
        return Status.SMALL_WORK
    factor = as_matrix(work, n)
    for i in range(n):
        for j in range(i, n):
            factor[i, j] = a[i, j] + damping if j == i else a[i, j]
    if not factorise_block(factor, 0, n):
        return Status.NOT_POSITIVE_DEFINITE
    copy(b, solution)
    substitute_forward(factor, 0, n, solution)
    substitute_backward(factor, 0, n, solution)
    return Status.OK
