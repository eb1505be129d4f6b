"""Reads the data of `train`, and checks that the network can represent its targets."""

import math
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from nbtrain._data.dataset import Dataset
from nbtrain._data.ingestion import (
    describe_cell,
    find_first_index,
    is_finite,
    read_table,
    read_vector,
)
from nbtrain._data.reading import ValidationData, read_dataset, read_validation_data
from nbtrain._data.samples import Samples
from nbtrain._data.types import Names
from nbtrain._inference.network import Network

_SUM_TOLERANCE = 1e-5  # of a row of probabilities, which may have been rounded to float32
_WEIGHT_RANGE = 1e15
_OUTPUT_RANGES = {
    "tanh": (-1, 1),
    "bipolar": (-1, 1),
    "logistic": (0, 1),
    "softmax": (0, 1),
    "softplus": (0, math.inf),
    "relu": (0, math.inf),
}


def read_training_data(
    net: Network,
    X: ArrayLike,
    Y: ArrayLike,
    sample_weight: ArrayLike | None,
    validation: ValidationData | None,
) -> tuple[Dataset, Dataset | None]:
    """Return the training set, and any validation set."""
    check_network(net)
    if isinstance(X, Dataset):  # from train_decoupled, which has validated both
        return X, cast(Dataset | None, validation)
    if not is_finite(net.weights):
        read_vector("net.weights", net.weights)  # raises, naming the weight
    x, y = read_table("X", X, net.sizes[0]), read_table("Y", Y, net.sizes[-1], allow_missing=True)
    training = read_dataset(x, y, sample_weight, ("X", "Y", "sample_weight"))
    _check_reachable(net, "Y", training, y.names)
    if sample_weight is not None:
        _check_weights(training)
    if validation is None:
        return training, None
    read_targets = partial(read_table, columns=net.sizes[-1], names=y.names, allow_missing=True)
    validation_set = read_validation_data(validation, x, read_targets, sample_weight)
    _check_reachable(net, "validation y", validation_set, y.names)
    return training, validation_set


def check_network(net: object) -> None:
    if not isinstance(net, Network):
        raise TypeError(f"net must be a Network, not {type(net).__name__}")


def _check_weights(dataset: Dataset) -> None:
    peak = dataset.map_reduce(lambda chunk: chunk.omega.max(initial=0), max)
    if not 1 / _WEIGHT_RANGE <= peak <= _WEIGHT_RANGE:
        raise ValueError(
            f"the largest sample_weight is {peak:g}, with which steps would be lost in "
            "rounding. Scale the weights to about 1."
        )


def _check_reachable(net: Network, name: str, dataset: Dataset, names: Names | None) -> None:
    if net.output not in _OUTPUT_RANGES:
        return
    has_class = dataset.map_reduce(partial(_check_targets, net.output, name, names), max)
    if net.output == "softmax" and not has_class:
        raise ValueError(f"there is no target to use: {name} has no class of positive weight")


def _check_targets(output: str, name: str, names: Names | None, samples: Samples) -> bool:
    """Return whether any target is positive."""
    y, (low, high) = samples.y, _OUTPUT_RANGES[output]
    outside = (y < low) | (y > high)
    if outside.any():
        index = find_first_index(outside)
        raise ValueError(
            f"{describe_cell(name, index, names, samples.first_row)} is {y[index]}, "
            f"outside the range [{low}, {high}] of a {output} output. "
            "Scale the targets, or use output='linear'."
        )
    if output == "softmax":
        sums = y.sum(axis=1)
        if (is_invalid := np.abs(sums - 1) > _SUM_TOLERANCE).any():
            row = is_invalid.argmax()
            raise ValueError(
                f"{name} at row {samples.first_row + row} sums to {sums[row]}, "
                "but a softmax sums to 1"
            )
    return bool((y > 0).any())
