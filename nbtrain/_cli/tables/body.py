"""The rows below a header, parsed straight to numbers where every line is clean."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from .cells import infer_marks
from .layout import Layout, find_layout
from .records import split_text
from .skipping import find_skipped_lines
from .text import Dialect, Text

type Lines = tuple[pl.DataFrame, dict[int, int]]  # the filled, and each blank one's cell count


class Body(NamedTuple):
    description: str
    names: list[str] | None
    frame: pl.DataFrame  # columns "0", "1", ... of floats or text; `line`; and `fault` or null
    read_text: Callable[[], pl.DataFrame]  # the same rows as text
    marks: dict[int, str]  # for each numeric column, the decimal mark that the sample shows
    delimiter: str = ""
    skipped: Mapping[str, list[int]] = {}  # the other lines, by reason
    empty_lines: Sequence[int] = ()  # those with a blank cell for each column


def read_body(text: Text, dialect: Dialect, choices: Collection[str]) -> Body:
    block, names, header, first_line = layout = find_layout(text, dialect, choices)
    cells = pl.Series([row.cells[column] for column in block.numeric for row in block.rows])
    marks = dict(zip(block.numeric, infer_marks(cells, len(block.numeric))[0], strict=True))
    known_marks = {dialect.decimal} if dialect.decimal else set(marks.values()) - {""}
    split_lines = cache(lambda: _split_lines(text, layout))
    frame, blank = _parse_clean(text, layout, known_marks) or split_lines()
    reasons = {} if dialect.lines else find_skipped_lines(frame, layout)
    if reasons or dialect.lines:
        stop = dialect.lines.stop if dialect.lines else math.inf
        frame = frame.filter(~pl.col("line").is_in([*reasons]), pl.col("line") < stop)
    if frame.is_empty():
        raise ValueError("it has no rows below the header")

    first, last = frame["line"][[0, -1]]
    skipped = defaultdict[str, list[int]](list)
    for record in (r for r in text.sample if r.line < first_line and r not in header[:1]):
        skipped["units" if record in header else "above the table"].append(record.line)
    for line, reason in sorted((reasons | {n: "empty" for n in blank if first < n < last}).items()):
        skipped[reason].append(line)
    description = f"{text.form}, " + (f"names on line {header[0].line}" if header else "no header")
    description += ", none for column 1" * (names is not None and names[:1] == [""])
    empty = [n for n, count in blank.items() if n < last and (count > 1 or len(block.kinds) == 1)]
    read_text = cache(
        lambda: split_lines()[0].filter(pl.col("line").is_in(frame["line"].implode()))
    )
    return Body(description, names, frame, read_text, marks, text.delimiter, skipped, empty)


def _parse_clean(text: Text, layout: Layout, marks: set[str]) -> Lines | None:
    """Return None unless Polars reads each line as `_split_lines` and `parse_cells` would."""
    block, names, header, first_line = layout
    has_decimal_points = marks == {"."} or (not marks and text.delimiter == ",")
    unexpected = b"\t" * (text.delimiter == " ") + b"." * (not has_decimal_points)
    counts, tail = _count_bytes(text, b"\n\r" + unexpected)
    row_count = counts["\n"] - tail[len(tail.rstrip()) :].count(b"\n") + 2 - first_line
    if (
        len(names or ()) > len(block.kinds)
        or (header and block.is_regular(header[0]))  # a repeat of it would parse
        or counts["."] > sum(r.text.count(".") for r in text.sample if r.line < first_line)
        or counts["\r"] not in (0, counts["\n"])
        or counts["\t"]
    ):
        return None
    schema = {str(c): pl.Float64 if k == "n" else pl.String for c, k in enumerate(block.kinds)}
    options: Any = {"separator": text.delimiter, "decimal_comma": "," in marks, "schema": schema}
    with suppress(pl.exceptions.PolarsError, OSError, ValueError), text.open_bytes() as file:
        frame = pl.read_csv(file, has_header=False, skip_lines=first_line - 1, **options)
        frame = frame.head(row_count)
        # A null in the last numeric column may be a short row, and between spaces a shifted one.
        required = frame if text.delimiter == " " else frame[[str(block.numeric[-1])]]
        is_full = len(frame) == row_count and not any(column.has_nulls() for column in required)
        if is_full and not frame.select(pl.any_horizontal(cs.float().is_infinite().any())).item():
            return frame.with_columns(line=pl.int_range(row_count) + first_line, fault=None), {}
    return None


def _count_bytes(text: Text, characters: bytes) -> tuple[Counter[str], bytes]:
    """Count these `characters`, in chunks that stay in the cache. Also return the last bytes."""
    counts, tail = Counter[str](), b""
    with text.open_bytes() as file:
        while chunk := file.read(2**16):
            values, tail = np.frombuffer(chunk, np.uint8), tail[-1000:] + chunk[-1000:]
            counts.update({chr(c): np.count_nonzero(values == c) for c in characters if c in chunk})
    return counts, tail


def _split_lines(text: Text, layout: Layout) -> Lines:
    """Keep every cell as text."""
    cells, width = pl.col("cells").list, max(len(layout.block.kinds), len(layout.names or ()))
    with text.open_lines() as file:
        records = split_text(file.read(), text.delimiter)
    records = records.filter(pl.col("line") >= layout.first_line)
    is_filled = records["cells"].list.join("").str.contains(r"\S")
    blank, records = records.filter(~is_filled), records.filter(is_filled)
    # Some programs omit the delimiters of a row's last cells, if those are blank.
    is_short = cells.len() < (width if text.delimiter == " " else layout.block.numeric[-1] + 1)
    is_long = cells.slice(width).list.join("").str.contains(r"\S")
    fault = pl.when(is_short | is_long).then(pl.format(f"has {{}} cells, not {width}", cells.len()))
    frame = records["cells"].list.to_struct(fields=list(map(str, range(width)))).struct.unnest()
    frame = frame.hstack(records.select("line", fault=fault.str.replace(" 1 cells", " 1 cell")))
    return frame, dict(blank.select("line", cells.len()).iter_rows())
