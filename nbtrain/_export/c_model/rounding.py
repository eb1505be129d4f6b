"""Estimates the difference between an exported model and `predict`, without a compiler.

NumPy performs the operations of c/model.c in the same type and order. Only the activations differ:
they are computed in float64, and then perturbed by the error that they have in C.
"""

from typing import NamedTuple, cast

import numpy as np

from nbtrain import kernels
from nbtrain._data.types import Array
from nbtrain._inference.graph import InferenceGraph
from nbtrain._inference.network import Network
from nbtrain._preprocessing.operations import (
    ApplyTransform,
    Denormalize,
    InvertTransform,
    Normalize,
    evaluate_operations,
)

from .constants import Constants, RealArray

_PROBE_COUNT = 4096
_CHUNK_SIGNALS = 2**20


class ExportErrors(NamedTuple):
    """For each output, in its units."""

    worst: Array
    arithmetic: Array  # with `predict` given the rounded inputs
    span: Array  # the range that they are relative to


def draw_probe_inputs(graph: InferenceGraph) -> Array:
    """Draw inputs across the training ranges, bounds included; or else near the center."""
    [(center, scale)] = graph.find_operations(Normalize)
    inverses = [InvertTransform(*operation) for operation in graph.find_operations(ApplyTransform)]
    low, high = graph.input_range or evaluate_operations(
        inverses, center + np.outer([-2, 2], abs(scale))
    )
    fractions = (
        np.random.default_rng(0).uniform(-0.05, 1.05, (_PROBE_COUNT, len(center))).clip(0, 1)
    )
    return np.asarray((1 - fractions) * low + fractions * high)


def estimate_errors(x: Array, graph: InferenceGraph, constants: Constants) -> ExportErrors:
    if len(x) == 0:
        raise ValueError("X has no rows")
    real = constants.input_scalings.dtype
    chunk_rows = max(_CHUNK_SIGNALS // max(max(net.sizes) for net in constants.networks), 1)
    with np.errstate(all="ignore"):  # an overflow shows as an infinite error
        rounded = x.astype(real)
        if not np.isfinite(rounded).all():
            raise ValueError(f"an input is too large for {real}: use precision='float64'")
        simulated = np.vstack(
            [
                _simulate_prediction(rounded[n : n + chunk_rows], graph, constants)
                for n in range(0, len(x), chunk_rows)
            ]
        )
        exact, on_rounded = graph.evaluate(x), graph.evaluate(rounded.astype(float))
        worst, arithmetic = (np.abs(simulated - v).max(axis=0) for v in (exact, on_rounded))
    span = np.maximum(np.ptp(exact, axis=0), np.abs(graph.find_operations(Denormalize)[0].scale))
    if graph.output_range is not None:  # between correlated inputs, predictions can far exceed it
        span = graph.output_range[1] - graph.output_range[0]
    return ExportErrors(np.maximum(worst, arithmetic), arithmetic, span)


def _simulate_prediction(x: RealArray, graph: InferenceGraph, constants: Constants) -> RealArray:
    x = evaluate_operations(graph.find_operations(ApplyTransform), cast(Array, x))
    center, remainder, inverse_scale, _ = constants.input_scalings.T
    scaled = (x - center - remainder) * inverse_scale
    total = np.zeros((len(x), len(constants.output_scalings)), x.dtype)
    for net, weights, factor in zip(
        constants.networks, constants.weights, constants.factors, strict=True
    ):
        total += factor * _simulate_network(net, weights, scaled)
    center, remainder, _, scale = constants.output_scalings.T
    return evaluate_operations(
        graph.find_operations(InvertTransform), center + (remainder + scale * total)
    )


def _simulate_network(net: Network, weights: RealArray, signals: RealArray) -> RealArray:
    random, real = np.random.default_rng(0), weights.dtype
    for m, layer in enumerate(net.shape[1:], 1):
        w = weights[net.index(m, 1, 0) :][: net.layer(m).size].reshape(layer.neurons, -1)
        nets = np.tile(w[:, 0], (len(signals), 1))
        for j in range(signals.shape[1]):
            nets += w[:, j + 1] * signals[:, j, None]
        values = nets.astype(float)
        if layer.activation == kernels.Activation.SOFTMAX:
            values = np.exp(values - np.logaddexp.reduce(values, axis=1, keepdims=True))
        else:
            kernels.activate(layer.activation, layer.gain, values.reshape(-1))
        if layer.activation not in (kernels.Activation.LINEAR, kernels.Activation.RELU):
            values += values * np.finfo(real).eps * random.uniform(-0.5, 0.5, values.shape)
        signals = values.astype(real)
    return signals
