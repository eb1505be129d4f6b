import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import kernels as k
from nbtrain.kernels.network.backprop import sum_gradient
from tests import oracle
from tests.kernels.cases import (
    SingleShardBackend,
    make_case,
    make_nan_array,
    network_cases,
    run_trainer,
)

DOUBLING = k.LineSearch.DOUBLING


def search_line_doubling(case, w, direction, decay):
    def phi(t):
        return case.compute_objective(w + t * direction, decay)

    t = 1.0
    if phi(t) < phi(0):
        while phi(2 * t) < phi(t):
            t *= 2
        return t
    while not phi(t) < phi(0):
        t /= 2
    return t


def run_reference_steps(case, name, w, part, steps, decay, self_scaled=False):
    """QN1 and QN2 for w[part], in place."""
    inverse = np.eye(len(w[part]))
    for updated in range(steps):
        gradient, direction = case.compute_half_gradient(w, decay)[part], np.zeros(len(w))
        direction[part] = -inverse @ gradient
        step = direction * search_line_doubling(case, w, direction, decay)
        w += step
        step, change = step[part], case.compute_half_gradient(w, decay)[part] - gradient
        if name != "descent" and step @ change > 0:
            if self_scaled:
                tau = step @ np.linalg.solve(inverse, step) / (step @ change)
                inverse *= max(1, tau) if updated else 10 * tau
            inverse = oracle.UPDATES[name](inverse, step, change)


def make_deep_case(seed):
    names = ["tanh", "logistic", "linear"]
    return make_case((2, 3, 2, 3), names, 30, k.Tiling(block=16), weighted=True, seed=seed)


@pytest.mark.parametrize(
    ("name", "self_scaled"), [("descent", 0), ("dfp", 0), ("bfgs", 0), ("bfgs", 1)]
)
@pytest.mark.parametrize("decay", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_whole_network_steps_match_a_reference(name, self_scaled, decay, seed):
    case = make_deep_case(seed)
    w = case.net.weights.copy()
    run_reference_steps(case, name, w, slice(None), 8, decay, self_scaled)
    settings = k.SearchSettings(line_search=DOUBLING, self_scaled=self_scaled, decay=decay)
    _, history = run_trainer(name, case, settings, k.StopRules(max_iter=8))
    oracle.assert_close(case.net.weights, w, 1e-8)
    assert history["searches"].tolist() == [*range(9)]


@pytest.mark.parametrize(
    ("name", "steps"), [("descent", 1), ("descent", 0), ("dfp", 0), ("bfgs", 0)]
)
@pytest.mark.parametrize("seed", range(3))
def test_layerwise_epochs_match_a_reference(name, steps, seed):
    case = make_deep_case(seed)
    w = case.net.weights.copy()
    for start, stop in [(17, 26), (9, 17), (0, 9)] * 2:
        run_reference_steps(case, name, w, slice(start, stop), steps or stop - start, 0.03)
    settings = k.SearchSettings(
        layerwise=1, line_search=DOUBLING, self_scaled=0, steps_per_layer=steps, decay=0.03
    )
    _, history = run_trainer(name, case, settings, k.StopRules(max_iter=2))
    oracle.assert_close(case.net.weights, w, 1e-7)
    assert history["searches"].tolist() == ([0, 3, 6] if steps else [0, 26, 52])


@given(network_cases(), st.data())
def test_layer_gradient_skips_lower_layers(case, data):
    net, m = case.net, data.draw(st.integers(1, len(case.net.sizes) - 1))
    shard, gradient, expected = (
        SingleShardBackend(case),
        make_nan_array(len(net.weights)),
        np.zeros(len(net.weights)),
    )
    sum_gradient(shard, net.weights, m, gradient)
    part = slice(net.index(m, 1, 0), net.index(m, 1, 0) + net.layer(m).size)
    expected[part] = case.compute_half_gradient(net.weights)[part]
    oracle.assert_close(gradient, expected, 1e-12)
    deltas = shard.rows.work.reshape(-1, case.tiling.block + case.tiling.padding)[
        -sum(net.sizes[1:]) :
    ]
    assert np.isnan(deltas[: sum(net.sizes[1:m])]).all()


def test_layerwise_memory_follows_the_largest_layer():
    shape, tiling = k.make_shape((9, 10, 10, 1)), k.Tiling(padding=0)
    whole_network, layerwise = k.SearchSettings(), k.SearchSettings(layerwise=1)
    descent_size = k.descent_work_size(shape, whole_network, tiling)
    assert k.bfgs_work_size(shape, whole_network, tiling) - descent_size == 221 * (221 + 3)
    assert k.dfp_work_size(shape, layerwise, tiling) - descent_size == 110 * (110 + 3)
