import math

import mpmath
import numpy as np
import pytest

from nbtrain import kernels as k

RANDOM = np.random.default_rng(0)
# The full range, near zero, tiny, and where the range reduction switches.
POINTS = np.concatenate(
    [
        RANDOM.uniform(-745, 709.7, 2000),
        RANDOM.uniform(-20, 20, 3000),
        RANDOM.uniform(-1, 1, 3000),
        [9.359359565948242],
        10 ** RANDOM.uniform(-320, 0, 1000),
        np.outer(np.arange(-60, 61) * math.log(2) / 4, [1 - 1e-15, 1, 1 + 1e-15]).ravel(),
    ]
)


def measure_max_ulp_error(values, exact):
    with mpmath.workprec(120):
        exact_values = [exact(mpmath.mpf(x)) for x in POINTS]
        pairs = zip(values, exact_values, strict=True)
        return max(
            abs(value - exact_value) / math.ulp(float(exact_value)) for value, exact_value in pairs
        )


def test_exp_is_within_4_ulp():
    assert measure_max_ulp_error(map(k.exp, POINTS), mpmath.exp) <= 4


def test_scalar_and_vectorised_tanh_are_within_4_ulp():
    vectorised = POINTS.copy()
    k.activate(k.Activation.TANH, 1.0, vectorised)
    assert measure_max_ulp_error(map(k.tanh, POINTS), mpmath.tanh) <= 4
    assert measure_max_ulp_error(vectorised, mpmath.tanh) <= 4


@pytest.mark.parametrize(
    ("x", "exp", "tanh"),
    [
        (math.nan, math.nan, math.nan),
        (math.inf, math.inf, 1.0),
        (-math.inf, 0.0, -1.0),
        (709.79, math.inf, 1.0),
        (-1e300, 0.0, -1.0),
        (-0.0, 1.0, -0.0),
    ],
)
def test_exp_and_tanh_handle_special_values(x, exp, tanh):
    np.testing.assert_equal([k.exp(x), k.tanh(x)], [exp, tanh])
