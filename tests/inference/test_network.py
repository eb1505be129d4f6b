import pickle

import numpy as np
import pytest

from nbtrain import Network
from tests import oracle


def test_layers_are_views_in_the_order_of_index():
    net = Network((2, 3, 2), weights=np.arange(17))
    assert net.layer(1).shape == (3, 3)
    assert net.layer(2)[1, 3] == net.index(2, 2, 3) == 16
    net.layer(2)[0, 0] = -1
    assert net.weights[net.index(2, 1, 0)] == -1


def test_from_layers_matches_numpy_forward_pass():
    random = np.random.default_rng(0)
    w1, b1, w2, b2 = (random.normal(size=size) for size in [(4, 3), 4, (2, 4), 2])
    x = random.normal(size=(700, 3))
    net = Network.from_layers([(w1, b1), (w2, b2)])
    assert net.sizes == (3, 4, 2)
    oracle.assert_close(net.predict(x), np.tanh(x @ w1.T + b1) @ w2.T + b2, 1e-14)


def test_each_layer_has_its_own_activation():
    net = Network((1, 1, 1, 1), ["relu", "bipolar"], "logistic", gain=3, weights=[0, 1] * 3)
    expected = 1 / (1 + np.exp(-(2 / (1 + np.exp(-3 * np.array([[0], [0.5]]))) - 1)))
    oracle.assert_close(net.predict([-2, 0.5]), expected, 1e-15)


def test_empty_input_gives_empty_prediction():
    assert Network((2, 3, 4)).predict(np.empty((0, 2))).shape == (0, 4)


def test_weights_are_copied_in():
    weights = np.zeros(3)
    net = Network((2, 1), weights=weights)
    view = net.layer(1)
    net.weights = [1, 2, 3]
    assert not weights.any()
    assert view.tolist() == [[1, 2, 3]]


def test_initial_weights_follow_seed_and_distribution():
    sizes = (100, 400, 50)
    net = Network(sizes, seed=1)
    assert [net.layer(m).std() for m in (1, 2)] == pytest.approx([0.1, 0.05], rel=0.02)
    np.testing.assert_array_equal(net.weights, Network(sizes, seed=1).weights)
    assert (net.weights != Network(sizes, seed=2).weights).all()
    uniform = Network(sizes, init_range=0.3).weights
    assert np.quantile(uniform, [0, 0.25, 1]) == pytest.approx([-0.3, -0.15, 0.3], abs=0.005)


def test_pickle_round_trip_preserves_predictions():
    net = Network((1, 3, 1), "bipolar", gain=0.5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(net)).predict([2]), net.predict([2]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Network((3,)), "at least the inputs and the outputs"),
        (lambda: Network(3), "sizes must be a sequence"),
        (lambda: Network((3, 0, 1)), r"sizes\[1\] must be at least 1"),
        (lambda: Network((3, 2.5, 1)), r"sizes\[1\] must be an integer"),
        (lambda: Network((10**30, 1)), "exceed the limit"),
        (lambda: Network((10**5, 10**5)), "exceed the limit"),
        (lambda: Network((1, 2, 1), "sigmoid"), "activation must be one of .*'logistic'"),
        (lambda: Network((1, 2, 1), ["tanh", "relu"]), "2 names for 1 hidden"),
        (lambda: Network((1, 2, 1), gain=2), "gain applies only"),
        (lambda: Network((1, 2, 1), "bipolar", gain=0), "gain must be above 0"),
        (lambda: Network((2, 1), weights=[1, 2]), "weights must be a vector of length 3"),
        (lambda: Network((2, 1), weights=[1, np.nan, 2]), "weights at row 1, column 0 is NaN"),
        (lambda: Network((2, 1), weights=[1, 2, 3], init_range=1), "not both"),
        (lambda: Network((2, 1)).index(1, 1, 3), r"no weight w\[1,1,3\]"),
        (lambda: Network.from_layers([(np.ones((3, 2)), np.ones(2))]), r"b of layers\[0\]"),
        (lambda: Network.from_layers([([[1]], [0]), ([[1, 2]], [0])]), r"W of layers\[1\]"),
        (lambda: Network((2, 1)).predict([1, 2]), "a table of one row"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
