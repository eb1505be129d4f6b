"""Training and validation masks. They depend on row indices only, not on chunks or units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bounds import compute_column_bounds, merge_bounds
from .dataset import Dataset, RowPredicate
from .samples import Samples
from .types import Array, IndexArray, Mask

MAX_PERMUTED_ROWS = 2**14  # with more, hashing keeps close to the fraction, in each class too


class Split(NamedTuple):
    is_validation: RowPredicate
    validation_rows: int

    def is_training(self, chunk: Samples) -> Mask:
        return np.asarray(~self.is_validation(chunk))


class Splitter(ABC):
    @abstractmethod
    def make_splits(self, dataset: Dataset, validation_rows: int, split_count: int) -> list[Split]:
        """Return at most `split_count` splits, each with about `validation_rows` such rows."""


class LastRowsSplitter(Splitter):
    """One split, for rows in time order."""

    def make_splits(self, dataset: Dataset, validation_rows: int, split_count: int) -> list[Split]:
        # An input that varies only in the last rows stays there: validation should show its effect.
        predicate = partial(_is_at_or_after, dataset.row_count - validation_rows)
        return [_exclude_rare_rows(dataset, predicate, dataset.input_count)]


@dataclass(frozen=True)
class RandomSplitter(Splitter):
    """Validation sets that overlap only after every row has been in one."""

    random: np.random.Generator
    is_stratified: bool  # the targets are one-hot, and each class is split in proportion

    def make_splits(self, dataset: Dataset, validation_rows: int, split_count: int) -> list[Split]:
        row_count = dataset.row_count
        if row_count > MAX_PERMUTED_ROWS:
            key = self.random.integers(2**64, dtype=np.uint64)
            width = validation_rows * 2**64 // row_count
            predicates = [
                partial(_has_hash_in_range, key, n * width % 2**64, width)
                for n in range(split_count)
            ]
        else:
            rank = self._draw_order(dataset).argsort()
            predicates = [
                partial(_slice_mask, (rank - n * validation_rows) % row_count < validation_rows)
                for n in range(split_count)
            ]
        return [_exclude_rare_rows(dataset, predicate, 0) for predicate in predicates]

    def _draw_order(self, dataset: Dataset) -> Any:
        order = self.random.permutation(dataset.row_count)
        if not self.is_stratified:
            return order
        codes = np.concatenate(dataset.collect_chunks(lambda chunk: chunk.y.argmax(axis=1)))[order]
        position = np.empty(dataset.row_count)
        for code, size in enumerate(np.bincount(codes)):  # space each class's rows evenly
            position[codes == code] = (np.arange(size) + self.random.random()) / max(int(size), 1)
        return order[position.argsort()]


def count_validation_rows(fraction: float, row_count: int) -> int:
    count = max(round(fraction * row_count), 1)
    if count == row_count:
        raise ValueError(f"validation={fraction} leaves none of the {row_count} rows to train on")
    return count


def mix_bits(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for _ in range(2):
        bits = bits * np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio
        bits ^= bits >> np.uint64(32)
    return bits


def _is_at_or_after(first_row: int, chunk: Samples) -> Mask:
    return chunk.row_indices >= first_row


def _slice_mask(mask: Mask, chunk: Samples) -> Mask:
    return mask[chunk.first_row : chunk.first_row + len(chunk.x)]


def _has_hash_in_range(key: np.uint64, start: int, width: int, chunk: Samples) -> Mask:
    """Check that the hash of each row's index is in [start, start + width), modulo 2⁶⁴."""
    hashes = mix_bits(chunk.row_indices.astype(np.uint64) + key)
    return hashes - np.uint64(start) < np.uint64(width)


def _exclude_rare_rows(dataset: Dataset, predicate: RowPredicate, exempt_count: int) -> Split:
    """Train on the rows of any column that varies only under `predicate`, such as a rare class.

    The first `exempt_count` columns are ignored.
    """

    def measure_chunk(chunk: Samples) -> tuple[Array, Array, int]:
        table, mask = _stack_columns(chunk), predicate(chunk)
        training_bounds = compute_column_bounds(table.compress(~mask, 0))
        return compute_column_bounds(table), training_bounds, int(np.count_nonzero(mask))

    bounds, (low, high), count = dataset.map_reduce(
        measure_chunk,
        lambda a, b: (merge_bounds(a[0], b[0]), merge_bounds(a[1], b[1]), a[2] + b[2]),
    )
    is_rare = (low == high) & (bounds[0] < bounds[1]) & (np.arange(len(low)) >= exempt_count)
    if not is_rare.any():
        return Split(predicate, count)

    def find_rare_rows(chunk: Samples) -> IndexArray:
        differs = (_stack_columns(chunk)[:, is_rare] != low[is_rare]).any(axis=1)
        return np.asarray(chunk.row_indices[differs])

    rare_rows = np.concatenate(dataset.collect_chunks(find_rare_rows))
    return Split(
        lambda chunk: predicate(chunk) & ~np.isin(chunk.row_indices, rare_rows),
        count - len(rare_rows),
    )


def _stack_columns(chunk: Samples) -> Array:
    return np.hstack([chunk.x, np.nan_to_num(chunk.y), chunk.error_weights > 0])
