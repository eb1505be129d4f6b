from hypothesis import given

from tests import oracle
from tests.kernels.cases import SMOOTH_ACTIVATIONS, compute_output_gradients, network_cases


@given(network_cases(SMOOTH_ACTIVATIONS))
def test_each_row_matches_central_differences(case):
    expected = oracle.compute_central_differences(case.compute_squared_errors, case.net.weights)
    oracle.assert_close(compute_output_gradients(case), expected, 1e-6)


@given(network_cases())
def test_each_row_matches_the_oracle(case):
    expected = case.compute_output_gradients(case.net.weights)
    oracle.assert_close(compute_output_gradients(case), expected, 1e-12)
