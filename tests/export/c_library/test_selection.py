"""`export_kernels` with `names`."""

import re
import shutil
import subprocess

import pytest

import nbtrain
from nbtrain._export.kernel_source import find_public_kernels
from tests.export.tools import STRICTER_FLAGS, read_symbols, require_programs, run_checked

pytestmark = require_programs("gcc", "nm")


@pytest.mark.parametrize("name", find_public_kernels())
def test_one_kernel_compiles_with_nothing_unused(name, tmp_path):
    nbtrain.export_kernels(tmp_path, [name])
    assert {path.name for path in tmp_path.iterdir()} == {"nbtrain.c", "nbtrain.h"}
    run_checked(tmp_path, "gcc", *STRICTER_FLAGS, "-O0", "-c", "nbtrain.c")
    assert read_symbols(tmp_path, "nbtrain.o")["T"] - {"nb_status_name"} == {f"nb_{name}"}
    source = (tmp_path / "nbtrain.c").read_text("utf-8")
    if "Lanes" not in source:  # lanes.h is included in full
        for function in re.findall(r"^static \w+ \w+ (\w+)\(", source, re.MULTILINE):
            assert len(re.findall(rf"\b{function}\(", source)) > 1, function


@pytest.mark.parametrize("flags", [[], ["-DNB_FLOAT"]])
def test_selection_with_libm_passes_the_test_vectors(kernel_directory, flags, tmp_path):
    """The vectors of `exp` and `tanh` are checked against libm's functions."""
    nbtrain.export_kernels(tmp_path, set(find_public_kernels()) - {"exp", "tanh"})
    for file in "check.c", "vectors.h":
        shutil.copy(kernel_directory / file, tmp_path)
    run_checked(tmp_path, "gcc", "-O1", *flags, "-c", "nbtrain.c")
    run_checked(
        tmp_path, "gcc", *flags, "-Dnb_exp=exp", "-Dnb_tanh=tanh", "check.c", "nbtrain.o", "-lm"
    )
    assert ": 0 failures" in run_checked(tmp_path, "./a.out")


def test_example_links_against_a_selected_trainer(kernel_directory, tmp_path):
    nbtrain.export_kernels(tmp_path, ["lm_train", "lm_work_size"])
    shutil.copy(kernel_directory / "example.c", tmp_path)
    run_checked(tmp_path, "gcc", "-O1", "example.c", "nbtrain.c", "-lm")
    assert run_checked(tmp_path, "./a.out").startswith("GOAL")


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        ("forward", TypeError, "names must be a list of kernel names, not 'forward'"),
        ([], ValueError, "names is empty"),
        (["forward", "make_shape"], ValueError, "each of names must be one of .* not 'make_shape'"),
    ],
)
def test_invalid_names_are_refused(names, error, message, tmp_path):
    with pytest.raises(error, match=message):
        nbtrain.export_kernels(tmp_path / "out", names)
    assert not (tmp_path / "out").exists()


def test_selection_does_not_replace_a_full_export(kernel_directory_copy):
    before = (kernel_directory_copy / "nbtrain.c").read_bytes()
    with pytest.raises(FileExistsError, match="has a full export"):
        nbtrain.export_kernels(kernel_directory_copy, ["forward"])
    assert (kernel_directory_copy / "nbtrain.c").read_bytes() == before


def test_selection_in_double_refuses_single_precision_constants(tmp_path):
    nbtrain.export_kernels(tmp_path, ["forward_sample"])
    command = "gcc", "-fsingle-precision-constant", "-fsyntax-only", "nbtrain.c"
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "nb_requires_full_precision_constants" in process.stderr
