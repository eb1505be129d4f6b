"""Models of each type, with test inputs."""

import functools

import numpy as np
import pandas as pd

import nbtrain
from nbtrain import Model, Network, Scaling


def make_inputs(columns, rows=200):
    return np.random.default_rng(columns).uniform(-1, 1, (rows, columns))


def make_default_fit():
    x = np.linspace(0, 6, 200)[:, None]
    return nbtrain.fit(x, 100 * np.sin(x[:, 0]) + 30 * x[:, 0]), x


def make_named_table():
    """The inputs and outputs have widely different scales, and one input is constant."""
    u = make_inputs(3)
    x = pd.DataFrame({"Pa": 101325 + 50 * u[:, 0], "A": 1e-9 * u[:, 1], "°C": 20 * u[:, 2], "k": 7})
    y = pd.DataFrame({"big": 1e6 * np.sin(2 * u[:, 0]) * u[:, 1], "small": 1e-6 * np.exp(u[:, 2])})
    return nbtrain.fit(x, y, hidden=(6, 5), restarts=3, max_iter=50), x.to_numpy()


def make_classifier():
    x = 10 * make_inputs(2)
    labels = np.select([np.hypot(*x.T) < 6, x[:, 0] > 0], ["inside", "right"], "left")
    return nbtrain.fit(x, labels, hidden=6, restarts=3), x


def make_linear():
    x = make_inputs(5)
    return nbtrain.fit(x, x @ np.arange(5.0), hidden=()), x


def make_mixed_networks():
    networks = [
        Network((3, 5, 4, 2), ["relu", "softplus"], "logistic", seed=1),
        Network((3, 9, 2), "bipolar", "tanh", seed=2, gain=1.7),
        Network((3, 9, 2), "bipolar", "tanh", seed=3, gain=0.6),
        Network((3, 2, 1, 7, 2), ["linear", "logistic", "tanh"], "softplus", seed=4),
    ]
    scalings = Scaling([1, 0, -1], [-2, 1, 0.5]), Scaling([0.1, -3], [2, -4])
    return Model(networks, *scalings, bypass=Network((3, 2))), 4 * make_inputs(3)


def make_saturated_softmax():
    net = Network((2, 4, 3), "relu", "softmax", seed=3)
    net.weights *= 3
    return Model([net], classes=[10, 20, 30]), np.vstack(
        [make_inputs(2), [[300, -300], [-300, 300]]]
    )


MODELS = {
    make.__name__.removeprefix("make_"): functools.cache(make)
    for make in (
        make_default_fit,
        make_named_table,
        make_classifier,
        make_linear,
        make_mixed_networks,
        make_saturated_softmax,
    )
}
