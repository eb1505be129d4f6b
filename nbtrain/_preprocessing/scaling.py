"""The map between raw units and a network's, for values, derivatives and deviations."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nbtrain._data.ingestion import read_table, read_vector
from nbtrain._data.types import Array

from .operations import (
    ApplyTransform,
    Denormalize,
    InvertTransform,
    Normalize,
    ScalingOperation,
    evaluate_operations,
)
from .transforms import TRANSFORMS, Transform


class Scaling:
    """raw = center + scale · scaled, for each column.

    A scale of 0 marks a constant column: it scales to 0 whatever its value, and unscales to its
    center.
    """

    def __init__(self, center: ArrayLike, scale: ArrayLike) -> None:
        self.center = read_vector("center", center)
        self.scale = read_vector("scale", scale, len(self.center))
        # Pairs of a column and the transform that precedes its affine map
        self._transforms: tuple[tuple[int, Transform], ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("center", "scale") and name in vars(self):  # a model may refer to the array
            raise AttributeError(f"{name} cannot be replaced: make a new Scaling")
        super().__setattr__(name, value)

    def apply(self, raw: ArrayLike) -> Array:
        """Convert `raw`, whose columns are taken by position, to a network's units."""
        values = read_table("raw", raw, len(self.center)).values
        return scale_rows(self, values).reshape(np.shape(raw))

    def invert(self, scaled: ArrayLike) -> Array:
        """The inverse of `apply`."""
        values = read_table("scaled", scaled, len(self.center)).values
        return unscale_rows(self, values).reshape(np.shape(scaled))

    def __repr__(self) -> str:
        fields = (f"{name}={value}" for name, value in serialize_scaling(self).items())
        return f"Scaling({', '.join(fields)})"


def make_scaling(
    center: ArrayLike, scale: ArrayLike, transforms: Sequence[str | None] | None = None
) -> Scaling:
    """The inverse of `serialize_scaling`. `transforms` has a name or None for each column."""
    scaling = Scaling(center, scale)
    if transforms is not None:
        if len(transforms) != len(scaling.center):
            raise ValueError(
                f"transforms must have {len(scaling.center)} items, not {transforms!r}"
            )
        scaling._transforms = tuple(
            (column, TRANSFORMS.resolve("transforms", name)())
            for column, name in enumerate(transforms)
            if name is not None
        )
    return scaling


def serialize_scaling(scaling: Scaling) -> dict[str, Any]:
    fields = {"center": scaling.center.tolist(), "scale": scaling.scale.tolist()}
    if names := {column: transform.name for column, transform in scaling._transforms}:
        fields["transforms"] = [names.get(column) for column in range(len(scaling.center))]
    return fields


def make_identity_scaling(column_count: int) -> Scaling:
    return Scaling(np.zeros(column_count), np.ones(column_count))


def is_identity(scaling: Scaling) -> bool:
    return not (scaling.center.any() or (scaling.scale != 1).any() or scaling._transforms)


def compose_scalings(first: Scaling, second: Scaling) -> Scaling:
    """Return the scaling that applies `first`, and then `second`, which must be affine."""
    composed = Scaling(first.center + first.scale * second.center, first.scale * second.scale)
    composed._transforms = first._transforms
    return composed


def emit_scaling(scaling: Scaling) -> list[ScalingOperation]:
    """Return the graph operations from raw units to a network's."""
    transforms = [ApplyTransform(*item) for item in scaling._transforms]
    return [*transforms, Normalize(scaling.center, scaling.scale)]


def emit_unscaling(scaling: Scaling) -> list[ScalingOperation]:
    """Return the graph operations from a network's units to raw units."""
    transforms = [InvertTransform(*item) for item in scaling._transforms]
    return [Denormalize(scaling.center, scaling.scale), *transforms]


def scale_rows(scaling: Scaling, raw: Array) -> Array:
    return evaluate_operations(emit_scaling(scaling), raw)


def unscale_rows(scaling: Scaling, scaled: Array) -> Array:
    return evaluate_operations(emit_unscaling(scaling), scaled)


def scale_deviations(scaling: Scaling, deviations: Array) -> Array:
    """Convert the magnitudes of differences to a network's units. A constant's are not changed."""
    return deviations / np.where(scaling.scale == 0, 1, np.abs(scaling.scale))


def unscale_deviations(scaling: Scaling, deviations: Array) -> Array:
    """Convert such magnitudes from a network's units; for a column with a transform, to its."""
    return deviations * np.abs(scaling.scale)


def unscale_intervals(scaling: Scaling, scaled: Array, half_widths: Array) -> tuple[Array, Array]:
    """Return raw bounds around `scaled`. `half_widths` has the units of `unscale_deviations`."""
    denormalize, *transforms = emit_unscaling(scaling)
    center = denormalize.evaluate(scaled)
    a, b = (evaluate_operations(transforms, center + sign * half_widths) for sign in (-1, 1))
    return np.minimum(a, b), np.maximum(a, b)


def unscale_jacobian(
    jacobian: Array,
    inputs: Scaling,
    raw_x: Array,
    outputs: Scaling,
    predict: Callable[[Array], Array],
) -> Array:
    """Convert derivatives, shaped (rows, outputs, inputs), of `predict` at the inputs `raw_x`."""
    jacobian = jacobian * outputs.scale[:, None] / np.where(inputs.scale == 0, np.inf, inputs.scale)
    for j, transform in inputs._transforms:
        jacobian[:, :, j] *= transform.differentiate(raw_x[:, j, None])
    for c, transform in outputs._transforms:
        jacobian[:, c] /= transform.differentiate(predict(raw_x)[:, c, None])
    return jacobian
