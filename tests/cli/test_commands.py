"""The fit, predict and export commands, end to end."""

import csv
import io
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.image import imread

from nbtrain import Model, Network, fit, load
from nbtrain._cli import checks
from nbtrain._fitting import draft, restarts
from nbtrain._training import runner
from tests.processes import ROOT, run_python

from .sample_tables import (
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

FIT = "fit t.csv --target flow --out m.json"


@pytest.fixture(autouse=True)
def sample_table(nbtrain):
    write_table(format_table())


def parse_predictions(result):
    assert result.status == 0, result.err
    # Before 3.1, pandas misreads the last digit.
    return pd.DataFrame(pl.read_csv(result.out.encode(), null_values="").to_dict(as_series=False))


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md"])
def test_documented_commands_succeed(page, nbtrain):
    write_table(format_table(), "log.csv")
    write_table(format_table(), "new.csv")
    write_workbook("log.xlsx", log=[NAMES, *VALUES])
    blocks = re.findall(r"```sh\n(nbtrain .*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    commands = re.findall(r"nbtrain ([^>\n]+)", "".join(blocks))
    assert {nbtrain(command).status for command in commands} == {0}


def test_thermistor_sweep_reports_max_error_and_warnings(nbtrain):
    celsius = np.linspace(-40, 150, 50)
    ohms = 1e4 * np.exp(3950 * (1 / (celsius + 273) - 1 / 298))
    write_table(format_table(names=["ohms", "flow"], rows=np.c_[ohms, celsius].tolist()))
    out = nbtrain(FIT).out
    assert "ohms spans orders of magnitude" in out
    assert "Theirs is the error of extrapolating" in out
    residuals = fit(ohms[:40], celsius[:40]).predict(ohms[40:]) - celsius[40:]
    max_error = float(re.search(r"the last 10 rows .* (\S+)", out)[1])
    assert max_error == pytest.approx(np.abs(residuals).max(), rel=1e-3)


def test_fit_predict_and_export_match_python_api(nbtrain):
    result, expected = nbtrain(f"{FIT} --plot"), fit(X, Y)
    assert re.search(rf"input +pressure +{X[:, 1].min()} to {X[:, 1].max()}", result.out)
    assert re.search(rf"target +flow +{Y.min()} to {Y.max()}", result.out)
    assert imread("m.png").std() > 0.05

    frame = parse_predictions(nbtrain("predict m.json t.csv --interval 0.9"))
    assert list(frame) == ["flow", "flow low", "flow high"]
    np.testing.assert_array_equal(frame.T, [expected.predict(X), *expected.interval(X, 0.9)])

    assert "bytes of flash" in nbtrain("export m.json --out c --name rig --precision float64").out
    load("m.json").export_c("python", "rig", "float64")
    assert Path("c/rig.c").read_text() == Path("python/rig.c").read_text()
    assert "pressure" in Path("c/rig.h").read_text()


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (
            "--hidden 3 2 --activation relu --seed 5",
            {"hidden": (3, 2), "activation": "relu", "seed": 5},
        ),
        (
            "--method bfgs --regularize 0.5 --no-bypass",
            {"method": "bfgs", "regularize": 0.5, "bypass": False},
        ),
        ("--validation none --regularize none", {"validation": None, "regularize": None}),
        (
            "--split last --restarts 3 --combine best",
            {"split": "last", "restarts": 3, "combine": "best"},
        ),
        ("--goal 0.1 --patience 2 --threads 1", {"goal": 0.1, "patience": 2}),
        ("--weights count", {"sample_weight": X[:, 2]}),
    ],
)
def test_options_reach_fit(arguments, options, nbtrain):
    assert nbtrain(f"{FIT} --inputs pressure temp --max-iter 9 {arguments}").status == 0
    x = X[:, [1, 0]]
    expected = fit(x, Y, max_iter=9, **options).predict(x)
    np.testing.assert_array_equal(load("m.json").predict(x)[:, 0], expected)


def test_recalibration_matches_columns_by_name(nbtrain):
    nbtrain("fit t.csv --target flow count --out old.json --holdout 0 --max-iter 9")
    write_table(
        format_table(names=NAMES[::-1], rows=[[d + 1, c, b, a] for a, b, c, d in VALUES[:9]])
    )
    result = nbtrain("fit t.csv --target count flow --start old.json --out m.json")
    assert "none can be spared" in result.out
    expected = fit(X[:9, :2], np.c_[Y + 1, X[:, 2]][:9], start=load("old.json"))
    np.testing.assert_allclose(load("m.json").predict(X[:, :2]), expected.predict(X[:, :2]))


def test_named_inputs_keep_their_model_positions(nbtrain, run_failing):
    nbtrain(f"{FIT} --hidden 0 --holdout 0")
    expected = nbtrain("predict m.json t.csv").out
    write_table(format_table(names=["Temp", "kPa", "count", "flow"]))
    assert nbtrain("predict m.json t.csv --inputs count kPa 1").out == expected
    swapped = "fit t.csv --target count --inputs 1 2 4 --start m.json --out n.json"
    assert "('count') is an input of the model" in run_failing(swapped)


