"""No writer replaces a file of another kind, and an interrupt prints no traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from nbtrain import Model, Network, load
from tests.processes import ROOT

from .sample_tables import format_table, write_table

FIT = "fit t.csv --target flow --hidden 0 --holdout 0"
OTHER_CONTENT = '<?xml version="1.0"?><gain>2</gain>'
INTERRUPT_IMPORT = """
import runpy, signal, sys

module = sys.argv.pop(1)

def raise_sigint(event, arguments):
    if event == "import" and arguments[0] == module:
        signal.raise_signal(signal.SIGINT)

sys.addaudithook(raise_sigint)
runpy.run_module("nbtrain", run_name="__main__")
"""


@pytest.fixture(autouse=True)
def _write_table(nbtrain):
    write_table(format_table())


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("book.xlsx", "--out book.xlsx", "a model file is JSON, not .xlsx"),
        ("notes.txt", "--out notes.txt", "notes.txt, which is not an nbtrain model"),
        ("settings.json", "--out settings.json", "settings.json, which is not an nbtrain model"),
        ("m.png", "--out m.json --plot", "m.png, which is not a .png image"),
        ("notes.txt", "--out m.json --plot link.svg", "link.svg, which is not a .svg image"),
    ],
)
def test_file_of_another_kind_is_not_replaced(name, options, cause, run_failing):
    write_table(OTHER_CONTENT, name)
    Path("link.svg").symlink_to(name)
    assert cause in run_failing(f"{FIT} {options}")
    assert Path(name).read_text() == OTHER_CONTENT
    assert not Path("m.json").exists()


@pytest.mark.parametrize("plot_name", ["m.png", "m.pdf", "m.SVG"])
def test_earlier_outputs_and_empty_files_are_replaced(plot_name, nbtrain):
    Path("m.json").touch()
    for inputs in ["temp"], ["temp", "count"]:
        assert nbtrain(f"{FIT} --out m.json --plot {plot_name} --inputs", *inputs).status == 0
        assert load("m.json").input_names == tuple(inputs)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("m.json", f"{FIT} --out m.json"),
        ("m.png", f"{FIT} --out m.json --plot"),
        ("net.h", "export old.json --out ."),
    ],
)
def test_command_does_not_replace_fifo(name, command, run_failing):
    Model([Network((1, 1))]).save("old.json")
    os.mkfifo(name)
    assert f"{name}: Exists, and is not a regular file" in run_failing(command)
    assert Path(name).is_fifo()


def test_save_does_not_replace_fifo_through_link():
    os.mkfifo("fifo")
    Path("m.json").symlink_to("fifo")
    with pytest.raises(FileExistsError, match="not a regular file"):
        Model([Network((1, 1))]).save("m.json")
    assert Path("fifo").is_fifo()


@pytest.mark.parametrize("name", ["m.onnx", "m.XLSX", "m.json.gz", "m.pkl", "m.c"])
def test_save_refuses_suffix_of_another_format(name):
    with pytest.raises(ValueError, match="a model file is JSON"):
        Model([Network((1, 1))]).save(name)
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["model", "model.v2", "model.json.bak"])
def test_save_accepts_other_names(name):
    Model([Network((1, 1), weights=[0, 2])]).save(name)
    assert load(name).predict([3]).item() == 6


def test_failed_plot_leaves_earlier_plot(nbtrain, run_failing, monkeypatch):
    def save_and_fail(figure, *arguments, **options):
        savefig(Figure(), *arguments, **options)
        if figure.subfigs:
            raise OSError("rendering failed")

    nbtrain(f"{FIT} --out m.json --plot")
    earlier_content, savefig = Path("m.png").read_bytes(), Figure.savefig
    monkeypatch.setattr(Figure, "savefig", save_and_fail)
    assert "rendering failed" in run_failing(f"{FIT} --out m.json --plot")
    assert Path("m.png").read_bytes() == earlier_content


@pytest.mark.parametrize("module", ["argparse", "numpy", "numba", "polars"])
def test_interrupt_during_import_prints_one_line(module):
    process = subprocess.run(
        [sys.executable, "-c", INTERRUPT_IMPORT, module, *FIT.split(), "--out", "m.json"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (process.returncode, process.stderr) == (130, "nbtrain: interrupted.\n")
