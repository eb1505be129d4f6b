"""Layouts with additional columns, other file formats, and ambiguous tables."""

import datetime
import gzip
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from nbtrain import Model, Network, fit, load
from nbtrain._cli.tables import body
from tests.cli.sample_tables import (
    NAMES,
    VALUES,
    X,
    Y,
    format_decimal_comma,
    format_table,
    replace_cell,
    write_table,
    write_workbook,
)

from .test_reading import BODY, CLEAN, FAST_OPTIONS, FRAME, WITH_HEADER, assert_clean_model

FIT = f"fit t.csv {FAST_OPTIONS} --target flow"
BY_NAME = f"{FIT} --inputs temp pressure count"
NUMBERED = [[n, *row] for n, row in enumerate(VALUES, 1)]
TIMED = [[f'"2024-03-01 10:{n:02}:00"', *row] for n, *row in NUMBERED]
SAMPLED = [[f"S{n}", *row] for n, *row in NUMBERED]
MEAN, DEVIATION, TOTAL, MINIMUM, MAXIMUM = (
    function(VALUES, axis=0).round(3).tolist()
    for function in (np.mean, partial(np.std, ddof=1), np.sum, np.min, np.max)
)

LAYOUTS = {
    "R write.table": format_table(
        " ", names=[f'"{name}"' for name in NAMES], rows=[[f'"{n}"', *row] for n, *row in NUMBERED]
    ),
    "row names": format_table(rows=SAMPLED),
    "printed frame": FRAME.to_string(),
    "logger": '"TOA5","site","CR1000","1","os","x.CR1","2","Table1"\n'
    + format_table(
        names=["TIME", *NAMES], rows=[["TS", "C", "hPa", "", "l/s"], ["", *["Avg"] * 4], *TIMED]
    ),
    "name with a space": "    temp  Top edge  pressure     count      flow\n"
    + "".join(f"{a:8}       0.5{b:10}{c:10}{d:10}         0\n" for a, b, c, d in VALUES),
    "left-aligned names with spaces": "Run no  temp    Top edge  pressure  count  flow\n"
    + "".join(f"{n:<8}{a:<8}0.5       {b:<10}{c:<7}{d}\n" for n, a, b, c, d in NUMBERED),
    "summary in a column of numbers": format_table(
        names=["id", *NAMES], rows=[*NUMBERED, ["Average", *MEAN], ["CV", 1, 2, 3, 4]]
    ),
    "summary in a column of dates": format_table(
        names=["time", *NAMES], rows=[*TIMED, ["Écart", *DEVIATION]]
    ),
    "summary in another language": format_table(
        names=["id", *NAMES], rows=[*SAMPLED, ["Moyenne", *MEAN], ["Écart", *DEVIATION]]
    ),
    "summary with a blank label": format_table(
        names=["id", *NAMES], rows=[*NUMBERED, ["", *TOTAL]]
    ),
    "unlabelled sum": format_table(rows=[*VALUES, [], TOTAL]),
    "unlabelled statistics": format_table(rows=[*VALUES, [], MINIMUM, MAXIMUM, MEAN]),
    "damaged first and last times": format_table(
        names=["time", *NAMES],
        rows=replace_cell(0, 0, "20x4", replace_cell(39, 0, "2024-0", TIMED)),
    ),
    "sum with no empty line": format_table(rows=[*VALUES, TOTAL]),
    "pandas' describe": FRAME.to_csv() + FRAME.describe().to_csv(header=False),
    "label in a later column": format_table(
        names=["id", "name", *NAMES],
        rows=[*([n, *row] for n, row in enumerate(SAMPLED)), ["", "Max", 1, 2, 3, 4]],
    ),
    "totals of groups": format_table(
        names=["id", *NAMES], rows=[*SAMPLED[:9], ["A Total", 1, 2, 3, 4], *SAMPLED[9:]]
    ),
    "words among IDs": format_table(
        names=["id", *NAMES], rows=replace_cell(0, 0, "blank", replace_cell(39, 0, "QC", NUMBERED))
    ),
    "R, unquoted": format_table("\t", rows=NUMBERED),
    "signs apart": format_table(",", lambda value: f"{'+-'[value < 0]} {abs(value)}"),
    "ones as units": format_table(rows=[[1, 1, 1, "l/s"], *VALUES]),
    "longer unselected column": format_table(
        names=[*NAMES, "other"], rows=[*([*row, 1] for row in VALUES), *[[""] * 4 + [2]] * 60]
    ),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_layout_gives_clean_model(content, nbtrain):
    write_table(content)
    assert_clean_model(nbtrain(BY_NAME))


@pytest.mark.parametrize("name", ["R write.table", "R, unquoted", "printed frame"])
def test_row_names_are_excluded_from_default_inputs(name, nbtrain):
    write_table(LAYOUTS[name])
    assert_clean_model(nbtrain(FIT))


@pytest.mark.parametrize(
    ("content", "columns", "option"),
    [
        (
            format_table(names=["x-axis", "2", "3", "4", "5"], rows=[["s", *"VVVV"], *NUMBERED]),
            "--inputs 2-4 --target 5",
            "--header 1",
        ),
        (
            format_table(
                names=["id", *NAMES], rows=[["s", *"VVVV"], ["Range", 10, 10, 10, 10], *NUMBERED]
            ),
            "--inputs 2-4 --target flow",
            "--lines 4-",
        ),
    ],
)
def test_ambiguous_line_is_refused_with_its_option(content, columns, option, nbtrain, run_failing):
    write_table(content)
    assert option.split()[0] in run_failing(f"fit t.csv {FAST_OPTIONS} {columns}")
    assert_clean_model(nbtrain(f"fit t.csv {FAST_OPTIONS} {columns} {option}"))


def test_lines_option_keeps_row_that_equals_mean(nbtrain):
    write_table(format_table(rows=[*VALUES, [], MEAN]))
    assert "Skipped line 43 (statistics of the rows above" in nbtrain(FIT).out
    assert "Fitting all 41 rows" in nbtrain(f"{FIT} --lines 2-").err


@pytest.mark.parametrize(
    "loads", [[0, 25, 50, 75, 100, 50], [0, 25, 50, 75, 100, 50, 0], [0, 1, 2, 3, 4, 10]]
)
@pytest.mark.parametrize("end", ["\n", "\n\n"])
def test_measurement_that_equals_statistic_is_data(loads, end, nbtrain):
    write_table(
        format_table(names=["load", "flow"], rows=[[load, 2 * load] for load in loads], end=end)
    )
    assert f"Fitting all {len(loads)} rows" in nbtrain(FIT).err


def test_labelled_statistics_under_short_table_of_named_samples(nbtrain):
    footer = [["Average", *np.mean(VALUES[:10], axis=0).round(4).tolist()], ["CV%", 1, 2, 3, 4]]
    write_table(format_table(names=["id", *NAMES], rows=[*SAMPLED[:10], *footer]))
    assert_clean_model(nbtrain(BY_NAME), slice(10))


def test_unnamed_last_column_is_not_parsed_as_row_names(run_failing):
    write_table(format_table(names=["id", "temp", "flow"], rows=[row[:4] for row in SAMPLED]))
    assert "3 names, but the rows have 4 cells" in run_failing(f"{FIT} --inputs temp")


def test_center_point_among_last_rows_is_data(nbtrain):
    corners = [[a, b, c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)]
    design = [*corners, [0, 0, 0], *(2 * np.eye(3)).tolist(), *(-2 * np.eye(3)).tolist()]
    write_table(format_table(rows=[[*point, sum(point)] for point in design]))
    assert "Fitting all 15 rows" in nbtrain(FIT).err


@pytest.mark.parametrize("delimiter", ["\t", " ", ";", "|"])
@pytest.mark.parametrize("leading_row_count", [1, 2000])
def test_point_beside_hundreds_needs_decimal_option(
    delimiter, leading_row_count, nbtrain, run_failing
):
    rows = [*[["944", "1"]] * leading_row_count, ["1.726", "2"], ["2.048", "3"]]
    write_table(format_table(delimiter, names=["x", "flow"], rows=rows))
    assert "is '1.726', which may have decimals or thousands: give --decimal" in run_failing(FIT)
    assert "944 to 2048" in nbtrain(f"{FIT} --decimal comma").out


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["True", "FALSE", "true", "0"], [1, 0, 1, 0]),
        (["5%", "7.5 %", "-1%", "0"], [5, 7.5, -1, 0]),
    ],
)
def test_notation_of_input_column(cells, expected, nbtrain, run_failing):
    Model([Network((1, 1), weights=[0, 1])], input_names=["x"]).save("m.json")
    write_table(format_table(names=["id", "x"], rows=[*enumerate(cells)]))
    assert [*map(float, nbtrain("predict m.json t.csv").out.split()[1:])] == expected
    write_table(format_table(names=["id", "x"], rows=[*enumerate([*cells, "0.07"])]))
    assert "line 6, column 2 ('x') is '0.07', not a number" in run_failing("predict m.json t.csv")


