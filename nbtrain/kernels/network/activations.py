"""The activations f, and their derivatives, written in terms of the signal v = f(net).

    activation   f(net)                        f'               f'' / f'
    linear       net                           1                0
    tanh         tanh(net)                     1 - v²           -2v
    logistic     1 / (1 + exp(-net))           v (1 - v)        1 - 2v
    bipolar      2 / (1 + exp(-gain net)) - 1  gain (1 - v²)/2  -gain v
    softplus     ln(1 + exp(net))              1 - exp(-v)      exp(-v)
    relu         max(net, 0)                   v > 0            0

The bipolar function is tanh(gain net / 2), so tanh is its case gain = 2.
"""

import math
from enum import IntEnum

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.types import ConstVector, Vector
from nbtrain.kernels.linalg.elementary import exp, log_1p, tanh
from nbtrain.kernels.status import Status


class Activation(IntEnum):
    LINEAR = 0
    TANH = 1
    LOGISTIC = 2
    BIPOLAR = 3
    SOFTPLUS = 4
    RELU = 5
    SOFTMAX = 6  # of the whole output layer


@helper
def get_tanh_factor(activation: int, gain: float) -> float:
    """Return the a for which the activation is tanh(a net), or 0 if there is none."""
    if activation == Activation.TANH:
        return 1.0
    return 0.5 * gain if activation == Activation.BIPOLAR else 0.0


@helper
def is_elementwise(activation: int, gain: float) -> bool:
    """Check for a valid activation other than softmax."""
    return activation >= 0 and activation < Activation.SOFTMAX and gain > 0.0


@kernel
def activate(activation: int, gain: float, values: Vector) -> int:
    """Replace each of `values` with f(value) (Stanevski, eq. 2; Wilamowski, eq. 18)."""
    if not is_elementwise(activation, gain):
        return Status.BAD_SETTINGS
    a = get_tanh_factor(activation, gain)
    if a > 0.0:
        for s in range(len(values)):
            values[s] = tanh(a * values[s])
    elif activation == Activation.LOGISTIC:
        for s in range(len(values)):
            values[s] = 1.0 / (1.0 + exp(-values[s]))
    elif activation == Activation.SOFTPLUS:
        for s in range(len(values)):
            net = values[s]
            values[s] = (net if net > 0.0 else 0.0) + log_1p(exp(-math.fabs(net)))
    elif activation == Activation.RELU:
        for s in range(len(values)):
            values[s] = 0.0 if values[s] < 0.0 else values[s]
    return Status.OK


@kernel
def scale_by_slope(activation: int, gain: float, signals: ConstVector, values: Vector) -> int:
    """Multiply each of `values` by f', given v = f(net) in `signals` (Wilamowski, eq. 19)."""
    if not is_elementwise(activation, gain):
        return Status.BAD_SETTINGS
    if len(signals) != len(values):
        return Status.BAD_SIZE
    a = get_tanh_factor(activation, gain)
    if a > 0.0:
        for s in range(len(values)):
            values[s] *= a * (1.0 - signals[s] * signals[s])
    elif activation == Activation.LOGISTIC:
        for s in range(len(values)):
            values[s] *= signals[s] * (1.0 - signals[s])
    elif activation == Activation.SOFTPLUS:
        for s in range(len(values)):
            values[s] *= 1.0 - exp(-signals[s])
    elif activation == Activation.RELU:
        for s in range(len(values)):
            values[s] *= 1.0 if signals[s] > 0.0 else 0.0
    return Status.OK


@helper
def add_curvature_term(
    activation: int, gain: float, signals: ConstVector, derivatives: ConstVector, values: Vector
) -> None:
    """Add (f'' / f') derivative² to each of `values`."""
    a = get_tanh_factor(activation, gain)
    if a > 0.0:
        for s in range(len(values)):
            values[s] -= 2.0 * a * signals[s] * derivatives[s] * derivatives[s]
    elif activation == Activation.LOGISTIC:
        for s in range(len(values)):
            values[s] += (1.0 - 2.0 * signals[s]) * derivatives[s] * derivatives[s]
    elif activation == Activation.SOFTPLUS:
        for s in range(len(values)):
            values[s] += exp(-signals[s]) * derivatives[s] * derivatives[s]
