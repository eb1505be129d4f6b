"""Selects how a solver runs.

A small problem in memory runs entirely in compiled code. Any other runs the same solver
interpreted, over shards or Dask's partitions. The choice does not depend on the machine, so neither
do the results.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from nbtrain import kernels
from nbtrain._data.dataset import Dataset, InMemoryDataset, StreamedDataset
from nbtrain._data.samples import Samples, concatenate_samples
from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._training.solver import Solver
from nbtrain.kernels import UNWEIGHTED, State, StopRules, Tiling
from nbtrain.kernels.network.layout import Shape

from .remote import RemoteBackend
from .shards import ThreadBackend, count_shards, split_into_shards

AdvanceRun = Callable[[Any], object]  # runs until the given history is full, or until a pause

SHARDING_COST = 1e8  # of a step's passes, above which they amortise the interpreter
MAX_LOADED_BYTES = 2**28  # of a memory map, for a method that cannot stream


def needs_shards(solver: Solver, row_count: int, *datasets: Dataset | None) -> bool:
    """Decide for a run on `datasets` that trains on `row_count` rows, or refuse the run."""
    streams = [dataset for dataset in datasets if isinstance(dataset, StreamedDataset)]
    if solver.run is not None:
        if streams or row_count * solver.row_cost < SHARDING_COST:
            return bool(streams)
        return count_shards(row_count, solver.row_cost) > 1 and not solver.is_dual(
            row_count, Tiling()
        )
    for dataset in streams:  # a small map is loaded: joblib memory-maps large arguments by default
        size = 8 * dataset.row_count * (dataset.input_count + dataset.output_count)
        if size > MAX_LOADED_BYTES or dataset.stream.get_readers() is None:
            raise ValueError(
                "this method learns from one row at a time, so it cannot stream a Dask array "
                "or a large memory map. Use a batch method such as 'lm' or 'bfgs', or load the "
                "data with np.array."
            )
    return False


@contextmanager
def open_backend(
    solver: Solver,
    net: Network,
    anchor: Array,
    training: Dataset,
    validation: Dataset | None,
    rules: StopRules,
    state: State,
    is_sharded: bool,
    threads: int,
    check_cancelled: Callable[[], None],
) -> Iterator[AdvanceRun]:
    """Hold the buffers and threads of one run. `check_cancelled` is called before each shard."""
    shape, weights, settings, run = net.shape, net.weights, solver.settings, solver.run
    if run is None or not is_sharded:
        data = (
            training.load_rows()
            if validation is None
            else concatenate_samples([training.load_rows(), validation.load_rows()])
        )
        tables, tiling = data.tables, kernels.make_tiling(shape, training.row_count)
        work = kernels.workspace(solver.get_work_size(tiling))
        yield lambda history: solver.train(
            shape, weights, *tables, anchor, settings, rules, state, history, tiling, work
        )
        return

    if validation is None:
        x, y = np.empty((0, training.input_count)), np.empty((0, training.output_count))
        validation = InMemoryDataset.from_samples(Samples(x, y, UNWEIGHTED))
    with ThreadPoolExecutor(max(threads - 1, 1), "nbtrain") as pool:
        training_backend = _make_backend(solver, shape, training, pool, threads, check_cancelled)
        validation_backend = _make_backend(
            solver, shape, validation, pool, threads, check_cancelled
        )
        tiling = training_backend.tiling
        work = kernels.workspace(
            solver.get_work_size(tiling) - solver.get_table_size(shape, tiling)
        )

        @np.errstate(all="ignore")  # as in compiled code, overflow is left to the optimiser
        def advance_run(history: Any) -> None:
            run(
                training_backend,
                validation_backend,
                weights,
                anchor,
                settings,
                rules,
                state,
                history,
                work,
            )

        yield advance_run


def _make_backend(
    solver: Solver,
    shape: Shape,
    dataset: Dataset,
    pool: Executor,
    threads: int,
    check_cancelled: Callable[[], None],
) -> ThreadBackend | RemoteBackend:
    if isinstance(dataset, StreamedDataset):
        tiling, shards = (
            kernels.make_tiling(shape, dataset.max_chunk_rows),
            dataset.stream.get_readers(),
        )
    else:
        tiling, shards = split_into_shards(shape, dataset.load_rows(), solver.row_cost)
    size = solver.get_table_size(shape, tiling)
    if shards is None:
        return RemoteBackend(shape, tiling, size, dataset, check_cancelled)
    return ThreadBackend(shape, tiling, size, shards, pool, threads, check_cancelled)
