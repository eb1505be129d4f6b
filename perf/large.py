"""Time and memory on rows that are streamed, for a 4-10-1 network and float32 files.

    python perf/large.py maps                 2, 5, 10 and 20 million rows, memory-mapped
    python perf/large.py maps 100000 300000   numbers of rows of your choice
    python perf/large.py dask                 a cluster of two processes, beside two threads

The files take 20 bytes a row, in the folder for temporary files.
"""

import os

# These would restrict OpenBLAS to a slower kernel than its default. It reads them on load.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from problems import make_synthetic_data

import nbtrain

SIZES = (4, 10, 1)
ITERATIONS = 5
CHUNK_ROWS = 100_000
PARTITION_COUNTS = (2, 16, 128)  # numbers of partitions
TEXTBOOK_LM = nbtrain.LM(damping="marquardt", geodesic=False, mu=1e-3)


def write_data(directory, rows):
    """Write x.npy and y.npy, with the same synthetic rows in every chunk."""
    for name, chunk in zip("xy", make_synthetic_data(SIZES, CHUNK_ROWS), strict=True):
        shape = (rows, chunk.shape[1])
        table = np.lib.format.open_memmap(Path(directory, f"{name}.npy"), "w+", np.float32, shape)
        for start in range(0, rows, CHUNK_ROWS):
            table[start : start + CHUNK_ROWS] = chunk[: rows - start]


def open_memory_maps(directory):
    return [np.load(Path(directory, f"{name}.npy"), mmap_mode="r") for name in "xy"]


def train_network(x, y, method="lm", threads=None):
    net = nbtrain.Network(SIZES)
    return nbtrain.train(net, x, y, method, max_iter=ITERATIONS, threads=threads).loss


def fit_model(x, y):
    return nbtrain.fit(x, y, hidden=SIZES[1], max_iter=ITERATIONS)


def time_call(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def get_private_megabytes(process):
    """Return the resident memory, excluding file-backed pages."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e6


def time_job(name, directory):
    x, y = open_memory_maps(directory)
    call = {"train": train_network, "fit": fit_model}[name]
    call(x[: 2 * CHUNK_ROWS], y[: 2 * CHUNK_ROWS])  # loads the kernels
    return time_call(call, x, y)


def measure_in_subprocess(name, directory):
    """Return the job's seconds and the process's peak memory, sampled every millisecond."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process, peak = psutil.Process(pool.submit(os.getpid).result()), 0.0
        job = pool.submit(time_job, name, directory)
        while not job.done():
            peak = max(peak, get_private_megabytes(process))
            time.sleep(0.001)
        return job.result(), peak


def benchmark_memory_maps(row_counts):
    import numpy_lm
    from threadpoolctl import threadpool_limits

    print(f"{ITERATIONS} iterations. The last two columns are textbook LM on one thread.")
    print("      rows  train s  ns/row    MB    fit s  ns/row    MB  / in memory  NumPy / ours")
    for n, rows in enumerate(row_counts):
        with tempfile.TemporaryDirectory() as directory, threadpool_limits(1):
            write_data(directory, rows)
            x, y = open_memory_maps(directory)
            if n == 0:  # so that no measured process compiles
                fit_model(x, y), train_network(x, y), train_network(np.array(x), np.array(y))
            line = f"{rows:>10,}"
            for name in "train", "fit":
                seconds, peak = measure_in_subprocess(name, directory)
                line += f" {seconds:>8.2f} {1e9 * seconds / rows:>7.0f} {peak:>5.0f}"
            mapped_seconds = time_call(train_network, x, y, TEXTBOOK_LM, 1)
            in_memory_seconds = time_call(
                train_network, x.astype(float), y.astype(float), TEXTBOOK_LM, 1
            )
            weights = nbtrain.Network(SIZES).weights
            numpy_seconds = time_call(numpy_lm.train, SIZES, weights, x, y, ITERATIONS)
            print(
                f"{line} {mapped_seconds / in_memory_seconds:>12.2f} "
                f"{numpy_seconds / mapped_seconds:>13.2f}",
                flush=True,
            )


def time_iteration(x, y):
    """Return the median milliseconds per iteration of the default LM."""
    times = []
    nbtrain.train(
        nbtrain.Network(SIZES), x, y, max_iter=10, callback=lambda _: times.append(time.time())
    )
    return 1e3 * np.median(np.diff(times))


def load_partition(directory, table, start, stop):
    return np.array(open_memory_maps(directory)[table][start:stop])


def make_dask_array(directory, table, count):
    """Return a Dask array of `count` partitions, each loaded by its worker."""
    import dask
    import dask.array as da

    rows, columns = open_memory_maps(directory)[table].shape
    step = rows // count
    parts = [
        dask.delayed(load_partition)(directory, table, n * step, (n + 1) * step)
        for n in range(count)
    ]
    return da.concatenate([da.from_delayed(part, (step, columns), np.float32) for part in parts])


def time_on_workers(directory, trim_memory):
    """Time each partition count. By default, Dask's workers release freed memory at once."""
    import dask
    from distributed import Client

    setting = "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_"
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)  # which an earlier cluster has set
    with (
        dask.config.set({} if trim_memory else {setting: None}),
        Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None),
    ):
        return [
            time_iteration(*(make_dask_array(directory, n, count) for n in range(2)))
            for count in PARTITION_COUNTS
        ]


def benchmark_cluster(row_counts):
    print("Milliseconds of an iteration, on two threads and on two workers")
    print("      rows  partitions   threads   workers  untrimmed")
    for rows in row_counts:
        with tempfile.TemporaryDirectory() as directory:
            write_data(directory, rows)
            local = time_iteration(*open_memory_maps(directory))
            for count, *remote in zip(
                PARTITION_COUNTS, *(time_on_workers(directory, t) for t in (1, 0)), strict=True
            ):
                print(f"{rows:>10,} {count:>11} {local:>9.0f} {remote[0]:>9.0f} {remote[1]:>10.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["maps", "dask"])
    parser.add_argument("rows", nargs="*", type=int)
    arguments = parser.parse_args()
    if arguments.kind == "maps":
        benchmark_memory_maps(arguments.rows or [2_000_000, 5_000_000, 10_000_000, 20_000_000])
    else:
        benchmark_cluster(arguments.rows or [128_000, 20_000_000])
