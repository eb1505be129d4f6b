"""Dask arrays: functions run on the partitions, under the active scheduler."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, groupby, pairwise
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .chunks import Chunk, is_dask, reduce_chunks

FAN_IN = 8  # results that one task merges


def rechunk_by_rows(name: str, data: Any) -> Any:
    """Return `data` in partitions of known lengths that span all columns."""
    if not isinstance(data, da.Array):
        raise TypeError(
            f"{name} must be a Dask array, not {type(data).__name__}: "
            "give frame.to_dask_array(lengths=True), or an xarray's .data"
        )
    if np.isnan(data.size):
        data = data.copy().compute_chunk_sizes()
    return data.rechunk(dict.fromkeys(range(1, data.ndim), -1))


class DaskStore:
    """A `Store` of tables. The first Dask array among them determines the partitions."""

    def __init__(self, tables: Sequence[Any]) -> None:
        self.lengths = next(filter(is_dask, tables)).chunks[0]
        arrays = [
            _partition_table(table, (self.lengths, table.shape[1:])[: table.ndim])
            for table in tables
        ]
        self._scheduler = dask.base.get_scheduler(collections=arrays)
        client: Any = getattr(self._scheduler, "__self__", None)
        if is_cluster := hasattr(client, "persist"):
            # Otherwise each pass would send or compute the rows again. A cluster can spill them to
            # disk, and recompute those that it loses; a local scheduler would fill the memory.
            arrays = client.persist(arrays)
        # Optimising a persisted graph would drop its futures, which keep the rows on the workers.
        blocks = [array.to_delayed(optimize_graph=not is_cluster).ravel() for array in arrays]
        self._tables = list(zip(*blocks, strict=True))

    def map_reduce[T](
        self, chunks: Sequence[Chunk], measure: Callable[[Any], T], merge: Callable[[T, T], T]
    ) -> T:
        """The merge order is fixed, so the result does not depend on the scheduling."""
        parts = [
            _make_task(partial(reduce_chunks, list(group_chunks), measure, merge), *self._tables[n])
            for n, group_chunks in groupby(chunks, lambda chunk: chunk.partition)
        ]
        while len(parts) > FAN_IN:
            groups = [parts[start : start + FAN_IN] for start in range(0, len(parts), FAN_IN)]
            parts = [_make_task(partial(reduce, merge), group) for group in groups]
        results: list[T] = dask.compute(*parts, scheduler=self._scheduler)
        return reduce(merge, results)


def map_partitions(function: Callable[[Any, int], NDArray[Any]], array: Any) -> NDArray[Any]:
    """Return a lazy array of `function(partition, index of its first row)`."""
    empty = function(np.empty((0, array.shape[1])), 0)
    first_rows = da.from_array(np.r_[0, np.cumsum(array.chunks[0][:-1], dtype=int)], 1)
    added = dict(enumerate(empty.shape[1:], 2))
    result: NDArray[Any] = da.blockwise(
        lambda partition, first_row: function(partition, int(first_row[0])),
        (0, *added),
        *(array, (0, 1)),
        *(first_rows, (0,)),
        new_axes=added,
        adjust_chunks={0: array.chunks[0]},
        align_arrays=False,
        concatenate=True,
        meta=empty,
    )
    return result


def _partition_table(table: Any, chunks: tuple[Any, ...]) -> Any:
    if is_dask(table):
        return table.rechunk(chunks)
    name = f"array-{uuid4()}"  # of views, where `from_array` would copy
    bounds = pairwise(accumulate(chunks[0], initial=0))
    views = {(name, n, 0): table[start:stop] for n, (start, stop) in enumerate(bounds)}
    return da.Array(views, name, chunks, meta=table[:0])


def _make_task(function: Callable[..., Any], *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)