def test_reported_errors_use_held_out_rows(nbtrain, monkeypatch):
    def record_fit(x, y, **options):
        fits.append((np.isin(X[:, 0], x[:, 0]), fit(x, y, **options)))
        return fits[-1][1]

    fits, y = [], Y + 3 * (np.arange(40) >= 36)
    write_table(format_table(rows=np.c_[X, y].tolist()))
    monkeypatch.setattr(checks, "fit", record_fit)
    result = nbtrain(f"{FIT} --holdout 0.1 --seed 1")
    output = [
        re.search(rf"{arguments} +(\S+) +(\S+)", result.out)
        for arguments in ("4 random rows", "last 4 rows")
    ]
    assert fits[2][0].tolist() == [True] * 36 + [False] * 4 != fits[0][0].tolist()
    for line, (used, model) in zip(output, fits[::2], strict=True):
        design = np.c_[np.ones(40), X]
        line_fit = design @ np.linalg.lstsq(design[used], y[used])[0]
        errors = [(fitted - y)[~used] for fitted in (model.predict(X)[:, 0], line_fit)]
        expected = np.sqrt(np.mean(np.square(errors), axis=1))
        assert list(map(float, line.groups())) == pytest.approx(expected, rel=1e-3)
    assert "The last rows fare worse" in result.out


def test_a_table_sorted_by_class_is_checked_on_random_rows_only(nbtrain):
    rows = sorted([*row[:3], "warm" if row[0] > 33 else "cold"] for row in VALUES)
    write_table(format_table(rows=rows))
    result = nbtrain(f"{FIT} --plot report.svg")
    assert re.search(r"8 random rows +[\d.]+% +[\d.]+%", result.out)
    assert "Not checked on the last 8 rows: without them, no row has the class 'warm'" in result.out
    frame = parse_predictions(nbtrain("predict m.json t.csv --proba"))
    assert list(frame) == ["flow", "P(cold)", "P(warm)"]
    assert frame.flow.tolist() == [row[3] for row in rows]
    assert "<svg" in Path("report.svg").read_text()


def test_predict_selects_input_columns(nbtrain, run_failing):
    nbtrain(f"{FIT} --hidden 0 --holdout 0")
    expected = nbtrain("predict m.json t.csv").out
    for content, option in [
        (
            format_table(
                ";",
                format_decimal_comma,
                ["note", "COUNT", " temp", "pressure"],
                [["x", c, a, b] for a, b, c, _ in VALUES],
            ),
            "",
        ),
        (format_table(" ", names=None, rows=X.tolist()), ""),
        (format_table(names=list("abcd")), "--inputs a 2-3"),
    ]:
        write_table(content)
        assert nbtrain(f"predict m.json t.csv {option}").out == expected
    assert "no column 'temp', an input of the model" in run_failing("predict m.json t.csv")
    assert "3 inputs, but --inputs gives 2" in run_failing("predict m.json t.csv --inputs 1 2")
    write_table(format_table(names=None))
    assert "choose them with --inputs" in run_failing("predict m.json t.csv")


def test_headerless_model_predicts_from_full_or_input_only_table(nbtrain):
    write_table(format_table(names=None))
    nbtrain("fit t.csv --target 1 --out m.json --hidden 0 --holdout 0")
    write_table(format_table(names=None, rows=[row[1:] for row in VALUES]), "inputs.csv")
    for name in "t.csv", "inputs.csv":
        actual = parse_predictions(nbtrain(f"predict m.json {name}"))
        np.testing.assert_array_equal(actual, load("m.json").predict(np.array(VALUES)[:, 1:]))


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("1.5\n2\n", ""),
        ("x\n1,5\n2\n", ""),
        ("1,5\n2,0\n", "--decimal comma"),
        ("case,x\nmin,1.5\nmax,2\n", ""),
        ("y,x\n3,1.5\n4,2\n", ""),
    ],
)
def test_predict_reads_single_input_column(content, option, nbtrain):
    Model([Network((1, 1), weights=[0, 2])], input_names=["x"]).save("m.json")
    write_table(content)
    assert nbtrain(f"predict m.json t.csv {option}").out == "prediction\n3.0\n4.0\n"


def test_ambiguous_decimal_comma_column_is_rejected(run_failing):
    Model([Network((1, 1))], input_names=["column 1"]).save("m.json")
    write_table("1,5\n2,5\n")
    assert "may be one number or two" in run_failing("predict m.json t.csv")


def test_predictions_stay_aligned_with_input_rows(nbtrain, run_failing):
    nbtrain(f"{FIT} --hidden 0 --holdout 0")
    write_table(format_table(rows=replace_cell(3, 0, "NA", replace_cell(5, 0, 1000))))
    assert "line 5, column 1 ('temp')" in run_failing("predict m.json t.csv")
    result = nbtrain("predict m.json t.csv --drop-missing")
    assert "in 1 of 39 rows, first on line 7, an input is outside" in result.err
    flow = parse_predictions(result).flow
    assert flow.isna().tolist() == [row == 3 for row in range(40)]
    np.testing.assert_array_equal(flow[6:], load("m.json").predict(X[6:])[:, 0])


