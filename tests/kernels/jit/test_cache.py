"""Pickled kernels, and a disk cache that is cold, damaged or unwritable."""

import pickle
import shutil

import cloudpickle
import numpy as np
import pytest

from nbtrain import kernels
from nbtrain.kernels.network.forward import sum_squared_errors
from tests.processes import ROOT, run_python

DEFINE_FORWARD = """
import numpy as np
from nbtrain.kernels import forward, forward_work_size, make_shape, make_tiling, workspace

def run_forward():
    shape, outputs = make_shape((1, 3, 1)), np.empty((1, 1))
    tiling = make_tiling(shape, 1)
    work = workspace(forward_work_size(shape, tiling))
    forward(shape, np.ones(10), np.ones((1, 1)), outputs, tiling, work)
    return outputs.item()
"""
CALL_SCALAR_KERNEL = """
from nbtrain.kernels import tanh
print(tanh(2.0), len(tanh.stats.cache_hits))
"""
DAMAGES = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed machine code": lambda content: (
        content[: (start := content.index(b"\x7fELF") + 64)] + bytes(64) + content[start + 64 :]
    ),
}


def call_scalar_kernel(cache_directory, prologue=""):
    """Check the result in a new process, and return whether the kernel was loaded from disk."""
    output = run_python("-c", prologue + CALL_SCALAR_KERNEL, NUMBA_CACHE_DIR=str(cache_directory))
    value, hit_count = output.split()
    assert float(value) == pytest.approx(np.tanh(2))
    return hit_count == "1"


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_kernels_are_pickled_by_name(pickler):
    for kernel in kernels.lm_train, sum_squared_errors.shard_kernel, sum_squared_errors.dispatcher:
        content = pickler.dumps(kernel)
        assert len(content) < 200
        assert pickle.loads(content) is kernel


def test_unpickled_record_accepts_assignments():
    settings = pickle.loads(pickle.dumps(kernels.LMSettings(mu=3.0, geodesic=0)))
    settings.decay = 2.0
    assert (settings.mu, settings.geodesic, settings.decay) == (3.0, 0, 2.0)


def test_kernel_runs_in_worker_process_and_leaves_cache_valid(tmp_path):
    in_worker = "import joblib; print(*joblib.Parallel(2)([joblib.delayed(run_forward)()]))"
    for call in in_worker, "print(run_forward())":
        output = run_python("-c", DEFINE_FORWARD + call, NUMBA_CACHE_DIR=str(tmp_path))
        assert float(output) == pytest.approx(1 + 3 * np.tanh(2))


def test_kernels_compile_with_jit_disabled_and_the_setting_is_restored(tmp_path):
    call = "import numba; print(run_forward(), numba.njit(run_forward) is run_forward)"
    script = DEFINE_FORWARD + call
    output = run_python("-c", script, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DISABLE_JIT="1").split()
    assert (float(output[0]), output[1]) == (pytest.approx(1 + 3 * np.tanh(2)), "True")


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_damaged_cache_file_is_replaced(damage, tmp_path):
    call_scalar_kernel(tmp_path)
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [call_scalar_kernel(tmp_path) for _ in range(2)] == [False, True]


def test_failed_cache_write_is_ignored(tmp_path):
    limit_file_size = (
        "import resource, sys; sys.dont_write_bytecode = True;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    )
    assert not call_scalar_kernel(tmp_path, limit_file_size)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_edited_callee_in_another_subpackage_invalidates_cache(tmp_path):
    package = shutil.copytree(
        ROOT / "nbtrain", tmp_path / "nbtrain", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r})" + DEFINE_FORWARD
    before = float(run_python("-c", script + "print(run_forward())"))
    callee = package / "kernels/linalg/elementary.py"
    callee.write_text(
        callee.read_text("utf-8").replace("return math.copy", "return -math.copy"), "utf-8"
    )
    after = float(run_python("-c", script + "print(run_forward())"))
    assert (before, after) == pytest.approx((1 + 3 * np.tanh(2), 1 - 3 * np.tanh(2)))
