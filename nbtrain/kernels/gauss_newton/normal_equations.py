"""The normal equations of weighted least squares: JᵀΩJ and JᵀΩe, with Ω = diag(ω).

Workspace: the signals, the deltas that outputs share and those of each, and a strip and a panel of
pairs. The public kernel keeps its sums after that table.
"""

import math

from nbtrain.kernels._jit.decorators import data_pass, helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.cholesky import mirror_upper_triangle
from nbtrain.kernels.linalg.matmul import TILE_ROWS
from nbtrain.kernels.linalg.vectors import copy, fill
from nbtrain.kernels.network.activations import scale_by_slope
from nbtrain.kernels.network.backprop import (
    ALL,
    add_block_derivatives,
    backward_block,
    seed_block,
)
from nbtrain.kernels.network.forward import forward_block
from nbtrain.kernels.network.layout import (
    Shape,
    count_outputs,
    get_delta_offset,
    get_signal_offset,
    is_softmax,
    weight_count,
)
from nbtrain.kernels.network.rows import Rows, check_rows, get_error_weight, sum_error_weights
from nbtrain.kernels.network.slope import compute_output_slopes
from nbtrain.kernels.network.softmax import compute_probabilities, get_sample_weight, seed_class
from nbtrain.kernels.network.tiling import Tiling, get_table_width, is_valid_tiling
from nbtrain.kernels.status import Status

from .gram import (
    add_block_pairs,
    can_share_output_sums,
    count_pair_sums,
    unpack_pairs,
    uses_shared_sums,
)


@helper
def backward_each_output(
    rows: Rows,
    weights: ConstVector,
    secant: int,
    first: int,
    count: int,
    signals: ConstMatrix,
    deltas: Matrix,
) -> None:
    """Fill `deltas` with √ω_c δᶜ for each output c in turn."""
    shape = rows.shape
    top = len(rows.shape) - 1
    for c in range(count_outputs(shape)):
        output_deltas = deltas[c * get_delta_offset(shape, top + 1) :]
        outputs = output_deltas[get_delta_offset(shape, top) : get_delta_offset(shape, top + 1)]
        if is_softmax(shape):
            log_p = signals[get_signal_offset(shape, top) + 1 : get_signal_offset(shape, top + 1)]
            compute_probabilities(log_p, count, outputs)
            for s in range(count):
                seed_class(
                    c, math.sqrt(get_sample_weight(rows, first + s) * outputs[c, s]), s, outputs
                )
            backward_block(shape, weights, signals, count, ALL, 1, output_deltas)
            continue
        compute_output_slopes(rows, weights, secant, first, signals, c, outputs[c][:count])
        if len(rows.omega) > 0:
            for s in range(count):
                outputs[c, s] *= math.sqrt(get_error_weight(rows.omega, first + s, c))
        backward_block(shape, weights, signals, count, c, 1, output_deltas)


@helper
def backward_shared(
    rows: Rows, first: int, count: int, signals: ConstMatrix, deltas: Matrix
) -> None:
    """Fill the top two layers of `deltas` with √ω δ, for one linear output whose weights are 1."""
    top = len(rows.shape) - 1
    root_omega = deltas[get_delta_offset(rows.shape, top)][:count]
    fill(1.0, root_omega)
    if len(rows.omega) > 0:
        for s in range(count):
            root_omega[s] = math.sqrt(rows.omega[first + s, 0])
    layer = rows.shape[top - 1]
    hidden_signals = signals[get_signal_offset(rows.shape, top - 1) + 1 :]
    hidden = deltas[get_delta_offset(rows.shape, top - 1) : get_delta_offset(rows.shape, top)]
    for i in range(len(hidden)):
        copy(root_omega, hidden[i][:count])
        scale_by_slope(layer.activation, layer.gain, hidden_signals[i][:count], hidden[i][:count])


@helper
def get_strip_offset(shape: Shape) -> int:
    return get_signal_offset(shape, len(shape)) + (1 + count_outputs(shape)) * get_delta_offset(
        shape, len(shape)
    )


@data_pass
def sum_normal_equations(
    rows: Rows,
    weights: ConstVector,
    secant: int,
    shares_sums: bool,
    reuses_signals: bool,
    sums: Vector,
) -> None:
    """Write JᵀΩe, followed by the pair sums of JᵀΩJ if `sums` is long enough.

    `reuses_signals` requires that the rows are one block, and that the last pass had these weights.
    """
    shape = rows.shape
    top = len(rows.shape) - 1
    table = as_matrix(rows.work, get_table_width(rows.tiling))
    deltas = table[get_signal_offset(shape, top + 1) :]
    strip = table[get_strip_offset(shape) :]
    panel = strip[TILE_ROWS : TILE_ROWS + rows.tiling.panel]
    fill(0.0, sums)
    for first in range(0, len(rows.x), rows.tiling.block):
        count = min(rows.tiling.block, len(rows.x) - first)
        if not reuses_signals:
            forward_block(shape, weights, rows.x[first : first + count], table)
        seed_block(rows, weights, secant, first, count, table)
        add_block_derivatives(shape, weights, table, count, ALL, ALL, deltas, sums)
        if len(sums) == len(weights):
            continue
        if shares_sums:
            backward_shared(rows, first, count, table, deltas)
        if not uses_shared_sums(shape, 1, shares_sums):
            output_deltas = deltas[get_delta_offset(shape, top + 1) :]
            backward_each_output(rows, weights, secant, first, count, table, output_deltas)
        add_block_pairs(
            shape, shares_sums, table, deltas, count, strip, panel, sums[len(weights) :]
        )


@helper
def get_gram_table_size(shape: Shape, tiling: Tiling) -> int:
    return (get_strip_offset(shape) + TILE_ROWS + tiling.panel) * get_table_width(tiling)


@kernel
def normal_equations_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `normal_equations`; 0 for invalid arguments.

    It also suffices for every kernel that takes `forward_work_size` or `gradient_work_size`.
    """
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gram_table_size(shape, tiling) + weight_count(shape) + count_pair_sums(shape, False)


@kernel
def normal_equations(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    gram: Matrix,
    gradient: Vector,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write JᵀΩJ, both triangles, to `gram`, and JᵀΩe to `gradient` (Wilamowski, eq. 4)."""
    rows = Rows(shape, x, y, omega, tiling, work)
    work_size = normal_equations_work_size(shape, tiling)
    status = check_rows(rows, weights, work_size)
    if status != Status.OK:
        return status
    count = len(weights)
    if len(gram) != count or gram.shape[1] != count or len(gradient) != count:
        return Status.BAD_SIZE
    sums = work[get_gram_table_size(shape, tiling) :]
    sum_error_weights(rows, sums[:3])
    shares_sums = can_share_output_sums(shape, sums)
    sum_normal_equations(
        rows, weights, 0, shares_sums, False, sums[: count + count_pair_sums(shape, shares_sums)]
    )
    copy(sums, gradient)
    unpack_pairs(shape, weights, shares_sums, sums[count:], gram)
    mirror_upper_triangle(gram)
    return Status.OK
