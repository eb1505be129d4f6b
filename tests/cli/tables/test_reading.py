"""Every format of a table gives the same model, or an error that names the cause."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import fit, load
from nbtrain._cli.tables.formats import read_file
from nbtrain._cli.tables.table import Table
from nbtrain._cli.tables.text import Dialect
from nbtrain._cli.tables.values import parse_numbers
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

FAST_OPTIONS = "--hidden 0 --holdout 0 --out m.json"
CLEAN = format_table()
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.DataFrame(VALUES, columns=NAMES)
NAMES_UNITS = [NAMES, ["°C", "hPa", "-", "l/s"]]
PROSE = "Report\nOutput: 1 (flow)\n  40 rows\n\n  flow = b0 + b1 temp\n  b0  2.5  0.1\n\n"


def assert_clean_model(result, rows=slice(None)):
    assert result.status == 0, result.err
    expected = fit(X[rows], Y[rows, None], hidden=())
    np.testing.assert_array_equal(load("m.json").predict(X), expected.predict(X))


def make_grouping_formatter(group, mark):
    return lambda value: f"{value:,}".translate({ord(","): group, ord("."): mark})


def format_with_numpy(**options):
    np.savetxt(file := io.StringIO(), VALUES, **options)
    return file.getvalue()


WITH_HEADER = {
    "clean": CLEAN,
    "semicolons": format_table(";"),
    "tabs": format_table("\t"),
    "bars": format_table("|"),
    "spaces": format_table(" "),
    "aligned": format_table(" ", "{:>9}".format),
    "spaces and tabs": format_table(" \t "),
    "runs of tabs": re.sub(r"(\t\d{1,3})\t", "\\1\t\t", format_table("\t")),
    "decimal commas": format_table(";", format_decimal_comma),
    "decimal commas, tabs": format_table("\t", format_decimal_comma),
    "decimal commas, spaces": format_table(" ", format_decimal_comma),
    "decimal commas, quoted": format_table(",", lambda v: f'"{format_decimal_comma(v)}"'),
    "thousands commas": format_table(",", lambda v: f'"{v:,}"'),
    "thousands points": format_table(";", make_grouping_formatter(".", ",")),
    "thousands spaces": format_table(";", make_grouping_formatter("\u00a0", ",")),
    "exponents": format_table(",", "{:+.17E}".format),
    "minus signs": CLEAN.replace("-", "−"),
    "BOM and CRLF": "\ufeff" + format_table(end="\r\n"),
    "CR": format_table(end="\r"),
    "no last line end": CLEAN.rstrip(),
    "padded": format_table("  ,\t"),
    "padded quotes": format_table(" , ", '"{}"'.format, [f'" {name} "' for name in NAMES]),
    "capitals": CLEAN.upper(),
    "empty rows": format_table(end="\n\n,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in format_table(",,").splitlines()),
    "title": "Flow rig, run 12 of 30\n\n" + CLEAN,
    "title with the target's name": "temp against flow , again\n" + format_table(" "),
    "title of as many words": "Rig three test log\n" + format_table(" "),
    "padded title": "Flow rig;;;\n;;;\n" + format_table(";", format_decimal_comma),
    "details": 'sep=,\nSerial,12345\nPipe,2"\n' + CLEAN,
    "groups": "in,in,in,out\n" + CLEAN,
    "units": f"{HEADER}\n°C,hPa,-,l/s\n{BODY}",
    "units, spaces": format_table(" ", rows=[["[°C]", "[hPa]", "[1]", "[l/s]"], *VALUES]),
    "remarks": format_table(
        rows=[*VALUES[:9], ["# valve changed"], *VALUES[9:], [], ["End of log"]]
    ),
    "header twice": format_table(rows=[*VALUES[:9], NAMES, *VALUES[9:]]),
    "totals": format_table(rows=[*VALUES, ["Total", 1, 2, 3]]),
    "NumPy": format_with_numpy(header=" ".join(NAMES)),
    "NumPy, commas": format_with_numpy(header=HEADER, delimiter=","),
    "pandas": FRAME.to_csv(),
    "MATLAB": "% " + format_table(" "),
    "Fortran": format_table(" ", lambda v: f"{v:.17E}".replace("E", "D")),
    "summary": format_table(rows=[*VALUES, ["Min", 1, 2, 3], ["Spread", 1, 2, 3], [], ["Checked"]]),
    "equal units": f"{HEADER}\nV,V,V,V\n{BODY}",
    "dashes as units": f"{HEADER}\n-,-,-,kg/s\n{BODY}",
    "units with a one and a blank": f"{HEADER}\n°C,1/s,1,\n{BODY}",
    "three header lines": f"{HEADER}\nC,hPa,n,l/s\nAvg,Avg,Tot,Avg\n{BODY}",
    "header and units twice": format_table(
        rows=[NAMES_UNITS[1], *VALUES[:9], *NAMES_UNITS, *VALUES[9:]]
    ),
    "prose preamble": PROSE
    + "Data:"
    + format_table(" ", "{:>9}".format, ["     temp", *NAMES[1:]]),
    "numbers in the preamble": "1,2,3,4\n\n" + "gain,2.5\n" * 20 + CLEAN,
    "percent signs": format_table(rows=[[f"{a}%", f"{b} %", c, d] for a, b, c, d in VALUES]),
    "percent signs, decimal commas": format_table(
        ";", lambda value: format_decimal_comma(value) + "%"
    ),
    "subtotals": format_table(
        rows=[*VALUES[:9], ["Subtotal", 1, 2, 3], *VALUES[9:], ["Sum:", 1, 2, 3]]
    ),
    "CR CR LF": format_table(end="\r\r\n"),
}
WITHOUT_HEADER = {
    "commas": BODY,
    "spaces": format_table("   ", names=None),
    "decimal commas": format_table(";", format_decimal_comma, None),
    "decimal commas, spaces": format_table(" ", format_decimal_comma, None),
    "title": "Run 12\n\n" + BODY,
    "title, spaces": "Readings of 3 May, rig 2\n" + format_table(" ", names=None),
    "empty column": format_table(",,", names=None),
}


@pytest.mark.parametrize("content", WITH_HEADER.values(), ids=WITH_HEADER)
def test_format_variant_gives_clean_model(content, nbtrain):
    write_table(content)
    assert_clean_model(result := nbtrain(f"fit t.csv {FAST_OPTIONS} --target", " Flow"))
    assert "Read 40 rows" in result.out
    assert [name.lower() for name in load("m.json").input_names] == NAMES[:3]


@pytest.mark.parametrize(
    "content",
    [*WITHOUT_HEADER.values(), *(WITH_HEADER[name] for name in WITH_HEADER if name != "pandas")],
    ids=[*WITHOUT_HEADER, *(name for name in WITH_HEADER if name != "pandas")],
)
def test_format_variant_gives_clean_model_with_target_by_index(content, nbtrain):
    write_table(content)
    assert_clean_model(nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4"))


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("title", "Skipped line 1 (above the table)"),
        ("units", "Skipped line 2 (units)"),
        ("remarks", "Skipped line 11 (comments)"),
        ("totals", "Skipped line 42 (below the table)"),
        ("header twice", "Skipped line 11 (the header again)"),
        ("empty rows", "Skipped lines 6, 7, 8, 10, 11 and 112 more (empty)"),
        ("pandas", "Left out column 1, which has no name"),
    ],
)
def test_skipped_lines_are_reported(variant, message, nbtrain):
    write_table(WITH_HEADER[variant])
    assert message in nbtrain(f"fit t.csv {FAST_OPTIONS} --target flow").out


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_unselected_columns_are_not_validated(delimiter, run_failing, nbtrain):
    remarks = ['"a, b; c 12"', '"two\nlines"', "NA", '5"', '"say ""1,5"""']
    rows = [["2024-05-01", *row, remarks[n % 5]] for n, row in enumerate(VALUES)]
    write_table(format_table(delimiter, names=["date", *NAMES, "remark"], rows=rows))
    assert_clean_model(nbtrain(f"fit t.csv {FAST_OPTIONS} --target flow --inputs temp 3-4"))
    line = run_failing(f"fit t.csv {FAST_OPTIONS} --target flow --drop-missing")
    assert "line 2, column 1 ('date') is '2024-05-01'" in line
    assert line.endswith("--inputs temp pressure count")
    write_table(
        format_table(
            delimiter, names=["date", *NAMES, "remark"], rows=replace_cell(39, 1, "?", rows)
        )
    )
    assert "line 49, column 2 ('temp')" in run_failing(
        f"fit t.csv {FAST_OPTIONS} --target 5 --inputs 2-4"
    )


