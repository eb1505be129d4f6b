"""Read-only installs, processes that compile at once, and forks."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nbtrain import Network, train
from tests.processes import ROOT, run_python

TRAIN_SCRIPT = """
import sys; sys.path.insert(0, sys.argv[1])
import nbtrain
assert nbtrain.__file__.startswith(sys.argv[1])
net = nbtrain.Network((1, 2, 1))
nbtrain.train(net, [0, 1, 2], [0, 1, 0], "backprop", max_iter=3)
print(net.weights.tolist())
"""
FORK_SCRIPT = """
import multiprocessing, numpy as np, nbtrain
x = np.linspace(0, 6, 20_000)

def fit_and_predict(_):
    model = nbtrain.fit(x, np.sin(x), hidden=30, restarts=1, max_iter=3, threads=2)
    return model.predict(x).tobytes()

expected = fit_and_predict(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(fit_and_predict, range(2)).get(timeout=200) == [expected] * 2)
"""


def compute_expected_weights():
    train(net := Network((1, 2, 1)), np.arange(3), [0, 1, 0], "backprop", max_iter=3)
    return f"{net.weights.tolist()}\n"


def test_training_works_without_writable_cache(tmp_path):
    """Regular files block the cache directories, since root ignores permissions."""
    package = tmp_path / "nbtrain"
    shutil.copytree(ROOT / "nbtrain", package, ignore=shutil.ignore_patterns("__pycache__"))
    for directory, _, _ in list(os.walk(package)):
        (package / directory / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    assert (
        run_python("-W", "error", "-c", TRAIN_SCRIPT, tmp_path, **environment)
        == compute_expected_weights()
    )
    assert not list(tmp_path.rglob("*.nbc"))


def test_concurrent_compilation_leaves_valid_cache(tmp_path):
    def run_training(_):
        return run_python("-c", TRAIN_SCRIPT, ROOT, NUMBA_CACHE_DIR=str(tmp_path))

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(run_training, range(3))) == {compute_expected_weights()}
    modification_times = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}
    assert modification_times
    assert run_training(0) == compute_expected_weights()
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")} == modification_times


def test_fit_works_after_fork():
    assert run_python("-c", FORK_SCRIPT) == "True\n"