def test_labels_are_escaped_for_spreadsheets(nbtrain):
    unsafe_labels, safe_labels = (
        ["=1+1", "@a", "-b", "+", " =c", "\td", "007", "1-2", "1E5"],
        ['a,"b"\nc', "7", "é"],
    )
    count = len(labels := [*unsafe_labels, *safe_labels, -1])
    net = Network.from_layers([(np.eye(count), np.zeros(count))], output="softmax")
    Model([net], classes=labels, output_names=["=name"]).save("m.json")
    write_table(format_table(names=None, rows=np.eye(count).tolist()))
    rows = csv.reader(io.StringIO(nbtrain("predict m.json t.csv").out))
    assert [cell for [cell] in rows] == [
        "'=name",
        *(f"'{label}" for label in unsafe_labels),
        *safe_labels,
        "-1",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "required: command"),
        ("fit t.csv --target flow", "required: --out"),
        ("fit no.csv --target flow --out m.json", "no.csv: No such file"),
        ("fit t.csv --target flow --out no/m.json", "no/m.json: No such file"),
        ("fit t.csv --target flow --out t.csv", "must be different files"),
        ("fit t.csv --target 5 --out m.json", "no column '5'"),
        ("fit t.csv --target 1-4 --out m.json", "no column is left"),
        (f"{FIT} --inputs 3-4", "column 4 ('flow') is chosen twice"),
        (f"{FIT} --weights temp", "a negative weight"),
        (f"{FIT} --plot report.txt", "--plot needs a name that ends in"),
        (f"{FIT} --holdout 1", "--holdout must be"),
        (f"{FIT} --method adam", "'lm'"),
        (f"{FIT} --regularize much", "invalid float or bayes or none value"),
        (f"{FIT} --sheet 1", "only to a workbook"),
        (f"{FIT} --encoding klingon", "unknown encoding"),
        (f"{FIT} --header 99", "--header"),
        ("predict t.csv t.csv", "cannot load t.csv"),
        ("export m.json --out c", "m.json: No such file"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(arguments, cause, run_failing):
    assert cause in run_failing(arguments)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
    assert Path("t.csv").read_text() == format_table()


def test_interrupt_saves_best_model(nbtrain, monkeypatch):
    def execute_run(*arguments):
        if results:
            raise KeyboardInterrupt
        results.append(runner.execute_run(*arguments))
        return results[0]

    results = []
    Model([Network((1, 1))] * 2).save("m.json")
    monkeypatch.setattr(restarts, "execute_run", execute_run)
    result = nbtrain(f"{FIT} --threads 1")
    assert (result.status, len(load("m.json").networks)) == (130, 1)
    assert "Saved the best model so far" in result.err
    assert np.std(parse_predictions(nbtrain("predict m.json t.csv")).flow - Y) < 0.5 * Y.std()


def raise_sigint(*_, **__):
    signal.raise_signal(signal.SIGINT)


def test_interrupt_before_training_keeps_existing_model(nbtrain, monkeypatch):
    Model([Network((1, 1))]).save("m.json")
    old_content = Path("m.json").read_text()
    monkeypatch.setattr(draft, "thorough_ridge", raise_sigint)
    assert (nbtrain(FIT).status, Path("m.json").read_text()) == (130, old_content)


def test_interrupt_during_checks_keeps_complete_model(nbtrain, monkeypatch):
    monkeypatch.setattr(checks, "fit", raise_sigint)
    assert "is complete" in nbtrain(FIT).err
    np.testing.assert_array_equal(load("m.json").predict(X)[:, 0], fit(X, Y).predict(X))


def test_missing_extra_is_reported_and_export_still_works(tmp_path):
    Model([Network((1, 1))]).save("m.json")
    output = run_python(
        "-c",
        "import os, sys; sys.modules['polars'] = None; sys.stderr = sys.stdout;"
        "from nbtrain._cli import main; os.chdir(sys.argv[1]);"
        "print(main('predict m.json t.csv'.split()), main('export m.json --out c'.split()))",
        tmp_path,
    )
    assert output.splitlines()[0].endswith('pip install "nbtrain[tables]"')
    assert output.endswith("1 0\n")


def test_predict_handles_broken_pipe():
    Model([Network((1, 1), weights=[0, 2])]).save("m.json")
    command = (
        f"seq 200000 | PYTHONPATH='{ROOT}' '{sys.executable}' -m nbtrain predict m.json - | head -3"
    )
    result = subprocess.run(command, shell=True, capture_output=True, text=True, check=True)
    assert result.stdout == "prediction\n2.0\n4.0\n"
    assert result.stderr.count("\n") == 1, "only the note on the columns"
