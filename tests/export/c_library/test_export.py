"""The exported kernels, compiled for the host."""

import ast
import copy
import inspect
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbtrain import kernels as k
from nbtrain._export.c_library.calls import generate_calls
from perf.c_library import CKernels
from tests.export.tools import (
    SANITIZER_FLAGS,
    STRICTER_FLAGS,
    assert_only_code_and_constants,
    read_symbols,
    require_programs,
    run_checked,
    run_command,
)
from tests.kernels.cases import SMOOTH_ACTIVATIONS, make_case, network_cases, softmax_cases
from tests.kernels.test_contract import (
    PUBLIC_KERNELS,
    generate_invalid_shapes,
    make_arguments,
    make_small_case,
)
from tests.processes import ROOT

pytestmark = require_programs("gcc", "g++", "make", "nm")
FACADE_KERNELS = {"normalize_value", "denormalize_value", "normalize_rows", "update_column_bounds"}
PORTING = (ROOT / "docs/porting.md").read_text("utf-8")


@pytest.fixture(scope="module")
def c_kernels(kernel_directory):
    return CKernels(kernel_directory, ["gcc", "-std=c99", "-O2", "-march=native"])


@pytest.mark.parametrize("flags", [["-O0", "-DNB_SCALAR"], ["-O2", "-DNB_FLOAT"], ["-O3"]])
def test_library_compiles_without_warnings_or_writable_data(kernel_directory, flags, tmp_path):
    run_checked(tmp_path, "gcc", *STRICTER_FLAGS, *flags, "-c", kernel_directory / "nbtrain.c")
    symbols = read_symbols(tmp_path, "nbtrain.o")
    assert_only_code_and_constants(symbols)
    suffix = "_float" * ("-DNB_FLOAT" in flags)
    assert symbols["T"] == {f"nb_{name}{suffix}" for name in PUBLIC_KERNELS} | {"nb_status_name"}


@pytest.mark.parametrize("line", ["static int count; return ++count;", "return !malloc(1);"])
def test_symbol_check_detects_writable_data_and_malloc(line, tmp_path):
    (tmp_path / "f.c").write_text(f"#include <stdlib.h>\nint f(void) {{ {line} }}")
    run_checked(tmp_path, "gcc", "-fno-builtin", "-c", "f.c")
    with pytest.raises(AssertionError):
        assert_only_code_and_constants(read_symbols(tmp_path, "f.o"))


@pytest.mark.parametrize("real", ["double", "float"])
def test_make_check(kernel_directory, real):
    stdout = run_checked(kernel_directory, "make", "-j2", "check", f"REAL={real}")
    assert f"calls in {real}: 0 failures" in stdout
    assert len(re.findall(r"\(limit ", stdout)) == 4
    vectors = (kernel_directory / "vectors.h").read_text("utf-8")
    assert set(re.findall(r'run_check\("(\w+)"', vectors)) == PUBLIC_KERNELS.keys()


@require_programs("clang")
def test_make_check_with_clang(kernel_directory_copy):
    run_checked(kernel_directory_copy, "make", "-j2", "check", "CC=clang", "CFLAGS=-O1")


def test_vectors_cover_every_kernel_stop_status():
    runs = [call for call in generate_calls() if call.name.endswith("_train")]
    statuses = {k.Status(PUBLIC_KERNELS[call.name](**call.arguments)) for call in runs}
    set_by_callers = {k.Status.TIME_LIMIT, k.Status.STOPPED}
    assert statuses >= {status for status in k.Status if status >= 0} - set_by_callers


@pytest.mark.parametrize("real", ["double", "float"])
def test_make_check_under_the_sanitizers(kernel_directory_copy, real):
    run_checked(
        kernel_directory_copy,
        "make",
        "-j2",
        "check",
        f"REAL={real}",
        f"CFLAGS=-O1 {' '.join(SANITIZER_FLAGS)}",
    )
    assert "__asan_init" in read_symbols(kernel_directory_copy, f"build/host-{real}/nbtrain.o")["U"]


