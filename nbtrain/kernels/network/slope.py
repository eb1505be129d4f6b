"""The slope of an output neuron: its derivative f', or the secant (Wilamowski, section 4).

    secant = (d - o) / (f⁻¹(d) - net)

joins the output o to the target d, so it does not vanish where the neuron saturates. Each bounded
activation is tanh(a net), scaled to its range. For tanh itself, with z = f⁻¹(d) - net,

    secant = (1 - d o) tanh(z) / z

which does not cancel as o nears d, but tends to f'.
"""

import math

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector
from nbtrain.kernels.linalg.elementary import tanh
from nbtrain.kernels.linalg.matmul import multiply_vector_matrix
from nbtrain.kernels.linalg.vectors import fill

from .activations import Activation, get_tanh_factor, scale_by_slope
from .layout import Shape, get_layer_offset, get_signal_offset
from .rows import Rows

TARGET_LIMIT = (
    0.99  # the fraction of the range to which a target on or past an asymptote is clipped
)


@helper
def is_valid_slope(shape: Shape, secant: int) -> bool:
    """The secant needs a bounded output."""
    top = shape[len(shape) - 1]
    return (
        secant == 0
        or top.activation == Activation.LOGISTIC
        or get_tanh_factor(top.activation, 1) > 0
    )


@helper
def compute_output_slopes(
    rows: Rows,
    weights: ConstVector,
    secant: int,
    first: int,
    signals: ConstMatrix,
    c: int,
    slopes: Vector,
) -> None:
    """Write the slopes of output c, for the block of samples from `first`."""
    top = len(rows.shape) - 1
    layer = rows.shape[top]
    output_offset = get_signal_offset(rows.shape, top)
    if secant == 0:
        fill(1.0, slopes)
        scale_by_slope(
            layer.activation, layer.gain, signals[output_offset + 1 + c][: len(slopes)], slopes
        )
        return
    # The net cannot be recovered from a saturated output, so it is computed again.
    fan_in = rows.shape[top - 1].neurons + 1
    neuron_weights = weights[get_layer_offset(rows.shape, top) + c * fan_in :]
    multiply_vector_matrix(
        neuron_weights, 1, signals[output_offset - fan_in : output_offset], slopes
    )
    logistic = layer.activation == Activation.LOGISTIC  # (1 + tanh(net / 2)) / 2
    a = 0.5 if logistic else get_tanh_factor(layer.activation, layer.gain)
    midpoint = 0.5 if logistic else 0.0
    amplitude = 1.0 - midpoint
    for s in range(len(slopes)):
        d = (rows.y[first + s, c] - midpoint) / amplitude
        d = d if math.fabs(d) < 1.0 else math.copysign(TARGET_LIMIT, d)  # finite for NaN too
        z = math.atanh(d) - a * slopes[s]
        slopes[s] = (
            a * amplitude * (1.0 - d * tanh(a * slopes[s])) * (tanh(z) / z if z != 0 else 1.0)
        )
