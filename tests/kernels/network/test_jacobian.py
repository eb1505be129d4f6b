import numpy as np
import pytest
from hypothesis import given

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import (
    SMOOTH_ACTIVATIONS,
    make_case,
    make_nan_array,
    network_cases,
    softmax_cases,
)


def compute_first_sample_jacobian(case):
    rows = make_nan_array(case.y.shape[1], len(case.net.weights))
    for output, row in enumerate(rows):
        workspace = case.make_workspace(k.gradient_work_size)
        assert k.jacobian_row(*case.data[:2], case.x[0], output, row, *workspace) == k.Status.OK
    return rows


@given(network_cases() | softmax_cases())
def test_rows_match_the_oracle(case):
    expected = oracle.compute_jacobian(case.net, case.net.weights, case.x[:1])
    oracle.assert_close(compute_first_sample_jacobian(case), expected, 1e-13)


@given(network_cases(SMOOTH_ACTIVATIONS))
def test_rows_match_central_differences(case):
    expected = oracle.compute_central_differences(
        lambda weights: oracle.compute_outputs(case.net, weights, case.x[0]), case.net.weights
    )
    oracle.assert_close(compute_first_sample_jacobian(case), expected, 1e-7)


@given(network_cases() | softmax_cases())
def test_input_slopes_match_the_oracle(case):
    (rows, inputs), outputs = case.x.shape, case.y.shape[1]
    slopes, workspace = (
        make_nan_array(rows, outputs * inputs),
        case.make_workspace(k.gradient_work_size),
    )
    assert k.input_jacobian(*case.data[:3], slopes, *workspace) == k.Status.OK
    perturbed_outputs = [
        oracle.compute_outputs(case.net, case.net.weights, case.x + 1e-30j * s)
        for s in np.eye(inputs)
    ]
    expected = np.stack(perturbed_outputs, axis=2).imag / 1e-30
    oracle.assert_close(slopes.reshape(expected.shape), expected, 1e-13)


@pytest.mark.parametrize("output", [-1, 2])
def test_output_index_out_of_range_returns_bad_size(output):
    case = make_case((1, 2), ["linear"], 1, k.Tiling())
    workspace = case.make_workspace(k.gradient_work_size)
    assert (
        k.jacobian_row(*case.data[:2], case.x[0], output, make_nan_array(4), *workspace)
        == k.Status.BAD_SIZE
    )


@given(network_cases() | softmax_cases())
def test_outputs_are_readable_after_jacobian_row(case):
    net, outputs = case.net, make_nan_array(case.y.shape[1])
    tiling, work = case.make_workspace(k.gradient_work_size)
    k.jacobian_row(
        net.shape, net.weights, case.x[0], 0, make_nan_array(len(net.weights)), tiling, work
    )
    assert k.read_outputs(net.shape, outputs, work) == k.Status.OK
    oracle.assert_close(outputs, oracle.compute_outputs(net, net.weights, case.x[:1])[0], 1e-13)


@given(network_cases() | softmax_cases())
def test_batch_jacobian_and_outputs_match_oracle(case):
    outputs, jacobian = (
        make_nan_array(*case.y.shape),
        make_nan_array(case.y.size, len(case.net.weights)),
    )
    workspace = case.make_workspace(k.gradient_work_size)
    assert k.compute_jacobian(*case.data[:3], outputs, jacobian, *workspace) == k.Status.OK
    oracle.assert_close(outputs, oracle.compute_outputs(case.net, case.net.weights, case.x), 1e-13)
    oracle.assert_close(jacobian, case.compute_jacobian(), 1e-13)
