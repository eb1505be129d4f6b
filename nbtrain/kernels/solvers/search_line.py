"""The public entry points of line_search.py, for an objective without a penalty.

Workspace: back-propagation's table, then the direction, the trial point and its sums.
"""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector
from nbtrain.kernels.linalg.vectors import copy, dot, sum_values
from nbtrain.kernels.network.backprop import ALL, check_loss_and_gradient, get_gradient_table_size
from nbtrain.kernels.network.layout import Shape, count_outputs, weight_count
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.tiling import Tiling, is_valid_tiling
from nbtrain.kernels.status import Status

from .line_search import Line, run_doubling_search, run_wolfe_search


@kernel
def line_search_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for the line searches; 0 for invalid arguments."""
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gradient_table_size(shape, tiling) + 3 * weight_count(shape) + count_outputs(shape)


@helper
def check_line_search(
    rows: Rows,
    weights: ConstVector,
    direction: ConstVector,
    sse: ConstVector,
    gradient: ConstVector,
) -> int:
    work_size = line_search_work_size(rows.shape, rows.tiling)
    status = check_loss_and_gradient(rows, weights, sse, gradient, work_size)
    return Status.BAD_SIZE if status == Status.OK and len(direction) != len(weights) else status


@helper
def make_line(rows: Rows, weights: Vector, direction: ConstVector) -> Line:
    count = len(weights)
    work = rows.work[get_gradient_table_size(rows.shape, rows.tiling) :]
    copy(direction, work[:count])
    sums = work[2 * count :][: count + count_outputs(rows.shape)]
    return Line(ALL, 0.0, direction[:0], weights, work[:count], work[count : 2 * count], sums)


@helper
def accept_point(line: Line, weights: Vector, sse: Vector, gradient: Vector) -> None:
    copy(line.point, weights)
    copy(line.sums, gradient)
    copy(line.sums[len(weights) :], sse)


@kernel
def search_line_doubling(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    direction: ConstVector,
    sse: Vector,
    gradient: Vector,
    tiling: Tiling,
    work: Vector,
) -> float:
    """Set weights -= t direction, by doubling or halving t (Stanevski, eq. 13 and 14).

    `sse` and `gradient` must be those of `compute_loss_and_gradient`, and are updated too. Returns
    t; or 0, with nothing changed, if no t lowers the loss; or a negative status.
    """
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_line_search(rows, weights, direction, sse, gradient)
    if status != Status.OK:
        return float(status)
    line = make_line(rows, weights, direction)
    t = run_doubling_search(rows, sum_values(sse), line)
    if t > 0.0:
        accept_point(line, weights, sse, gradient)
    return t


@kernel
def search_line_wolfe(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    direction: ConstVector,
    curvature_tolerance: float,
    sse: Vector,
    gradient: Vector,
    tiling: Tiling,
    work: Vector,
) -> float:
    """As `search_line_doubling`, for a t that meets the strong Wolfe conditions. It tries 1 first.

    `curvature_tolerance` is between 0 and 1: typically 0.9 for BFGS, and 0.1 for DFP.
    """
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_line_search(rows, weights, direction, sse, gradient)
    if status == Status.OK and not (curvature_tolerance > 0.0 and curvature_tolerance < 1.0):
        status = Status.BAD_SETTINGS
    if status != Status.OK:
        return float(status)
    slope = -2.0 * dot(gradient, direction)
    if not slope < 0.0:
        return 0.0
    line = make_line(rows, weights, direction)
    t = run_wolfe_search(rows, sum_values(sse), slope, 1.0, curvature_tolerance, line)
    if t > 0.0:
        accept_point(line, weights, sse, gradient)
    return t
