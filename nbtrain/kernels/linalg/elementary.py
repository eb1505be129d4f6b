"""exp, tanh and ln(1 + u) in straight-line arithmetic, so that loops over them vectorise.

exp and tanh split x = n ln 2 + r, with |r| ≤ ln(2) / 2, and approximate exp(r). Every comparison
is false for NaN, so NaN propagates. Each function is short enough for LLVM to inline.
"""

import math

from nbtrain.kernels._jit.decorators import kernel
from nbtrain.kernels._jit.intrinsics import exp2_integer, round_to_integer

from .precision import (
    ATANH_SERIES,
    ATANH_TERMS,
    EXP_RANGE,
    EXP_SERIES,
    EXP_TERMS,
    LN2_HIGH,
    LN2_LOW,
    SATURATION,
)

LOG2_E = 1 / math.log(2)
HALF_LN2 = math.log(2) / 2


@kernel
def exp(x: float) -> float:
    """Return e to the power `x`, within 4 ulp."""
    x = EXP_RANGE if x > EXP_RANGE else x
    x = -EXP_RANGE if x < -EXP_RANGE else x
    n = round_to_integer(x * LOG2_E)
    r = (x - n * LN2_HIGH) - n * LN2_LOW
    series = float(EXP_SERIES[EXP_TERMS - 1])
    for term in range(EXP_TERMS - 2, -1, -1):
        series = series * r + EXP_SERIES[term]
    half = round_to_integer(0.5 * n)  # 2^n may be out of range where the result is not
    return (1.0 + (r + r * r * series)) * exp2_integer(half) * exp2_integer(n - half)


@kernel
def tanh(x: float) -> float:
    """Return the hyperbolic tangent, within 4 ulp.

    It is (E - 1) / (E + 1), for E = exp(2|x|) = 2ⁿ exp(r). Padé's ratio for exp(r), (even + odd) /
    (even - odd), shares that one division.
    """
    magnitude = math.fabs(x)
    magnitude = SATURATION if magnitude > SATURATION else magnitude
    n = round_to_integer(magnitude * (2.0 * LOG2_E))
    h = magnitude - n * HALF_LN2  # r / 2
    hh = h * h
    even = 1.0 + hh * (5.0 / 11.0 + hh * (2.0 / 99.0 + hh * (1.0 / 10395.0)))
    odd = h + h * hh * (4.0 / 33.0 + hh * (1.0 / 495.0))
    excess = (exp2_integer(n) - 1.0) * (even + odd) + 2.0 * odd  # (E - 1) (even - odd)
    return math.copysign(excess / (excess + 2.0 * (even - odd)), x)


@kernel
def log_1p(u: float) -> float:
    """Return ln(1 + u) = 2 atanh(u / (2 + u)), for 0 ≤ u ≤ 1."""
    s = u / (2.0 + u)
    series = float(ATANH_SERIES[ATANH_TERMS - 1])
    for term in range(ATANH_TERMS - 2, -1, -1):
        series = series * (s * s) + ATANH_SERIES[term]
    return 2.0 * s * series
