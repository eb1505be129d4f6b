"""Peak throughput of one core: independent multiply-adds on registers."""

import time

import numpy as np

from nbtrain.kernels._jit.decorators import kernel
from nbtrain.kernels._jit.lanes import LANES, load, sum_lanes
from nbtrain.kernels._jit.types import ConstVector
from nbtrain.kernels.linalg.matmul import TILE_COLUMNS, load_tile_row, multiply_add

ITERATION_COUNT = 2_000_000
FLOPS = 2 * 4 * TILE_COLUMNS * ITERATION_COUNT


@kernel
def run_multiply_adds(values: ConstVector, iteration_count: int) -> float:
    """Update twelve accumulators, initialised differently so that LLVM cannot merge them."""
    factor, terms = load(values, 0, LANES), load_tile_row(values, 1, TILE_COLUMNS)
    t0, t1 = load_tile_row(values, 2, TILE_COLUMNS), load_tile_row(values, 3, TILE_COLUMNS)
    t2, t3 = load_tile_row(values, 4, TILE_COLUMNS), load_tile_row(values, 5, TILE_COLUMNS)
    for _ in range(iteration_count):
        t0 = multiply_add(terms, factor, t0)
        t1 = multiply_add(terms, factor, t1)
        t2 = multiply_add(terms, factor, t2)
        t3 = multiply_add(terms, factor, t3)
    total = multiply_add(multiply_add(t0, factor, t1), factor, multiply_add(t2, factor, t3))
    return sum_lanes(total.first + total.second + total.third)


def run_at_peak():
    """Execute FLOPS floating-point operations."""
    return run_multiply_adds(np.linspace(0.1, 0.9, 2 * TILE_COLUMNS), ITERATION_COUNT)


def measure_peak_flops():
    """Return the maximum floating-point operations per second over 10 runs."""
    times = []
    for _ in range(10):
        start = time.perf_counter()
        run_at_peak()
        times.append(time.perf_counter() - start)
    return FLOPS / min(times)
