import numpy as np
import pytest

from nbtrain import kernels as k
from tests import oracle

GAIN = 0.7
LIMITS = {
    "linear": [-np.inf, np.inf],
    "tanh": [-1, 1],
    "logistic": [0, 1],
    "bipolar": [-1, 1],
    "softplus": [0, np.inf],
    "relu": [0, np.inf],
}


@pytest.mark.parametrize("activation", [k.Activation[name.upper()] for name in LIMITS])
def test_activation_values_and_derivatives_match_oracle(activation):
    nets = np.linspace(-30, 30, 1000)
    expected = oracle.FUNCTIONS[activation.name.lower()](nets + 1e-30j, GAIN)
    signals, slopes = nets.copy(), np.full(len(nets), 2.0)
    assert k.activate(activation, GAIN, signals) == k.Status.OK
    assert k.scale_by_slope(activation, GAIN, signals, slopes) == k.Status.OK
    np.testing.assert_allclose(signals, expected.real, rtol=1e-15, atol=1e-15)
    np.testing.assert_allclose(slopes, 2 * expected.imag / 1e-30, atol=1e-14)


@pytest.mark.parametrize("activation", [k.Activation[name.upper()] for name in LIMITS])
def test_nan_and_infinity_pass_through_vector_lanes(activation):
    values = np.tile([np.nan, -np.inf, np.inf], 50)
    k.activate(activation, GAIN, values)
    np.testing.assert_equal(values, np.tile([np.nan, *LIMITS[activation.name.lower()]], 50))


@pytest.mark.parametrize(("activation", "gain"), [(-1, 1.0), (6, 1.0), (3, 0.0), (3, np.nan)])
def test_invalid_activation_or_gain_returns_bad_settings(activation, gain):
    values = np.ones(3)
    assert k.activate(activation, gain, values) == k.Status.BAD_SETTINGS
    assert k.scale_by_slope(activation, gain, values, values) == k.Status.BAD_SETTINGS
