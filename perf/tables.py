"""Time the command line's reading of tables, beside Polars.

Polars is told each table's form. nbtrain infers it, and checks every row.

    python perf/tables.py           a million rows of ten columns, and a wide table
    python perf/tables.py 50000     or as many rows as you give
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from nbtrain._cli.tables.formats import read_file
from nbtrain._cli.tables.rows import read_rows
from nbtrain._cli.tables.table import Table
from nbtrain._cli.tables.text import Dialect

COLUMN_COUNT, WIDE_COLUMN_COUNT, REPEAT_COUNT = 10, 4500, 9
CSV_FORMATS = {
    "commas": {},
    "decimal commas": {"separator": ";", "decimal_comma": True},
    "spaces": {"separator": " "},
    "all quoted": {"quote_style": "always"},
    "CRLF, tabs": {"separator": "\t", "line_terminator": "\r\n"},
}


def read_with_nbtrain(path, _csv_format):
    """Read the numeric columns as `nbtrain fit` does, with the last as the target."""
    table = Table(read_file(str(path), Dialect(), [], False), Dialect(), [])
    *inputs, target = filter(table.is_numeric, range(table.width))
    return read_rows(table, inputs, True, [target]).y[:, 0]


def read_with_polars(path, csv_format):
    options = {
        name: csv_format[name] for name in csv_format.keys() & {"separator", "decimal_comma"}
    }
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, **options)
    return frame.select(pl.selectors.numeric()).to_numpy()[:, -1]


def compare_readers(name, frame, csv_format, footer=""):
    """`csv_format` is None for Parquet."""
    times = {read_with_nbtrain: [], read_with_polars: []}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.parquet" if csv_format is None else "table.csv")
        if csv_format is None:
            frame.write_parquet(path)
        else:
            path.write_bytes((frame.write_csv(**csv_format) + footer).encode())
        for read in list(times) * REPEAT_COUNT:
            start = time.perf_counter()
            targets = read(path, csv_format or {})
            times[read].append(time.perf_counter() - start)
            np.testing.assert_array_equal(targets[: len(frame)], frame[:, -1])
    nbtrain_seconds, polars_seconds = map(statistics.median, times.values())
    print(
        f"{name:>26} {nbtrain_seconds:>10.2f} {polars_seconds:>9.2f} "
        f"{nbtrain_seconds / polars_seconds:>7.1f}",
        flush=True,
    )


def main(row_count=1_000_000):
    random, row_count = np.random.default_rng(0), int(row_count)
    frame = pl.DataFrame(random.normal(100, 30, (row_count, COLUMN_COUNT)).round(4))
    print("                      form  nbtrain s  Polars s   ratio")
    for name, csv_format in CSV_FORMATS.items():
        compare_readers(name, frame, csv_format)
    times = pl.from_epoch(pl.int_range(pl.len()), "s").dt.to_string().alias("time")
    compare_readers("a timestamp column", frame.select(times, pl.all()), {})
    compare_readers("Parquet", frame, None)
    compare_readers("a row of missing cells", frame, {}, "," * (COLUMN_COUNT - 1) + "\n")
    wide = pl.DataFrame(
        random.normal(100, 30, (max(row_count // 5000, 9), WIDE_COLUMN_COUNT)).round(4)
    )
    compare_readers(f"{len(wide)} rows of {WIDE_COLUMN_COUNT:,} columns", wide, {})
    compare_readers("the same, a row missing", wide, {}, "," * (WIDE_COLUMN_COUNT - 1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
