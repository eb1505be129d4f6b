import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import Network
from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import Case, network_cases, run_trainer


@given(network_cases(), st.sampled_from([0.0, 0.6]), st.sampled_from([0.0, 0.3]))
def test_epochs_match_a_reference(case, momentum, decay):
    case.x, case.y, case.omega = case.x[:9], case.y[:9], case.omega[:9]
    w, velocity, rate = case.net.weights.copy(), 0.0, 0.002
    for n in [*range(len(case.x))] * 2:
        sample_case = Case(
            case.net, case.x[n : n + 1], case.y[n : n + 1], case.omega[n : n + 1], None
        )
        velocity = momentum * velocity - rate * sample_case.compute_half_gradient(
            w, decay / len(case.x)
        )
        w += velocity
    settings = k.BackpropSettings(rate=rate, momentum=momentum, shuffle=0, decay=decay)
    run_trainer("backprop", case, settings, k.StopRules(max_iter=2))
    oracle.assert_close(case.net.weights, w, 1e-12)


def record_sample_orders(count, seed, epochs):
    """At a rate of 1, and with inputs of 0, the bias becomes each target in turn."""
    net = Network((1, 1), weights=[0, 0])
    case = Case(
        net, np.zeros((count, 1)), np.arange(count)[:, None] + 0.0, k.UNWEIGHTED, k.Tiling()
    )
    records = k.BackpropSettings(rate=1, seed=seed), k.StopRules(pause_after=1), k.State()
    arguments = (
        *case.data,
        case.anchor,
        *records,
        k.make_history(1),
        *case.make_workspace(k.backprop_work_size),
    )
    biases = []
    for _ in range(1 + count * epochs):
        k.backprop_train(*arguments)
        biases.append(net.weights[0])
    return np.reshape(biases[1:], (epochs, count)).astype(int)


@given(st.integers(2, 150), st.integers(0, 2**63 - 1))
def test_a_shuffled_epoch_takes_each_sample_once(count, seed):
    assert sorted(record_sample_orders(count, seed, 1)[0]) == [*range(count)]


def test_shuffled_orders_are_uncorrelated():
    orders = np.vstack(
        [np.arange(1000), *(record_sample_orders(1000, seed, 4) for seed in range(4))]
    )
    assert np.abs(np.corrcoef(orders) - np.eye(17)).max() < 0.15
    assert np.abs(np.corrcoef(orders[1:, 1:].ravel(), orders[1:, :-1].ravel())[0, 1]) < 0.05