@pytest.mark.parametrize(
    ("file", "original", "mutated", "failure"),
    [
        ("linalg/precision", "R(0.16666666666666666)", "R(0.1666667)", "FAILED exp"),
        ("solvers/damping", "mu_up : R(2.0)", "mu_up : R(3.0)", "FAILED lm_train"),
        ("solvers/inverse_hessian", "0.5) * scale / q", "0.4) * scale / q", "FAILED dfp_update"),
    ],
)
def test_make_check_detects_mutated_kernel(kernel_directory_copy, file, original, mutated, failure):
    path = kernel_directory_copy / f"kernels/{file}.h"
    path.write_text(path.read_text("utf-8").replace(original, mutated), "utf-8")
    process = run_command(kernel_directory_copy, "make", "check", "CFLAGS=-O0")
    assert process.returncode != 0
    assert failure in process.stdout


def assert_c_matches_python(c_kernels, name, values):
    """Compare the return value and every argument after the call, except `work`."""
    c_arguments = copy.deepcopy(values) | {
        key: np.array([value])[0] for key, value in values.items() if isinstance(value, np.void)
    }
    assert getattr(c_kernels, name)(*c_arguments.values()) == pytest.approx(
        PUBLIC_KERNELS[name](**values), 1e-10
    )
    for key in values.keys() - {"work"}:
        actual, expected = np.asarray(c_arguments[key]), np.asarray(values[key])
        pairs = [(actual[f], expected[f]) for f in expected.dtype.names or ()] or [
            (actual, expected)
        ]
        for a, b in pairs:
            size = np.abs(b[np.isfinite(b)]).max(initial=1)
            np.testing.assert_allclose(a, b, 0, 1e-10 * size, err_msg=f"{key} of {name}")


@settings(max_examples=60)
@given(network_cases() | softmax_cases())
def test_kernels_match_python_on_random_networks(c_kernels, case):
    for name in PUBLIC_KERNELS:
        if not name.endswith("_train"):
            assert_c_matches_python(c_kernels, name, make_arguments(name, case))


@settings(max_examples=30)
@given(network_cases(SMOOTH_ACTIVATIONS), st.floats(0.1, 1))
def test_the_first_step_of_each_trainer_matches_python(c_kernels, case, decay):
    """Later steps may diverge where rounding selects a different branch."""
    for name in PUBLIC_KERNELS:
        if name.endswith("_train"):
            values = make_arguments(name, case)
            values["anchor"] = 0 * values["anchor"]
            values["rules"].max_iter, values["settings"].decay = 1, decay
            if name == "backprop_train":
                values["settings"].rate = 1e-3
            assert_c_matches_python(c_kernels, name, values)


def test_multi_band_cholesky_matches_python(c_kernels):
    root = np.random.default_rng(0).normal(size=(600, 700))
    assert_c_matches_python(
        c_kernels, "cholesky", {"a": root @ root.T, "damping": 0.5, "factor": np.eye(600)}
    )


@pytest.mark.parametrize("name", [name for name in PUBLIC_KERNELS if name.endswith("_train")])
def test_non_finite_run_matches_python(c_kernels, name):
    case = make_case((2, 3, 1), ["tanh", "linear"], 9, k.Tiling(block=4))
    case.x[0] = np.nan
    values = make_arguments(name, case)
    assert_c_matches_python(c_kernels, name, values)
    assert values["state"].status == k.Status.NOT_FINITE


@pytest.mark.parametrize("name", PUBLIC_KERNELS)
def test_wrong_sizes_are_refused_as_in_python(c_kernels, name):
    valid_arguments = make_arguments(name, make_small_case())
    for key, array in valid_arguments.items():
        for shape in (
            generate_invalid_shapes(name, key, array) if isinstance(array, np.ndarray) else ()
        ):
            values = valid_arguments | {key: np.zeros(shape, array.dtype)}
            assert getattr(c_kernels, name)(*values.values()) == PUBLIC_KERNELS[name](**values) < 0


