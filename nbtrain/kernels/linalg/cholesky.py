"""The blocked Cholesky factorisation A + damping I = Uᵀ U, and its solve. With sums over k < i,

    U[i,i] = sqrt(A[i,i] + damping - Σ U[k,i]²)      U[i,j] = (A[i,j] - Σ U[k,i] U[k,j]) / U[i,i]

A row of U is a linear combination of the rows above it, so every loop runs along rows. The rows are
blocked at three levels: bands of panels of strips. Each block subtracts the terms of the earlier
blocks at its level together, so that a row is reused while it is in the cache.
"""

from nbtrain.kernels._jit.decorators import helper, inlined, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix, as_vector
from nbtrain.kernels._jit.lanes import LANES, broadcast, load, store
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.status import Status

from .matmul import TILE_COLUMNS, TILE_ROWS, multiply_matrices
from .unblocked import factorise_block, substitute_backward, substitute_forward
from .vectors import copy, dot, fill

SOLVE_BLOCK = 8  # unknowns that are substituted with scalar arithmetic
PANEL = 48
BAND = 4 * PANEL


@helper
def subtract_terms(
    factor: ConstMatrix,
    top: int,
    column: int,
    rows: ConstMatrix,
    start: int,
    stop: int,
    out: Matrix,
) -> None:
    """out[i, start:stop] -= Σ_k U[top + k, column + i] rows[k, start:stop]."""
    if len(rows) > 0:
        coefficients = as_vector(factor[top:])[column:]
        multiply_matrices(-1.0, coefficients, 1, factor.shape[1], rows, start, stop, True, out)


@inlined
def solve_lanes(
    block: ConstMatrix, column: int, inverse: float, i: int, s: int, count: int, strip: Matrix
) -> None:
    remainder = load(strip[i], s, count)
    for k in range(i):
        remainder = remainder - broadcast(block[k, column + i]) * load(strip[k], s, count)
    store(remainder * broadcast(inverse), strip[i], s, count)


@helper
def solve_strip(factor: ConstMatrix, first: int, start: int, stop: int, strip: Matrix) -> None:
    """Solve Cᵀ X = strip[:, start:stop] in place, where C is U's diagonal block at `first`."""
    aligned_stop = stop - (stop - start) % LANES
    for i in range(len(strip)):
        inverse = 1.0 / factor[first + i, first + i]
        for s in range(start, aligned_stop, LANES):
            solve_lanes(factor[first:], first, inverse, i, s, LANES, strip)
        if aligned_stop < stop:
            solve_lanes(factor[first:], first, inverse, i, aligned_stop, stop - aligned_stop, strip)


@helper
def factorise_band(factor: Matrix, top: int, bottom: int) -> bool:
    """Complete U[top:bottom] with the terms k ≥ top. Return False if a pivot is not positive."""
    n = len(factor)
    for panel in range(top, bottom, PANEL):
        rows = factor[panel : panel + PANEL]
        subtract_terms(factor, top, panel, factor[top:panel], panel, n, rows)
        for first in range(panel, panel + len(rows), TILE_ROWS):
            strip = factor[first : first + TILE_ROWS]
            subtract_terms(
                factor, panel, first, factor[panel:first], first - first % LANES, n, strip
            )
            if not factorise_block(factor, first, first + len(strip)):
                return False
            solve_strip(factor, first, first + len(strip), n, strip)
    return True


@kernel
def factorise_matrix(a: ConstMatrix, damping: float, factor: Matrix) -> bool:
    """`cholesky` without size checks. The strict lower triangle of `factor` is undefined."""
    n = len(a)
    for top in range(0, n, BAND):
        bottom = min(top + BAND, n)
        for i in range(top, bottom):
            copy(a[i][i:], factor[i][i:n])
            fill(0.0, factor[i][max(i - PANEL, 0) : i])  # tiles reach left of the diagonal
            factor[i, i] += damping
        for above in range(0, top, BAND):
            for start in range(top, n, TILE_COLUMNS):
                stop = min(start + TILE_COLUMNS, n)
                rows = factor[top : min(bottom, stop)]
                subtract_terms(factor, above, top, factor[above : above + BAND], start, stop, rows)
        if not factorise_band(factor, top, bottom):
            return False
    return True


@kernel
def cholesky(a: ConstMatrix, damping: float, factor: Matrix) -> int:
    """Write the upper triangular U with Uᵀ U = a + damping I to `factor`.

    Only the upper triangle of `a` is read. `factor` may be `a` itself, and may have spare columns.
    """
    n = len(a)
    if a.shape[1] != n or len(factor) != n or factor.shape[1] < n:
        return Status.BAD_SIZE
    if not factorise_matrix(a, damping, factor):
        return Status.NOT_POSITIVE_DEFINITE
    for i in range(n):
        fill(0.0, factor[i][:i])
    return Status.OK


@inlined
def solve_lower(factor: ConstMatrix, x: Vector) -> None:
    """Replace `x` with U⁻ᵀ x."""
    n = len(factor)
    for first in range(0, n, SOLVE_BLOCK):
        last = min(first + SOLVE_BLOCK, n)
        substitute_forward(factor, first, last, x)
        multiply_matrices(-1.0, x[first:], 0, 1, factor[first:last], last, n, True, as_matrix(x, n))


@inlined
def solve_upper(factor: ConstMatrix, x: Vector) -> None:
    """Replace `x` with U⁻¹ x."""
    n = len(factor)
    for first in range((n - 1) // SOLVE_BLOCK * SOLVE_BLOCK, -1, -SOLVE_BLOCK):
        last = min(first + SOLVE_BLOCK, n)
        for i in range(first, last):
            x[i] -= dot(factor[i][last:], x[last:])
        substitute_backward(factor, first, last, x)


@kernel
def cholesky_solve(factor: ConstMatrix, b: ConstVector, solution: Vector) -> int:
    """Solve Uᵀ U solution = b, with U from `cholesky`. `solution` may be `b` itself."""
    n = len(factor)
    if factor.shape[1] < n or len(b) != n or len(solution) != n:
        return Status.BAD_SIZE
    copy(b, solution)
    solve_lower(factor, solution)
    solve_upper(factor, solution)
    return Status.OK


@kernel
def compute_inverse_trace(factor: ConstMatrix, scratch: Matrix) -> float:
    """Return tr((Uᵀ U)⁻¹) = ‖U⁻ᵀ‖², solving for as many columns at a time as `scratch` has."""
    n = len(factor)
    width = scratch.shape[1]
    trace = 0.0
    for top in range(0, n, width):
        solutions = as_vector(scratch[top:n])
        fill(0.0, solutions)
        columns = min(width, n - top)
        for j in range(columns):
            scratch[top + j, j] = 1.0
        for first in range(top, n, TILE_ROWS):
            strip = scratch[first : min(first + TILE_ROWS, n)]
            subtract_terms(factor, top, first, scratch[top:first], 0, columns, strip)
            solve_strip(factor, first, 0, columns, strip)
        trace += dot(solutions, solutions)
    return trace


@helper
def mirror_upper_triangle(square: Matrix) -> None:
    """Copy the upper triangle of `square` to the lower."""
    for i in range(len(square)):
        for j in range(i):
            square[i, j] = square[j, i]
