"""Smoke tests of the examples and benchmark scripts, and of their output."""

import json
import re

import numpy as np
import pytest
from matplotlib.image import imread

import nbtrain
from perf.problems import make_synthetic_data
from tests.export.tools import require_programs
from tests.processes import run_process, run_python

WITHOUT_SCIPY = (
    "import runpy, sys; sys.modules['scipy'] = None; del sys.argv[0];"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def test_terrain_without_scipy(tmp_path):
    stdout = run_python("-c", WITHOUT_SCIPY, "examples/terrain.py", tmp_path / "terrain.png")
    assert float(re.search(r"Held-out RMSE: (\d+) m", stdout)[1]) < 200
    assert imread(tmp_path / "terrain.png").std() > 0.1


def test_call_kernels_example_converges():
    stdout = run_python("examples/call_kernels.py")
    in_python, compiled, built_in = map(float, re.findall(r"MSE ([\d.e+-]+)", stdout))
    assert built_in < in_python == compiled < 1e-4


@pytest.mark.parametrize(
    ("paper", "row"),
    [("wilamowski", r"MLM, slope( +\d+ \(\d+%\)){4}"), ("stanevski", r"16 +352 +0.066 +0.\d+")],
)
def test_paper_example_prints_table_and_saves_figure(paper, row, tmp_path):
    stdout = run_python(f"examples/{paper}.py", "--seeds", 3, "--picture", tmp_path / "p.png")
    assert re.search(row, stdout)
    assert imread(tmp_path / "p.png").std() > 0.05


@require_programs("cc")
def test_port_xor_matches_python_in_at_most_600_lines(tmp_path):
    stdout = run_python("examples/port_xor.py", "--out", tmp_path)
    assert sum(len(path.read_text("utf-8").splitlines()) for path in tmp_path.glob("*.[ch]")) <= 600
    x, y = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-0.5, 0.5, 0.5, -0.5]
    weights = [0.5, 0.25, 0.5, -0.5, 0.5, 0.25, -0.25, 0.5, -0.5]
    for method in (
        nbtrain.LM(damping="marquardt", geodesic=False, mu=0.01, mu_down=0.5),
        nbtrain.MLM(),
    ):
        net = nbtrain.Network((2, 2, 1), output="tanh", weights=weights)
        result = nbtrain.train(net, x, y, method, goal=1e-6 / 4)
        match = re.search(rf"^{type(method).__name__} +(\d+) .* (\S+)$", stdout, re.MULTILINE)
        assert int(match[1]) == result.iterations
        assert float(match[2]) == pytest.approx(4 * result.loss, rel=1e-5)


@require_programs("make", "cc")
def test_recalibrate_example_reduces_error(tmp_path):
    stdout = run_python("examples/recalibrate.py", "--folder", tmp_path)
    assert float(re.search(r"(\S+) after$", stdout)[1]) < 0.3  # the noise is 0.1


@require_programs("gcc")
def test_c_benchmarks_print_timings():
    stdout = run_python("perf/c_kernels.py", "2-4-1:50", "--flags=-O0")
    assert float(re.search(r"lm_train x5 +(\S+)", stdout)[1]) > 0
    assert len(re.findall(r"\d+ \([\d.]+\)", run_python("perf/c_inference.py", "2-4-3-2"))) == 4


def run_comparison(output_directory, *arguments):
    """Return what compare.py writes for each benchmark, and check its exit status."""
    options = "--rounds", "1", "--out", output_directory
    process = run_process("perf/compare.py", *arguments, *options)
    assert "geometric mean" in process.stdout, process.stderr
    assert imread(output_directory / "compare.png").std() > 0.01
    benchmarks = json.loads((output_directory / "compare.json").read_text())["benchmarks"]
    rows = [row for rows in benchmarks.values() for row in rows]
    assert all(row["ratio"] > 0 for row in rows)
    assert process.returncode == any(row["ratio"] < row["target"] for row in rows)
    return benchmarks


