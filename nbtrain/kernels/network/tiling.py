"""The workspace of a pass over a batch of samples.

A pass takes the samples a block at a time. Its workspace is one table, with a row for each signal
or delta and a column for each sample of the block. Every inner loop runs along a row, so it
vectorises for any layer size.
"""

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.intrinsics import select_by_word_size
from nbtrain.kernels._jit.types import Record

from .layout import Shape, weight_count

MAX_TILING = select_by_word_size(2**16, 2**9)


class Tiling(Record):
    """Trades memory for speed. It changes results only by rounding."""

    block: int = 384  # samples in a block
    panel: int = 192  # pairs that are cached at a time, while JᵀJ is summed
    padding: int = 8  # unused columns, so that rows do not compete for the same cache sets


@helper
def is_valid_tiling(shape: Shape, tiling: Tiling) -> bool:
    """Check both `tiling` and `shape`."""
    if tiling.block < 1 or tiling.panel < 1 or tiling.padding < 0:
        return False
    if tiling.block > MAX_TILING or tiling.panel > MAX_TILING or tiling.padding > MAX_TILING:
        return False
    return weight_count(shape) > 0


@helper
def get_table_width(tiling: Tiling) -> int:
    return tiling.block + tiling.padding


@helper
def pad_length(length: int, tiling: Tiling) -> int:
    """Round up to an odd multiple of the padding, so rows are aligned and use all cache sets."""
    unit = tiling.padding
    return length if unit == 0 else (length + unit - 1) // (2 * unit) * 2 * unit + unit
