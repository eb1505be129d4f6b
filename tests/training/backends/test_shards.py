import tracemalloc

import numpy as np
import pytest

import nbtrain
from nbtrain._training.backends import selection, shards
from nbtrain.kernels.solvers import quasi_newton
from perf.problems import make_synthetic_data
from tests.processes import run_python

SIZES = (5, 24, 2)
X, Y = make_synthetic_data(SIZES, 11_001)


def train_weights(**options):
    net = nbtrain.Network(SIZES)
    validation = X[8500:], Y[8500:]
    nbtrain.train(
        net, X[:8500], Y[:8500], validation=validation, regularize=0.1, max_iter=4, **options
    )
    return net.weights


def test_shards_agree_with_the_compiled_loop(monkeypatch):
    sharded = train_weights()
    monkeypatch.setattr(selection, "SHARDING_COST", np.inf)
    unsharded = train_weights()
    np.testing.assert_allclose(sharded, unsharded, atol=1e-9)
    assert (sharded != unsharded).any(), "the run was not sharded: the weights are identical"


@pytest.mark.parametrize("threads", [2, 3, 100])
@pytest.mark.parametrize("limit", [None, "BATCH_BYTES", "MAX_BATCH_BYTES"])
def test_weights_are_independent_of_thread_count_and_batch_size(threads, limit, monkeypatch):
    expected = train_weights(threads=1)
    if limit:
        monkeypatch.setattr(shards, limit, 1)
    np.testing.assert_array_equal(train_weights(threads=threads), expected)


def compute_fingerprint(threads):
    return (
        nbtrain.fit(X, Y, seed=5, max_iter=4, threads=threads).networks[0].weights.tobytes().hex()
    )


def test_another_process_gets_the_same_weights():
    script = f"from {__name__} import compute_fingerprint; print(compute_fingerprint(2))"
    assert run_python("-c", script).strip() == compute_fingerprint(1)


def test_the_workspace_does_not_grow_with_the_rows():
    def measure_peak_bytes(rows):
        x, y = make_synthetic_data(SIZES, rows)
        tracemalloc.start()
        nbtrain.train(nbtrain.Network(SIZES), x, y, max_iter=1, threads=2)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    measure_peak_bytes(100_000)  # loads the kernels
    assert measure_peak_bytes(1_000_000) < 1.2 * measure_peak_bytes(100_000)


@pytest.mark.parametrize("backend", ["sharded"], indirect=True)
def test_an_interrupt_in_mid_step_leaves_the_best_weights(backend, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(quasi_newton, "update_and_multiply", raise_interrupt)
    net = nbtrain.Network(SIZES)
    with pytest.raises(KeyboardInterrupt):
        nbtrain.train(net, X, Y, "bfgs", validation=(X, -10 * Y))
    np.testing.assert_array_equal(net.weights, nbtrain.Network(SIZES).weights)
