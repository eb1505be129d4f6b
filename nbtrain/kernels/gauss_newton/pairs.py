"""The product of two sets of pairs, where a *pair* is the product of two rows of the table.

There are too many pairs to form at once. One set is *cached*, a panel at a time; the other is
*streamed* past each panel, a strip at a time.
"""

from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper, inlined
from nbtrain.kernels._jit.lanes import LANES, broadcast, load, store
from nbtrain.kernels._jit.types import ConstMatrix, Matrix, Vector
from nbtrain.kernels.linalg.matmul import TILE_REGISTERS, TILE_ROWS, add_products
from nbtrain.kernels.linalg.vectors import multiply_elementwise


class Pairs(NamedTuple):
    """Pair (i, p) is Σ_c first[c stride + i] second[c stride + p], for c < term_count."""

    first: ConstMatrix
    second: ConstMatrix
    height: int  # values of i
    width: int  # and of p
    packed: bool  # only p ≥ i is stored
    term_count: int  # or 0, for the one term c = p
    stride: int


@helper
def count_pairs(height: int, width: int, packed: bool) -> int:
    return height * (height + 1) // 2 if packed else height * width


@inlined
def multiply_pair_lanes(pairs: Pairs, i: int, p: int, s: int, count: int, pair: Vector) -> None:
    total = broadcast(0.0)
    for c in range(pairs.term_count):
        row = c * pairs.stride
        total = total + load(pairs.first[row + i], s, count) * load(pairs.second[row + p], s, count)
    store(total, pair, s, count)


@helper
def multiply_pair(pairs: Pairs, i: int, p: int, pair: Vector) -> None:
    if pairs.term_count <= 1:
        row = p * pairs.stride if pairs.term_count == 0 else 0
        multiply_elementwise(pairs.first[row + i], pairs.second[row + p], pair)
        return
    aligned_count = len(pair) - len(pair) % LANES
    for s in range(0, aligned_count, LANES):
        multiply_pair_lanes(pairs, i, p, s, LANES, pair)
    multiply_pair_lanes(pairs, i, p, aligned_count, len(pair) - aligned_count, pair)


@helper
def stream_pairs(
    pairs: Pairs, panel: ConstMatrix, sample_count: int, strip: Matrix, sums: Matrix, column: int
) -> None:
    done_count = pending_count = 0
    for i in range(pairs.height):
        first_p = i if pairs.packed else 0
        if pairs.term_count == 1 and 2 * len(panel) <= pairs.width - first_p:
            # Scaling a narrow panel by first[i] takes fewer operations than forming the pairs.
            for start in range(0, len(panel), TILE_REGISTERS):
                scaled_panel = strip[: min(TILE_REGISTERS, len(panel) - start)]
                for n in range(len(scaled_panel)):
                    multiply_elementwise(
                        pairs.first[i], panel[start + n], scaled_panel[n][:sample_count]
                    )
                second_rows = pairs.second[first_p : pairs.width]
                add_products(
                    second_rows, scaled_panel, sample_count, sums[done_count:], column + start
                )
            done_count += pairs.width - first_p
            continue
        for p in range(first_p, pairs.width):
            multiply_pair(pairs, i, p, strip[pending_count][:sample_count])
            pending_count += 1
            if pending_count == TILE_ROWS or done_count + pending_count == len(sums):
                add_products(strip[:pending_count], panel, sample_count, sums[done_count:], column)
                done_count += pending_count
                pending_count = 0


@helper
def add_pair_products(
    streamed: Pairs, cached: Pairs, sample_count: int, strip: Matrix, panel: Matrix, sums: Matrix
) -> None:
    """`sums` has a row for each streamed pair, and a column for each cached one."""
    done_count = pending_count = 0
    for j in range(cached.height):
        for q in range(j if cached.packed else 0, cached.width):
            multiply_pair(cached, j, q, panel[pending_count][:sample_count])
            pending_count += 1
            if pending_count == len(panel) or done_count + pending_count == sums.shape[1]:
                stream_pairs(streamed, panel[:pending_count], sample_count, strip, sums, done_count)
                done_count += pending_count
                pending_count = 0
