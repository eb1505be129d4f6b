"""Line searches (Stanevski, eq. 12 and 13): find a t that lowers φ(t), the objective at w - t d.

    DOUBLING   From t = 1, double t while φ falls; if it never did, halve t until it does.
    WOLFE      Find t with φ(t) ≤ φ(0) + SUFFICIENT_DECREASE t φ'(0)
               and |φ'(t)| ≤ curvature_tolerance |φ'(0)|.

The first is the simple search of the paper, and needs no gradients. The second, for the strong
Wolfe conditions, brackets such a t and refines it by cubic interpolation.

Each returns 0 if it finds no lower point. Otherwise its `Line` holds the point and the sums at t.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import ConstVector, Vector
from nbtrain.kernels.linalg.precision import EPSILON
from nbtrain.kernels.linalg.vectors import add_scaled, copy, dot
from nbtrain.kernels.network.backprop import compute_objective_and_gradient
from nbtrain.kernels.network.penalty import compute_squared_distance
from nbtrain.kernels.network.rows import Rows

from .stopping import compute_total_sse

MAX_EVALUATIONS = 40
SUFFICIENT_DECREASE = 1e-4
BRACKET_MARGIN = 0.1  # the fraction of a bracket, at each end, in which no t is tried
EXPANSION_FACTOR = 4.0  # of t, until there is a bracket


class LineSearch(IntEnum):
    WOLFE = 0
    DOUBLING = 1


class Line(NamedTuple):
    layer: int  # the only one that `direction` moves, or ALL
    decay: float
    anchor: ConstVector
    origin: Vector
    direction: Vector
    point: Vector  # origin - t direction
    sums: Vector  # there: half the objective's gradient, then each output's Σ ω e²


@helper
def write_point(t: float, line: Line) -> None:
    """Stanevski's eq. 14, where the direction is H g."""
    copy(line.origin, line.point)
    add_scaled(-t, line.direction, line.point)


@helper
def evaluate_objective(rows: Rows, t: float, line: Line) -> float:
    """Return φ(t), from a forward pass alone."""
    write_point(t, line)
    sse = compute_total_sse(rows, line.point, line.sums[len(line.point) :])
    return sse + line.decay * compute_squared_distance(line.point, line.anchor)


@helper
def evaluate_with_gradient(rows: Rows, t: float, line: Line) -> float:
    """Return φ(t), and write the gradient there."""
    write_point(t, line)
    return compute_objective_and_gradient(
        rows, line.point, line.anchor, line.decay, line.layer, line.sums
    )


@helper
def run_doubling_search(rows: Rows, initial_value: float, line: Line) -> float:
    """`initial_value` is φ(0)."""
    t = 1.0
    value = evaluate_objective(rows, t, line)
    if value < initial_value:
        for _ in range(MAX_EVALUATIONS):
            next_value = evaluate_objective(rows, 2.0 * t, line)
            if not next_value < value:
                break
            t *= 2.0
            value = next_value
    else:
        for _ in range(MAX_EVALUATIONS):
            t *= 0.5
            value = evaluate_objective(rows, t, line)
            if value < initial_value:
                break
    return (
        t
        if value < initial_value and evaluate_with_gradient(rows, t, line) < initial_value
        else 0.0
    )


@helper
def find_cubic_minimum(difference: float, near_slope: float, far_slope: float) -> float:
    """Return a cubic's minimiser in [0, 1], within the margins. Its slope at 0 is negative."""
    quadratic = 3.0 * difference - 2.0 * near_slope - far_slope  # the coefficient of x²
    cubic = near_slope + far_slope - 2.0 * difference  # and of x³
    discriminant = quadratic * quadratic - 3.0 * cubic * near_slope
    if not (discriminant >= 0.0 and discriminant < math.inf):
        return BRACKET_MARGIN
    divisor = quadratic + math.sqrt(discriminant)
    return (
        min(max(-near_slope / divisor, BRACKET_MARGIN), 1.0 - BRACKET_MARGIN)
        if divisor > 0.0
        else 0.5
    )


@helper
def run_wolfe_search(
    rows: Rows, initial_value: float, slope: float, t: float, curvature_tolerance: float, line: Line
) -> float:
    """`initial_value` is φ(0), `slope` is φ'(0) < 0, and `t` is the first step length to try."""
    # `near` is the lowest point with a sufficient decrease. From it, φ falls towards `far`.
    near = 0.0
    near_value = initial_value
    near_slope = slope
    far = far_value = far_slope = math.inf
    for _ in range(MAX_EVALUATIONS):
        value = evaluate_with_gradient(rows, t, line)
        t_slope = -2.0 * dot(line.sums, line.direction)
        if value <= initial_value + SUFFICIENT_DECREASE * t * slope and value < near_value:
            if math.fabs(t_slope) <= -curvature_tolerance * slope:
                return t
            if t_slope * (t - near) > 0.0:
                far = near
                far_value = near_value
                far_slope = near_slope
            near = t
            near_value = value
            near_slope = t_slope
        else:
            far = t
            far_value = value
            far_slope = t_slope
        width = far - near
        if not math.fabs(width * near_slope) > EPSILON * initial_value:
            break
        if far == math.inf:
            t *= EXPANSION_FACTOR
        else:
            difference = far_value - near_value
            t = near + width * find_cubic_minimum(difference, width * near_slope, width * far_slope)
    # At a kink or near rounding error, no t may meet the curvature condition. Accept any decrease.
    return near if near > 0.0 and evaluate_with_gradient(rows, near, line) < initial_value else 0.0
