"""The validated attributes of a model, and the inference graph that they define."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nbtrain._data.ingestion import read_vector
from nbtrain._data.types import Array
from nbtrain._inference.ensemble import Ensemble
from nbtrain._inference.graph import InferenceGraph, NetworkSum, Operation
from nbtrain._inference.intervals import Uncertainty
from nbtrain._inference.network import Network
from nbtrain._inference.predictor import Predictor
from nbtrain._preprocessing.labels import make_class_array
from nbtrain._preprocessing.scaling import (
    Scaling,
    emit_scaling,
    emit_unscaling,
    is_identity,
    make_identity_scaling,
)
from nbtrain._training.result import Result
from nbtrain._utils.validation import validate_bool


class ModelParts(Predictor):
    """The base of `Model`, which documents the arguments."""

    def __init__(
        self,
        networks: Sequence[Network],
        input_scaling: Scaling | None = None,
        output_scaling: Scaling | None = None,
        *,
        bypass: Network | None = None,
        classes: Sequence[Any] | NDArray[Any] | None = None,
        input_names: Sequence[Hashable] | None = None,
        output_names: Sequence[Hashable] | None = None,
        flat_output: bool | None = None,
        input_range: tuple[ArrayLike, ArrayLike] | None = None,
        output_range: tuple[ArrayLike, ArrayLike] | None = None,
        uncertainty: Uncertainty | None = None,
        validation_error: ArrayLike | None = None,
        results: Sequence[Result] = (),
    ) -> None:
        inputs, outputs, classifies = _validate_networks(networks)
        columns = 1 if classifies else outputs
        self.networks = networks
        self.input_scaling = _validate_scaling("input_scaling", input_scaling, inputs)
        self.output_scaling = _validate_scaling("output_scaling", output_scaling, outputs)
        self.bypass = _validate_bypass(bypass, inputs, outputs)
        self.classes = _validate_classes(classes, outputs) if classifies else None
        self.input_names = _validate_names("input", input_names, inputs)
        self.output_names = _validate_names("output", output_names, columns)
        self.flat_output = (
            classifies if flat_output is None else validate_bool("flat_output", flat_output)
        )
        self.input_range = _validate_range("input", input_range, inputs)
        self.output_range = _validate_range("output", output_range, outputs)
        self.uncertainty = uncertainty
        self.validation_error = None
        self.results = list(results)

        if self.flat_output and columns > 1:
            raise ValueError(f"flat_output needs one output, not {outputs}")
        if validation_error is not None:
            self.validation_error = read_vector("validation_error", validation_error, columns, True)
        if uncertainty is not None and uncertainty.low.shape != (outputs, inputs):
            raise ValueError(f"uncertainty is not for {inputs} inputs and {outputs} outputs")
        if classes is not None and not classifies:
            raise ValueError("classes need networks with output='softmax'")
        is_scaled = not is_identity(self.output_scaling)
        if classifies and (is_scaled or bypass is not None or uncertainty is not None):
            raise ValueError("probabilities can have no output_scaling, bypass or uncertainty")

    def __setattr__(self, name: str, value: Any) -> None:
        self._replace_attribute(name, tuple(value) if name == "networks" else value)

    @property
    def noise(self) -> Array | None:
        """The estimated standard deviation of each output's noise, in y's units."""
        return None if self.uncertainty is None else self.uncertainty.noise

    @property
    def effective_parameters(self) -> float | None:
        """How many of a network's weights the data determines, after Bayesian regularisation."""
        counts = [(result.refit or result).effective_parameters for result in self.results]
        return float(np.mean(np.array(counts))) if counts and None not in counts else None

    def _make_graph(self) -> InferenceGraph:
        """Validate the sizes again: the kernel trusts them, and an attribute may be new."""
        input_count, output_count, _ = _validate_networks(self.networks)
        operations: list[Operation] = [
            *emit_scaling(_validate_scaling("input_scaling", self.input_scaling, input_count)),
            NetworkSum(self.networks, _validate_bypass(self.bypass, input_count, output_count)),
            *emit_unscaling(_validate_scaling("output_scaling", self.output_scaling, output_count)),
        ]
        names, ranges = (self.input_names, self.output_names), (self.input_range, self.output_range)
        return InferenceGraph(operations, *names, self.classes, *ranges)

    def _make_ensemble(self) -> Ensemble:
        return self._make_graph().make_ensemble()


def _validate_networks(networks: Sequence[Network]) -> tuple[int, int, bool]:
    """Return their common input count and output count, and whether they classify."""
    if not isinstance(networks, Sequence) or not all(isinstance(n, Network) for n in networks):
        raise TypeError(f"networks must be a list of Network, not {networks!r}")
    signatures = {(net.sizes[0], net.sizes[-1], net.output == "softmax") for net in networks}
    if len(signatures) != 1:
        raise ValueError(
            f"networks must be one or more with the same inputs and outputs, not {list(networks)}"
        )
    return signatures.pop()


def _validate_scaling(name: str, scaling: Scaling | None, columns: int) -> Scaling:
    if scaling is None:
        return make_identity_scaling(columns)
    if not isinstance(scaling, Scaling):
        raise TypeError(f"{name} must be a Scaling(center, scale), not {type(scaling).__name__}")
    if len(scaling.center) != columns:
        raise ValueError(f"{name} has {len(scaling.center)} columns, but the networks {columns}")
    return scaling


def _validate_bypass(bypass: Network | None, inputs: int, outputs: int) -> Network | None:
    if bypass is None:
        return None
    is_linear = isinstance(bypass, Network) and bypass.output == "linear"
    if is_linear and bypass.sizes == (inputs, outputs):
        return bypass
    raise ValueError(f"bypass must be a linear Network(({inputs}, {outputs})), not {bypass!r}")


def _validate_classes(classes: Sequence[Any] | NDArray[Any] | None, outputs: int) -> NDArray[Any]:
    if classes is None:
        return np.arange(outputs)
    if len(classes) != outputs or len(set(classes)) != outputs:
        raise ValueError(f"classes must be {outputs} distinct labels, not {classes!r}")
    return classes.copy() if isinstance(classes, np.ndarray) else make_class_array(classes)


def _validate_names(
    side: str, names: Sequence[Hashable] | None, count: int
) -> tuple[Hashable, ...] | None:
    if isinstance(names, str):
        raise TypeError(f"{side}_names must be a list of names, not {names!r}")
    if names is not None and len(names) != count:
        raise ValueError(f"{side}_names has {len(names)} names for {count} {side}s")
    return None if names is None else tuple(names)


def _validate_range(
    side: str, bounds: tuple[ArrayLike, ArrayLike] | None, count: int
) -> tuple[Array, Array] | None:
    if bounds is None:
        return None
    if len(bounds) != 2:
        raise ValueError(f"{side}_range must be a pair (low, high), but has {len(bounds)} items")
    low, high = (read_vector(f"each end of {side}_range", bound, count) for bound in bounds)
    if (low > high).any():
        raise ValueError(f"{side}_range of {side} {(low > high).argmax()} has low above high")
    return low, high
