"""The columns of a table as numbers or as labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from numpy.typing import NDArray

from nbtrain._data.types import Array, Mask

from .cells import (
    BOOLEAN,
    MISSING_LABELS,
    MISSING_NUMBERS,
    PERCENT,
    infer_marks,
    parse_cells,
    swap_marks,
)
from .table import Table


def parse_numbers(table: Table, columns: Sequence[int]) -> Array:
    """Return a matrix with NaN for a missing cell, and infinity for one that is not a number."""
    frame = table.body.frame[[table.keys[column] for column in columns]]
    is_text = np.array([dtype == pl.String for dtype in frame.dtypes])
    values = frame.select(cs.float()).to_numpy(writable=True)
    if is_text.any():
        floats, values = values, np.empty(frame.shape, order="F")
        values.T[~is_text] = floats.T.reshape(-1, len(frame))
        values.T[is_text] = _parse_text(table, np.array(columns)[is_text].tolist())
    if table.codes:
        codes = pl.Series(table.codes)
        readings = [parse_cells(cells)[0] for cells in (codes, swap_marks(codes))]
        preferred, other = readings[::-1] if table.dialect.decimal == "," else readings
        exact = pl.Series(np.where(np.isnan(preferred), other, preferred))
        # Parquet may have rounded a code to float32.
        values[np.isin(values, [*exact, *filter(np.isfinite, exact.cast(pl.Float32))])] = np.nan
    return values


def parse_labels(table: Table, column: int) -> tuple[NDArray[Any], Mask]:
    """Return the labels, and which are missing."""
    cells = table.get_cells([column]).str.normalize("NFC")
    # Among codes of two capitals, NA is one more, such as North America.
    are_codes = cells.str.contains("^([A-Z]{2})?$").all() and not cells.is_in(["NA", ""]).all()
    markers = [marker for marker in MISSING_LABELS if marker != "na" or not are_codes]
    return cells.to_numpy(), _is_missing(table, cells, markers)


def _is_missing(table: Table, cells: pl.Series, markers: list[str]) -> Mask:
    return cells.str.to_lowercase().is_in([*markers, *map(str.lower, table.codes)]).to_numpy()


def _parse_text(table: Table, columns: list[int]) -> Array:
    """Return a row of values for each of `columns`."""
    cells, marks = table.get_cells(columns), np.array(_find_marks(table, columns))
    if (is_comma := pl.Series(np.repeat(marks == ",", len(table.lines)))).any():
        cells = swap_marks(cells).zip_with(is_comma, cells)
    values, notations = parse_cells(cells)
    rest = cells.gather(failed := np.flatnonzero(np.isnan(values)))
    if len(conflicts := failed[np.isfinite(parse_cells(swap_marks(rest))[0])]):
        index, row = divmod(conflicts[0], len(table.lines))
        cause = f"but the decimal mark there is '{marks[index]}': edit it, or give --decimal"
        raise ValueError(f"{table.describe_cell(row, columns[index])}, {cause}")
    values[failed[~_is_missing(table, rest, [*MISSING_NUMBERS, ","])]] = np.inf  # a swapped point
    values, notations = values.reshape(len(columns), -1), notations.reshape(len(columns), -1)
    # A column has one notation: 0.07 beside 5% is invalid, and so is True beside 20.5.
    for notation, neutral in [(PERCENT, [0]), (BOOLEAN, [0, 1])] if notations.any() else ():
        is_used, is_finite = notations == notation, np.isfinite(values)
        is_usual = (2 * is_used.sum(axis=1) > is_finite.sum(axis=1))[:, None]
        values[is_finite & (is_used != is_usual) & ~(is_usual & np.isin(values, neutral))] = np.inf
    return values


def _find_marks(table: Table, columns: list[int]) -> list[str]:
    """Return the decimal mark of each: by --decimal, by the sample, or by all its cells."""
    marks = {c: table.dialect.decimal or table.body.marks.get(int(table.keys[c])) for c in columns}
    unknown, others = [c for c in columns if not marks[c]], set(table.body.marks.values()) - {""}
    inferred = infer_marks(table.get_cells(unknown), len(unknown)) if unknown else ()
    for column, mark, point, comma in zip(unknown, *inferred, strict=True):
        marks[column], is_ambiguous = mark or ".", np.abs(point - comma) > 0
        if mark or not is_ambiguous.any() or others == {"."}:
            continue
        has_comma = abs(point[row := int(is_ambiguous.argmax())]) > abs(comma[row])
        has_hundreds = table.body.delimiter != "," and (np.abs(point[~is_ambiguous]) >= 100).any()
        # A point is too often decimal for other columns alone to overrule it.
        if others == {","} and (has_comma or table.body.delimiter == ";"):
            marks[column] = ","
        elif others or has_comma or has_hundreds:
            raise ValueError(
                f"{table.describe_cell(row, column)}, which may have decimals or thousands: give "
                "--decimal point or --decimal comma"
            )
    return list(map(str, marks.values()))