@given(network_cases())
def test_documented_work_size_formulas_match_kernels(case):
    shape, sizes, tiling = case.net.shape, case.net.sizes, case.tiling
    names = dict(N=len(case.net.weights), K=sizes[-1], S=sum(sizes) + len(sizes), D=sum(sizes[1:]))
    names |= dict(B=tiling.block + tiling.padding, panel=tiling.panel, padding=tiling.padding)
    formulas = re.findall(r"^\| `nb_(\w+)_work_size`.*?\| (at most )?`(.*?)`", PORTING, re.M)
    assert len(formulas) == 7
    for name, is_bound, formula in formulas:
        settings = [k.SearchSettings()] * (name in ("bfgs", "descent"))
        size = getattr(k, f"{name}_work_size")(shape, *settings, tiling)
        assert size <= eval(formula, names) if is_bound else size == eval(formula, names)


def test_every_docstring_is_kept(kernel_directory):
    files = [kernel_directory / "nbtrain.h", *kernel_directory.glob("kernels/**/*.h")]
    c = "".join(path.read_text("utf-8") for path in files)
    for path in (ROOT / "nbtrain/kernels").rglob("[a-z]*.py"):
        if path.parent.name == "_jit":
            continue
        tree = ast.parse(path.read_text("utf-8"))
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        exported_functions = [node for node in functions if node.name not in FACADE_KERNELS]
        for node in [tree, *exported_functions] if exported_functions or not functions else []:
            for line in (ast.get_docstring(node) or "").splitlines():
                assert line in c
    assert not [name for name in FACADE_KERNELS if name in c]  # no public kernel calls them
    assert inspect.getdoc(k.cholesky).splitlines()[0] in files[0].read_text("utf-8")


def test_library_links_from_cpp_only_with_matching_real_type(kernel_directory, tmp_path):
    (tmp_path / "main.cpp").write_text("""
        #include "nbtrain.h"
        int main() {
            const nb_Layer layers[] = {{2, NB_LINEAR, 1}, {3, NB_TANH, 1}};
            return nb_weight_count({layers, 2}) != 9 || nb_default_state.status != NB_OK;
        }""")
    run_checked(tmp_path, "gcc", "-c", kernel_directory / "nbtrain.c")
    build = (
        "g++",
        "-std=c++11",
        *STRICTER_FLAGS[1:],
        "-I",
        kernel_directory,
        "main.cpp",
        "nbtrain.o",
    )
    run_checked(tmp_path, *build)
    run_checked(tmp_path, "./a.out")
    assert "nb_weight_count_float" in run_command(tmp_path, *build, "-DNB_FLOAT").stderr


def test_fast_math_is_refused(kernel_directory):
    assert (
        "drop -ffast-math"
        in run_command(kernel_directory, "gcc", "-Ofast", "-E", "nbtrain.c").stderr
    )


def test_only_float_compiles_with_single_precision_constants(kernel_directory):
    command = "gcc", "-fsingle-precision-constant", "-fsyntax-only", "nbtrain.c"
    run_checked(kernel_directory, *command, "-DNB_FLOAT")
    assert "nb_requires_full_precision_constants" in run_command(kernel_directory, *command).stderr


def test_exp_and_tanh_are_within_4_ulp_in_float(kernel_directory_copy):
    (kernel_directory_copy / "ulps.c").write_text("""
        #include "nbtrain.h"
        #include <math.h>
        #include <stdint.h>
        #include <stdio.h>
        static double ulps(float actual, double exact) {
            float near = fabsf((float)exact);
            if (actual == (float)exact) return 0;
            return fabs((double)actual - exact) / (double)(nextafterf(near, INFINITY) - near);
        }
        int main(void) {
            double worst = 0;
            for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 1009) {
                union { uint32_t bits; float x; } u = {(uint32_t)bits};
                if (isnan(u.x)) {
                    if (!isnan(nb_exp(u.x)) || !isnan(nb_tanh(u.x))) return 1;
                    continue;
                }
                double error = ulps(nb_exp(u.x), exp(u.x)), other = ulps(nb_tanh(u.x), tanh(u.x));
                if (isnan(error + other)) return 1;
                worst = fmax(worst, fmax(error, other));
            }
            printf("%g", worst);
        }""")
    assert (
        0.5
        < float(
            run_checked(kernel_directory_copy, "make", "-s", "run", "PROGRAM=ulps", "REAL=float")
        )
        <= 4
    )
