"""Numbers that are not measurements: summary rows, and codes for a missing value or an overload."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbtrain._data.types import Array, Mask

from .cells import classify_cell
from .skipping import MAX_FOOTER_LINES, SUMMARY
from .table import Table

_MIN_ROWS, _MIN_LEVELS = 5, 6  # against which others are judged
_SAMPLE_SIZE = 1000
_MOMENTS: list[Any] = [np.sum, np.mean, partial(np.std, ddof=1)]
_STATISTICS = [*_MOMENTS, np.std, np.min, np.max, np.median, len]
_TOLERANCE = 0.003  # of a column's range: a statistic that is rounded further may be a coincidence
_NINES = re.compile(r"-?99+\.(0|9+)")
_DISTANCE_OF_NINES, _DISTANCE_IF_REPEATED, _DISTANCE = 0.2, 2, 20  # times the others' range


def count_summary_rows(table: Table, rows: NDArray[np.intp], values: Array) -> int:
    """Count the last of these `rows` that summarise the `values` above them.

    A mean alone may be a centre point, so it needs a label or an empty line above it.
    """
    for count in range(min(MAX_FOOTER_LINES, len(values) - _MIN_ROWS), 0, -1):
        sums, means, deviations = _match_statistics(values, count, _MOMENTS).any(axis=1)
        if not (sums or means or deviations):
            continue
        above, label = table.get_cells([0])[rows[-count - 1 :][:2]]
        if re.fullmatch(SUMMARY, label.lower()) or classify_cell(label) != classify_cell(above):
            return count
        usual_step, step = np.diff(table.lines[rows[-count] - 2 :][:3])
        is_far = (np.abs(values[-count:]) / 3 > np.abs(values[:-count]).max(axis=0)).any()
        is_explained = _match_statistics(values, count, _STATISTICS).any(axis=0).all()
        if is_explained and (step > usual_step or is_far or deviations):
            return count
    return 0


@np.errstate(all="ignore")
def _match_statistics(values: Array, count: int, statistics: list[Any]) -> Mask:
    """For each statistic and each of the last `count` rows, check that all columns match."""
    matches = np.ones((len(statistics), count), bool)
    for column in values.T[::-1]:
        above, tail = column[:-count], column[-count:]
        last_digits = [10.0 ** -len(repr(v).rstrip("0").partition(".")[2]) for v in tail.tolist()]
        tolerance = np.minimum(last_digits, _TOLERANCE * np.ptp(above)) + 1e-12 * np.abs(tail)
        matches &= ~(np.abs([[function(above)] for function in statistics] - tail) > tolerance)
        if not matches.any():
            break
    return matches


def find_codes(values: Array) -> Iterator[tuple[float, float, float]]:
    """Yield each outermost value that is far from the others, and the others' range."""
    sample = values[:: len(values) // _SAMPLE_SIZE + 1]
    if len(levels := np.unique(sample[~np.isnan(sample)])) and len(sample) < len(values):
        # Add the extremes that the sample lacks.
        levels = np.union1d(levels, values[(values < levels[:3][-1]) | (values > levels[-3:][0])])
    # Each end may have a code, and an instrument may have two. With few levels, none is a code.
    has_many, depth = len(levels) >= _MIN_LEVELS, 1 + (len(levels) >= 3 * _MIN_LEVELS)
    for side in (levels, levels[::-1]) if len(levels) > 2 else ():
        low, high = sorted(side[[depth, -1 - depth * has_many]].tolist())
        for value in side[:depth].tolist():
            distance = max(low - value, value - high) / (high - low)
            is_nines = distance > _DISTANCE_OF_NINES and _NINES.fullmatch(repr(value))
            is_repeated = distance > _DISTANCE_IF_REPEATED and np.count_nonzero(values == value) > 1
            if distance > _DISTANCE or (has_many and (is_nines or is_repeated)):
                yield value, low, high
