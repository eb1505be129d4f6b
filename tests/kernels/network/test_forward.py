from hypothesis import given

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import make_nan_array, network_cases


@given(network_cases())
def test_forward_matches_oracle(case):
    outputs = make_nan_array(*case.y.shape)
    assert (
        k.forward(*case.data[:3], outputs, *case.make_workspace(k.forward_work_size)) == k.Status.OK
    )
    oracle.assert_close(outputs, oracle.compute_outputs(case.net, case.net.weights, case.x), 1e-13)


@given(network_cases())
def test_squared_errors_match_oracle(case):
    sse = make_nan_array(case.y.shape[1])
    assert (
        k.squared_errors(*case.data, sse, *case.make_workspace(k.forward_work_size)) == k.Status.OK
    )
    terms = case.error_weights * case.compute_errors(case.net.weights) ** 2
    oracle.assert_close(sse, terms.reshape(case.y.shape).sum(axis=0), 1e-13)
