"""Dask arrays on two worker processes, on this machine."""

import os

import cloudpickle
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

from nbtrain import Network, fit, train
from perf.problems import make_synthetic_data

SIZES = (4, 5, 1)
X, Y = make_synthetic_data(SIZES, 60_000)
PARTITIONS = (0, 31_000, 5, 0, 20_000, 8_995)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as c:
        yield c


def make_dask_arrays(*tables):
    return [da.from_array(table, (PARTITIONS, -1)) for table in tables]


@pytest.mark.parametrize("method", ["lm", "mlm", "bfgs", "dfp", "descent"])
def test_distributed_losses_match_in_memory(method, client):
    expected = train(Network(SIZES), X, Y, method, max_iter=4).history["loss"]
    actual = train(Network(SIZES), *make_dask_arrays(X, Y), method, max_iter=4).history["loss"]
    assert len(expected) == 5
    np.testing.assert_allclose(actual, expected, rtol=1e-8)


class TrafficRecorder(SchedulerPlugin):
    """Record the sizes of tasks and their results, except tasks that distribute the rows."""

    name = "traffic"

    def __init__(self):
        self.sizes, self.workers = [], set()

    def start(self, scheduler):
        self.tasks = scheduler.tasks

    def transition(self, key, start, finish, *_, **details):
        if finish == "memory" and not self.tasks[key].prefix.name.startswith("array"):
            self.sizes += [self.tasks[key].nbytes, len(cloudpickle.dumps(self.tasks[key].run_spec))]
            self.workers.add(details["worker"])


def test_fit_and_predict_transfer_no_rows(client):
    options = {"hidden": 5, "max_iter": 3}
    expected = fit(X, Y, **options)
    client.register_plugin(TrafficRecorder())
    model = fit(*make_dask_arrays(X, Y), **options)
    traffic = client.cluster.scheduler.plugins["traffic"]
    client.unregister_scheduler_plugin("traffic")
    assert len(traffic.workers) == 2
    assert max(traffic.sizes) < 20_000
    for actual_result, expected_result in zip(model.results, expected.results, strict=True):
        for name in "loss", "validation_loss":
            np.testing.assert_allclose(
                actual_result.history[name], expected_result.history[name], rtol=1e-8
            )
    np.testing.assert_allclose(
        model.predict(*make_dask_arrays(X)).compute(), expected.predict(X), atol=1e-8
    )


def test_result_is_bit_identical_after_worker_failure(client):
    def kill_worker(progress):
        if progress.iteration == 2:
            keys_by_worker = client.has_what()
            target_worker = max(keys_by_worker, key=lambda worker: len(keys_by_worker[worker]))
            assert keys_by_worker[target_worker]
            killed.append(client.run(os.getpid, workers=[target_worker])[target_worker])
            os.kill(killed[0], 9)

    killed, nets = [], [Network(SIZES), Network(SIZES)]
    for net, callback in zip(nets, [None, kill_worker], strict=True):
        assert train(net, *make_dask_arrays(X, Y), max_iter=5, callback=callback).iterations == 5
    np.testing.assert_array_equal(nets[0].weights, nets[1].weights)
    assert killed[0] not in client.run(os.getpid).values()