WORKBOOKS = {
    "plain": {"data": [NAMES, *VALUES]},
    "among other sheets": {"notes": [["By", "rig", 3]], "data": [NAMES, *VALUES], "empty": []},
    "offset": {"data": [["Title"], [], *([None, *row] for row in [NAMES, *VALUES])]},
    "text": {"data": [NAMES, *([format_decimal_comma(a), b, str(c), d] for a, b, c, d in VALUES)]},
}


@pytest.mark.parametrize("sheets", WORKBOOKS.values(), ids=WORKBOOKS)
def test_workbook_gives_clean_model(sheets, nbtrain):
    write_workbook("t.XLSX", **sheets)
    assert_clean_model(nbtrain(f"fit t.XLSX {FAST_OPTIONS} --target 4"))


def test_a_row_of_errors_in_a_workbook_is_not_empty(run_failing):
    write_workbook(data=[NAMES, *VALUES[:5], ["#DIV/0!"] * 4, *VALUES[5:]])
    assert "line 7, column 1 ('temp') is '#DIV/0!'" in run_failing(
        f"fit t.xlsx {FAST_OPTIONS} --target 4"
    )


def test_two_sheets_with_tables_require_sheet_option(nbtrain, run_failing):
    write_workbook(old=[NAMES, *VALUES[:9]], new=[NAMES, *VALUES])
    command = f"fit t.xlsx {FAST_OPTIONS} --target flow"
    assert "['old', 'new'] each have a table: choose one with --sheet" in run_failing(command)
    assert "no sheet 'other'" in run_failing(f"{command} --sheet other")
    assert_clean_model(nbtrain(f"{command} --sheet NEW"))
    assert_clean_model(nbtrain(f"{command} --sheet 1"), slice(9))
    write_table(CLEAN, "t.xlsx")
    assert "cannot be read as a workbook" in run_failing(command)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, nbtrain, run_failing):
    write_table(CLEAN.replace("flow", "débit"), encoding=encoding)
    assert "--encoding" in run_failing(f"fit t.csv {FAST_OPTIONS} --target débit")
    assert_clean_model(nbtrain(f"fit t.csv {FAST_OPTIONS} --target DÉBIT --encoding {encoding}"))


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        (
            format_table(names=["400", "410", "420", "flow"]),
            "line 1 may be names or a row",
            "--header 1",
        ),
        (format_table(names=["0", "1", "2", "3"]), "line 1 may be names or a row", "--header 1"),
        (
            format_table(names=["9e3", "2e5", "3e5", "4e5"]),
            "line 1 may be names or a row",
            "--header 1",
        ),
        ("Rig, first run\n" + BODY, "2 names, but the rows have 4 cells", "--header none"),
    ],
)
def test_ambiguous_header_requires_header_option(content, cause, option, nbtrain, run_failing):
    write_table(content)
    line = run_failing(f"fit t.csv {FAST_OPTIONS} --target 4")
    assert cause in line
    assert option in line
    assert_clean_model(nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4 {option}"))


@pytest.mark.parametrize(("mark", "other_mark"), [(",", "point"), (".", "comma")])
def test_ambiguous_separator_requires_decimal_option(mark, other_mark, nbtrain, run_failing):
    write_table(f"x;y\n950;1\n1{mark}250;2\n2{mark}500;3\n")
    command = f"fit t.csv {FAST_OPTIONS} --target y"
    assert f"line 3, column 1 ('x') is '1{mark}250', which may have decimals" in run_failing(
        command
    )
    assert "950 to 2500" in nbtrain(f"{command} --decimal {other_mark}").out
    assert "1.25 to 950" in nbtrain(f"{command} --decimal {mark}").out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            format_table(rows=replace_cell(0, 1, "")),
            "line 2, column 2 ('pressure') is '', a missing value",
        ),
        (
            format_table(rows=replace_cell(0, 1, "?"), names=None),
            "line 1, column 2 is '?', a missing value",
        ),
        (
            format_table(rows=replace_cell(7, 0, "1.2.3")),
            "line 9, column 1 ('temp') is '1.2.3', not a number",
        ),
        (
            format_table(rows=replace_cell(7, 0, "inf")),
            "line 9, column 1 ('temp') is 'inf', not a number",
        ),
        (
            format_table(rows=replace_cell(7, 3, "n.d.")),
            "line 9, column 4 ('flow') is 'n.d.', not a number",
        ),
        (format_table(rows=replace_cell(7, 0, "1,5")), "line 9 has 5 cells, not 4"),
        (format_table(" ", rows=replace_cell(7, 0, "")), "line 9 has 3 cells, not 4"),
        (format_table(rows=[*VALUES[:39], VALUES[39][:2]]), "line 41 has 2 cells, not 4"),
    ],
)
def test_invalid_row_is_rejected_or_dropped_with_notice(content, cause, nbtrain, run_failing):
    write_table(content)
    assert cause in run_failing(f"fit t.csv {FAST_OPTIONS} --target 4")
    result = nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4 --drop-missing")
    assert "Dropped 1 row " in result.out
    row = max(int(re.search(r"line (\d+)", cause)[1]) - 2, 0)
    assert_clean_model(result, np.arange(40) != row)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows with numbers"),
        (HEADER, "no rows with numbers"),
        (
            format_table(rows=[[n, *row] for n, row in enumerate(VALUES, 1)]),
            "4 names, but the rows have 5",
        ),
        (
            format_table(rows=[*VALUES, NAMES[::-1], *VALUES]),
            "line 42 has the header again, but in another",
        ),
        (format_table(rows=[[*row[:3], f"T={row[3]}"] for row in VALUES[:5]]), "--task classify"),
        ("x\tFlow\tpins\n1\t1.101\t1,2\n2\t2.102\t1,3\n", "'1.101', which may have decimals"),
        (format_table(",", format_decimal_comma), "line 1 has 4 names, but the rows have 7 cells"),
        (
            format_table(";", rows=replace_cell(7, 0, "1,5")),
            "line 9, column 1 ('temp') is '1,5', but the dec",
        ),
        (format_table(rows=replace_cell(7, 3, '"1')), "line 9 opens a quote"),
        (format_table(" ", rows=replace_cell(7, 3, '"1')), "line 9 opens a quote"),
        (
            format_table(rows=replace_cell(7, 3, '"', replace_cell(20, 3, '"'))),
            "line 9 opens a quote",
        ),
        (format_table(rows=[[*row[:3], f"{row[3]} l/s"] for row in VALUES]), "--task classify"),
        (format_table(rows=[[*row[:3], "NA"] for row in VALUES]), "no row is left"),
        (format_table(names=["flow", "b", "c", "FLOW "]), "names columns 1 and 4"),
        (
            format_table(names=["a", "b", "c", "d"]),
            "no column 'Flow'. Its columns are 'a', 'b', 'c', 'd'",
        ),
    ],
)
def test_drop_missing_does_not_suppress_structural_errors(content, cause, run_failing):
    write_table(content)
    assert cause in run_failing(f"fit t.csv {FAST_OPTIONS} --target Flow --drop-missing")


