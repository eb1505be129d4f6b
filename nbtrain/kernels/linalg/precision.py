"""Every constant that depends on the real type: for double, which Python uses, and for float."""

import math

import numpy as np

from nbtrain.kernels._jit.intrinsics import select_by_precision

EPSILON = select_by_precision(2.0**-52, 2.0**-23)

# The relative rounding error of an objective, which depends on the order of its sum.
SUM_ERROR = 8 * EPSILON

# The relative decrease of the objective that counts as progress. In float, 1000 EPSILON would be
# a significant decrease.
MIN_PROGRESS = select_by_precision(1000 * EPSILON, 10 * EPSILON)

# The minimum cosine at which an angle is acute despite the rounding of gradient differences.
MIN_COSINE = select_by_precision(1e-10, 1e-5)

# ln 2 in two parts. The high part ends in zero bits, so its product with an exponent is exact.
LN2_HIGH = select_by_precision(float.fromhex("0x1.62e42fee00000p-1"), float.fromhex("0x1.62e4p-1"))
LN2_LOW = select_by_precision(
    float.fromhex("0x1.a39ef35793c76p-33"), float.fromhex("0x1.7f7d1cp-20")
)

# exp(±EXP_RANGE) rounds to infinity and 0; tanh(SATURATION) rounds to 1.
EXP_RANGE = select_by_precision(746.0, 105.0)
SATURATION = select_by_precision(20.0, 10.0)

# (exp(r) - 1 - r) / r² in powers of r, with the terms that matter for |r| ≤ ln(2) / 2
EXP_TERMS = select_by_precision(12, 6)
EXP_SERIES = np.array([1 / math.factorial(n + 2) for n in range(EXP_TERMS)])

# atanh(s) / s in powers of s², for s ≤ 1/3
ATANH_TERMS = select_by_precision(16, 7)
ATANH_SERIES = np.array([1 / (2 * n + 1) for n in range(ATANH_TERMS)])
