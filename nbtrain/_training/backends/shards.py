"""The backend for large problems: it sums shards of the rows on threads.

The boundaries depend only on the problem's size, and the shards' sums are added in the order of the
rows, so the number of threads never changes a result.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, wait
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from nbtrain import kernels
from nbtrain._data.ingestion import make_readonly_view
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain.kernels import Tiling
from nbtrain.kernels.network.layout import Shape
from nbtrain.kernels.network.rows import Rows

ShardReader = Callable[[], Samples]

# Each shard clears and adds a copy of the sums, which costs as much as some tens of rows.
MIN_SHARD_ROWS = 1024
MIN_SHARD_COST = 5e7  # far above the overhead of the call
MAX_SHARDS = 64
# Shards run in batches, each shard with its own sums. A batch's sums fit the first limit, unless
# that would leave a thread idle; no more threads run than fit the second.
BATCH_BYTES = 2**20
MAX_BATCH_BYTES = 2**30


def count_shards(row_count: int, row_cost: float) -> int:
    """Return a power of two, which common thread counts divide."""
    maximum = min(
        row_count // MIN_SHARD_ROWS, int(row_count * row_cost / MIN_SHARD_COST), MAX_SHARDS
    )
    return 1 << (max(maximum, 1).bit_length() - 1)


def split_into_shards(
    shape: Shape, samples: Samples, row_cost: float
) -> tuple[Tiling, list[ShardReader]]:
    row_count = len(samples.x)
    count = count_shards(row_count, row_cost)
    tiling = kernels.make_tiling(shape, -(-row_count // count))
    block = int(tiling.block)
    # At multiples of the block, so that only the last shard ends in a partial block.
    starts = [round(row_count * n / (count * block)) * block for n in range(count)]
    return tiling, [
        partial(samples.take_rows, slice(*bounds)) for bounds in pairwise([*starts, row_count])
    ]


def make_kernel_rows(shape: Shape, samples: Samples, tiling: Tiling, table: Array) -> Rows:
    x, y, omega = map(make_readonly_view, samples.tables)
    return Rows(shape, x, y, omega, tiling, table)


class ThreadBackend:
    """Replaces `Rows` when a solver is interpreted.

    `pool` has `threads - 1` workers. `check_cancelled` is called before each shard, and may raise.
    """

    def __init__(
        self,
        shape: Shape,
        tiling: Tiling,
        table_size: int,
        shards: Sequence[ShardReader],
        pool: Executor,
        threads: int,
        check_cancelled: Callable[[], None],
    ) -> None:
        self.shape, self.tiling = shape, tiling
        self._shards = shards
        self._tables = [kernels.workspace(table_size) for _ in range(min(threads, len(shards)))]
        self._pool = pool
        self._check_cancelled = check_cancelled
        self._scratch = np.empty(0)

    def sum_shards(self, shard_kernel: Callable[..., None], *args: Any) -> None:
        """Run a pass on every shard, and write the total to its last argument."""
        *inputs, total = args
        threads = min(len(self._tables), max(MAX_BATCH_BYTES // total.nbytes, 1))
        batch_size = min(
            len(self._shards), threads * max(BATCH_BYTES // (threads * total.nbytes), 1)
        )
        if len(self._scratch) < batch_size * len(total):
            self._scratch = kernels.workspace(batch_size * len(total))
        parts = list(self._scratch[: batch_size * len(total)].reshape(batch_size, -1))

        def run_jobs(thread: int, jobs: Sequence[tuple[ShardReader, Array]]) -> None:
            for shard, part in jobs[thread::threads]:
                self._check_cancelled()
                rows = make_kernel_rows(self.shape, shard(), self.tiling, self._tables[thread])
                shard_kernel(rows, *inputs, part)

        for first in range(0, len(self._shards), batch_size):
            targets = parts if first > 0 else [total, *parts[1:]]
            jobs = list(zip(self._shards[first : first + batch_size], targets, strict=False))
            futures = [self._pool.submit(run_jobs, thread, jobs) for thread in range(1, threads)]
            try:
                run_jobs(0, jobs)
                for future in futures:
                    future.result()
            except BaseException:
                wait(futures)  # a last pass may follow, in the same buffers
                raise
            for _, part in jobs:
                if part is not total:
                    total += part
