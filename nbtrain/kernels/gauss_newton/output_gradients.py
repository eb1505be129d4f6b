"""The gradient of each output's squared error: the modified Jacobian (Wilamowski, eq. 7).

    Ĵ[c] = ∂ê[c]/∂w = 2 Σ_samples ω e ∂output[c]/∂w          ê[c] = Σ_samples ω e²

It takes one forward pass, and a backward pass for each output.

Workspace: as for back-propagation. The public kernel keeps its sums after that table.
"""

from nbtrain.kernels._jit.decorators import data_pass, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.vectors import add_scaled, copy, fill
from nbtrain.kernels.network.backprop import (
    ALL,
    add_block_derivatives,
    get_gradient_table_size,
    seed_block,
)
from nbtrain.kernels.network.forward import add_block_errors, forward_block
from nbtrain.kernels.network.layout import (
    Shape,
    count_outputs,
    get_signal_offset,
    is_softmax,
    weight_count,
)
from nbtrain.kernels.network.rows import Rows, check_rows
from nbtrain.kernels.network.slope import is_valid_slope
from nbtrain.kernels.network.tiling import Tiling, get_table_width, is_valid_tiling
from nbtrain.kernels.status import Status


@data_pass
def sum_output_gradients(rows: Rows, weights: ConstVector, secant: int, sums: Vector) -> None:
    """Write Ĵ in row-major order, followed by Ê if `sums` is long enough."""
    table = as_matrix(rows.work, get_table_width(rows.tiling))
    deltas = table[get_signal_offset(rows.shape, len(rows.shape)) :]
    jacobian = as_matrix(sums, len(weights))
    size = rows.y.shape[1] * len(weights)
    fill(0.0, sums)
    for first in range(0, len(rows.x), rows.tiling.block):
        count = min(rows.tiling.block, len(rows.x) - first)
        forward_block(rows.shape, weights, rows.x[first : first + count], table)
        seed_block(rows, weights, secant, first, count, table)
        for c in range(rows.y.shape[1]):
            add_block_derivatives(rows.shape, weights, table, count, c, ALL, deltas, jacobian[c])
        add_block_errors(rows, first, count, table, sums[size:])
    add_scaled(1.0, sums, sums[:size])


@kernel
def output_gradients_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `output_gradients`; 0 for invalid arguments."""
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gradient_table_size(shape, tiling) + count_outputs(shape) * weight_count(shape)


@kernel
def output_gradients(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    slope: int,
    jacobian: Matrix,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write Ĵ (Wilamowski, eq. 7), a row for each output; with the secant if `slope` is not 0."""
    rows = Rows(shape, x, y, omega, tiling, work)
    work_size = output_gradients_work_size(shape, tiling)
    status = check_rows(rows, weights, work_size)
    if status != Status.OK:
        return status
    if len(jacobian) != count_outputs(shape) or jacobian.shape[1] != len(weights):
        return Status.BAD_SIZE
    if is_softmax(shape) or not is_valid_slope(shape, slope):
        return Status.BAD_SETTINGS
    sums = work[get_gradient_table_size(shape, tiling) : work_size]
    sum_output_gradients(rows, weights, slope, sums)
    for c in range(len(jacobian)):
        copy(sums[c * len(weights) :], jacobian[c])
    return Status.OK
