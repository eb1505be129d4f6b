"""The header that names a block of rows, and the line on which those rows begin."""

import re
import sys
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from .block import Block
from .cells import ERROR_VALUE, normalize_name, parse_cells
from .records import Record, make_record
from .text import Dialect, Text

_MARKER = re.compile(r"^\s*(#+|%(?=\s)|\w+:(?=\s[^:]*$))")  # before the names, such as "Data:"
_UNIT = re.compile(r"[(\[].*[)\]]|[-=]{3,}|")  # or a rule under the names
_OUTLIER_DISTANCE = 10  # times the range of the other rows


class Layout(NamedTuple):
    block: Block
    names: list[str] | None  # some may be blank
    header: list[Record]  # the names, and any further lines such as units
    first_line: int  # of the rows


def find_layout(text: Text, dialect: Dialect, choices: Collection[str]) -> Layout:
    """`choices` are the columns that the user selects, whose names identify the header."""
    lines, chosen = dialect.lines or range(1, sys.maxsize), set(map(normalize_name, choices))
    records = [record for record in text.sample if record.line < lines.stop]
    header = next((record for record in records if record.line == dialect.header), None)
    if dialect.header is None:
        header = _find_header(records, Block(records, lines.start), text.delimiter, chosen)
    elif dialect.header and not header:
        raise ValueError(f"line {dialect.header}, which --header names, is empty")
    block = Block(records, start := max(header.line + 1 if header else 1, lines.start))
    if header is None:
        line = (first := _find_first_row(block)).line
        if dialect.header is None and not dialect.lines and _may_be_names(first, block):
            advice = f"give --header {line} or --header none"
            raise ValueError(f"line {line} may be names or a row: {advice}")
        return Layout(block, None, [], start if dialect.lines or first == records[0] else line)

    names = _split_names(header, block, text.delimiter, chosen)
    if len(names.cells) < block.extent or (text.delimiter == " " and names.extent > block.extent):
        raise ValueError(
            f"line {header.line} has {names.extent} names, but the rows have {block.extent} "
            "cells. Check --delimiter, or give --header none and the columns' numbers"
        )
    units = [] if dialect.lines else [*takewhile(lambda r: _is_units(r, block), block.records)]
    line = (first := block.records[len(units)]).line
    if units and block.has_label(first) and block.count_cells(first)[0]:  # such as "Range,10,10"
        advice = f"give --lines {line + 1}- or --lines {line}-"
        raise ValueError(f"line {line} may be part of the header or a row: {advice}")
    start = units[-1].line + 1 if units else start
    return Layout(block, names.cells[: names.extent], [header, *units], start)


def _find_header(
    records: list[Record], block: Block, delimiter: str, chosen: set[str]
) -> Record | None:
    """Return the line with the most `chosen` names; or else the likeliest line of words."""
    positions, ranks = {str(number) for number in range(1, len(block.kinds) + 1)}, {}
    for index, record in enumerate(records):
        if record.line <= block.first.line or not block.count_cells(record)[0]:
            names = _split_names(record, block, delimiter, chosen)
            keys, is_above = set(map(normalize_name, names.cells)), record.line < block.first.line
            match_count = len((chosen - positions) & keys)
            if match_count or (is_above and _is_names(names, block, delimiter)):
                # Units and group names repeat. With spaces, a title can have a word per column.
                is_full = 0 <= names.extent - block.extent <= (delimiter != " ")  # a remarks column
                paragraph = (record.line - index) * is_above
                order = paragraph, index if delimiter == " " else -index
                ranks[index] = match_count, is_above, is_full, len(keys), order
    if not ranks:
        return None
    header = records[index := max(ranks, key=ranks.__getitem__)]
    for line, cells, _, extent, _ in [r for r in records[:index] if "n" in r.kinds][-1:]:
        is_numbered = chosen & {*cells} and len({*cells} - {""}) == extent == block.extent
        if is_numbered and not ranks[index][0]:  # channel numbers above their units
            advice = f"give --header {line} or --header {header.line}"
            raise ValueError(f"line {line} or {header.line} may have the names: {advice}")
    return header


def _split_names(record: Record, block: Block, delimiter: str, chosen: set[str]) -> Record:
    """Return `record` with a name for each column, if it can be split that way."""
    cells, width = [record.cells[0].lstrip("# "), *record.cells[1:]], len(block.kinds)
    if delimiter == " " and '"' not in record.text:
        text = _MARKER.sub(lambda marker: " " * len(marker[0]), record.text.expandtabs())
        cells, phrases = text.split() or [""], re.split(r"\s{2,}", text.strip())
        aligned = block.split_aligned(text)
        if aligned and (len(cells) != width or [*filter(None, aligned)] == phrases):
            cells = aligned
        elif len(phrases) == width:
            cells = phrases
    # R writes no name above its row names. But the last column may be the one that has none.
    is_like_r = (
        delimiter in " \t" or block.first.text[0] == '"' or normalize_name(cells[0]) in chosen
    )
    if len(cells) + 1 == block.extent and is_like_r and block.has_row_names():
        cells = ["", *cells]
    return make_record(" ".join(cell.split()) for cell in cells)


def _is_names(names: Record, block: Block, delimiter: str) -> bool:
    """A header with too few names counts, so that it is refused: the rows may be split wrongly."""
    text_count = block.count_cells(names)[1]
    if "n" in names.kinds or all(map(_UNIT.fullmatch, names.cells)):
        return False
    if delimiter == " ":
        return text_count > 0 and len(names.cells) == len(block.kinds)
    is_short = min(block.extent, 2) <= names.extent == len(names.cells) < block.extent
    return text_count > 0 and (is_short or 2 * len(names.kinds.replace(" ", "")) >= block.extent)


def _is_units(record: Record, block: Block) -> bool:
    """Check for a further header line. Its only number may be the unit 1."""
    number_count, text_count = block.count_cells(record)
    is_text = text_count > (number_count == 1) and number_count <= record.cells.count("1")
    is_error = any(map(ERROR_VALUE.fullmatch, record.cells))
    return record.line < block.first.line and is_text and not is_error


def _find_first_row(block: Block) -> Record:
    """Return that of a table with no header. It may be invalid, and must not pass for a title."""
    for record in takewhile(lambda record: record != block.first, block.records):
        number_count, text_count = block.count_cells(record)
        is_full = record.extent == block.extent and not record.cells[0].startswith("#")
        if (is_full and (number_count or not text_count)) or not {*record.kinds} & {*"wd"}:
            return record
    return block.first


@np.errstate(over="ignore", invalid="ignore")
def _may_be_names(record: Record, block: Block) -> bool:
    """Check for text; pandas' 0, 1, 2; or wavelengths, which are monotonic and far off."""
    if block.count_cells(record)[1]:
        return True
    counting = list(map(str, range(max(block.extent, 3) - (not record.cells[0]))))
    if [*filter(None, record.cells)] == counting:
        return not all(map(str.isdigit, block.rows[-1].cells))
    if len(block.numeric) < 3 or len(block.rows) <= 3 or record != block.rows[0]:
        return False
    cells = pl.Series([row.cells[c].replace(",", ".") for row in block.rows for c in block.numeric])
    first, *rest = parse_cells(cells)[0].reshape(len(block.rows), -1)
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    distance = np.maximum(low - first, first - high)
    far = first[(distance > _OUTLIER_DISTANCE * (high - low)) & (low < high)]
    return 2 * len(far) > len(first) and set(np.sign(np.diff(far))) in ({1}, {-1})
