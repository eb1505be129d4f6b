"""A network: its shape, and its flat array of weights."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from nbtrain import kernels
from nbtrain._data.ingestion import (
    is_kernel_ready,
    make_readonly_view,
    map_rows,
    read_table,
    read_vector,
)
from nbtrain._data.types import Array
from nbtrain._preprocessing.operations import Denormalize, Normalize
from nbtrain._utils.validation import (
    validate_choice,
    validate_integer,
    validate_layer_sizes,
    validate_open_interval,
)
from nbtrain.kernels import Activation
from nbtrain.kernels.network.layout import Shape

from .ensemble import Ensemble
from .predictor import Predictor

_OUTPUTS = {activation.name.lower(): activation for activation in Activation}
_ACTIVATIONS = {name: activation for name, activation in _OUTPUTS.items() if name != "softmax"}


def validate_shape(
    sizes: Sequence[int],
    activation: str | Sequence[str],
    output: str = "linear",
    gain: float | None = None,
) -> Shape:
    """Return the kernels' shape for the arguments of `Network`."""
    sizes = validate_layer_sizes("sizes", sizes)
    if len(sizes) < 2:
        raise ValueError(f"sizes must give at least the inputs and the outputs, not {sizes}")
    depth = len(sizes) - 2
    if isinstance(activation, str) or not isinstance(activation, Sequence):
        hidden = [validate_choice("activation", activation, _ACTIVATIONS)] * depth
    else:
        hidden = [validate_choice("activation", name, _ACTIVATIONS) for name in activation]
    if len(hidden) != depth:
        raise ValueError(f"activation has {len(hidden)} names for {depth} hidden layers")
    last = validate_choice("output", output, _OUTPUTS)
    if last == Activation.SOFTMAX and sizes[-1] < 2:
        raise ValueError("a softmax output needs a neuron for each of two or more classes")
    if gain is not None and Activation.BIPOLAR not in [*hidden, last]:
        raise ValueError("gain applies only to the 'bipolar' activation, which no layer has")
    gain = 1.0 if gain is None else validate_open_interval("gain", gain, 0)
    return _make_cached_shape(sizes, (*hidden,), last, gain)


@lru_cache(16)
def _make_cached_shape(
    sizes: tuple[int, ...], hidden: tuple[Activation, ...], last: Activation, gain: float
) -> Shape:
    return cast(Shape, make_readonly_view(kernels.make_shape(sizes, hidden, last, gain)))


