"""The affine map of `Scaling`: raw = center + scale · scaled. A scale of 0 marks a constant."""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix


@helper
def normalize_value(center: float, scale: float, raw: float) -> float:
    return (raw - center) / scale if scale != 0.0 else 0.0


@helper
def denormalize_value(center: float, scale: float, scaled: float) -> float:
    return center + scale * scaled


@kernel
def normalize_rows(center: ConstVector, scale: ConstVector, raw: ConstMatrix, out: Matrix) -> None:
    """Apply `normalize_value` to each column. NumPy broadcasts slowly across short rows."""
    for row in range(len(raw)):
        for j in range(len(center)):
            out[row, j] = normalize_value(center[j], scale[j], raw[row, j])
