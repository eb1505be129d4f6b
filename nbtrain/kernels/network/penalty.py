"""The weight penalty, decay ‖w - anchor‖². An empty `anchor` stands for zeros."""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.types import ConstVector, Vector
from nbtrain.kernels.linalg.vectors import add_scaled, dot


@kernel
def compute_squared_distance(weights: ConstVector, anchor: ConstVector) -> float:
    total = dot(weights, weights) if len(anchor) == 0 else 0.0
    for n in range(len(anchor)):
        total += (weights[n] - anchor[n]) * (weights[n] - anchor[n])
    return total


@helper
def add_penalty_gradient(
    decay: float, weights: ConstVector, anchor: ConstVector, gradient: Vector
) -> None:
    """Add half the penalty's gradient to the start of `gradient`."""
    add_scaled(decay, weights, gradient[: len(weights)])
    add_scaled(-decay, anchor, gradient[: len(anchor)])
