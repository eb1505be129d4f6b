"""What `nbtrain fit` prints."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nbtrain._cli.tables.rows import Rows
from nbtrain._cli.tables.table import Table
from nbtrain._data.bounds import compute_column_bounds

from .checks import Score

_MAX_LISTED_CLASSES = 12
_DRIFT_RATIO = 1.5  # times the error on random rows
_DRIFT_NOTE = "The last rows fare worse. If the rows are in time order, expect their error."
_EXTRAPOLATION_NOTE = (
    "The last rows fare worse, but lie beyond the others' ranges, as at the end of a sweep. "
    "Theirs is the error of extrapolating."
)
_SKEW_RATIO = 10  # an input's largest value over its median, and that over its least


def describe_rows(
    path: str, table: Table, rows: Rows, inputs: Sequence[str], targets: Sequence[str]
) -> str:
    lines = [
        ["input", name, _format_range(*bounds)]
        for name, bounds in zip(inputs, compute_column_bounds(rows.x).T, strict=True)
    ]
    if rows.classifies:
        counts = Counter(rows.y.tolist())
        listed = ", ".join(
            f"{name!r} ({n:,})" for name, n in counts.most_common(_MAX_LISTED_CLASSES)
        )
        ellipsis = ", ..." * (len(counts) > _MAX_LISTED_CLASSES)
        lines.append(["target", targets[0], f"{len(counts)} classes: {listed}{ellipsis}"])
    else:
        pairs = zip(targets, compute_column_bounds(rows.y).T, strict=True)
        lines += [["target", name, _format_range(*bounds)] for name, bounds in pairs]
    read = f"Read {len(rows.kept):,} rows of {path} ({table.body.description})."
    hints = [
        f"{name} spans orders of magnitude. A column of its logarithm may fit far better."
        for name, x in zip(inputs, rows.x.T, strict=True)
        if 0 < x.min() < (middle := np.median(x)) / _SKEW_RATIO and x.max() / _SKEW_RATIO > middle
    ]
    return "\n".join([read, *_align_columns(lines), *rows.notes, *hints])


def format_scores(scores: Sequence[Score], targets: Sequence[str], classifies: bool) -> str:
    """Of the random rows, and the last."""
    title, style = ("Misclassified", ".1%") if classifies else ("RMSE", ".4g")
    lines = [
        [name, score.description, *(format(errors[c], style) for errors in score.errors)]
        + ([] if classifies or score.worst is None else [format(score.worst[c], style)])
        for c, name in enumerate(targets)
        for score in scores
        if score.errors
    ]
    notes = [
        f"Not checked on {s.description}: without them, {s.failure}." for s in scores if s.failure
    ]
    if (
        not (notes or classifies)
        and (scores[1].errors[0] > _DRIFT_RATIO * scores[0].errors[0]).any()
    ):
        notes.append(_EXTRAPOLATION_NOTE if scores[1].outside_fraction > 0.5 else _DRIFT_NOTE)
    table = _align_columns(
        [["", "", "network", "linear", *["network's worst"] * (not classifies)], *lines]
    )
    return "\n".join([f"{title}, on rows that a fit has not seen:", *table, *notes])


def _format_range(low: float, high: float) -> str:
    return f"{low:.7g} to {high:.7g}" if low < high else f"always {low:.7g}"


def _align_columns(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        ("  " + "  ".join(map(str.ljust, line, widths, strict=True))).rstrip() for line in lines
    ]
