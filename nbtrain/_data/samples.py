"""Inputs, targets and the weight of each error, in memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nbtrain.kernels import UNWEIGHTED

from .types import Array, IndexArray


class Samples(NamedTuple):
    """As the kernels take them: a target of weight 0 is NaN, and `omega` is empty if all are 1."""

    x: Array
    y: Array
    omega: Array
    first_row: int = 0  # its index in the dataset, if these are a chunk of one

    @property
    def tables(self) -> tuple[Array, Array, Array]:
        return self.x, self.y, self.omega

    @property
    def row_indices(self) -> IndexArray:
        return np.arange(self.first_row, self.first_row + len(self.x))

    @property
    def error_weights(self) -> Array:
        """`omega`, even if all are 1."""
        return self.omega if len(self.omega) else np.broadcast_to(1.0, self.y.shape)

    @property
    def target_counts(self) -> IndexArray:
        """Of each output, without missing targets."""
        if len(self.omega):
            return np.asarray(np.count_nonzero(self.omega, axis=0))
        return np.array([len(self.y)] * self.y.shape[1], np.intp)

    def take_rows(self, rows: NDArray[Any] | slice) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.x[rows], self.y[rows], self.omega[rows])
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        omega = self.omega.take(indices, 0) if len(self.omega) else self.omega
        return type(self)(self.x.take(indices, 0), self.y.take(indices, 0), omega)

    def select_output(self, c: int) -> Self:
        omega = self.omega[:, [c]] if len(self.omega) else self.omega
        return self._replace(y=self.y[:, [c]], omega=omega)


def concatenate_samples(parts: Sequence[Samples]) -> Samples:
    weighted = any(len(part.omega) for part in parts)
    return Samples(
        np.vstack([part.x for part in parts]),
        np.vstack([part.y for part in parts]),
        np.vstack([part.error_weights for part in parts]) if weighted else UNWEIGHTED,
    )
