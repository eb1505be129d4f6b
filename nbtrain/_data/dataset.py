"""All the samples of a call, in memory or streamed. Only reductions of them are returned.

A function that is passed to a dataset may run in another process. So it must not refer to a
dataset, or to an object that has one, which would be serialised with it.
"""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np

from .samples import Samples, concatenate_samples
from .stream import ChunkStream
from .types import Array, IndexArray

ChunkMap = Callable[[Samples], Samples]
RowPredicate = Callable[[Samples], Any]  # returns a Mask

_SUBSAMPLE_ROWS = 768


@dataclass(frozen=True)
class Dataset(ABC):
    row_count: int
    input_count: int
    target_counts: IndexArray  # of each output, without missing targets

    @property
    def output_count(self) -> int:
        return len(self.target_counts)

    @abstractmethod
    def map_reduce[T](self, measure: Callable[[Samples], T], merge: Callable[[T, T], T]) -> T:
        """Apply `measure` to each chunk, and merge the results in row order."""

    @abstractmethod
    def map_chunks(self, function: ChunkMap) -> Self:
        """Return a dataset of the same shape. `function` must treat each row independently."""

    @abstractmethod
    def filter_rows(self, predicate: RowPredicate) -> Self:
        """Return the rows that satisfy `predicate`, indexed from 0."""

    @abstractmethod
    def take_rows(self, indices: IndexArray) -> Samples:
        """Load a few rows."""

    @abstractmethod
    def load_rows(self) -> Samples:
        """Load all rows."""

    def collect_chunks[T](self, measure: Callable[[Samples], T]) -> list[T]:
        return self.map_reduce(lambda chunk: [measure(chunk)], operator.add)

    def sum_chunks(self, measure: Callable[[Samples], Any]) -> Array:
        return cast(Array, self.map_reduce(measure, np.add))

    def draw_subsample(self) -> Samples:
        """Load a random subset of the rows, which is the same on every call."""
        if self.row_count <= _SUBSAMPLE_ROWS:
            return self.load_rows()
        indices = np.random.default_rng(0).choice(self.row_count, _SUBSAMPLE_ROWS, replace=False)
        return self.take_rows(np.sort(indices))

    def select_output(self, c: int) -> Self:
        selected = self.map_chunks(partial(Samples.select_output, c=c))
        return replace(selected, target_counts=self.target_counts[[c]])


@dataclass(frozen=True)
class InMemoryDataset(Dataset):
    """One chunk, to which a function is applied immediately."""

    samples: Samples

    @classmethod
    def from_samples(cls, samples: Samples) -> Self:
        return cls(len(samples.x), samples.x.shape[1], samples.target_counts, samples)

    def map_reduce[T](self, measure: Callable[[Samples], T], merge: Callable[[T, T], T]) -> T:
        return measure(self.samples)

    def map_chunks(self, function: ChunkMap) -> Self:
        return replace(self, samples=function(self.samples))

    def filter_rows(self, predicate: RowPredicate) -> Self:
        return self.from_samples(_filter_chunk(predicate, self.samples))

    def take_rows(self, indices: IndexArray) -> Samples:
        return self.samples.take_rows(indices)

    def load_rows(self) -> Samples:
        return self.samples


@dataclass(frozen=True)
class StreamedDataset(Dataset):
    """In a mapped file or in Dask's partitions. Every pass applies the functions again."""

    stream: ChunkStream
    offsets: IndexArray  # the index of each chunk's first row, and then `row_count`

    @classmethod
    def from_stream(cls, stream: ChunkStream, input_count: int) -> Self:
        """Read each chunk, to count its rows and targets."""
        counts = np.array(stream.map_reduce(lambda s: [[len(s.x), *s.target_counts]], operator.add))
        [nonempty] = counts[:, 0].nonzero()
        offsets = np.r_[0, counts[nonempty, 0].cumsum()]
        steps = (partial(_set_first_row, offset) for offset in offsets[:-1])
        indexed = stream.select_chunks(nonempty).append_steps(steps)
        return cls(int(offsets[-1]), input_count, counts[:, 1:].sum(axis=0), indexed, offsets)

    @property
    def max_chunk_rows(self) -> int:
        return int(np.diff(self.offsets).max())

    def map_reduce[T](self, measure: Callable[[Samples], T], merge: Callable[[T, T], T]) -> T:
        return self.stream.map_reduce(measure, merge)

    def map_chunks(self, function: ChunkMap) -> Self:
        return replace(self, stream=self.stream.append_step(function))

    def filter_rows(self, predicate: RowPredicate) -> Self:
        filtered = self.stream.append_step(partial(_filter_chunk, predicate))
        return self.from_stream(filtered, self.input_count)

    def take_rows(self, indices: IndexArray) -> Samples:
        unique, inverse = np.unique(indices, return_inverse=True)
        stream = self.stream.select_chunks(
            np.unique(self.offsets.searchsorted(unique, "right") - 1)
        )
        parts = stream.map_reduce(
            lambda chunk: [chunk.take_rows(np.isin(chunk.row_indices, unique))], operator.add
        )
        return concatenate_samples(parts).take_rows(inverse)

    def load_rows(self) -> Samples:
        return concatenate_samples(self.collect_chunks(lambda chunk: chunk))


def _filter_chunk(predicate: RowPredicate, chunk: Samples) -> Samples:
    return chunk.take_rows(predicate(chunk))


def _set_first_row(first_row: int, chunk: Samples) -> Samples:
    return chunk._replace(first_row=first_row)