def test_boolean_among_numbers_is_invalid(run_failing):
    write_table(format_table(rows=replace_cell(7, 1, "True")))
    assert "line 9, column 2 ('pressure') is 'True', not a number" in run_failing(FIT)


@pytest.mark.parametrize("codes", [[9.9e37], [9.9e37, -9.9e37], [9.9e37, 9.91e37], [-999], [65535]])
@pytest.mark.parametrize("repeat_count", [1, 100])
def test_single_sentinel_value_warns(codes, repeat_count, nbtrain):
    rows = [*VALUES * repeat_count, *([20, code, 7, 1.5] for code in codes), VALUES[0]]
    write_table(format_table(rows=rows))
    output = nbtrain(FIT).out
    assert [f"give --missing={code:g}." in output for code in codes] == [True] * len(codes)
    options = " ".join(f"--missing={code:g}" for code in codes)
    assert "Warning" not in nbtrain(f"{FIT} --drop-missing {options}").out


@pytest.mark.parametrize("repeat_count", [5, 500])
def test_sentinel_value_among_few_levels_warns(repeat_count, nbtrain):
    write_table(
        format_table(
            names=["x", "flow"], rows=[*[[10, 1], [20, 2]] * repeat_count, [10, 1], [9.9e37, 3]]
        )
    )
    assert "give --missing=9.9e+37." in nbtrain(FIT).out


