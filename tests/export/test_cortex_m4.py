"""The exported C on an emulated Cortex-M4. docs/porting.md records the figures."""

import re

import pytest

import nbtrain
from tests.processes import run_python

from .models import MODELS
from .tools import (
    CORTEX_M4_FLAGS,
    STRICTER_FLAGS,
    has_newlib,
    measure_flash_and_ram,
    require_programs,
    run_checked,
    run_command,
)

pytestmark = [
    require_programs("make", "arm-none-eabi-gcc", "qemu-system-arm"),
    pytest.mark.skipif(not has_newlib(), reason="libnewlib-arm-none-eabi not installed"),
]
MAKE = "make", "-s", "BOARD=cortex-m4"


@pytest.mark.parametrize("real", ["double", "float"])
def test_kernels_match_python_and_lm_trains_within_24_kb(kernel_directory, real):
    stdout = run_checked(kernel_directory, *MAKE, "-j2", "check", f"REAL={real}")
    assert f"calls in {real}: 0 failures" in stdout
    assert float(re.search(r"GOAL after .* error of (\S+)", stdout)[1]) <= 1e-6
    assert int(re.search(r"workspace: (\d+)", stdout)[1]) <= 24_000
    assert [1000 < int(depth) < 4096 for depth in re.findall(r"stack: (\d+)", stdout)] == [True] * 2
    run_checked(kernel_directory, *MAKE, "size", f"REAL={real}")
    library_size, lm_size = (
        measure_flash_and_ram(kernel_directory, f"build/cortex-m4-{real}/{o}.o")
        for o in ("nbtrain", "lm")
    )
    assert 10_000 < lm_size[0] < library_size[0] < 48_000
    assert library_size[1] == 0


@pytest.mark.parametrize("body", ["return 3;", "__builtin_trap();"])
def test_a_failure_on_the_board_fails_the_run(kernel_directory_copy, body):
    (kernel_directory_copy / "bad.c").write_text(f"int main(void) {{ {body} }}")
    process = run_command(kernel_directory_copy, *MAKE, "run", "PROGRAM=bad")
    assert process.returncode != 0
    assert re.search("stack|faulted", process.stdout)


def test_no_size_overflows_32_bits_within_the_limits(kernel_directory_copy):
    (kernel_directory_copy / "limits.c").write_text("""
        #include "nbtrain.h"
        #include <stdio.h>
        static const int sizes[][3] = {
            {1, 1, 1022}, {1, 14, 1009}, {1009, 14, 1}, {1, 126, 126}, {1, 1022, 1},
            {1, 1023, 1}, {126, 128, 1}, {1 << 30, 1 << 30, 1}};
        int main(void) {
            nb_Tiling most = {512, 512, 512};
            for (int n = 0; n < NB_LEN(sizes); n++) {
                nb_Layer layers[3];
                for (int m = 0; m < 3; m++) layers[m] = (nb_Layer){sizes[n][m], NB_TANH, 1};
                printf("%ld ", (long)nb_lm_work_size((nb_Shape){layers, 3}, &most));
            }
        }""")
    trap_flags = "CFLAGS=-Os -fsanitize=undefined -fsanitize-undefined-trap-on-error"
    stdout = run_checked(kernel_directory_copy, *MAKE, "run", "PROGRAM=limits", trap_flags)
    k, valid_sizes = nbtrain.kernels, [(1, 1, 1022), (1, 14, 1009), (1009, 14, 1), (1, 126, 126)]
    max_tiling = k.Tiling(block=512, panel=512, padding=512)
    expected = [
        k.lm_work_size(k.make_shape(sizes), max_tiling) for sizes in [*valid_sizes, (1, 1022, 1)]
    ]
    assert [*map(int, stdout.split()[:8])] == [*expected, 0, 0, 0]


def test_the_whole_recalibration_program_fits_in_64_kb(tmp_path):
    stdout = run_python("examples/recalibrate.py", "--folder", tmp_path, "--board", "cortex-m4")
    before, after = map(float, re.search(r"(\S+) before, (\S+) after", stdout).groups())
    assert after < before / 20
    flash, ram = measure_flash_and_ram(tmp_path, "build/cortex-m4-float/recalibrate")
    assert flash + ram + int(re.search(r"stack: (\d+)", stdout)[1]) < 64 * 1024


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("kind", MODELS)
def test_model_memory_is_within_header_bounds(kind, precision, tmp_path):
    export = MODELS[kind]()[0].export_c(tmp_path, precision=precision)
    callgraph_flags = "-fcallgraph-info=su", "-c", "net.c"
    run_checked(tmp_path, "arm-none-eabi-gcc", *STRICTER_FLAGS, *CORTEX_M4_FLAGS, *callgraph_flags)
    flash, ram = measure_flash_and_ram(tmp_path, "net.o")
    assert flash <= export.flash <= flash + 3000
    assert ram == 0

    graph = (tmp_path / "net.ci").read_text()
    frames = dict(re.findall(r'title: "(\S+)" label: ".*?\\n(\d+) bytes \(static\)', graph))
    calls = re.findall(r'sourcename: "(\S+)" targetname: "(\S+)"', graph)

    def compute_stack_depth(name):
        below = [compute_stack_depth(callee) for caller, callee in calls if caller == name]
        return int(frames.get(name, 0)) + max(below, default=0)

    text = " ".join(export.header.read_text("utf-8").replace("*", "").replace(",", "").split())
    header_match = re.search(r"at most (\d+) bytes. Stack: at most (\d+) .*? and (\d+) for", text)
    assert (int(header_match[1]), int(header_match[2])) == (export.flash, export.stack)
    deepest = "net_classify" if "net_classify" in frames else "net_predict"
    for function, bound in (deepest, export.stack), ("net_jacobian", int(header_match[3])):
        assert compute_stack_depth(function) <= bound <= compute_stack_depth(function) + 400
