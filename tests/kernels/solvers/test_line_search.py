import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nbtrain import kernels as k
from nbtrain.kernels.network.backprop import ALL
from nbtrain.kernels.solvers.line_search import Line, run_wolfe_search
from tests import oracle
from tests.kernels.cases import (
    SMOOTH_ACTIVATIONS,
    SingleShardBackend,
    make_case,
    make_nan_array,
    network_cases,
)


@pytest.mark.parametrize("curvature_tolerance", [0.9, 0.1])
@given(case=network_cases(SMOOTH_ACTIVATIONS), first=st.sampled_from([1e-9, 1e-3, 1.0, 100.0]))
def test_the_strong_wolfe_conditions_hold(curvature_tolerance, case, first):
    w, decay = case.net.weights, 0.1
    direction = case.compute_half_gradient(w, decay)

    def phi(t):
        point = w - t * direction
        return case.compute_objective(point, decay), -2 * case.compute_half_gradient(
            point, decay
        ) @ direction

    line = Line(
        ALL,
        decay,
        case.anchor,
        w,
        direction,
        make_nan_array(len(w)),
        make_nan_array(len(w) + case.y.shape[1]),
    )
    start, slope = phi(0)
    t = run_wolfe_search(SingleShardBackend(case), start, slope, first, curvature_tolerance, line)
    value, end_slope = phi(t)
    assert value <= start + 1e-4 * t * slope
    assert abs(end_slope) <= curvature_tolerance * abs(slope)
    np.testing.assert_allclose(line.point, w - t * direction, atol=1e-12)


def search_line(case, kernel, direction, *options):
    """Return the step length, and the weights, squared errors and gradient after the search."""
    shape, weights, *data = case.data
    state = (
        weights.copy(),
        case.compute_squared_errors(weights),
        case.compute_half_gradient(weights),
    )
    workspace = case.make_workspace(k.line_search_work_size)
    return kernel(shape, state[0], *data, direction, *options, *state[1:], *workspace), *state


SEARCHES = [(k.search_line_doubling, ()), (k.search_line_wolfe, (0.1,))]


@pytest.mark.parametrize(("kernel", "options"), SEARCHES)
@given(case=network_cases(SMOOTH_ACTIVATIONS))
def test_public_search_updates_weights_loss_and_gradient(kernel, options, case):
    initial = case.net.weights
    direction = case.compute_half_gradient(initial)
    t, weights, sse, gradient = search_line(case, kernel, direction, *options)
    assert sse.sum() < case.compute_objective(initial)
    oracle.assert_close(weights, initial - t * direction, 1e-12)
    oracle.assert_close(sse, case.compute_squared_errors(weights), 1e-11)
    oracle.assert_close(gradient, case.compute_half_gradient(weights), 1e-10)
    if kernel is k.search_line_wolfe:
        assert abs(gradient @ direction) <= 0.1 * direction @ direction
    else:
        assert np.log2(t).is_integer()


@pytest.mark.parametrize(("kernel", "options"), SEARCHES)
def test_public_search_changes_nothing_along_ascent_direction(kernel, options):
    case = make_case((2, 1), ["linear"], 9, k.Tiling())
    initial = case.net.weights
    t, weights, sse, _ = search_line(case, kernel, -case.compute_half_gradient(initial), *options)
    assert t == 0
    assert (weights == initial).all()
    assert (sse == case.compute_squared_errors(initial)).all()


@pytest.mark.parametrize("curvature_tolerance", [0.0, 1.0, np.nan])
def test_wolfe_search_refuses_invalid_tolerance(curvature_tolerance):
    case = make_case((2, 1), ["linear"], 9, k.Tiling())
    result = search_line(case, k.search_line_wolfe, np.ones(3), curvature_tolerance)[0]
    assert result == k.Status.BAD_SETTINGS
