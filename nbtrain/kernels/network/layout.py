"""The shape of a network, and the indices of its weights, signals and deltas in flat arrays.

Layer m has k[m] neurons; layer 0 is the inputs. Weight w[m,i,j] leads to neuron i (from 1) of
layer m (from 1), from neuron j of layer m - 1, or is the bias if j = 0. Its index is

    offset[m] + (i - 1) (k[m-1] + 1) + j

so a layer is one contiguous matrix, with a row for each neuron. The signals v[m,i] are stored
layer after layer too, each after its bias signal v[m,0] = 1; and so are the deltas δ[m,i], m ≥ 1.
"""

import math
from collections.abc import Sequence
from typing import Annotated

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.intrinsics import select_by_word_size
from nbtrain.kernels._jit.types import Indices, Record, make_array_type
from nbtrain.kernels.status import Status

from .activations import Activation, is_elementwise

# Within these limits, no size that a kernel computes can overflow.
MAX_NEURONS = select_by_word_size(2**22, 2**10)
MAX_WEIGHTS = select_by_word_size(2**24, 2**14)


class Layer(Record):
    """One entry of a shape. Layer 0's activation and gain are not used."""

    neurons: int = 0
    activation: int = Activation.LINEAR
    gain: float = 1.0  # must be positive, though only BIPOLAR uses it


Shape = Annotated[Sequence[Layer], make_array_type(Layer, readonly=True)]


@helper
def count_outputs(shape: Shape) -> int:
    return shape[len(shape) - 1].neurons


@helper
def is_softmax(shape: Shape) -> bool:
    return shape[len(shape) - 1].activation == Activation.SOFTMAX


@helper
def get_layer_offset(shape: Shape, m: int) -> int:
    """Return offset[m]: the number of weights in the layers before m."""
    offset = 0
    for n in range(1, m):
        offset += shape[n].neurons * (shape[n - 1].neurons + 1)
    return offset


@kernel
def weight_count(shape: Shape) -> int:
    """Return the length of the weight array, or 0 if `shape` is invalid or exceeds the limits."""
    neurons = 0
    for m in range(len(shape)):
        layer = shape[m]
        if layer.neurons < 1 or layer.neurons > MAX_NEURONS - neurons:
            return 0
        is_valid = is_elementwise(layer.activation, layer.gain) and layer.gain < math.inf
        if not (m == 0 or is_valid or (m == len(shape) - 1 and is_softmax(shape))):
            return 0
        neurons += layer.neurons
    count = get_layer_offset(shape, len(shape))
    return count if count <= MAX_WEIGHTS else 0


@kernel
def weight_index(shape: Shape, m: int, i: int, j: int) -> int:
    """Return the index of w[m,i,j], or BAD_SIZE if there is none. `shape` must be valid."""
    if m < 1 or m >= len(shape):
        return Status.BAD_SIZE
    if i < 1 or i > shape[m].neurons or j < 0 or j > shape[m - 1].neurons:
        return Status.BAD_SIZE
    return get_layer_offset(shape, m) + (i - 1) * (shape[m - 1].neurons + 1) + j


@kernel
def weight_position(shape: Shape, index: int, position: Indices) -> int:
    """The inverse of `weight_index`: write m, i and j to the three integers of `position`."""
    count = weight_count(shape)
    if count == 0:
        return Status.BAD_SHAPE
    if index < 0 or index >= count or len(position) != 3:
        return Status.BAD_SIZE
    m = 1
    while get_layer_offset(shape, m + 1) <= index:
        m += 1
    offset = index - get_layer_offset(shape, m)
    position[0] = m
    position[1] = offset // (shape[m - 1].neurons + 1) + 1
    position[2] = offset % (shape[m - 1].neurons + 1)
    return Status.OK


@helper
def get_signal_offset(shape: Shape, m: int) -> int:
    """Return the index of v[m,0]. For m = len(shape), that is the number of signals."""
    offset = 0
    for n in range(m):
        offset += shape[n].neurons + 1
    return offset


@helper
def get_delta_offset(shape: Shape, m: int) -> int:
    """Return the index of δ[m,1]. For m = len(shape), that is the number of deltas."""
    offset = 0
    for n in range(1, m):
        offset += shape[n].neurons
    return offset