class Network(Predictor):
    """A fully connected feed-forward network.

    Args:
        sizes: The number of inputs, of neurons in each hidden layer, and of outputs.
        activation: "tanh", "logistic", "bipolar", "softplus", "relu" or "linear"; one for all
            hidden layers, or one for each.
        output: The output layer's activation: one of those, or "softmax".
        seed: Of the random starting weights, which suit inputs of about unit size.
        init_range: Draw the starting weights from U(-init_range, init_range) instead.
        weights: Copy these weights instead.
        gain: Of the bipolar activation, 2 / (1 + exp(-gain net)) - 1. By default 1.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "tanh",
        output: str = "linear",
        *,
        seed: int = 0,
        init_range: float | None = None,
        weights: ArrayLike | None = None,
        gain: float | None = None,
    ) -> None:
        self._shape = validate_shape(sizes, activation, output, gain)
        self._sizes, self._output = tuple(np.asarray(self._shape)["neurons"].tolist()), str(output)
        count, seed = kernels.weight_count(self._shape), validate_integer("seed", seed, 0)
        if weights is not None:
            if init_range is not None or seed != 0:
                raise ValueError("give weights, or a seed and init_range to draw them, not both")
            self._weights = read_vector("weights", weights, count)
            return
        self._weights, random = np.empty(count), np.random.default_rng(seed)
        if init_range is not None:
            limit = validate_open_interval("init_range", init_range, 0)
            self._weights[:] = limit * random.uniform(-1, 1, len(self._weights))
        else:
            for m in range(1, len(self._shape)):
                layer = self.layer(m)
                layer[:] = random.normal(0, (layer.shape[1] - 1) ** -0.5, layer.shape)

    @classmethod
    def from_layers(
        cls,
        layers: Sequence[tuple[ArrayLike, ArrayLike]],
        activation: str | Sequence[str] = "tanh",
        output: str = "linear",
        *,
        gain: float | None = None,
    ) -> Self:
        """The network with a pair (W, b) for each layer, where W is (neurons, inputs)."""
        if len(layers) == 0:
            raise ValueError("layers is empty")
        blocks: list[Array] = []
        for m, (matrix, bias) in enumerate(layers):
            inputs = len(blocks[-1]) if blocks else None
            w = read_table(f"W of layers[{m}]", matrix, inputs).values
            blocks.append(np.column_stack([read_vector(f"b of layers[{m}]", bias, len(w)), w]))
        sizes = [blocks[0].shape[1] - 1, *map(len, blocks)]
        return cls(sizes, activation, output, weights=np.concatenate(blocks, axis=None), gain=gain)

    @property
    def shape(self) -> Shape:
        """The sizes and activations, as `nbtrain.kernels` takes them."""
        shape: Any = self._shape  # which is writable in a copy
        return cast(Shape, make_readonly_view(shape) if shape.flags.writeable else shape)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._sizes

    @property
    def activation(self) -> tuple[str, ...]:
        """The activation of each hidden layer."""
        return tuple(Activation(layer.activation).name.lower() for layer in self._shape[1:-1])

    @property
    def output(self) -> str:
        return self._output

    @property
    def gain(self) -> float:
        return float(self._shape[-1].gain)

    @property
    def weights(self) -> Array:
        """All weights, in the order of `index`. Assigning copies into this same array."""
        return self._weights

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        self._weights[:] = read_vector("weights", weights, len(self._weights))

    def index(self, m: int, i: int, j: int) -> int:
        """The index of w[m,i,j]: layer m and neuron i count from 1, and j = 0 is the bias."""
        m, i, j = (
            validate_integer("m", m, 1),
            validate_integer("i", i, 1),
            validate_integer("j", j, 0),
        )
        index = kernels.weight_index(self._shape, m, i, j)
        if index < 0:
            raise ValueError(f"a network of sizes {self.sizes} has no weight w[{m},{i},{j}]")
        return index

    def layer(self, m: int) -> Array:
        """A view of layer m's weights, with a row for each neuron and the biases in column 0."""
        start = self.index(m, 1, 0)
        inputs, neurons = self.sizes[m - 1 : m + 1]
        return self._weights[start : start + neurons * (inputs + 1)].reshape(neurons, -1)

    def copy(self) -> Self:
        """A network with the same shape, and its own copy of the weights."""
        return deepcopy(self)

    def predict(self, X: ArrayLike) -> Array:
        """The outputs for each row of `X`, as (rows, outputs)."""
        if is_kernel_ready(X, self._sizes[0]):  # the kernel checks that it is finite
            outputs, is_finite = self._ensemble.run(X)
            if is_finite:
                return outputs
        return map_rows(partial(compute_outputs, self), read_table("X", X, self.sizes[0]))

    def _make_ensemble(self) -> Ensemble:
        inputs, *_, outputs = self._sizes
        normalize = Normalize(np.zeros(inputs), np.ones(inputs))
        return Ensemble([normalize], [self], 1, [Denormalize(np.zeros(outputs), np.ones(outputs))])

    def __repr__(self) -> str:
        gain = "" if self.gain == 1 else f", gain={self.gain}"
        return f"Network({self.sizes}, activation={self.activation}, output={self.output!r}{gain})"


def compute_outputs(net: Network, x: Array) -> Array:
    """`Network.predict`, for validated inputs."""
    return net._ensemble.run(x)[0]


def average_networks(
    nets: Sequence[Network], function: Callable[[Network, Array], Array], x: Array
) -> Array:
    total = function(nets[0], x)
    for net in nets[1:]:
        total += function(net, x)
    return total / len(nets)


def compute_input_jacobian(net: Network, x: Array) -> Array:
    """Return the derivatives of the outputs at validated inputs, as (rows, outputs, inputs)."""
    shape, (inputs, *_, outputs) = net.shape, net.sizes
    tiling = kernels.make_tiling(shape, len(x))
    work = kernels.workspace(kernels.gradient_work_size(shape, tiling))
    jacobian = np.empty((len(x), outputs * inputs))
    kernels.input_jacobian(shape, net.weights, x, jacobian, tiling, work)
    return jacobian.reshape(len(x), outputs, inputs)
