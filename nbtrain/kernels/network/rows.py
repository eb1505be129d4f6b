"""The data that a pass sums over.

`x` has a row of inputs, and `y` a row of targets, for each sample. `omega` holds an error weight
ω ≥ 0 for each target, or has no rows if all weights are 1. Errors are e = output - target, and a
target of weight 0 may be NaN.
"""

from typing import NamedTuple

from nbtrain.kernels._jit.decorators import data_pass, helper
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector
from nbtrain.kernels.status import Status

from .layout import Shape, count_outputs, is_softmax, weight_count
from .tiling import Tiling


class Rows(NamedTuple):
    """Samples in memory, with everything else that a pass needs except the weights."""

    shape: Shape
    x: ConstMatrix
    y: ConstMatrix
    omega: ConstMatrix
    tiling: Tiling
    work: Vector


@helper
def check_batch(
    shape: Shape,
    weights: ConstVector,
    x: ConstMatrix,
    y: ConstMatrix,
    columns_per_output: int,
    work: ConstVector,
    work_size: int,
) -> int:
    """Check the sizes that all passes share. A `work_size` of 0 marks invalid arguments."""
    if work_size == 0:
        return Status.BAD_SHAPE
    if len(weights) != weight_count(shape) or x.shape[1] != shape[0].neurons:
        return Status.BAD_SIZE
    if len(y) != len(x) or y.shape[1] != count_outputs(shape) * columns_per_output:
        return Status.BAD_SIZE
    return Status.OK if len(work) >= work_size else Status.SMALL_WORK


@helper
def check_rows(rows: Rows, weights: ConstVector, work_size: int) -> int:
    status = check_batch(rows.shape, weights, rows.x, rows.y, 1, rows.work, work_size)
    has_y_shape = len(rows.omega) == len(rows.y) and rows.omega.shape[1] == rows.y.shape[1]
    return (
        Status.BAD_SIZE
        if status == Status.OK and len(rows.omega) > 0 and not has_y_shape
        else status
    )


@helper
def get_error_weight(omega: ConstMatrix, sample: int, c: int) -> float:
    return float(omega[sample, c]) if len(omega) > 0 else 1.0


@helper
def get_weighted_target(rows: Rows, sample: int, c: int) -> float:
    """Return ω y, which is 0 for a missing target."""
    omega = get_error_weight(rows.omega, sample, c)
    return omega * rows.y[sample, c] if omega != 0.0 else 0.0


@data_pass
def sum_error_weights(rows: Rows, totals: Vector) -> None:
    """Write the divisor of the loss to totals[0]: Σ ω, or for a softmax output 2 Σ ω y.

    If `totals` has three entries, two counts follow: of the nonzero terms, and of the weights that
    differ from the first of their sample.
    """
    softmax = is_softmax(rows.shape)
    total = nonzero_count = unequal_count = 0.0
    if len(rows.omega) == 0 and not softmax:
        total = float(len(rows.y)) * rows.y.shape[1]
        nonzero_count = total
    else:
        for sample in range(len(rows.y)):
            for c in range(rows.y.shape[1]):
                term = get_error_weight(rows.omega, sample, c)
                unequal_count += 1.0 if term != get_error_weight(rows.omega, sample, 0) else 0.0
                term = 2.0 * get_weighted_target(rows, sample, c) if softmax else term
                total += term
                nonzero_count += 1.0 if term != 0.0 else 0.0
    totals[0] = total
    if len(totals) > 1:
        totals[1] = nonzero_count
        totals[2] = unequal_count
