from hypothesis import given

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import SMOOTH_ACTIVATIONS, make_nan_array, network_cases


def compute_gradient(case):
    gradient = make_nan_array(len(case.net.weights))
    assert (
        k.backprop(*case.data, gradient, *case.make_workspace(k.gradient_work_size)) == k.Status.OK
    )
    return gradient


@given(network_cases())
def test_gradient_matches_the_oracle(case):
    expected = case.compute_jacobian().T @ (
        case.error_weights * case.compute_errors(case.net.weights)
    )
    oracle.assert_close(compute_gradient(case), expected, 1e-12)


@given(network_cases(SMOOTH_ACTIVATIONS))
def test_gradient_matches_central_differences(case):
    expected = oracle.compute_central_differences(
        lambda weights: case.error_weights @ case.compute_errors(weights) ** 2 / 2, case.net.weights
    )
    oracle.assert_close(compute_gradient(case), expected, 1e-6)


@given(network_cases())
def test_loss_and_gradient_from_one_pass_match_oracle(case):
    weights = case.net.weights
    sse, gradient = make_nan_array(case.y.shape[1]), make_nan_array(len(weights))
    workspace = case.make_workspace(k.gradient_work_size)
    assert k.compute_loss_and_gradient(*case.data, sse, gradient, *workspace) == k.Status.OK
    oracle.assert_close(sse, case.compute_squared_errors(weights), 1e-12)
    oracle.assert_close(gradient, case.compute_half_gradient(weights), 1e-12)
