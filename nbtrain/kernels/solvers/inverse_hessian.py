"""The quasi-Newton updates of H, an estimate of the inverse Hessian (Stanevski, eq. 16 to 18).

A step Δw has changed the gradient by Δg. Let u = H Δg, p = Δwᵀ Δg and q = Δgᵀ u. Both updates make
H Δg = Δw, and keep H positive definite if p > 0 and q > 0. Otherwise, or if p is within rounding
error of 0, H is not changed.

`dfp_update` and `bfgs_update` derive the common form H + x yᵀ + y xᵀ. A large H exceeds the cache,
so only its upper triangle is stored, and an update is *pending* until the next product with H.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper, inlined, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix, as_vector
from nbtrain.kernels._jit.lanes import LANES, Lanes, broadcast, load, store, sum_lanes
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.cholesky import mirror_upper_triangle
from nbtrain.kernels.linalg.precision import MIN_COSINE
from nbtrain.kernels.linalg.vectors import copy, dot, fill_zeros
from nbtrain.kernels.status import Status


class Update(IntEnum):
    NONE = 0
    DFP = 1
    BFGS = 2


DIAGONAL_BLOCK = LANES + LANES % 2  # the order of H's diagonal blocks, which are stored in full


class RowPairSums(NamedTuple):
    upper: Lanes
    lower: Lanes


@kernel
def set_identity(inverse: Matrix) -> None:
    for i in range(len(inverse)):
        fill_zeros(inverse[i][i - i % DIAGONAL_BLOCK :])
        inverse[i, i] = 1.0


@inlined
def load_updated(
    scale: float, pending: ConstMatrix, inverse: ConstMatrix, i: int, j: int, count: int
) -> Lanes:
    h = broadcast(scale) * load(inverse[i], j, count)
    h = h + broadcast(pending[0, i]) * load(pending[1], j, count)
    return h + broadcast(pending[1, i]) * load(pending[0], j, count)


@inlined
def update_and_multiply_lanes(
    scale: float,
    pending: ConstMatrix,
    vector: ConstVector,
    i: int,
    k: int,
    j: int,
    count: int,
    sums: RowPairSums,
    inverse: Matrix,
    product: Vector,
) -> RowPairSums:
    """Process `count` columns from j of rows i and k. Return `sums` plus their products."""
    upper = load_updated(scale, pending, inverse, i, j, count)
    lower = load_updated(scale, pending, inverse, k, j, count)
    values = load(vector, j, count)
    store(upper, inverse[i], j, count)
    store(lower, inverse[k], j, count)
    # These entries also represent their transposes
    if j >= i - i % DIAGONAL_BLOCK + DIAGONAL_BLOCK:
        mirrored = load(product, j, count) + broadcast(vector[i]) * upper
        store(mirrored + broadcast(vector[k]) * lower, product, j, count)
    return RowPairSums(sums.upper + upper * values, sums.lower + lower * values)


@kernel
def update_and_multiply(
    scale: float, pending: ConstMatrix, vector: ConstVector, inverse: Matrix, product: Vector
) -> None:
    """Replace H with scale H + x yᵀ + y xᵀ, for the `pending` rows x and y. Write H vector."""
    n = len(inverse)
    aligned_count = n - n % LANES
    fill_zeros(product)
    for i in range(0, n, 2):
        k = min(i + 1, n - 1)  # an odd last row is paired with itself
        sums = RowPairSums(broadcast(0.0), broadcast(0.0))
        for j in range(i - i % DIAGONAL_BLOCK, aligned_count, LANES):
            sums = update_and_multiply_lanes(
                scale, pending, vector, i, k, j, LANES, sums, inverse, product
            )
        if aligned_count < n:
            sums = update_and_multiply_lanes(
                scale,
                pending,
                vector,
                i,
                k,
                aligned_count,
                n - aligned_count,
                sums,
                inverse,
                product,
            )
        product[i] += sum_lanes(sums.upper)
        if k > i:
            product[k] += sum_lanes(sums.lower)


@kernel
def compute_update(update: int, scale: float, change: ConstVector, pending: Matrix) -> bool:
    """Replace the rows Δw and u with the x and y that update `scale` H; or with 0, if unsafe."""
    step = pending[0][: len(change)]
    u = pending[1][: len(change)]
    p = dot(step, change)
    q = dot(u, change)
    minimum_p = MIN_COSINE * math.sqrt(dot(step, step)) * math.sqrt(dot(change, change))
    step_factor = (1.0 + scale * q / p) / p if update == Update.BFGS else math.sqrt(0.5 / p)
    u_factor = scale / p if update == Update.BFGS else math.sqrt(0.5 * scale / q)
    if not (p > minimum_p and q > 0.0 and q + step_factor + u_factor < math.inf):
        fill_zeros(as_vector(pending))
        return False
    for n in range(len(step)):
        if update == Update.BFGS:
            u[n] = 0.5 * step_factor * step[n] - u_factor * u[n]
        else:
            x = step_factor * step[n] + u_factor * u[n]
            u[n] = step_factor * step[n] - u_factor * u[n]
            step[n] = x
    return True


@helper
def apply_update(
    update: int, step: ConstVector, change: ConstVector, inverse: Matrix, work: Vector
) -> int:
    n = len(step)
    if n == 0 or len(change) != n or len(inverse) != n or inverse.shape[1] != n:
        return Status.BAD_SIZE
    if len(work) < 3 * n:
        return Status.SMALL_WORK
    pending = as_matrix(work, n)[:2]
    product = work[2 * n : 3 * n]
    fill_zeros(work[: 2 * n])
    mirror_upper_triangle(inverse)
    update_and_multiply(1.0, pending, change, inverse, product)
    copy(step, pending[0])
    copy(product, pending[1])
    is_safe = compute_update(update, 1.0, change, pending)
    update_and_multiply(1.0, pending, change, inverse, product)
    mirror_upper_triangle(inverse)
    return Status.OK if is_safe else Status.NOT_POSITIVE_DEFINITE


@kernel
def dfp_update(step: ConstVector, change: ConstVector, inverse: Matrix, work: Vector) -> int:
    """Update H, `inverse`, in place for Δw, `step`, and Δg, `change` (Stanevski, eq. 16).

    With u = H Δg, p = Δwᵀ Δg and q = Δgᵀ u, and since H is symmetric, eq. 16 is

        H ← H + Δw Δwᵀ / p - u uᵀ / q = H + 2 (a aᵀ - b bᵀ)      a = Δw / √(2p),  b = u / √(2q)

    A difference of squares factors, so this is H + x yᵀ + y xᵀ with x = a + b and y = a - b.

    Only the upper triangle of H is read. `work` has 3 len(step) entries. NOT_POSITIVE_DEFINITE
    means that the update was skipped.
    """
    return apply_update(Update.DFP, step, change, inverse, work)


@kernel
def bfgs_update(step: ConstVector, change: ConstVector, inverse: Matrix, work: Vector) -> int:
    """As `dfp_update`, with the BFGS formula (Stanevski, eq. 17 and 18).

    Eq. 17 adds q U Uᵀ to eq. 16, where U = Δw / p - u / q (eq. 18). Expanded,

        q U Uᵀ = (q / p²) Δw Δwᵀ - (Δw uᵀ + u Δwᵀ) / p + u uᵀ / q

    The last term cancels that of eq. 16, which leaves

        H ← H + (1 + q / p) Δw Δwᵀ / p - (Δw uᵀ + u Δwᵀ) / p

    This is H + x yᵀ + y xᵀ with x = Δw and y = (1 + q / p) Δw / (2p) - u / p.
    """
    return apply_update(Update.BFGS, step, change, inverse, work)
