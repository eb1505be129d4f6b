"""Derivatives of the outputs with respect to the weights, which form J, and to the inputs.

Workspace: as for back-propagation.
"""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.matmul import multiply_vector_matrix
from nbtrain.kernels.linalg.vectors import copy_scaled, fill
from nbtrain.kernels.status import Status

from .activations import scale_by_slope
from .backprop import ALL, backward_block, gradient_work_size
from .forward import copy_block_outputs, forward_block
from .layout import (
    Shape,
    count_outputs,
    get_delta_offset,
    get_layer_offset,
    get_signal_offset,
    is_softmax,
    weight_index,
)
from .rows import check_batch
from .sample import (
    backprop_sample_unchecked,
    copy_outputs,
    forward_sample_unchecked,
    get_errors_offset,
)
from .softmax import compute_probabilities, seed_class
from .tiling import Tiling, get_table_width


@helper
def seed_output(shape: Shape, c: int, count: int, table: Matrix) -> None:
    """Write δ[M], the derivatives of output c with respect to the output layer's nets."""
    top = len(shape) - 1
    outputs = table[get_signal_offset(shape, top) + 1 :][: count_outputs(shape)]
    deltas = table[get_signal_offset(shape, top + 1) + get_delta_offset(shape, top) :][
        : count_outputs(shape)
    ]
    if is_softmax(shape):
        compute_probabilities(outputs, count, deltas)
        for s in range(count):
            seed_class(c, deltas[c, s], s, deltas)
        return
    for i in range(count_outputs(shape)):
        fill(1.0 if i == c else 0.0, deltas[i][:count])
    scale_by_slope(shape[top].activation, shape[top].gain, outputs[c][:count], deltas[c][:count])


@helper
def backprop_output(
    shape: Shape, weights: ConstVector, output: int, row: Vector, work: Vector
) -> None:
    """Write the derivatives of one `output` to `row`, from one sample's signals in `work`."""
    seeds = work[get_errors_offset(shape) :][: count_outputs(shape)]
    if is_softmax(shape):
        copy_outputs(shape, work, seeds)
        seed_class(output, seeds[output], 0, as_matrix(seeds, 1))
    else:
        fill(0.0, seeds)
        seeds[output] = 1.0
    backprop_sample_unchecked(shape, weights, row, work)


@kernel
def jacobian_row(
    shape: Shape,
    weights: ConstVector,
    sample: ConstVector,
    output: int,
    row: Vector,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write ∂output/∂w for the inputs `sample` to `row`: one row of J (Wilamowski, eq. 3).

    `output` counts from 0, as the columns of y do. `read_outputs` then gives the network's outputs.
    """
    work_size = gradient_work_size(shape, tiling)
    if work_size == 0:
        return Status.BAD_SHAPE
    if len(weights) != get_layer_offset(shape, len(shape)) or len(row) != len(weights):
        return Status.BAD_SIZE
    if len(sample) != shape[0].neurons or output < 0 or output >= count_outputs(shape):
        return Status.BAD_SIZE
    if len(work) < work_size:
        return Status.SMALL_WORK
    forward_sample_unchecked(shape, weights, sample, work)
    backprop_output(shape, weights, output, row, work)
    return Status.OK


@helper
def write_block_rows(
    shape: Shape, signals: ConstMatrix, deltas: ConstMatrix, count: int, jacobian: Matrix
) -> None:
    """Write δ[m,i] v[m-1,j] for each of `count` samples to every Kth row of `jacobian`."""
    for m in range(1, len(shape)):
        inputs = signals[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
        layer_deltas = deltas[get_delta_offset(shape, m) : get_delta_offset(shape, m + 1)]
        start = weight_index(shape, m, 1, 0)
        for s in range(count):
            row = jacobian[s * count_outputs(shape)][start:]
            for j in range(len(inputs)):
                row[j] = inputs[j, s]
            # Neuron 1's entries hold the contiguous inputs, so it is written last.
            for i in range(len(layer_deltas) - 1, 0, -1):
                copy_scaled(layer_deltas[i, s], row, row[i * len(inputs) :][: len(inputs)])
            for j in range(len(inputs)):
                row[j] *= layer_deltas[0, s]


@kernel
def compute_jacobian(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    outputs: Matrix,
    jacobian: Matrix,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write the outputs for each row of `x`, and J (Wilamowski, eq. 3).

    Row s K + c of `jacobian` has the derivatives of output c for sample s, of K outputs.
    """
    status = check_batch(shape, weights, x, outputs, 1, work, gradient_work_size(shape, tiling))
    if status != Status.OK:
        return status
    output_count = count_outputs(shape)
    if len(jacobian) != len(x) * output_count or jacobian.shape[1] != len(weights):
        return Status.BAD_SIZE
    table = as_matrix(work, get_table_width(tiling))
    deltas = table[get_signal_offset(shape, len(shape)) :]
    for first in range(0, len(x), tiling.block):
        count = min(tiling.block, len(x) - first)
        forward_block(shape, weights, x[first : first + count], table)
        copy_block_outputs(shape, table, outputs[first : first + count])
        for c in range(output_count):
            seed_output(shape, c, count, table)
            backward_block(shape, weights, table, count, ALL if is_softmax(shape) else c, 1, deltas)
            rows = jacobian[first * output_count + c :]
            write_block_rows(shape, table, deltas, count, rows)
    return Status.OK


@kernel
def input_jacobian(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    slopes: Matrix,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Write ∂output[c]/∂input[j] for each row of `x` to column c inputs + j of `slopes`."""
    input_count = x.shape[1]
    work_size = gradient_work_size(shape, tiling)
    status = check_batch(shape, weights, x, slopes, input_count, work, work_size)
    if status != Status.OK:
        return status
    table = as_matrix(work, get_table_width(tiling))
    deltas = table[get_signal_offset(shape, len(shape)) :]
    for first in range(0, len(x), tiling.block):
        count = min(tiling.block, len(x) - first)
        forward_block(shape, weights, x[first : first + count], table)
        column = table[0][:count]  # no backward pass reads the inputs' bias signal
        for c in range(count_outputs(shape)):
            seed_output(shape, c, count, table)
            backward_block(shape, weights, table, count, ALL, 1, deltas)
            for j in range(input_count):
                multiply_vector_matrix(
                    weights[j + 1 :], input_count + 1, deltas[: shape[1].neurons], column
                )
                for s in range(count):
                    slopes[first + s, c * input_count + j] = column[s]
    return Status.OK
