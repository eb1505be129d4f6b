"""The formats of a file: text, gzip, workbooks and Parquet."""

import csv
import gzip
import io
import zlib
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from nbtrain._data.ingestion import read_vector

from .body import Body, read_body
from .cells import classify_cell, normalize_name
from .text import Dialect, Text

_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), (".parquet", ".pq")
_MIN_ROWS, _SAMPLE_ROWS = 3, 1000  # with numbers: a sheet with fewer may hold notes


def read_file(path: str, dialect: Dialect, choices: Collection[str], allow_one: bool) -> Body:
    """The `path` "-" is standard input."""
    name, form, is_workbook = path.lower(), "", path.lower().endswith(_WORKBOOKS)
    if dialect.sheet is not None and not is_workbook:
        raise ValueError("--sheet applies only to a workbook")
    if (dialect.encoding or dialect.delimiter) and is_workbook:
        raise ValueError("--encoding and --delimiter do not apply to a workbook")
    is_text = not (is_workbook or dialect.encoding or name.endswith((".gz", *_PARQUET)))
    if is_text and path != "-" and Path(path).is_file():  # Polars maps it, without a copy
        text = Text(lambda: Path(path).open("rb"), dialect, allow_one, form)  # noqa: SIM115
        return read_body(text, dialect, choices)
    with open(0 if path == "-" else path, "rb") as file:
        content = file.read()
    try:
        if name.endswith(_PARQUET):
            return _read_parquet(content, dialect)
        if is_workbook:
            form, content = _convert_workbook(content, dialect, not name.endswith(".ods"))
            dialect = dialect._replace(delimiter="\t")
        content = gzip.decompress(content) if name.endswith(".gz") else content
        content = content.decode(dialect.encoding).encode() if dialect.encoding else content
    except CalamineError as error:
        raise ValueError(f"it cannot be read as a workbook ({error})") from None
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, LookupError) as error:
        raise ValueError(f"it cannot be decoded ({error})") from None
    return read_body(Text(partial(io.BytesIO, content), dialect, allow_one, form), dialect, choices)


def _read_parquet(content: bytes, dialect: Dialect) -> Body:
    """Convert numbers and times to floats, as `fit` does, and other scalars to text."""
    if dialect != Dialect(lines=dialect.lines):
        raise ValueError("the options for the layout of text do not apply to Parquet")
    table = pl.read_parquet(content).drop(cs.starts_with("__index_level_"))  # of pandas
    frame = pl.DataFrame({str(index): column for index, column in enumerate(table)})
    times = frame.select(cs.temporal())
    texts = cs.by_dtype(pl.Boolean, pl.String, pl.Categorical, pl.Enum)
    frame = frame.with_columns(
        *(
            pl.Series(column.name, read_vector("time", column, allow_missing=True))
            for column in times
        ),
        cs.numeric().cast(pl.Float64),
        cs.boolean().cast(pl.String).str.to_titlecase(),
        (~(cs.temporal() | cs.numeric() | texts))
        .is_null()
        .replace_strict({True: "", False: "[...]"}),
    )
    frame = frame.cast({~cs.float(): pl.String}).with_columns(line=pl.row_index() + 1, fault=None)
    frame = frame[dialect.lines.start - 1 : dialect.lines.stop - 1] if dialect.lines else frame
    if frame.is_empty() or table.is_empty():
        raise ValueError("it has no rows")
    marks = dict.fromkeys(map(int, frame.select(cs.float()).columns), ".")
    return Body("Parquet", table.columns, frame, lambda: frame.cast(pl.String), marks)


def _convert_workbook(content: bytes, dialect: Dialect, has_merges: bool) -> tuple[str, bytes]:
    """Return a description of the sheet that has the table, and its rows as tab-separated text."""
    book, choice = CalamineWorkbook.from_filelike(io.BytesIO(content)), dialect.sheet
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if choice is not None:
        names = [s for s in book.sheet_names if normalize_name(s) == normalize_name(choice)]
        names = names or [name for n, name in enumerate(book.sheet_names, 1) if str(n) == choice]
    if not names:
        raise ValueError(f"it has no sheet {choice or 'to show'!r}, but {book.sheet_names}")
    sheets = {name: _read_sheet(book, name, has_merges, dialect.decimal or ".") for name in names}
    counts = {
        name: sum("n" in map(classify_cell, map(str.strip, row)) for row in rows[:_SAMPLE_ROWS])
        for name, rows in sheets.items()
    }
    if len(tables := [name for name in names if counts[name] >= _MIN_ROWS]) > 1:
        raise ValueError(f"the sheets {tables} each have a table: choose one with --sheet")
    name, text = max(names, key=counts.__getitem__), io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(sheets[name])
    return f"sheet {name!r}", text.getvalue().encode()


def _read_sheet(book: Any, name: str, has_merges: bool, mark: str) -> list[list[str]]:
    """A merged cell has its value in each of its rows."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    rows = sheet.to_python(False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return [
        [_format_cell(c, mark) for c in row] if row.count("") < len(row) else row for row in rows
    ]


def _format_cell(cell: object, mark: str) -> str:
    if not isinstance(cell, float):  # on one line, so that line numbers are row numbers
        return cell.value if isinstance(cell, CellError) else " ".join(str(cell).splitlines())
    text = repr(cell).removesuffix(".0")
    text += "0" * (text[-4:-3] == "." and "e" not in text)  # so that it cannot parse as thousands
    return text.replace(".", mark)
