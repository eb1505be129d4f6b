"""The operations of an inference graph that a `Scaling` consists of. Each maps rows to rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nbtrain._data.types import Array
from nbtrain.kernels.linalg.affine import denormalize_value, normalize_rows

from .transforms import Transform


class Normalize(NamedTuple):
    """(values - center) / scale, or 0 in a column whose scale is 0."""

    center: Array
    scale: Array

    def evaluate(self, values: Array) -> Array:
        result = np.empty(values.shape)
        normalize_rows(self.center, self.scale, np.ascontiguousarray(values, float), result)
        return result


class Denormalize(NamedTuple):
    """center + scale · values."""

    center: Array
    scale: Array

    def evaluate(self, values: Array) -> Array:
        return denormalize_value(*self, values)  # type: ignore[arg-type, return-value]


class ApplyTransform(NamedTuple):
    column: int
    transform: Transform

    @np.errstate(all="ignore")
    def evaluate(self, values: Array) -> Array:
        raw, result = values[:, self.column], values.copy()
        result[:, self.column] = self.transform.apply(raw)
        if (is_invalid := np.isfinite(raw) & ~np.isfinite(result[:, self.column])).any():
            raise ValueError(
                f"column {self.column} has the value {raw[is_invalid][0]}, "
                f"outside the domain of its {self.transform.name} transform"
            )
        return result


class InvertTransform(NamedTuple):
    column: int
    transform: Transform

    def evaluate(self, values: Array) -> Array:
        result = values.copy()
        result[:, self.column] = self.transform.invert(values[:, self.column])
        return result


type ScalingOperation = Normalize | Denormalize | ApplyTransform | InvertTransform


def evaluate_operations(operations: Iterable[ScalingOperation], values: Array) -> Array:
    for operation in operations:
        values = operation.evaluate(values)
    return values