def test_row_without_target_is_dropped_with_notice(nbtrain):
    write_table(format_table(rows=replace_cell(7, 3, "NA")))
    assert_clean_model(
        result := nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4"), np.arange(40) != 7
    )
    assert "Left out 1 row with no target. First: line 9" in result.out
    result = nbtrain(f"fit t.csv {FAST_OPTIONS} --target 3 4")
    assert "column 4 ('flow') has no target in 1 row" in result.out
    assert "Fitting all 40 rows" in result.err


@pytest.mark.parametrize("column", [1, 3])
def test_sentinel_value_warns_unless_declared_missing(column, nbtrain):
    write_table(CLEAN)
    assert "Warning" not in nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4").out
    write_table(format_table(rows=replace_cell(3, column, -999.0, replace_cell(7, column, -999))))
    warning = nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4").out
    assert f"({NAMES[column]!r}) is -999 in 2 rows" in warning
    result = nbtrain(f"fit t.csv {FAST_OPTIONS} --target 4 --missing -999 --drop-missing")
    assert_clean_model(result, ~np.isin(np.arange(40), [3, 7]))
    assert "Warning" not in result.out


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        (["on", " off ", "NA", ""], "", ["off", "on"]),
        (["None", "-", "+"], "", ["+", "-", "None"]),
        (["NA", "EU", "AS"], "", ["AS", "EU", "NA"]),
        (["poor", "average"], "", ["average", "poor"]),
        (["1", "2", "2.0"], "", None),
        (["1", "-2", "1.0", "NA"], "--task classify", [-2, 1]),
        (["007", "7"], "--task classify", ["007", "7"]),
        (["A", "B", "3"], "--task classify", ["3", "A", "B"]),
    ],
)
def test_only_text_targets_are_classified_by_default(labels, options, classes, nbtrain):
    rows = [[labels[n % len(labels)], *row[:2]] for n, row in enumerate(VALUES)]
    write_table(format_table(names=["kind", "a", "b"], rows=rows))
    result = nbtrain(f"fit t.csv {FAST_OPTIONS} --target kind {options}")
    assert "Read 40 rows" in result.out
    actual = load("m.json").classes
    assert (actual if actual is None else actual.tolist()) == classes


def test_mixed_numeric_and_text_target_is_rejected(run_failing):
    write_table(
        format_table(rows=[[*row[:3], "low" if n % 4 else row[3]] for n, row in enumerate(VALUES)])
    )
    assert "line 2, column 4 ('flow')" in run_failing(
        f"fit t.csv {FAST_OPTIONS} --target 4 --drop-missing"
    )


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1),
    st.sampled_from([",", ";", "\t", " ", ", ", "  "]),
    st.booleans(),
    st.booleans(),
)
def test_every_number_is_read_exactly(tmp_path_factory, rows, delimiter, commas, has_header):
    format_number = format_decimal_comma if commas and "," not in delimiter else str
    path = tmp_path_factory.getbasetemp() / "exact.txt"
    write_table(
        format_table(
            delimiter,
            format_number,
            NAMES[:3] * has_header,
            [padding_row := (0.5, 1.5, 2.5), *rows, padding_row],
        ),
        path,
    )
    dialect = Dialect(decimal=None if format_number is str else ",")
    table = Table(read_file(str(path), dialect, [], False), dialect)
    actual = parse_numbers(table, range(table.width))
    np.testing.assert_array_equal(actual[1:-1], rows)
