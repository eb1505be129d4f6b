"""The backend for rows in Dask's partitions, possibly in other processes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nbtrain import kernels
from nbtrain._data.dataset import Dataset
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain.kernels import Tiling
from nbtrain.kernels.network.layout import Shape

from .shards import make_kernel_rows


class RemoteBackend(NamedTuple):
    """Replaces `Rows`, as `ThreadBackend` does. `check_cancelled` is called before each pass."""

    shape: Shape
    tiling: Tiling
    table_size: int
    dataset: Dataset
    check_cancelled: Callable[[], None]

    def sum_shards(self, shard_kernel: Callable[..., None], *args: Any) -> None:
        *inputs, total = args
        shape, tiling, table_size = self.shape, self.tiling, self.table_size
        length = len(total)

        def sum_chunk(samples: Samples) -> Array:
            sums = np.empty(length)
            rows = make_kernel_rows(shape, samples, tiling, kernels.workspace(table_size))
            shard_kernel(rows, *inputs, sums)
            return sums

        self.check_cancelled()
        total[:] = self.dataset.sum_chunks(sum_chunk)
