"""`train_decoupled`: a network for each output, merged into one (Wilamowski et al., section 3)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nbtrain._data.ingestion import read_vector
from nbtrain._data.reading import ValidationData
from nbtrain._inference.network import Network
from nbtrain._training.methods.base import Method
from nbtrain._utils.validation import validate_non_negative

from .result import Result
from .targets import read_training_data
from .train import train


class Decoupled(NamedTuple):
    """The merged network, and the result of training each of its outputs."""

    network: Network
    results: list[Result]


def train_decoupled(
    net: Network,
    X: ArrayLike,
    Y: ArrayLike,
    method: Method | str = "lm",
    *,
    validation: ValidationData | None = None,
    sample_weight: ArrayLike | None = None,
    anchor: ArrayLike | None = None,
    max_seconds: float | None = None,
    **options: Any,
) -> Decoupled:
    """Train each of the K outputs of `net` with its own copy of the hidden layers.

    The K networks are merged, exactly, into a new one whose hidden layers are K times as wide.
    `net` gives their shape and starting weights, and is not changed.

    The arguments are those of `train`. The runs follow one another, and each gets an equal share of
    `max_seconds`. Every other rule, and a callback, applies to each run by itself.
    """
    training, validation_set = read_training_data(net, X, Y, sample_weight, validation)
    if net.output == "softmax":
        raise ValueError("the outputs of a softmax depend on each other, and cannot be decoupled")
    for name, dataset in ("Y", training), ("validation y", validation_set):
        if dataset is not None and not dataset.target_counts.all():
            raise ValueError(
                f"there is no target to use in column {dataset.target_counts.argmin()} of {name}"
            )
    anchors = net.copy()
    if anchor is not None:
        anchors.weights = read_vector("anchor", anchor, len(net.weights))
    inputs, *hidden, outputs = net.sizes
    if max_seconds is not None:
        max_seconds = validate_non_negative("max_seconds", max_seconds) / outputs
    merged = _make_zero_network(net, [inputs, *(outputs * size for size in hidden), outputs])
    results = []
    for c in range(outputs):
        part = _extract_output(net, c)
        output_data: dict[str, Any] = {
            "X": training.select_output(c),
            "Y": None,
            "validation": None if validation_set is None else validation_set.select_output(c),
            "anchor": None if anchor is None else _extract_output(anchors, c).weights,
        }
        results.append(train(part, method=method, max_seconds=max_seconds, **options | output_data))
        _insert_output(part, c, merged)
    return Decoupled(merged, results)


def _make_zero_network(net: Network, sizes: list[int]) -> Network:
    """Use the activations of `net`."""
    gain = net.gain if "bipolar" in (*net.activation, net.output) else None
    zero_network = Network(sizes, net.activation, net.output, gain=gain)
    zero_network.weights[:] = 0.0
    return zero_network


def _extract_output(net: Network, c: int) -> Network:
    part, top = _make_zero_network(net, [*net.sizes[:-1], 1]), len(net.sizes) - 1
    part.weights = np.append(net.weights[: net.index(top, 1, 0)], net.layer(top)[c])
    return part


def _insert_output(part: Network, c: int, merged: Network) -> None:
    """Copy `part` to group `c` of the neurons in each layer. All groups share the inputs."""
    for m in range(1, len(part.sizes)):
        fan_in, neurons = part.sizes[m - 1 : m + 1]
        group = merged.layer(m)[c * neurons : (c + 1) * neurons]
        first = 1 if m == 1 else 1 + c * fan_in
        group[:, 0] = part.layer(m)[:, 0]
        group[:, first : first + fan_in] = part.layer(m)[:, 1:]
