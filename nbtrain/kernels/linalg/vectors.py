"""Loops over one vector. The last argument sets the length; the others may be longer."""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.lanes import LANES, broadcast, load, load_column, store, sum_lanes
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector


@kernel
def dot(a: ConstVector, b: ConstVector) -> float:
    aligned_count = len(b) - len(b) % (2 * LANES)
    even = broadcast(0.0)
    odd = even  # two accumulators hide the latency of the addition
    for n in range(0, aligned_count, 2 * LANES):
        even = even + load(a, n, LANES) * load(b, n, LANES)
        odd = odd + load(a, n + LANES, LANES) * load(b, n + LANES, LANES)
    for n in range(aligned_count, len(b), LANES):
        even = even + load(a, n, len(b) - n) * load(b, n, len(b) - n)
    return sum_lanes(even + odd)


@helper
def sum_values(values: ConstVector) -> float:
    result = 0.0
    for n in range(len(values)):
        result += values[n]
    return result


@kernel
def copy(source: ConstVector, target: Vector) -> None:
    for n in range(len(target)):
        target[n] = source[n]


@kernel
def copy_column(source: ConstMatrix, column: int, target: Vector) -> None:
    aligned_count = len(target) - len(target) % LANES
    for n in range(0, aligned_count, LANES):
        store(load_column(source, n, column), target, n, LANES)
    for n in range(aligned_count, len(target)):
        target[n] = source[n, column]


@helper
def copy_scaled(scale: float, source: ConstVector, target: Vector) -> None:
    for n in range(len(target)):
        target[n] = scale * source[n]


@kernel
def add_scaled(scale: float, source: ConstVector, target: Vector) -> None:
    for n in range(len(target)):
        target[n] += scale * source[n]


@helper
def fill(value: float, target: Vector) -> None:
    for n in range(len(target)):
        target[n] = value


@helper
def multiply_elementwise(a: ConstVector, b: ConstVector, target: Vector) -> None:
    remainder = len(target) % LANES
    aligned_count = len(target) - remainder
    for n in range(0, aligned_count, LANES):
        store(load(a, n, LANES) * load(b, n, LANES), target, n, LANES)
    if remainder > 0:
        store(
            load(a, aligned_count, remainder) * load(b, aligned_count, remainder),
            target,
            aligned_count,
            remainder,
        )


@helper
def add_elementwise_product(a: ConstVector, b: ConstVector, target: Vector) -> None:
    for n in range(len(target)):
        target[n] += a[n] * b[n]


@kernel
def fill_zeros(target: Vector) -> None:
    """`fill` as a kernel, so that an interpreted solver does not loop in Python."""
    fill(0.0, target)


@kernel
def update_column_bounds(table: ConstMatrix, minima: Vector, maxima: Vector) -> None:
    """Extend the bounds to each column of `table`, ignoring NaN. NumPy is slow on short rows."""
    for row in range(len(table)):
        for j in range(len(maxima)):
            value = table[row, j]
            minima[j] = value if value < minima[j] else minima[j]
            maxima[j] = value if value > maxima[j] else maxima[j]
