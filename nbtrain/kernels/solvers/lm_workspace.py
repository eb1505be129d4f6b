"""The workspace of Levenberg-Marquardt, after the table of its passes.

In order: the dual form's table; scratch vectors; the factor; the Gram matrix; the best weights; a
sum for each output; the sums of the passes; and at the end, the dual form's vectors. That form has
smaller matrices, and fits its table and vectors in the difference.
"""

from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import Matrix, Vector
from nbtrain.kernels.gauss_newton.gram import count_pair_sums
from nbtrain.kernels.linalg.matmul import TILE_REGISTERS
from nbtrain.kernels.network.layout import Shape, count_outputs, is_softmax, weight_count
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.tiling import Tiling, pad_length

from .lm_dual import HAS_DUAL, DualBuffers, get_dual_table_height, has_comparable_inputs, is_dual

MIN_DUAL_WEIGHTS = 48  # with fewer, the time of the solve is negligible


class LMBuffers(NamedTuple):
    factor: Matrix  # of A
    gram: Matrix  # JᵀΩJ, or in the dual form JJᵀ
    sums: Vector  # g, then the pair sums
    gradient: Vector  # g
    velocity: Vector  # u
    acceleration: Vector  # a
    trial: Vector
    scratch: Matrix  # overlaps those three; between steps, it holds columns of an inverse
    best: Vector
    per_output: Vector


@helper
def count_scratch_vectors(tiling: Tiling) -> int:
    return TILE_REGISTERS * max(2 * tiling.padding, 1)


@helper
def get_matrices_size(order: int, tiling: Tiling) -> int:
    """Return the combined size of the factor and the Gram matrix."""
    return order * (pad_length(order, tiling) + order)


@helper
def get_lm_buffers_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `run_lm`."""
    count = weight_count(shape)
    vectors = (count_scratch_vectors(tiling) + 2) * count + count_outputs(shape)
    return get_matrices_size(count, tiling) + vectors + count_pair_sums(shape, False)


@helper
def prefers_dual(shape: Shape, sample_count: int, tiling: Tiling) -> bool:
    """Check that the dual form is faster, and fits in the primal form's workspace."""
    count = weight_count(shape)
    if HAS_DUAL == 0 or is_softmax(shape) or count < MIN_DUAL_WEIGHTS:
        return False
    if sample_count == 0 or sample_count >= count // count_outputs(shape):
        return False
    order = sample_count * count_outputs(shape)
    available = get_matrices_size(count, tiling) - get_matrices_size(order, tiling) - 3 * order
    return get_dual_table_height(shape) <= available // pad_length(sample_count, tiling)


@helper
def make_dual_buffers(training: Rows, sample_count: int, work: Vector) -> DualBuffers:
    """Lay out the dual form's part of `work`, which is empty if the primal form is used."""
    shape = training.shape
    uses_dual = prefers_dual(shape, sample_count, training.tiling)
    columns = sample_count if uses_dual and has_comparable_inputs(training.x) else 0
    order = columns * count_outputs(shape)
    table = as_matrix(work, pad_length(max(columns, 1), training.tiling))
    vectors = work[len(work) - 3 * order :]
    return DualBuffers(
        table[: get_dual_table_height(shape) if order > 0 else 0],
        vectors[:order],
        vectors[order : 2 * order],
        vectors[2 * order :],
    )


@helper
def make_lm_buffers(shape: Shape, tiling: Tiling, dual: DualBuffers, work: Vector) -> LMBuffers:
    """Lay out the part of `work` that `dual` leaves."""
    count = weight_count(shape)
    order = len(dual.errors) if is_dual(dual) else count
    work = work[len(dual.table) * dual.table.shape[1] : len(work) - 3 * len(dual.errors)]
    scratch = work[: count_scratch_vectors(tiling) * count]
    vectors = as_matrix(scratch, count)
    work = work[len(scratch) :]
    factor = as_matrix(work, pad_length(order, tiling))[:order]
    work = work[order * factor.shape[1] :]
    gram = as_matrix(work, order)[:order]
    work = work[order * order :]
    sums = work[count + count_outputs(shape) :]
    return LMBuffers(
        factor,
        gram,
        sums,
        sums[:count],
        vectors[0],
        vectors[1],
        vectors[2],
        as_matrix(scratch, len(vectors)),
        work[:count],
        work[count : count + count_outputs(shape)],
    )
