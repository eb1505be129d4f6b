"""The C that takes a model through its layers: a loop for each group of equal shapes.

Sizes are literals, so that a compiler can unroll and vectorise each layer for its size.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nbtrain._export.transpiler.formatting import indent_lines
from nbtrain._inference.network import Network
from nbtrain.kernels import Activation

from .constants import Constants


class _Group(NamedTuple):
    net: Network  # the first
    length: int
    factor: str

    @property
    def output_offset(self) -> int:
        """The index of the first output among the signals."""
        return sum(self.net.sizes[:-1])


def group_networks(constants: Constants) -> list[_Group]:
    pairs = zip(constants.networks, constants.factors, strict=True)
    runs = groupby(pairs, lambda pair: (np.asarray(pair[0].shape).tobytes(), pair[1]))
    members = [list(group) for _, group in runs]
    return [_Group(group[0][0], len(group), f"R({group[0][1]!r})") for group in members]


def count_signals(constants: Constants) -> int:
    return max(sum(net.sizes) for net in constants.networks)


def emit_prediction(constants: Constants) -> Iterator[str]:
    for group in group_networks(constants):
        outputs = f"signals + {group.output_offset}, {group.net.sizes[-1]}"
        statement = f"accumulate({group.factor}, {outputs}, y);"
        yield from _emit_network_loop(group, [statement])


def emit_jacobian(constants: Constants) -> Iterator[str]:
    for group in group_networks(constants):
        inputs, *_, outputs = group.net.sizes
        p = f", signals + {group.output_offset}" * (group.net.output == "softmax")
        steps = [
            f"seed_deltas(c, deltas + {group.output_offset}{p});",
            *(
                f"run_layer_back({layer}, signals{offset}, deltas{offset});"
                for layer, offset in reversed(_format_layer_arguments(group.net))
            ),
            f"accumulate({group.factor}, deltas, {inputs}, slopes + {inputs} * c);",
        ]
        loop = [f"for (int c = 0; c < {outputs}; c++) {{", *indent_lines(steps), "}"]
        yield from _emit_network_loop(group, loop)


def _emit_network_loop(group: _Group, after_forward: list[str]) -> list[str]:
    forward = [
        f"run_layer({layer}, signals{offset});"
        for layer, offset in _format_layer_arguments(group.net)
    ]
    forward += [f"apply_softmax(signals + {group.output_offset});"] * (
        group.net.output == "softmax"
    )
    head = f"for (int n = 0; n < {group.length}; n++, weights += {len(group.net.weights)}) {{"
    return indent_lines([head, *indent_lines(forward + after_forward), "}"])


def _format_layer_arguments(net: Network) -> list[tuple[str, str]]:
    """Return each layer's arguments, and the offset of its input signals."""
    layers = []
    for m in range(1, len(net.sizes)):
        activation = Activation(net.shape[m].activation)
        name = "LINEAR" if activation == Activation.SOFTMAX else activation.name
        sizes = f"{net.sizes[m - 1]}, {net.sizes[m]}"
        arguments = (
            f"weights{_format_offset(net.index(m, 1, 0))}, {sizes}, NB_{name}, R({net.gain!r})"
        )
        layers.append((arguments, _format_offset(sum(net.sizes[: m - 1]))))
    return layers


def _format_offset(offset: int) -> str:
    return f" + {offset}" if offset else ""
