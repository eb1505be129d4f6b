from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from scipy.special import log_softmax

from nbtrain import Network
from nbtrain import kernels as k
from tests import oracle
from tests.kernels.cases import (
    SETTINGS,
    Case,
    make_case,
    make_nan_array,
    make_unchecked_shape,
    run_trainer,
    softmax_cases,
)


def make_logit_network(net):
    """Return the architecture of `net` with a linear output, which gives the logits."""
    return SimpleNamespace(
        sizes=net.sizes, activation=net.activation, output="linear", gain=net.gain
    )


def compute_weighted_targets(case):
    return np.nan_to_num(case.y) * case.error_weights.reshape(case.y.shape)


def compute_cross_entropy(case, weights):
    logits = oracle.compute_outputs(make_logit_network(case.net), weights, case.x)
    return -np.sum(compute_weighted_targets(case) * log_softmax(logits, axis=1))


def compute_deviance(case):
    sums = make_nan_array(case.y.shape[1])
    assert (
        k.squared_errors(*case.data, sums, *case.make_workspace(k.forward_work_size)) == k.Status.OK
    )
    return sums.sum()


def compute_normal_equations(case):
    count = len(case.net.weights)
    gram, gradient = make_nan_array(count, count), make_nan_array(count)
    workspace = case.make_workspace(k.normal_equations_work_size)
    assert k.normal_equations(*case.data, gram, gradient, *workspace) == k.Status.OK
    return gram, gradient


@given(softmax_cases())
def test_probabilities_deviance_and_gradient_match_oracle(case):
    w, outputs, gradient = (
        case.net.weights,
        make_nan_array(*case.y.shape),
        make_nan_array(len(case.net.weights)),
    )
    assert (
        k.forward(*case.data[:3], outputs, *case.make_workspace(k.forward_work_size)) == k.Status.OK
    )
    assert (
        k.backprop(*case.data, gradient, *case.make_workspace(k.gradient_work_size)) == k.Status.OK
    )
    oracle.assert_close(outputs, oracle.compute_outputs(case.net, w, case.x), 1e-12)
    oracle.assert_close(compute_deviance(case), 2 * compute_cross_entropy(case, w), 1e-12)
    expected = oracle.compute_central_differences(lambda w: compute_cross_entropy(case, w), w)
    oracle.assert_close(gradient, expected, 1e-6)
    oracle.assert_close(compute_normal_equations(case)[1], gradient, 1e-12)


@given(softmax_cases())
def test_gauss_newton_matrix_matches_oracle(case):
    w = case.net.weights
    slopes = oracle.compute_jacobian(make_logit_network(case.net), w, case.x).reshape(
        *case.y.shape, -1
    )
    expected = sum(
        total * J.T @ (np.diag(p) - np.outer(p, p)) @ J
        for total, J, p in zip(
            compute_weighted_targets(case).sum(axis=1),
            slopes,
            oracle.compute_outputs(case.net, w, case.x),
            strict=True,
        )
    )
    oracle.assert_close(compute_normal_equations(case)[0], expected, 1e-11)


def test_gauss_newton_matrix_equals_hessian_without_hidden_layer():
    case = make_case((3, 4), ["softmax"], 20, k.Tiling())
    case.y = oracle.softmax(case.y)

    def compute_gradient(w):
        return compute_normal_equations(
            Case(Network((3, 4), output="softmax", weights=w), *case.data[2:], case.tiling)
        )[1]

    hessian = oracle.compute_central_differences(compute_gradient, case.net.weights)
    oracle.assert_close(compute_normal_equations(case)[0], hessian, 1e-7)


@pytest.mark.parametrize("method", ["lm", "bfgs", "backprop"])
def test_large_logits_do_not_overflow(method):
    net = Network((1, 2), output="softmax", weights=[1000, 0, -1000, 0])
    case = Case(net, np.zeros((2, 1)), np.eye(2), k.UNWEIGHTED, k.Tiling())
    assert compute_deviance(case) == 2 * 2000
    settings = k.LMSettings(geodesic=0) if method == "lm" else SETTINGS[method]()
    _, history = run_trainer(method, case, settings, k.StopRules(max_iter=5))
    assert 0 < history["loss"][-1] < history["loss"][0] == 1000


@pytest.mark.parametrize("method", ["lm", "mlm"])
def test_squared_error_settings_are_rejected_for_softmax(method):
    case = make_case((1, 2), ["softmax"], 5, k.Tiling())
    records = SETTINGS[method](), k.StopRules(), k.State(), k.make_history(1)
    trainer, workspace = (
        getattr(k, f"{method}_train"),
        case.make_workspace(getattr(k, f"{method}_work_size")),
    )
    assert trainer(*case.data, case.anchor, *records, *workspace) == k.Status.BAD_SETTINGS


def test_softmax_is_invalid_in_hidden_layer():
    assert k.weight_count(make_unchecked_shape(1, 2, 2, activation=k.Activation.SOFTMAX)) == 0
