"""Rows that are repeated exactly.

*Copies*, as from a join or a bootstrap, would vouch for each other when held out. So they merge.
"""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from nbtrain._data.dataset import Dataset, InMemoryDataset
from nbtrain._data.samples import Samples
from nbtrain._data.splitters import MAX_PERMUTED_ROWS, mix_bits
from nbtrain._data.types import Array, IndexArray

from .recipe import FEW_ROWS

_RARE = 0.05  # a share of the rows, or of the repeats
_CROWDED = 0.25  # the share of a grid's cells that is filled, from which rows coincide by chance
_GLANCE = 64  # rows, among which most data already has too many levels


class _Tally(NamedTuple):
    """An entry for each distinct row."""

    of_rows: NDArray[np.uint64]  # fingerprints
    of_inputs: NDArray[np.uint64]
    firsts: IndexArray  # the number of its first copy
    sizes: NDArray[Any]


def merge_duplicate_rows(samples: Dataset) -> Dataset:
    """With one row for each set of identical ones, which has their summed weight.

    Repeats are kept if they may be independent: where the same inputs also have other targets, or
    where the inputs can take few values. So are those among too many distinct rows to overfit.
    """
    if samples.row_count > MAX_PERMUTED_ROWS and np.all(
        cast(_Tally, _tally(samples.draw_subsample())).sizes == 1
    ):
        return samples
    if (tally := samples.map_reduce(_tally, _joined_tallies)) is None:
        return samples
    repeats = samples.row_count - len(np.unique(tally.of_inputs))
    are_copies = samples.row_count - len(tally.sizes) >= (1 - _RARE) * repeats
    if repeats <= _RARE * samples.row_count or not are_copies:
        return samples
    order = tally.firsts.argsort()
    kept = samples.take_rows(tally.firsts[order])
    if _are_discrete(kept.x):
        return samples
    return InMemoryDataset.from_samples(
        kept._replace(omega=kept.error_weights * tally.sizes[order, None])
    )


@np.errstate(over="ignore", invalid="ignore")
def _are_discrete(x: Array) -> bool:
    """Whether each has a few values; or the rows crowd an even grid, such as of hours and days."""
    columns = [np.unique(column) for column in x.T]
    cells = [len(v) if len(v) <= FEW_ROWS else 1 + np.ptp(v) / np.diff(v).min() for v in columns]
    return bool(max(cells) <= FEW_ROWS or len(x) >= _CROWDED * np.prod(cells, dtype=float))


def _tally(samples: Samples) -> _Tally | None:
    bits: Any = np.hstack([samples.x, samples.y, samples.error_weights]).view(np.uint64)
    cells: Any = mix_bits(mix_bits(bits) + np.arange(bits.shape[1], dtype=np.uint64))
    of_inputs = cells[:, : samples.x.shape[1]].sum(axis=1)
    return _merged(_Tally(cells.sum(axis=1), of_inputs, samples.row_indices, np.ones(len(cells))))


def _joined_tallies(a: _Tally | None, b: _Tally | None) -> _Tally | None:
    return a and b and _merged(_Tally._make(map(np.append, a, b, strict=True)))


def _merged(tally: _Tally) -> _Tally | None:
    of_rows, at, kinds = np.unique(tally.of_rows, return_index=True, return_inverse=True)
    sizes = np.bincount(kinds, tally.sizes)
    merged = _Tally(of_rows, tally.of_inputs[at], tally.firsts[at], sizes)
    return merged if len(at) <= MAX_PERMUTED_ROWS else None


def find_few_levels(samples: Dataset) -> Array | None:
    """The distinct rows of the inputs, if they are few."""
    return samples.map_reduce(lambda chunk: _levels(chunk.x), _joined_levels)


def _joined_levels(some: Array | None, others: Array | None) -> Array | None:
    return None if some is None or others is None else _levels(np.vstack([some, others]))


def _levels(x: Array) -> Array | None:
    if len(x) > _GLANCE and _levels(x[:_GLANCE]) is None:
        return None
    levels: list[Array] = []
    unseen = np.ones(len(x), bool)
    while unseen.any() and len(levels) < FEW_ROWS:
        levels.append(x[unseen.argmax()])
        unseen &= (x != levels[-1]).any(axis=1)
    return np.array(levels) if len(levels) < FEW_ROWS else None
