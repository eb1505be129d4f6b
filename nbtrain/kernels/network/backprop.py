"""Back-propagation over a batch of samples. Given a seed for each output, it differentiates
Σ seed · output (Stanevski, eq. 4 to 6), and sums the derivatives over the samples (eq. 10 and 11):

    δ[M,i] = f'(net) seed[i]      δ[m,j] = f'(net) Σ_i w[m+1,i,j] δ[m+1,i]
    ∂/∂w[m,i,j] = δ[m,i] v[m-1,j]

The seed ω e gives the gradient, and a unit vector gives a row of the Jacobian. Callers supply δ[M],
so that they can replace f' with another slope there.

Workspace: the signals, then the deltas.
"""

from nbtrain.kernels._jit.decorators import data_pass, helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.matmul import add_products, multiply_matrices
from nbtrain.kernels.linalg.vectors import fill, sum_values
from nbtrain.kernels.status import Status

from .activations import scale_by_slope
from .forward import add_block_errors, forward_block
from .layout import (
    Shape,
    count_outputs,
    get_delta_offset,
    get_layer_offset,
    get_signal_offset,
    is_softmax,
)
from .penalty import add_penalty_gradient, compute_squared_distance
from .rows import Rows, check_rows
from .slope import compute_output_slopes
from .softmax import compute_probabilities, subtract_class_targets
from .tiling import Tiling, get_table_width, is_valid_tiling

ALL = -1  # replaces the index of an output or of a layer


@helper
def backward_block(
    shape: Shape,
    weights: ConstVector,
    signals: ConstMatrix,
    count: int,
    output: int,
    lowest: int,
    deltas: Matrix,
) -> None:
    """Fill `deltas` down to layer `lowest` (eq. 5), from the δ of one `output` or of ALL."""
    for m in range(len(shape) - 1, lowest, -1):
        previous = shape[m - 1]
        layer_deltas = deltas[get_delta_offset(shape, m) : get_delta_offset(shape, m + 1)]
        layer_weights = weights[get_layer_offset(shape, m) :]
        if m == len(shape) - 1 and output != ALL:
            layer_deltas = layer_deltas[output : output + 1]
            layer_weights = layer_weights[output * (previous.neurons + 1) :]
        previous_signals = signals[get_signal_offset(shape, m - 1) + 1 :]
        previous_deltas = deltas[get_delta_offset(shape, m - 1) : get_delta_offset(shape, m)]
        multiply_matrices(
            1.0,
            layer_weights[1:],
            1,
            previous.neurons + 1,
            layer_deltas,
            0,
            count,
            False,
            previous_deltas,
        )
        for j in range(len(previous_deltas)):
            scale_by_slope(
                previous.activation,
                previous.gain,
                previous_signals[j][:count],
                previous_deltas[j][:count],
            )


