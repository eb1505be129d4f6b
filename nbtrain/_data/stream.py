"""A sequence of chunks in this process or on Dask, with the steps that each pass applies."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

from .chunks import Chunk, Step, get_chunk_rows, is_dask, reduce_chunks
lazy from .dask import DaskStore


class Store(Protocol):
    """Tables of equal length, in partitions."""

    @property
    def lengths(self) -> Sequence[int]: ...

    def map_reduce[T](
        self, chunks: Sequence[Chunk], measure: Callable[[Any], T], merge: Callable[[T, T], T]
    ) -> T: ...


class LocalStore(NamedTuple):
    """Arrays that this process can slice."""

    tables: Sequence[Any]

    @property
    def lengths(self) -> Sequence[int]:
        return [len(self.tables[0])]

    def map_reduce[T](
        self, chunks: Sequence[Chunk], measure: Callable[[Any], T], merge: Callable[[T, T], T]
    ) -> T:
        return reduce_chunks(chunks, measure, merge, *self.tables)


@dataclass(frozen=True)
class ChunkStream:
    store: Store
    chunks: Sequence[Chunk]

    @classmethod
    def from_tables(cls, tables: Sequence[Any], column_count: int) -> Self:
        """`column_count` is the combined width of the tables after they are read."""
        store = DaskStore(tables) if any(map(is_dask, tables)) else LocalStore(tables)
        step, first_row, chunks = get_chunk_rows(column_count), 0, []
        for partition, length in enumerate(store.lengths):
            for start in range(0, length, step):
                chunks.append(Chunk(partition, slice(start, start + step), first_row + start))
            first_row += length
        return cls(store, chunks)

    def map_reduce[T](self, measure: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        return self.store.map_reduce(self.chunks, measure, merge)

    def get_readers(self) -> list[Callable[[], Any]] | None:
        """Return a function that reads each chunk, or None if the rows are Dask's."""
        if not isinstance(self.store, LocalStore):
            return None
        return [partial(chunk.read, self.store.tables) for chunk in self.chunks]

    def select_chunks(self, indices: Iterable[int]) -> Self:
        return replace(self, chunks=[self.chunks[index] for index in indices])

    def append_step(self, step: Step) -> Self:
        return self.append_steps([step] * len(self.chunks))

    def append_steps(self, steps: Iterable[Step]) -> Self:
        """Append a separate step to each chunk."""
        pairs = zip(self.chunks, steps, strict=True)
        return replace(self, chunks=[c._replace(steps=(*c.steps, step)) for c, step in pairs])
