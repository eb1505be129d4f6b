from hypothesis import example, given

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import (
    SMOOTH_ACTIVATIONS,
    make_case,
    make_nan_array,
    network_cases,
    shared_sum_cases,
)


def assert_matches(case, jacobian, tolerance):
    count = len(case.net.weights)
    gram, gradient = make_nan_array(count, count), make_nan_array(count)
    workspace = case.make_workspace(k.normal_equations_work_size)
    assert k.normal_equations(*case.data, gram, gradient, *workspace) == k.Status.OK
    weighted = jacobian.T * case.error_weights
    oracle.assert_close(gram, weighted @ jacobian, tolerance)
    oracle.assert_close(gradient, weighted @ case.compute_errors(case.net.weights), tolerance)


@given(network_cases() | shared_sum_cases())
@example(make_case((1, 40, 1), ["tanh", "tanh"], 50, k.Tiling()))
@example(make_case((2, 30, 2), ["tanh", "linear"], 50, k.Tiling(panel=4)))
@example(make_case((24, 13, 3), ["tanh", "linear"], 300, k.Tiling(), weighted=True))
def test_normal_equations_match_oracle(case):
    assert_matches(case, case.compute_jacobian(), 1e-12)


@given(network_cases(SMOOTH_ACTIVATIONS))
def test_normal_equations_match_central_differences(case):
    assert_matches(
        case, oracle.compute_central_differences(case.compute_errors, case.net.weights), 1e-6
    )
