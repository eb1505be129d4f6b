"""Estimates the `Scaling` that standardises the columns of a dataset."""

from collections.abc import Callable

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain.kernels import UNWEIGHTED

from .scaling import Scaling

# A column is constant if its range, relative to its mean, is within the rounding error of some
# float64 arithmetic, or of a few roundings to the type that it was given in.
_ARITHMETIC_ERROR = 256 * float(np.finfo(np.float64).eps)
_ROUNDING_COUNT = 4


def fit_standard_scaling(
    dataset: Dataset,
    get_columns: Callable[[Samples], tuple[Array, Array]],
    bounds: Array,
    epsilons: Array,
) -> Scaling:
    """Scale to mean 0 and deviation 1 the values of `get_columns`, which returns their weights too.

    `bounds` has their minima and maxima, and `epsilons` their relative rounding errors.
    """
    # In units of a power of two near each column's peak, squares neither overflow nor underflow.
    unit = np.ldexp(1.0, np.frexp(np.abs(bounds).max(axis=0))[1] - 1)
    [first], _ = get_columns(dataset.take_rows(np.zeros(1, int)))
    origin = np.where(np.isnan(first), bounds[0], first) / unit  # makes a constant's mean exact

    def compute_moment(power: int, mean: Array | float) -> Array:
        def sum_terms(chunk: Samples) -> Array:
            values, weights = get_columns(chunk)
            terms = (values / unit - origin - mean) ** power
            if not len(weights):
                return np.array([terms.sum(axis=0), np.full(len(unit), len(terms))])
            terms = np.where(weights > 0, weights * terms, 0)
            return np.array([terms.sum(axis=0), weights.sum(axis=0)])

        return np.asarray(np.divide(*dataset.sum_chunks(sum_terms)))

    mean = compute_moment(1, 0.0)
    center, deviation = origin + mean, np.sqrt(compute_moment(2, mean))
    tolerance = np.maximum(_ARITHMETIC_ERROR, _ROUNDING_COUNT * epsilons) * np.abs(center)
    deviation[np.ptp(bounds / unit, axis=0) <= tolerance] = 0.0
    return Scaling(center * unit, deviation * unit)


def fit_input_scaling(dataset: Dataset, bounds: Array, epsilons: Array) -> Scaling:
    """A two-valued input spans 2: in standard deviations, a rare value would be an outlier."""
    scaling = fit_standard_scaling(dataset, lambda chunk: (chunk.x, UNWEIGHTED), bounds, epsilons)
    low, high = bounds
    has_interior = dataset.sum_chunks(lambda s: ((low < s.x) & (s.x < high)).any(axis=0))
    is_standard = (has_interior > 0) | (scaling.scale == 0)
    return Scaling(scaling.center, np.where(is_standard, scaling.scale, high / 2 - low / 2))
