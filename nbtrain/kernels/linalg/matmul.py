"""The two matrix products that do nearly all the arithmetic. Both vectorise along rows.

`add_products` sums along the rows, as a gradient does over samples. `multiply_matrices` sums across
them, as a layer does over its inputs. Each works in tiles of 4 × 3 registers: twelve accumulators
and four operands fill the sixteen registers of AVX2.
"""

from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper, inlined, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.lanes import LANES, Lanes, add_lane_sums, broadcast, load, store
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector

TILE_ROWS = 4
TILE_REGISTERS = 3
TILE_COLUMNS = TILE_REGISTERS * LANES


class TileRow(NamedTuple):
    first: Lanes
    second: Lanes
    third: Lanes


@inlined
def make_zero_row() -> TileRow:
    return TileRow(broadcast(0.0), broadcast(0.0), broadcast(0.0))


@inlined
def multiply_add(sums: TileRow, factor: Lanes, terms: TileRow) -> TileRow:
    return TileRow(
        sums.first + factor * terms.first,
        sums.second + factor * terms.second,
        sums.third + factor * terms.third,
    )


@inlined
def add_product_tile(a: ConstMatrix, b: ConstMatrix, length: int, out: Matrix, column: int) -> None:
    """`add_products` for up to four rows of `a` and three of `b`.

    Row 0 replaces a missing row, whose sums are discarded.
    """
    a1 = a[1 if len(a) > 1 else 0]
    a2 = a[2 if len(a) > 2 else 0]
    a3 = a[3 if len(a) > 3 else 0]
    b1 = b[1 if len(b) > 1 else 0]
    b2 = b[2 if len(b) > 2 else 0]
    t0 = t1 = t2 = t3 = make_zero_row()
    remainder = length % LANES
    aligned_count = length - remainder
    for s in range(0, aligned_count, LANES):
        terms = TileRow(load(b[0], s, LANES), load(b1, s, LANES), load(b2, s, LANES))
        t0 = multiply_add(t0, load(a[0], s, LANES), terms)
        t1 = multiply_add(t1, load(a1, s, LANES), terms)
        t2 = multiply_add(t2, load(a2, s, LANES), terms)
        t3 = multiply_add(t3, load(a3, s, LANES), terms)
    if remainder > 0:
        terms = TileRow(
            load(b[0], aligned_count, remainder),
            load(b1, aligned_count, remainder),
            load(b2, aligned_count, remainder),
        )
        t0 = multiply_add(t0, load(a[0], aligned_count, remainder), terms)
        t1 = multiply_add(t1, load(a1, aligned_count, remainder), terms)
        t2 = multiply_add(t2, load(a2, aligned_count, remainder), terms)
        t3 = multiply_add(t3, load(a3, aligned_count, remainder), terms)
    stop = column + len(b)
    add_lane_sums(t0.first, t0.second, t0.third, out[0][column:stop])
    if len(a) > 1:
        add_lane_sums(t1.first, t1.second, t1.third, out[1][column:stop])
    if len(a) > 2:
        add_lane_sums(t2.first, t2.second, t2.third, out[2][column:stop])
    if len(a) > 3:
        add_lane_sums(t3.first, t3.second, t3.third, out[3][column:stop])


@kernel
def add_products(a: ConstMatrix, b: ConstMatrix, length: int, out: Matrix, column: int) -> None:
    """out[i, column + j] += Σ a[i, s] b[j, s], over s < length, for all i and j."""
    for i in range(0, len(a), TILE_ROWS):
        for j in range(0, len(b), TILE_REGISTERS):
            add_product_tile(a[i:], b[j:], length, out[i:], column + j)


@inlined
def load_tile_row(row: ConstVector, start: int, count: int) -> TileRow:
    return TileRow(
        load(row, start, count),
        load(row, start + LANES, count - LANES),
        load(row, start + 2 * LANES, count - 2 * LANES),
    )


