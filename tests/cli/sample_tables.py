"""A small sample table, and functions that write it in several formats."""

from pathlib import Path

import numpy as np
import openpyxl

NAMES = ["temp", "pressure", "count", "flow"]
_random = np.random.default_rng(0)
X = np.c_[
    _random.uniform(-9, 40, 40).round(2),
    _random.uniform(900, 2100, 40).round(1),
    _random.integers(1, 5000, 40),
]
Y = (np.sin(X[:, 0] / 9) + X[:, 1] / 1000).round(3)
VALUES = [[a, b, int(c), d] for a, b, c, d in np.c_[X, Y].tolist()]


def format_table(delimiter=",", format_number=str, names=NAMES, rows=VALUES, end="\n"):
    lines = [
        delimiter.join(v if isinstance(v, str) else format_number(v) for v in row) for row in rows
    ]
    return "".join(line + end for line in ([delimiter.join(names)] if names else []) + lines)


def replace_cell(row, column, value, rows=VALUES):
    rows = [list(cells) for cells in rows]
    rows[row][column] = value
    return rows


def format_decimal_comma(value):
    return str(value).replace(".", ",")


def write_table(content, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))


def write_workbook(name="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
