"""The errors of networks on a dataset, summed in one pass."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain._inference.network import Network, average_networks, compute_outputs


class ErrorSums(NamedTuple):
    """Sums over the rows, for each output. Its means are NaN for one with no targets."""

    targets: Array
    weight: Array  # Σ ω
    squares: Array  # Σ ω e²
    magnitudes: Array  # Σ ω |e|

    @property
    @np.errstate(invalid="ignore")
    def mean_squares(self) -> Array:
        return self.squares / self.weight

    @property
    @np.errstate(invalid="ignore")
    def mean_magnitudes(self) -> Array:
        return self.magnitudes / self.weight


@np.errstate(invalid="ignore", over="ignore")
def sum_errors(errors: Array, samples: Samples) -> Array:
    """Return the fields of `ErrorSums`, as rows."""
    weights = samples.error_weights
    terms = [np.where(weights > 0, weights * size, 0) for size in (errors**2, np.abs(errors))]
    return np.array([samples.target_counts, *(term.sum(axis=0) for term in (weights, *terms))])


def compute_errors(nets: Sequence[Network], samples: Dataset) -> ErrorSums:
    """Sum the errors of the mean of `nets`, which is 0 if there are none."""
    return ErrorSums(*samples.sum_chunks(partial(sum_network_errors, nets)))


def sum_network_errors(nets: Sequence[Network], samples: Samples) -> Array:
    outputs = average_networks(nets, compute_outputs, samples.x) if nets else 0.0
    return sum_errors(outputs - samples.y, samples)
