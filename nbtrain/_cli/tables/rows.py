"""The rows of a table that a command uses. Each that is left out gets a note."""

import re
import shlex
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbtrain._data.types import Array, Mask

from .anomalies import count_summary_rows, find_codes
from .cells import classify_cell
from .table import Table
from .values import parse_labels, parse_numbers

_MEASUREMENT = re.compile(r"[-+−(<>~$€£ ]*[.,]?[0-9]|.*[0-9][.,][0-9]")  # $5, 12 kg or T=20.5
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})([.,]0{0,2})?")


class Rows(NamedTuple):
    kept: Mask  # of the table's
    x: Array
    y: NDArray[Any]  # a column for each target, with NaN if it is missing; or a vector of labels
    weights: Array | None
    notes: list[str]

    @property
    def classifies(self) -> bool:
        return self.y.ndim == 1


def read_rows(
    table: Table,
    inputs: Sequence[int],
    drop_missing: bool,
    targets: Sequence[int] = (),
    weights: Sequence[int] = (),
    task: str = "auto",
) -> Rows:
    labels, no_label = _read_labels(table, targets, task) if targets else (None, None)
    columns = [*inputs, *weights, *(targets if labels is None else ())]
    values, required_count = parse_numbers(table, columns), len(inputs) + len(weights)
    no_target = np.isnan(values[:, required_count:]) if no_label is None else no_label[:, None]
    unused = no_target.all(axis=1) & bool(targets)
    is_invalid = ~np.isfinite(values)
    is_invalid[:, required_count:] = np.isinf(values[:, required_count:])
    is_uneven = table.body.frame["fault"].is_not_null().to_numpy()
    faulty = is_uneven | (is_invalid.any(axis=1) & ~unused)

    notes = [_describe_skipped(lines, reason) for reason, lines in table.body.skipped.items()]
    if faulty.any():
        if targets:
            _check_numeric(table, inputs, values[:, : len(inputs)])
        row, count = int(faulty.argmax()), _format_row_count(faulty)
        cause = _describe_fault(table, row, columns, values[row], is_invalid[row])
        if not drop_missing:
            raise ValueError(f"{cause}. --drop-missing would drop {count} of {len(faulty):,}")
        notes.append(f"Dropped {count} with a missing or non-numeric cell. First: {cause}.")
    if (unused := unused & ~faulty).any():
        cause = table.describe_cell(int(unused.argmax()), targets[0])
        notes.append(f"Left out {_format_row_count(unused)} with no target. First: {cause}.")
    if not (kept := ~(faulty | unused)).any() and targets:
        raise ValueError(f"no row is left. {notes[-1]}")
    for column, gaps in zip(targets, no_target.T & kept, strict=True):
        if gaps.any():
            notes.append(
                f"{table.describe_column(column)} has no target in {_format_row_count(gaps)}."
            )
    if weights and (negative := kept & (values[:, len(inputs)] < 0)).any():
        cause = table.describe_cell(int(negative.argmax()), weights[0])
        raise ValueError(f"{cause}, a negative weight")

    values = values if kept.all() else values.T.compress(kept, axis=1).T
    rows, may_summarise = np.flatnonzero(kept), len(columns) > required_count
    if may_summarise and not table.dialect.lines and (n := count_summary_rows(table, rows, values)):
        values, rows = values[:-n], rows[-n:]
        kept[rows], reason = False, "statistics of the rows above; --lines would include them"
        notes.append(_describe_skipped(table.lines[rows].tolist(), reason))
    for column, numbers in zip(columns, values.T, strict=True):
        for code, low, high in find_codes(numbers):
            text, count = repr(code).removesuffix(".0"), _format_row_count(numbers == code)
            notes.append(
                f"Warning: {table.describe_column(column)} is {text} in {count}, and mostly "
                f"{low:g} to {high:g}. If it means missing, give --missing={text}."
            )
    y = values[:, required_count:] if labels is None else labels[kept]
    x, row_weights = values[:, : len(inputs)], values[:, len(inputs)] if weights else None
    return Rows(kept, x, y, row_weights, notes)


def _read_labels(table: Table, targets: Sequence[int], task: str) -> tuple[Any, Mask | None]:
    """Return the labels and which are missing; or None twice, if the targets are numbers."""
    if task == "regress" or (task == "auto" and (len(targets) > 1 or table.is_numeric(targets[0]))):
        return None, None
    if len(targets) > 1:
        raise ValueError("to classify, give one --target")
    labels, is_missing = parse_labels(table, targets[0])
    distinct = set(labels[~is_missing])
    if task == "classify" and all(map(_INTEGER.fullmatch, distinct)):  # 1 is 1.0, but 007 is text
        return np.nan_to_num(parse_numbers(table, targets)[:, 0]).astype(int), is_missing
    measurements = set(filter(_MEASUREMENT.match, distinct)) if task == "auto" else set()
    if all(classify_cell(label) == "n" for label in distinct) and task == "auto":
        return None, None  # a column that is empty in the sample
    if 2 * len(measurements) >= len(distinct) > 0 or "n" in map(classify_cell, measurements):
        row = next(row for row, label in enumerate(labels) if label in measurements)
        raise ValueError(
            f"{table.describe_cell(row, targets[0])}, so the column is neither plain numbers nor "
            "words. If its values are classes, give --task classify"
        )
    return labels, is_missing


def _check_numeric(table: Table, inputs: Sequence[int], values: Array) -> None:
    """Dropping rows cannot repair a column that has text and no number."""
    is_numeric = np.isfinite(values).any(axis=0)
    for index in np.flatnonzero(np.isinf(values).any(axis=0) & ~is_numeric).tolist():
        names = [table.get_name(c).removeprefix("column ") for c in np.array(inputs)[is_numeric]]
        cell = table.describe_cell(int(np.isinf(values[:, index]).argmax()), inputs[index])
        example = f", such as --inputs {shlex.join(names)}" if names else ""
        raise ValueError(f"{cell}, and its column has no number. Choose numeric inputs{example}")


def _describe_fault(table: Table, row: int, columns: list[int], values: Array, mask: Mask) -> str:
    if fault := table.body.frame["fault"][row]:
        return f"line {table.lines[row]} {fault}"
    index = mask.argmax()
    cause = "a missing value" if np.isnan(values[index]) else "not a number like the others"
    return f"{table.describe_cell(row, columns[index])}, {cause}"


def _describe_skipped(lines: list[int], reason: str) -> str:
    listed = ", ".join(map(str, lines[:5])) + f" and {len(lines) - 5:,} more" * (len(lines) > 5)
    return f"Skipped line{'s' * (len(lines) > 1)} {listed} ({reason})."


def _format_row_count(mask: Mask) -> str:
    return f"{mask.sum():,} row{'s' * int(mask.sum() != 1)}"
