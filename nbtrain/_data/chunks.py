"""Chunks: the few thousand rows at a time in which memory maps and Dask arrays are read."""

import mmap
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

Step = Callable[[Any], Any]

MAX_CHUNK_ROWS = 2**15  # its copies fit in the cache, and its work far exceeds Python's overhead
MAX_CHUNK_CELLS = 2**19


def get_chunk_rows(columns: int) -> int:
    return max(min(MAX_CHUNK_ROWS, MAX_CHUNK_CELLS // columns), 1)


def is_dask(data: Any) -> bool:
    """An xarray has the same method, but no graph while it is in memory."""
    return hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None


def is_streamed(data: Any) -> bool:
    """Check whether `data` is Dask's, or is mapped from a file and longer than one chunk."""
    if type(data) is np.ndarray and data.base is None:
        return False
    owner = data
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    is_mapped = isinstance(owner, mmap.mmap) and np.ndim(data) > 0 and np.size(data) > 0
    return is_dask(data) or (is_mapped and len(data) > get_chunk_rows(data.size // len(data)))


class RawChunk(NamedTuple):
    """The same rows of each table, not yet validated."""

    first_row: int
    tables: list[Any]


class Chunk(NamedTuple):
    partition: int
    rows: slice  # of that partition
    first_row: int  # in the whole table
    steps: tuple[Step, ...] = ()

    def read(self, tables: Sequence[Any]) -> Any:
        """Apply the steps to this chunk of its partition's `tables`."""
        value = RawChunk(self.first_row, [table[self.rows] for table in tables])
        for step in self.steps:
            value = step(value)
        return value


def reduce_chunks[T](
    chunks: Sequence[Chunk], measure: Callable[[Any], T], merge: Callable[[T, T], T], *tables: Any
) -> T:
    return reduce(merge, (measure(chunk.read(tables)) for chunk in chunks))