@pytest.mark.parametrize(("target", "status"), [("0", 0), ("1e9", 1)])
def test_compare_exits_with_1_on_a_missed_target(target, status, tmp_path):
    script = (
        "import sys; sys.path.insert(0, 'perf'); import compare;"
        f"compare.BENCHMARKS['mlm'] = compare.BENCHMARKS['mlm']._replace(target={target});"
        "compare.main()"
    )
    process = run_process("-c", script, "mlm", "--on", "2-2-1:9", "--rounds", 1, "--out", tmp_path)
    assert process.returncode == status
    assert ("1 of the ratios missed" in process.stderr) == bool(status)


def test_compare_runs_benchmarks_with_matching_losses(tmp_path):
    same_steps = [
        "dual",
        "mlm",
        "descent",
        "backprop",
    ]  # the other methods' iterates diverge from their baselines'
    names = [*same_steps, "lm", "packaged", "bfgs", "dfp", "predict", "row", "threads", "gram"]
    names.append("jacobian")
    benchmarks = run_comparison(tmp_path, *names, "--on", "2-4-1:50")
    assert list(benchmarks) == names
    for name in same_steps:
        for row in benchmarks[name]:
            assert row["our_loss"] == pytest.approx(row["baseline_loss"], rel=1e-8)


@pytest.mark.parametrize(("benchmark", "problem"), [("goal", "Runge"), ("xor", "2-4-1")])
def test_compare_runs_to_a_goal(benchmark, problem, tmp_path):
    for row in run_comparison(tmp_path, benchmark, "--on", problem)[benchmark]:
        assert max(row["our_loss"], row["baseline_loss"]) <= 1e-9


def test_compare_times_a_test_error(tmp_path):
    table = np.hstack(make_synthetic_data((2, 1), 60))
    np.savetxt(tmp_path / "made.csv", table, delimiter=",", header="a,b,y")
    rows = run_comparison(tmp_path, "error", "--data", tmp_path)["error"]
    goal = rows[0]["baseline_loss"]  # the other runs stop at or below this error
    assert [max(row["our_loss"], row["baseline_loss"]) <= goal for row in rows] == [True] * 4


def test_scaling_script_sweeps_each_axis(tmp_path):
    stdout = run_python(
        "perf/scaling.py", "3-20-40-2", 700, "--methods", "mlm", "--points", 1, "--out", tmp_path
    )
    values = re.findall(r"^(\w+) +mlm +(\d+)(?: +[\d.]+){2}$", stdout, re.MULTILINE)
    assert dict(values) == {"rows": "7", "weights": "30", "outputs": "1", "threads": "1"}
    assert imread(tmp_path / "scaling.png").std() > 0.01


def test_methods_script_uses_equal_initial_weights():
    stdout = run_python("perf/methods.py", "--seconds", 0, "--seeds", 1)
    assert len({row.split()[-1] for row in stdout.splitlines()[1:]}) == 1, "the starts differ"
    assert "DFP, layer-wise" in stdout


@pytest.mark.parametrize(
    ("method", "kernel"), [("lm", "factorise_matrix"), ("bfgs", "update_and_multiply")]
)
def test_profile_script_reports_kernel_times(method, kernel):
    options = "--method", method, "--block", 8, "--no-compile-time", "--repeats", 3
    stdout = run_python("perf/profile_kernels.py", "2-9-1", 50, *options)
    assert "block=8" in stdout
    assert "median of 3 runs" in stdout
    assert re.search(rf"{kernel} +\d+ +[\d.]+ +[\d.]+% +[\d.]+ +\d+%", stdout)


def test_large_script_prints_all_columns():
    rows, *figures = run_python("perf/large.py", "maps", 40_000).splitlines()[-1].split()
    assert (rows, len(figures)) == ("40,000", 8)


def test_tables_script_times_each_format():
    assert len(re.findall(r"( +[\d.]+){3}$", run_python("perf/tables.py", 200), re.MULTILINE)) == 10


def test_accuracy_script_compares_all_models(tmp_path):
    table = np.hstack(make_synthetic_data((2, 1), 300))
    np.savetxt(tmp_path / "made.csv", table, delimiter=",", header="a,b,y")
    (tmp_path / "made.splits.json").write_text(json.dumps([[*range(30)], [*range(30, 60)]]))
    stdout = run_python("perf/accuracy.py", "--data", tmp_path)
    errors = {name: float(e) for name, e in re.findall(r"made +(\D+?) +([\d.]+)", stdout)}
    assert len(errors) == 5
    assert errors["nbtrain"] < errors["linear"] / 2
