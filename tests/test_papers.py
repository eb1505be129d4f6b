"""The papers' experiments, as the examples run them. See docs/reproduction.md."""

import numpy as np
import pytest

from examples import stanevski, wilamowski
from examples.wilamowski import SATURATED, TABLE_I


def compute_final_errors(method, iterations, seeds):
    return stanevski.get_errors(stanevski.train_seeds(method, iterations, 0.1, seeds), iterations)


def test_layerwise_dfp_reaches_published_error_without_nan():
    errors = compute_final_errors(stanevski.PAPER_DFP, 16, 1000)
    assert np.isfinite(errors).all()
    assert np.median(errors[:50]) < 0.1


@pytest.mark.parametrize("method", [stanevski.WHOLE_BFGS, "bfgs"])
def test_whole_network_bfgs_reaches_lower_error_with_equal_searches(method):
    assert np.median(compute_final_errors(method, stanevski.SEARCH_COUNT, 50)) < 0.002


def test_only_one_step_per_layer_matches_published_control():
    assert np.median(compute_final_errors(stanevski.ONE_STEP, 50, 100)) == pytest.approx(
        2.685, rel=0.2
    )
    assert np.median(compute_final_errors(stanevski.FULL_VISITS, 50, 20)) < 0.5


def summarise_protocol(problem, label, protocol):
    method = wilamowski.make_methods(protocol)[label]
    return wilamowski.summarise_runs(wilamowski.train_seeds(problem, method, protocol, 300))


@pytest.mark.parametrize("label", ["MLM, derivative", "MLM, slope"])
@pytest.mark.parametrize(
    ("problem", "iterations", "percent"),
    [("XOR/2", 37, 95), ("Parity-3/2", 84, 86), ("Parity-3/3", 32, 100), ("Parity-4/6", 129, 99)],
)
def test_mlm_agrees_with_an_independent_run_of_the_protocol(label, problem, iterations, percent):
    mean, succeeded = summarise_protocol(problem, label, TABLE_I)
    assert mean == pytest.approx(iterations, rel=0.2)
    assert succeeded == pytest.approx(percent, abs=6)
    assert summarise_protocol(problem, "LM, derivative", TABLE_I)[0] < mean / 3


def test_secant_slope_converges_from_saturated_weights():
    assert summarise_protocol("Parity-4/6", "MLM, derivative", SATURATED)[1] < 10
    assert summarise_protocol("Parity-4/6", "MLM, slope", SATURATED)[1] > 35
