"""The forward pass over a batch of samples (Stanevski, eq. 1 and 2), and its squared errors.

    v[m,i] = f(Σ_j w[m,i,j] v[m-1,j])

Workspace: the signals.
"""

from nbtrain.kernels._jit.decorators import data_pass, helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix, as_vector
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.elementary import exp
from nbtrain.kernels.linalg.matmul import multiply_matrices
from nbtrain.kernels.linalg.vectors import add_scaled, copy_column, dot, fill
from nbtrain.kernels.status import Status

from .activations import Activation, activate
from .layout import (
    Shape,
    count_outputs,
    get_layer_offset,
    get_signal_offset,
    is_softmax,
)
from .rows import Rows, check_batch, check_rows, get_error_weight
from .softmax import apply_log_softmax
from .tiling import Tiling, get_table_width, is_valid_tiling

TRANSPOSE_ROWS = 64  # rows of x, which stay in the L1 cache while their columns are copied


@helper
def load_inputs(x: ConstMatrix, signals: Matrix) -> None:
    """Write each row of `x` to a column of the inputs' signals."""
    for first in range(0, len(x), TRANSPOSE_ROWS):
        for j in range(x.shape[1]):
            copy_column(x[first:], j, signals[j + 1][first : min(first + TRANSPOSE_ROWS, len(x))])


@helper
def forward_layers(shape: Shape, weights: ConstVector, count: int, signals: Matrix) -> None:
    """Fill the first `count` columns of `signals`, which hold the inputs (eq. 1 and 2)."""
    for m in range(1, len(shape)):
        inputs = signals[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
        outputs = signals[get_signal_offset(shape, m) + 1 : get_signal_offset(shape, m + 1)]
        fill(1.0, inputs[0][:count])
        multiply_matrices(
            1.0,
            weights[get_layer_offset(shape, m) :],
            len(inputs),
            1,
            inputs,
            0,
            count,
            False,
            outputs,
        )
        if shape[m].activation == Activation.SOFTMAX:
            apply_log_softmax(outputs, signals[get_signal_offset(shape, m)][:count])
        elif count == outputs.shape[1]:  # contiguous rows vectorise even for one sample
            activate(shape[m].activation, shape[m].gain, as_vector(outputs))
        else:
            for i in range(len(outputs)):
                activate(shape[m].activation, shape[m].gain, outputs[i][:count])


@helper
def forward_block(shape: Shape, weights: ConstVector, x: ConstMatrix, signals: Matrix) -> None:
    """Fill one column of `signals` for each row of `x`."""
    load_inputs(x, signals)
    forward_layers(shape, weights, len(x), signals)


@helper
def copy_block_outputs(shape: Shape, signals: ConstMatrix, outputs: Matrix) -> None:
    """Write a column of the output layer's `signals` to each row of `outputs`."""
    output_signals = signals[get_signal_offset(shape, len(shape) - 1) + 1 :]
    for c in range(outputs.shape[1]):
        for s in range(len(outputs)):
            outputs[s, c] = output_signals[c, s]
    if is_softmax(shape):
        values = as_vector(outputs)
        for n in range(len(values)):
            values[n] = exp(values[n])


@helper
def add_block_errors(rows: Rows, first: int, count: int, signals: Matrix, sums: Vector) -> None:
    """Add each output's Σ ω e², or deviance, for the block of samples from `first`."""
    softmax = is_softmax(rows.shape)
    output_signals = signals[get_signal_offset(rows.shape, len(rows.shape) - 1) :]
    errors = output_signals[0][:count]  # no layer reads the output layer's bias signal
    outputs = output_signals[1:]
    for c in range(len(sums)):
        if len(rows.omega) == 0 and not softmax:
            copy_column(rows.y[first:], c, errors)
            add_scaled(-1.0, outputs[c], errors)
            sums[c] += dot(errors, errors)
            continue
        total = 0.0
        for s in range(count):
            omega = get_error_weight(rows.omega, first + s, c)
            target = rows.y[first + s, c]
            error = outputs[c, s] - target
            term = -2.0 * target * outputs[c, s] if softmax else error * error
            total += omega * term if omega != 0.0 else 0.0
        sums[c] += total


@data_pass
def sum_squared_errors(rows: Rows, weights: ConstVector, sums: Vector) -> None:
    """Write Σ ω e² for each output: twice Stanevski's eq. 9, and Ê of Wilamowski's eq. 6."""
    signals = as_matrix(rows.work, get_table_width(rows.tiling))
    fill(0.0, sums)
    for first in range(0, len(rows.x), rows.tiling.block):
        count = min(rows.tiling.block, len(rows.x) - first)
        forward_block(rows.shape, weights, rows.x[first : first + count], signals)
        add_block_errors(rows, first, count, signals, sums)


@kernel
def forward_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `forward` and `squared_errors`; 0 for invalid arguments."""
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_signal_offset(shape, len(shape)) * get_table_width(tiling)


@kernel
def forward(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    outputs: Matrix,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write the outputs for each row of `x` to that row of `outputs` (Stanevski, eq. 1 and 2)."""
    status = check_batch(shape, weights, x, outputs, 1, work, forward_work_size(shape, tiling))
    if status != Status.OK:
        return status
    signals = as_matrix(work, get_table_width(tiling))
    for first in range(0, len(x), tiling.block):
        forward_block(shape, weights, x[first : first + tiling.block], signals)
        copy_block_outputs(shape, signals, outputs[first : first + tiling.block])
    return Status.OK


@kernel
def squared_errors(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    sse: Vector,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write each output's Σ ω e² to `sse`. Their total is F in Wilamowski's eq. 1 and 2."""
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_rows(rows, weights, forward_work_size(shape, tiling))
    if status != Status.OK:
        return status
    if len(sse) != count_outputs(shape):
        return Status.BAD_SIZE
    sum_squared_errors(rows, weights, sse)
    return Status.OK
