"""The single-sample kernels against the oracle, and the batch kernels against them."""

import numpy as np
import pytest
from hypothesis import given

from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import make_nan_array, network_cases, softmax_cases


def run_sample(case, row_index, compute_errors):
    """Return the outputs of one row, and the gradient for `compute_errors(outputs)`."""
    shape, weights = case.net.shape, case.net.weights
    outputs, gradient = make_nan_array(case.y.shape[1]), make_nan_array(len(weights))
    work = make_nan_array(k.sample_work_size(shape))
    assert k.forward_sample(shape, weights, case.x[row_index], outputs, work) == k.Status.OK
    assert k.backprop_sample(shape, weights, compute_errors(outputs), gradient, work) == k.Status.OK
    return outputs, gradient


def run_all_samples(case):
    """Return the outputs of each row, and the sum of the gradients of their weighted costs."""
    omega = case.error_weights.reshape(case.y.shape)
    weighted_targets = omega * np.nan_to_num(case.y)
    if case.net.output == "softmax":
        omega = weighted_targets.sum(axis=1)
    results = [
        run_sample(case, s, lambda outputs, s=s: omega[s] * outputs - weighted_targets[s])
        for s in range(len(case.x))
    ]
    outputs, gradients = zip(*results, strict=True)
    return np.array(outputs), np.sum(gradients, axis=0)


@given(network_cases())
def test_outputs_cost_and_gradient_match_oracle(case):
    net, target = case.net, np.cos(np.arange(case.y.shape[1]))
    expected_errors = oracle.compute_outputs(net, net.weights, case.x[0]) - target

    def compute_errors(outputs):
        errors = make_nan_array(len(outputs))
        cost = k.compute_sample_cost(outputs, target, errors)
        assert cost == pytest.approx(expected_errors @ expected_errors / 2, rel=1e-12, abs=1e-24)
        return errors

    outputs, gradient = run_sample(case, 0, compute_errors)
    oracle.assert_close(outputs - target, expected_errors, 1e-13)
    expected_gradient = expected_errors @ oracle.compute_jacobian(net, net.weights, case.x[:1])
    oracle.assert_close(gradient, expected_gradient, 1e-12)


@given(softmax_cases())
def test_softmax_gradient_is_that_of_cross_entropy(case):
    net, target = case.net, np.eye(case.y.shape[1])[1]
    outputs, gradient = run_sample(case, 0, lambda outputs: outputs - target)
    oracle.assert_close(outputs, oracle.compute_outputs(net, net.weights, case.x[:1])[0], 1e-13)
    expected = -oracle.compute_jacobian(net, net.weights, case.x[:1])[1] / outputs[1]
    oracle.assert_close(gradient, expected, 1e-10)


@given(network_cases() | softmax_cases())
def test_batch_kernels_match_sample_kernels(case):
    expected_outputs, expected_gradient = run_all_samples(case)
    count, workspace = len(case.net.weights), case.make_workspace(k.normal_equations_work_size)
    outputs, gradients = make_nan_array(*case.y.shape), make_nan_array(3, count)
    assert k.forward(*case.data[:3], outputs, *workspace) == k.Status.OK
    assert k.backprop(*case.data, gradients[0], *workspace) == k.Status.OK
    sse, gram = make_nan_array(case.y.shape[1]), make_nan_array(count, count)
    assert k.compute_loss_and_gradient(*case.data, sse, gradients[1], *workspace) == k.Status.OK
    assert k.normal_equations(*case.data, gram, gradients[2], *workspace) == k.Status.OK
    oracle.assert_close(outputs, expected_outputs, 1e-13)
    oracle.assert_close(gradients, np.tile(expected_gradient, (3, 1)), 1e-11)


@given(network_cases())
def test_batch_jacobian_and_gram_matrix_match_sample_kernels(case):
    units = np.eye(case.y.shape[1])
    expected = np.array(
        [run_sample(case, s, lambda _, u=u: u)[1] for s in range(len(case.x)) for u in units]
    )
    count, workspace = len(case.net.weights), case.make_workspace(k.normal_equations_work_size)
    jacobian, gram = make_nan_array(*expected.shape), make_nan_array(count, count)
    k.compute_jacobian(*case.data[:3], make_nan_array(*case.y.shape), jacobian, *workspace)
    k.normal_equations(*case.data, gram, make_nan_array(count), *workspace)
    oracle.assert_close(jacobian, expected, 1e-13)
    oracle.assert_close(gram, expected.T @ (case.error_weights[:, None] * expected), 1e-12)
