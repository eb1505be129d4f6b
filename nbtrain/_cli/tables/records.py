"""Delimited text as records of cells, before its layout is known."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from .cells import classify_cell

_END = "\udc00"  # a sentinel line, which UTF-8 cannot encode


class Record(NamedTuple):
    line: int
    cells: list[str]
    kinds: str  # a character from `classify_cell` for each cell
    extent: int  # the number of cells up to the last that is not blank
    text: str  # the unsplit line


def make_record(cells: Iterable[str], line: int = 0, text: str = "") -> Record:
    kinds = "".join(map(classify_cell, stripped := [cell.strip() for cell in cells]))
    return Record(line, stripped, kinds, len(kinds.rstrip()), text)


def split_line(line: str, delimiter: str) -> Record:
    with suppress(csv.Error):
        return make_record(next(_make_reader([line], delimiter)))
    return make_record([])


def split_quoted(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's line and cells. Raise if an open quote consumes later rows."""
    reader, line = _make_reader(chain(lines, [_END]), delimiter), 1
    with suppress(csv.Error):  # a cell of over 128 KB
        for cells in reader:
            if reader.line_num > line:
                rows = [split_line(s, delimiter).kinds for c in cells for s in c.split("\n")[1:]]
                if _END in cells[-1] or any(2 * row.count("n") >= len(row) > 1 for row in rows):
                    break
            elif _END in "".join(cells[-1:]):
                return
            yield line, cells
            line = reader.line_num + 1
    raise ValueError(f"line {line} opens a quote that its row does not close")


def split_text(text: str, delimiter: str) -> pl.DataFrame:
    """Return each `line` and its `cells`. Polars splits those past the last quote, much faster."""
    text = text.replace("\t", " ") if delimiter == " " else text
    end = (text.find("\n", text.rindex('"')) + 1 or len(text)) if '"' in text else 0
    quoted = {n: "\r".join(cells) for n, cells in split_quoted(io.StringIO(text[:end]), delimiter)}
    head = pl.Series([*quoted.values()], dtype=pl.String).str.split("\r")  # lists convert slowly
    rest = pl.Series(text[end:].split("\n")).str.split(delimiter)
    rest = rest.list.filter(pl.element() != "") if delimiter == " " else rest
    lines = [*quoted, *range(first := text.count("\n", 0, end) + 1, first + len(rest))]
    return pl.DataFrame({"line": lines, "cells": pl.concat([head, rest])})


def _make_reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
