"""The minimum and maximum of each column, as two rows."""

from collections.abc import Callable

import numpy as np

from nbtrain.kernels.linalg.vectors import update_column_bounds

from .dataset import Dataset
from .samples import Samples
from .types import Array


def compute_column_bounds(table: Array) -> Array:
    """Ignore NaN. A column without values has the bounds ∞ and -∞."""
    bounds = np.full((2, table.shape[1]), [[np.inf], [-np.inf]])
    update_column_bounds(np.ascontiguousarray(table, float), bounds[0], bounds[1])
    return bounds


def merge_bounds(bounds: Array, others: Array) -> Array:
    return np.array([np.minimum(bounds[0], others[0]), np.maximum(bounds[1], others[1])])


def compute_dataset_bounds(dataset: Dataset, get_table: Callable[[Samples], Array]) -> Array:
    return dataset.map_reduce(lambda chunk: compute_column_bounds(get_table(chunk)), merge_bounds)
