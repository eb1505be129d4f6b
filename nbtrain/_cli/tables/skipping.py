"""Lines among the rows that are not rows: repeated headers, comments, summaries and notes."""

import math
import re
from itertools import pairwise

import polars as pl
import polars.selectors as cs

from .block import Block
from .cells import ERROR_VALUE
from .layout import Layout
from .records import Record, make_record

MAX_FOOTER_LINES = 8
_TOTAL = r"((grand |sub-?)?totals?|sum|summe|gesamt|mean|mittelwert):?"
SUMMARY = rf"({_TOTAL}|(average|avg|median|min(imum)?|max(imum)?|count|std?\.? ?(dev)?):?)"
_SUBTOTAL = r"(sub-?|.+ )total:?"


def find_skipped_lines(frame: pl.DataFrame, layout: Layout) -> dict[int, str]:
    """Return the reason to skip each."""
    block, skipped = layout.block, {}
    header = [record.cells[: record.extent] for record in layout.header]
    names = [name for cells in header for name in cells if name]
    labels = cs.by_index(block.label_column) & cs.string()
    numbers = cs.by_index(*{block.numeric[0], block.numeric[-1]}) & cs.string()
    is_marked = labels.str.contains(r"^\s*#") | labels.str.contains(rf"(?i)\b{SUMMARY}\s*$")
    is_candidate = pl.any_horizontal(False, is_marked, numbers.str.strip_chars().is_in(names))
    for record in _make_records(frame.filter(is_candidate)):
        cells, label = record.cells[: record.extent], record.cells[block.label_column].lower()
        if cells in header:
            skipped[record.line] = "the header again"
        elif header and sorted(cells) == sorted(header[0]):
            raise ValueError(f"line {record.line} has the header again, but in another order")
        elif label[:1] == "#" and not (
            ERROR_VALUE.fullmatch(label) or block.count_cells(record)[0]
        ):
            skipped[record.line] = "comments"
        elif re.fullmatch(
            f"{_SUBTOTAL}|{SUMMARY}" if block.has_label(record) else _SUBTOTAL, label
        ):
            skipped[record.line] = "summary"

    tail = _make_records(frame.tail(MAX_FOOTER_LINES + 1))
    start = min((r.line for r in tail[1:] if _starts_summary(r, frame, block)), default=math.inf)
    for above, record in reversed([*pairwise(tail)]):
        is_alone = block.has_label(record) and record.kinds.strip() == "w" and block.extent > 1
        is_note = (is_alone or record.line > above.line + 1) and "w" in record.kinds.lstrip()[:1]
        if record.line >= start or (is_note and not block.count_cells(record)[0]):
            skipped[record.line] = "below the table"
        elif record.line not in skipped:
            break
    return skipped


def _starts_summary(record: Record, frame: pl.DataFrame, block: Block) -> bool:
    """A label that repeats may be a class; and in a short table of named cases, "max" is one."""
    label = record.cells[column := max(record.kinds.find("w"), 0)]
    pattern = SUMMARY if len(frame) > 2 * MAX_FOOTER_LINES or block.has_label(record) else _TOTAL
    is_summary = re.fullmatch(pattern, label.lower()) and not record.kinds[:column].strip()
    return bool(is_summary) and label[:3].lower() != "sub" and (frame[:, column] == label).sum() < 2


def _make_records(frame: pl.DataFrame) -> list[Record]:
    rows = frame.drop("line", "fault").iter_rows()
    cells = (["" if cell is None else str(cell) for cell in row] for row in rows)
    return list(map(make_record, cells, frame["line"], strict=True))
