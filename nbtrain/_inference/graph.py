"""A model as a flat list of operations with metadata: the only input of every exporter."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from nbtrain._data.types import Array, Names
from nbtrain._preprocessing.operations import (
    ApplyTransform,
    Denormalize,
    InvertTransform,
    Normalize,
    ScalingOperation,
)

from .ensemble import Ensemble
from .network import Network


class NetworkSum(NamedTuple):
    """The mean of the outputs of `networks`, plus those of any `bypass`."""

    networks: Sequence[Network]
    bypass: Network | None

    @property
    def members(self) -> list[Network]:
        return [*self.networks] if self.bypass is None else [*self.networks, self.bypass]

    @property
    def factors(self) -> list[float]:
        """Of each member's outputs."""
        return [1 / len(self.networks)] * len(self.networks) + [1.0] * (self.bypass is not None)


type Operation = ScalingOperation | NetworkSum


class InferenceGraph(NamedTuple):
    """The operations, followed by the metadata of a `Model`.

    Their order is: any ApplyTransform, Normalize, NetworkSum, Denormalize, any InvertTransform.
    """

    operations: Sequence[Operation]
    input_names: Names | None
    output_names: Names | None
    classes: NDArray[Any] | None
    input_range: tuple[Array, Array] | None
    output_range: tuple[Array, Array] | None

    def find_operations[T](self, operation_type: type[T]) -> list[T]:
        return [operation for operation in self.operations if isinstance(operation, operation_type)]

    def evaluate(self, raw: Array) -> Array:
        """Return the predictions or probabilities for C-contiguous rows, in float64."""
        return self.make_ensemble().run(raw)[0]

    def make_ensemble(self) -> Ensemble:
        [network_sum] = self.find_operations(NetworkSum)
        return Ensemble(
            [*self.find_operations(ApplyTransform), *self.find_operations(Normalize)],
            network_sum.members,
            len(network_sum.networks),
            [*self.find_operations(Denormalize), *self.find_operations(InvertTransform)],
        )