@helper
def add_block_derivatives(
    shape: Shape,
    weights: ConstVector,
    signals: ConstMatrix,
    count: int,
    output: int,
    layer: int,
    deltas: Matrix,
    sums: Vector,
) -> None:
    """Add Jᵀ seeds to `sums` (eq. 6 and 11), for one `output` or ALL, and one `layer` or ALL."""
    lowest = max(layer, 1)
    backward_block(shape, weights, signals, count, output, lowest, deltas)
    for m in range(lowest, len(shape) if layer == ALL else layer + 1):
        layer_deltas = deltas[get_delta_offset(shape, m) : get_delta_offset(shape, m + 1)]
        inputs = signals[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
        out = as_matrix(sums[get_layer_offset(shape, m) :], shape[m - 1].neurons + 1)
        if m == len(shape) - 1 and output != ALL:
            layer_deltas = layer_deltas[output : output + 1]
            out = out[output:]
        add_products(layer_deltas, inputs, count, out, 0)


@helper
def seed_block(
    rows: Rows, weights: ConstVector, secant: int, first: int, count: int, table: Matrix
) -> None:
    """Write δ[M] for the seeds ω e (eq. 4), given the signals of the samples from `first`."""
    top = len(rows.shape) - 1
    outputs = table[get_signal_offset(rows.shape, top) + 1 :]
    deltas = table[get_signal_offset(rows.shape, top + 1) + get_delta_offset(rows.shape, top) :]
    if is_softmax(rows.shape):
        compute_probabilities(outputs[: rows.y.shape[1]], count, deltas)
        subtract_class_targets(rows, first, count, deltas)
        return
    for c in range(rows.y.shape[1]):
        compute_output_slopes(rows, weights, secant, first, table, c, deltas[c][:count])
        if len(rows.omega) == 0:
            for s in range(count):
                deltas[c, s] *= outputs[c, s] - rows.y[first + s, c]
            continue
        for s in range(count):
            omega = rows.omega[first + s, c]
            deltas[c, s] *= omega * (outputs[c, s] - rows.y[first + s, c]) if omega != 0.0 else 0.0


@helper
def write_gradient(
    rows: Rows, weights: ConstVector, layer: int, sse: Vector, gradient: Vector
) -> None:
    """Write Jᵀ(ω e) for one `layer`, with 0 elsewhere, or for ALL. `sse` may be empty."""
    table = as_matrix(rows.work, get_table_width(rows.tiling))
    deltas = table[get_signal_offset(rows.shape, len(rows.shape)) :]
    fill(0.0, sse)
    fill(0.0, gradient)
    for first in range(0, len(rows.x), rows.tiling.block):
        count = min(rows.tiling.block, len(rows.x) - first)
        forward_block(rows.shape, weights, rows.x[first : first + count], table)
        seed_block(rows, weights, 0, first, count, table)
        add_block_derivatives(rows.shape, weights, table, count, ALL, layer, deltas, gradient)
        add_block_errors(rows, first, count, table, sse)


@data_pass
def sum_gradient(rows: Rows, weights: ConstVector, layer: int, sums: Vector) -> None:
    """Write the gradient to `sums`, followed by each output's Σ ω e² if `sums` is long enough."""
    write_gradient(rows, weights, layer, sums[len(weights) :], sums[: len(weights)])


@helper
def compute_objective_and_gradient(
    rows: Rows, weights: ConstVector, anchor: ConstVector, decay: float, layer: int, sums: Vector
) -> float:
    """Run `sum_gradient`, add the penalty's gradient, and return the objective."""
    sum_gradient(rows, weights, layer, sums)
    add_penalty_gradient(decay, weights, anchor, sums)
    return sum_values(sums[len(weights) :]) + decay * compute_squared_distance(weights, anchor)


@helper
def get_gradient_table_size(shape: Shape, tiling: Tiling) -> int:
    return (
        get_signal_offset(shape, len(shape)) + get_delta_offset(shape, len(shape))
    ) * get_table_width(tiling)


@kernel
def gradient_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `backprop` and its like; 0 for invalid arguments."""
    return get_gradient_table_size(shape, tiling) if is_valid_tiling(shape, tiling) else 0


@kernel
def backprop(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    gradient: Vector,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write Jᵀ(ω e), the gradient of half the sum of squared errors (Stanevski, eq. 10 and 11)."""
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_rows(rows, weights, gradient_work_size(shape, tiling))
    if status != Status.OK:
        return status
    if len(gradient) != len(weights):
        return Status.BAD_SIZE
    sum_gradient(rows, weights, ALL, gradient)
    return Status.OK


@helper
def check_loss_and_gradient(
    rows: Rows, weights: ConstVector, sse: ConstVector, gradient: ConstVector, work_size: int
) -> int:
    status = check_rows(rows, weights, work_size)
    if status != Status.OK:
        return status
    if len(sse) != count_outputs(rows.shape) or len(gradient) != len(weights):
        return Status.BAD_SIZE
    return Status.OK


@kernel
def compute_loss_and_gradient(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    sse: Vector,
    gradient: Vector,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write the results of `squared_errors` and `backprop` in one pass (Stanevski, eq. 9 to 11)."""
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_loss_and_gradient(
        rows, weights, sse, gradient, gradient_work_size(shape, tiling)
    )
    if status != Status.OK:
        return status
    write_gradient(rows, weights, ALL, sse, gradient)
    return Status.OK