@inlined
def store_tile_row(
    scale: float, sums: TileRow, start: int, count: int, accumulate: bool, row: Vector
) -> None:
    old = load_tile_row(row, start, count) if accumulate else make_zero_row()
    result = multiply_add(old, broadcast(scale), sums)
    store(result.first, row, start, count)
    if count > LANES:
        store(result.second, row, start + LANES, count - LANES)
        store(result.third, row, start + 2 * LANES, count - 2 * LANES)


@inlined
def multiply_tile(
    scale: float,
    factors: ConstVector,
    row_stride: int,
    column_stride: int,
    rows: ConstMatrix,
    start: int,
    count: int,
    accumulate: bool,
    out: Matrix,
) -> None:
    """`multiply_matrices` for up to four rows of `out`, and `count` ≤ TILE_COLUMNS columns."""
    second = row_stride if len(out) > 1 else 0
    third = 2 * row_stride if len(out) > 2 else 0
    fourth = 3 * row_stride if len(out) > 3 else 0
    t0 = t1 = t2 = t3 = make_zero_row()
    for j in range(len(rows)):
        terms = load_tile_row(rows[j], start, count)
        t0 = multiply_add(t0, broadcast(factors[j * column_stride]), terms)
        t1 = multiply_add(t1, broadcast(factors[j * column_stride + second]), terms)
        t2 = multiply_add(t2, broadcast(factors[j * column_stride + third]), terms)
        t3 = multiply_add(t3, broadcast(factors[j * column_stride + fourth]), terms)
    store_tile_row(scale, t0, start, count, accumulate, out[0])
    if len(out) > 1:
        store_tile_row(scale, t1, start, count, accumulate, out[1])
    if len(out) > 2:
        store_tile_row(scale, t2, start, count, accumulate, out[2])
    if len(out) > 3:
        store_tile_row(scale, t3, start, count, accumulate, out[3])


@kernel
def multiply_matrices(
    scale: float,
    factors: ConstVector,
    row_stride: int,
    column_stride: int,
    rows: ConstMatrix,
    start: int,
    stop: int,
    accumulate: bool,
    out: Matrix,
) -> None:
    """Write scale F R to columns `start` to `stop` of `out`, or add it if `accumulate`.

    R is `rows`, and F[i,j] is factors[i row_stride + j column_stride].
    """
    for s in range(start, stop, TILE_COLUMNS):
        for i in range(0, len(out), TILE_ROWS):
            tile_factors = factors[i * row_stride :]
            # Each call is specialised for its arguments, which removes the unused accumulators.
            if stop - s <= LANES:
                multiply_tile(
                    scale,
                    tile_factors,
                    row_stride,
                    column_stride,
                    rows,
                    s,
                    min(stop - s, LANES),
                    accumulate,
                    out[i:],
                )
            elif stop - s < TILE_COLUMNS:
                multiply_tile(
                    scale,
                    tile_factors,
                    row_stride,
                    column_stride,
                    rows,
                    s,
                    stop - s,
                    accumulate,
                    out[i:],
                )
            elif len(out) - i == 1:
                multiply_tile(
                    scale,
                    tile_factors,
                    row_stride,
                    column_stride,
                    rows,
                    s,
                    TILE_COLUMNS,
                    accumulate,
                    out[i:][:1],
                )
            else:
                multiply_tile(
                    scale,
                    tile_factors,
                    row_stride,
                    column_stride,
                    rows,
                    s,
                    TILE_COLUMNS,
                    accumulate,
                    out[i:],
                )


@helper
def multiply_vector_matrix(
    factors: ConstVector, stride: int, rows: ConstMatrix, out: Vector
) -> None:
    """Write out = Σ_j factors[j stride] rows[j]. A `stride` above 1 selects a matrix column."""
    multiply_matrices(
        1.0, factors, 0, stride, rows, 0, len(out), False, as_matrix(out, max(len(out), 1))
    )
