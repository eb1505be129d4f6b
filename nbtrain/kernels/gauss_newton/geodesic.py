"""The term of geodesic acceleration that depends on the data (Transtrum and Sethna, 2012).

It is JᵀΩr, where r is the second derivative of the outputs as the weights w move with a velocity
u. A second forward pass gives r exactly. With dots for derivatives along that line,

    net˙ = Σ_j u[m,i,j] v[m-1,j] + w[m,i,j] v˙[m-1,j]          v˙ = f' net˙
    net¨ = Σ_j 2 u[m,i,j] v˙[m-1,j] + w[m,i,j] v¨[m-1,j]       v¨ = f' net¨ + f'' net˙²

With the secant slope, the secant replaces the output's f, so f'' is 0 there.

Workspace: the signals, then the derivatives v˙ and v¨, each with the layout of the deltas.
"""

from nbtrain.kernels._jit.decorators import data_pass, helper
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.matmul import multiply_matrices
from nbtrain.kernels.linalg.vectors import fill
from nbtrain.kernels.network.activations import add_curvature_term, scale_by_slope
from nbtrain.kernels.network.backprop import ALL, add_block_derivatives
from nbtrain.kernels.network.forward import forward_block
from nbtrain.kernels.network.layout import (
    Shape,
    count_outputs,
    get_delta_offset,
    get_layer_offset,
    get_signal_offset,
)
from nbtrain.kernels.network.rows import Rows, get_error_weight
from nbtrain.kernels.network.slope import compute_output_slopes
from nbtrain.kernels.network.tiling import get_table_width


@helper
def differentiate_block(
    shape: Shape,
    weights: ConstVector,
    velocity: ConstVector,
    secant: int,
    signals: ConstMatrix,
    count: int,
    first_derivatives: Matrix,
    second_derivatives: Matrix,
) -> None:
    """Write v˙ and v¨ for the block with these `signals`. The outputs' lack the factor f'."""
    top = len(shape) - 1
    for m in range(1, len(shape)):
        activation = shape[m].activation
        gain = shape[m].gain
        inputs = signals[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
        v_dot = first_derivatives[get_delta_offset(shape, m) : get_delta_offset(shape, m + 1)]
        v_ddot = second_derivatives[get_delta_offset(shape, m) : get_delta_offset(shape, m + 1)]
        # 0 for the constant inputs
        hidden_count = get_delta_offset(shape, m) - get_delta_offset(shape, m - 1)
        inputs_dot = first_derivatives[get_delta_offset(shape, m - 1) :][:hidden_count]
        inputs_ddot = second_derivatives[get_delta_offset(shape, m - 1) :][:hidden_count]
        w = weights[get_layer_offset(shape, m) :]
        u = velocity[get_layer_offset(shape, m) :]
        multiply_matrices(1.0, u, len(inputs), 1, inputs, 0, count, False, v_dot)
        multiply_matrices(2.0, u[1:], len(inputs), 1, inputs_dot, 0, count, False, v_ddot)
        if hidden_count > 0:
            multiply_matrices(1.0, w[1:], len(inputs), 1, inputs_dot, 0, count, True, v_dot)
            multiply_matrices(1.0, w[1:], len(inputs), 1, inputs_ddot, 0, count, True, v_ddot)
        for i in range(shape[m].neurons):
            signal = signals[get_signal_offset(shape, m) + 1 + i][:count]
            if m < top or secant == 0:
                add_curvature_term(activation, gain, signal, v_dot[i], v_ddot[i][:count])
            if m < top:
                scale_by_slope(activation, gain, signal, v_dot[i][:count])
                scale_by_slope(activation, gain, signal, v_ddot[i][:count])


@data_pass
def sum_curvature(
    rows: Rows,
    weights: ConstVector,
    velocity: ConstVector,
    secant: int,
    reuses_signals: bool,
    sums: Vector,
) -> None:
    """Write JᵀΩr. `reuses_signals` is as for `sum_normal_equations`."""
    shape = rows.shape
    top = len(rows.shape) - 1
    table = as_matrix(rows.work, get_table_width(rows.tiling))
    first_derivatives = table[get_signal_offset(shape, top + 1) :]
    second_derivatives = first_derivatives[get_delta_offset(shape, top + 1) :]
    outputs = second_derivatives[get_delta_offset(shape, top) :]
    fill(0.0, sums)
    for first in range(0, len(rows.x), rows.tiling.block):
        count = min(rows.tiling.block, len(rows.x) - first)
        if not reuses_signals:
            forward_block(shape, weights, rows.x[first : first + count], table)
        differentiate_block(
            shape, weights, velocity, secant, table, count, first_derivatives, second_derivatives
        )
        slopes = first_derivatives[0][:count]  # no longer needed
        for c in range(count_outputs(shape)):
            compute_output_slopes(rows, weights, secant, first, table, c, slopes)
            for s in range(count):  # one slope is a factor of r, and the other of δ
                outputs[c, s] *= slopes[s] * slopes[s] * get_error_weight(rows.omega, first + s, c)
        add_block_derivatives(shape, weights, table, count, ALL, ALL, second_derivatives, sums)