@pytest.mark.parametrize(("code", "value"), [("-9,999", -9999), ("-999,9", -999.9)])
def test_sentinel_value_may_contain_comma(code, value, nbtrain):
    write_table(format_table(rows=replace_cell(7, 3, value)))
    assert_clean_model(nbtrain(f"{FIT} --missing={code}"), np.arange(40) != 7)


def test_infinity_can_be_named_as_missing(nbtrain):
    write_table(format_table(rows=replace_cell(7, 3, "inf")))
    assert_clean_model(nbtrain(f"{FIT} --missing inf"), np.arange(40) != 7)


def test_logarithmic_sweep_does_not_warn(nbtrain):
    write_table(format_table(names=["x", "flow"], rows=[[10.0**n, n] for n in range(8)]))
    assert "Warning" not in nbtrain(FIT).out


def test_gzip_input_is_decompressed(nbtrain, run_failing):
    Path("t.csv.GZ").write_bytes(content := gzip.compress(CLEAN.encode()))
    assert_clean_model(nbtrain(f"fit t.csv.GZ {FAST_OPTIONS} --target flow"))
    Path("t.csv.GZ").write_bytes(content[:-20])
    assert "cannot be decoded" in run_failing(f"fit t.csv.GZ {FAST_OPTIONS} --target flow")


def test_parquet_input_is_read_and_validated(nbtrain, run_failing):
    command = f"fit t.parquet {FAST_OPTIONS} --target flow"
    FRAME.set_axis(np.arange(40) ** 2).to_parquet("t.parquet")
    assert_clean_model(nbtrain(command))
    assert_clean_model(nbtrain(f"{command} --lines 1-9"), slice(9))
    assert "do not apply to Parquet" in run_failing(f"{command} --header 1")
    FRAME.mask(VALUES[6][1] == FRAME).to_parquet("t.parquet")
    assert "line 7, column 2 ('pressure') is '', a missing value" in run_failing(command)
    FRAME[:0].to_parquet("t.parquet")
    assert "it has no rows" in run_failing(command)
    write_table(CLEAN, "t.parquet")
    assert "cannot be decoded" in run_failing(command)


