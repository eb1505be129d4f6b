"""Runs several networks and their scalings in one compiled call.

One row must take microseconds, so everything but the weights is prepared in advance. Those are
gathered on each call, since a network may be trained further.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from nbtrain._data.types import Array
from nbtrain._preprocessing.operations import ScalingOperation, evaluate_operations
from nbtrain.kernels import Layer, workspace
from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix, as_vector
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.affine import denormalize_value, normalize_value
from nbtrain.kernels.linalg.vectors import add_scaled, fill
from nbtrain.kernels.network.forward import forward_layers, load_inputs
from nbtrain.kernels.network.layout import Shape, get_layer_offset, get_signal_offset, is_softmax
from nbtrain.kernels.network.softmax import compute_probabilities

BLOCK_ROWS = 96  # there are no sums over the rows, so longer blocks are no faster
MAX_BLOCK_SIGNALS = 2**19


class Member(Protocol):
    @property
    def shape(self) -> Shape: ...
    @property
    def weights(self) -> Array: ...


class Ensemble:
    """The mean of the first `averaged_count` members plus any other, in raw units.

    `scaling` is from `emit_scaling`, and `unscaling` from `emit_unscaling`.
    """

    def __init__(
        self,
        scaling: Sequence[ScalingOperation],
        members: Sequence[Member],
        averaged_count: int,
        unscaling: Sequence[ScalingOperation],
    ) -> None:
        *self._input_transforms, normalize = scaling
        denormalize, *self._output_transforms = unscaling
        shapes: list[Any] = [member.shape for member in members]
        separator = bytes(Layer.dtype.itemsize)
        self._layers: Any = np.frombuffer(separator.join(shapes) + separator, Layer.dtype)
        self._arrays: list[Any] = [*normalize, *denormalize, *(net.weights for net in members)]
        self._averaged_count = averaged_count
        self.input_count, self._output_count = len(self._arrays[0]), len(self._arrays[2])
        self._height = self._output_count + max(get_signal_offset(s, len(s)) for s in shapes)
        self._block_rows = max(min(BLOCK_ROWS, MAX_BLOCK_SIGNALS // self._height), 1)

    def run(self, raw: Array) -> tuple[Array, bool]:
        """Return the outputs for validated, C-contiguous rows, and whether `raw` is finite."""
        if self._input_transforms:
            raw = evaluate_operations(self._input_transforms, raw)
        if len(raw) < self._block_rows:
            work = np.empty(self._height * (len(raw) or 1))
        else:
            work = workspace(self._height * self._block_rows)
        parameters = np.frombuffer(b"".join(self._arrays))
        out = np.empty((len(raw), self._output_count))
        is_finite = _run_ensemble(
            self._layers, self._averaged_count, parameters, raw, out, self._height, work
        )
        if self._output_transforms:
            out = evaluate_operations(self._output_transforms, out)
        return out, is_finite


@helper
def _normalize_inputs(scaling: ConstMatrix, count: int, inputs: Matrix) -> int:
    """Return the number of values that are not finite."""
    invalid_count = 0
    for j in range(len(inputs)):
        center, scale, row = scaling[0, j], scaling[1, j], inputs[j]
        for s in range(count):
            invalid_count += 0 if math.fabs(row[s]) < math.inf else 1
        if scale != 1.0 or center != 0.0:
            for s in range(count):
                row[s] = normalize_value(center, scale, row[s])
    return invalid_count


@helper
def _add_members(
    layers: Shape,
    averaged_count: int,
    weights: ConstVector,
    count: int,
    signals: Matrix,
    sums: Matrix,
) -> None:
    """Add each member's share of the outputs to `sums`. An empty layer terminates each shape."""
    start = member = 0
    for stop in range(len(layers)):
        if layers[stop].neurons > 0:
            continue
        shape = layers[start:stop]
        forward_layers(shape, weights, count, signals)
        outputs = signals[get_signal_offset(shape, len(shape) - 1) + 1 :][: len(sums)]
        if is_softmax(shape):
            compute_probabilities(outputs, count, outputs)
        factor = 1.0 / averaged_count if member < averaged_count else 1.0
        for c in range(len(sums)):
            add_scaled(factor, outputs[c], sums[c][:count])
        weights = weights[get_layer_offset(shape, len(shape)) :]
        start, member = stop + 1, member + 1


@kernel
def _run_ensemble(
    layers: Shape,
    averaged_count: int,
    parameters: ConstVector,
    raw: ConstMatrix,
    out: Matrix,
    height: int,
    work: Vector,
) -> bool:
    """`parameters` has the inputs' centers and scales, then the outputs', then all weights."""
    input_count, output_count = raw.shape[1], out.shape[1]
    input_scaling = as_matrix(parameters, input_count)
    output_scaling = as_matrix(parameters[2 * input_count :], output_count)
    weights = parameters[2 * (input_count + output_count) :]
    block, invalid_count = len(work) // height, 0
    sums, signals = as_matrix(work, block)[:output_count], as_matrix(work, block)[output_count:]
    for first in range(0, len(raw), block):
        count = min(block, len(raw) - first)
        load_inputs(raw[first : first + count], signals)
        invalid_count += _normalize_inputs(input_scaling, count, signals[1 : 1 + input_count])
        fill(0.0, as_vector(sums))
        _add_members(layers, averaged_count, weights, count, signals, sums)
        for c in range(output_count):
            center, scale = output_scaling[0, c], output_scaling[1, c]
            for s in range(count):
                out[first + s, c] = denormalize_value(center, scale, sums[c, s])
    return invalid_count == 0
