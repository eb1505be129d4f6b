"""Networks in plain NumPy. Derivatives come from the forward pass alone, by a complex step."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np


def logistic(net):
    """Return 1 / (1 + exp(-net)), for real or complex `net`, without overflow."""
    exponential = np.exp(np.where(net.real > 0, -net, net))
    return np.where(net.real > 0, 1, exponential) / (1 + exponential)


def softplus(net):
    """Return log(1 + exp(net)), for real or complex `net`, without overflow."""
    exponential = np.exp(np.where(net.real > 0, -net, net))
    return np.where(net.real > 0, net, 0) + np.log(1 + exponential)


FUNCTIONS = {
    "linear": lambda net, gain: net,
    "tanh": lambda net, gain: np.tanh(net),
    "logistic": lambda net, gain: logistic(net),
    "bipolar": lambda net, gain: 2 * logistic(gain * net) - 1,
    "softplus": lambda net, gain: softplus(net),
    "relu": lambda net, gain: np.where(net.real > 0, net, 0),
}
INVERSES = {
    "tanh": lambda value, gain: np.arctanh(value),
    "logistic": lambda value, gain: np.log(value / (1 - value)),
    "bipolar": lambda value, gain: np.log((1 + value) / (1 - value)) / gain,
}


def softmax(nets):
    powers = np.exp(nets - nets.real.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def compute_outputs(net, weights, x):
    """Return the outputs for `x` of the architecture of `net` with `weights`."""
    signal, start = x, 0
    for (inputs, neurons), name in zip(
        pairwise(net.sizes), [*net.activation, net.output], strict=True
    ):
        layer = weights[start : start + neurons * (inputs + 1)].reshape(neurons, inputs + 1)
        nets = layer[:, 0] + signal @ layer[:, 1:].T
        signal = softmax(nets) if name == "softmax" else FUNCTIONS[name](nets, net.gain)
        start += layer.size
    return signal


def compute_jacobian(net, weights, x):
    """Return the Jacobian: a row per sample and output, and a column per weight."""
    steps = 1e-30j * np.eye(len(weights))
    return np.array([compute_outputs(net, weights + s, x).imag.ravel() / 1e-30 for s in steps]).T


def compute_secant_jacobian(net, weights, x, y):
    """Return the Jacobian with the output-to-target secant in place of the derivative."""
    linear_output_net = SimpleNamespace(
        sizes=net.sizes, activation=net.activation, output="linear", gain=net.gain
    )
    net_difference = INVERSES[net.output](y, net.gain) - compute_outputs(
        linear_output_net, weights, x
    )
    secant = np.nan_to_num((y - compute_outputs(net, weights, x)) / net_difference)
    return secant.reshape(-1, 1) * compute_jacobian(linear_output_net, weights, x)


def compute_second_derivative(net, weights, direction, x):
    """Return the second directional derivative of the outputs along `direction`."""

    def compute_slope(t):
        return compute_outputs(net, weights + (t + 1e-30j) * direction, x).imag.ravel() / 1e-30

    return (compute_slope(1e-6) - compute_slope(-1e-6)) / 2e-6


def compute_central_differences(function, weights):
    steps = 1e-6 * np.eye(len(weights))
    return np.array([(function(weights + s) - function(weights - s)) / 2e-6 for s in steps]).T


def update_dfp(H, dw, dg):
    """Stanevski and Tsvetkov, eq. 16."""
    return H + np.outer(dw, dw) / (dw @ dg) - H @ np.outer(dg, dg) @ H / (dg @ H @ dg)


def update_bfgs(H, dw, dg):
    """Eq. 17 and 18."""
    U = dw / (dw @ dg) - H @ dg / (dg @ H @ dg)
    return update_dfp(H, dw, dg) + dg @ H @ dg * np.outer(U, U)


UPDATES = {"dfp": update_dfp, "bfgs": update_bfgs}


def assert_close(actual, expected, tolerance):
    """Compare with `tolerance` relative to the largest entry, to allow for cancellation."""
    scale = 1 + np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)