def test_parquet_types_are_converted_as_in_fit(nbtrain):
    times = [datetime.datetime(2024, 1, 1 + n % 28) for n in range(40)]
    inputs = pl.DataFrame({"time": times, "on": X[:, 0] > 9, "^t.*$": X[:, 1].astype(np.float32)})
    inputs.with_columns(flow=Y, high=Y > 2, nested=[1, 2], raw=b"\xff").write_parquet("t.parquet")
    command = f"fit t.parquet {FAST_OPTIONS} --inputs 1-3"
    assert nbtrain(f"{command} --target flow").status == 0
    expected = fit(inputs, Y[:, None], hidden=()).predict(inputs)
    np.testing.assert_array_equal(load("m.json").predict(inputs), expected)
    nbtrain(f"{command} --target high")
    assert load("m.json").classes.tolist() == ["False", "True"]


def test_hidden_sheet_is_read_only_by_name(nbtrain):
    write_workbook(lookup=[NAMES, *VALUES[:9]], data=[NAMES, *VALUES])
    book = openpyxl.load_workbook("t.xlsx")
    book.active, book["lookup"].sheet_state = 1, "hidden"
    book.save("t.xlsx")
    assert_clean_model(nbtrain(f"fit t.xlsx {FAST_OPTIONS} --target flow"))
    assert_clean_model(nbtrain(f"fit t.xlsx {FAST_OPTIONS} --target flow --sheet lookup"), slice(9))


def test_merged_labels_and_booleans_in_workbook(nbtrain):
    rows = [["low" if n < 20 else "high", n, n % 3 == 0] for n in range(40)]
    write_workbook(data=[["Rig 2"], ["kind", "x", "valve\nopen"], *rows])
    book = openpyxl.load_workbook("t.xlsx")
    for cells in "A1:C1", "A3:A22", "A23:A42":
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    output = nbtrain(f"fit t.xlsx {FAST_OPTIONS} --target kind").out
    assert "'low' (20), 'high' (20)" in output
    assert load("m.json").input_names == ("x", "valve open")
    np.testing.assert_array_equal(load("m.json").input_range, [[0, 0], [39, 1]])


def test_column_numbers_of_model_do_not_select_index(nbtrain, run_failing):
    Model([Network((1, 1), weights=[0, 3])], input_names=["column 1"]).save("m.json")
    write_table(",voltage\n0,20\n1,25\n")
    assert nbtrain("predict m.json t.csv").out == "prediction\n60.0\n75.0\n"
    write_table("id,voltage\n0,20\n1,25\n")
    assert "choose them with --inputs" in run_failing("predict m.json t.csv")


@pytest.mark.parametrize(
    "content",
    [
        "x\n\n2\n\n4\n\n",
        "x,y\n,\n2,1\n,\n4,1\n,\n",
        "y,x\n1,\n1,2\n\n1,\n1,4\n",
        "x\n#DIV/0!\n2\nERR\n4\n",
        "\n2\n\n4\n",
    ],
)
def test_predictions_stay_aligned_after_empty_cell(content, nbtrain):
    Model([Network((1, 1), weights=[0, 3])], input_names=["x"]).save("m.json")
    write_table(content)
    output = nbtrain("predict m.json t.csv --drop-missing").out
    assert output.split() == ["prediction", '""', "6.0", '""', "12.0"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN + "\n\n",
        WITH_HEADER["BOM and CRLF"],
        WITH_HEADER["units"],
        WITH_HEADER["spaces"],
        format_table(";", format_decimal_comma),
        format_table(",", '"{}"'.format),
        LAYOUTS["logger"],
        LAYOUTS["R write.table"],
    ],
)
def test_clean_rows_are_never_split_as_text(content, nbtrain, monkeypatch):
    monkeypatch.setattr(body, "split_text", None)
    write_table(content)
    assert_clean_model(nbtrain(BY_NAME))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,2,3,4,5", "has 5 cells"),
        ("1,2,3", "has 3 cells"),
        ("1,inf,3,4", "is 'inf'"),
        ("1,,3,4", "is ''"),
    ],
)
def test_invalid_row_after_sampled_lines_is_reported(line, cause, run_failing):
    write_table(CLEAN + BODY * 49 + f"{line}\n" + BODY)
    message = run_failing(FIT)
    assert "line 2002" in message
    assert cause in message
