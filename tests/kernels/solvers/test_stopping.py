"""Stopping, resuming and validation behaviour common to all trainers."""

import numpy as np
import pytest

from nbtrain import kernels as k
from nbtrain.kernels.solvers.stopping import check_loss_rules
from tests import oracle
from tests.kernels.cases import SETTINGS, get_work_size, make_case, run_trainer

TRAINERS = {
    **{name: (name, {}) for name in SETTINGS},
    "layer-wise dfp": ("dfp", {"layerwise": 1, "line_search": k.LineSearch.DOUBLING}),
    "layer-wise bfgs": ("bfgs", {"layerwise": 1}),
    "momentum": ("backprop", {"momentum": 0.5, "shuffle": 0}),
}


@pytest.fixture(params=TRAINERS)
def trainer(request):
    name, options = TRAINERS[request.param]
    return name, SETTINGS[name](decay=0.05, **options)


def make_noisy_case():
    return make_case((2, 6, 3), ["tanh", "linear"], 60, k.Tiling(block=16), weighted=True)


def make_arguments(name, settings, case, rules, state, history):
    workspace = case.tiling, k.workspace(get_work_size(name, case.net.shape, case.tiling, settings))
    return *case.data, case.anchor, settings, rules, state, history, *workspace


def test_the_history_describes_the_weighted_and_penalised_objective(trainer):
    case = make_noisy_case()
    _, history = run_trainer(trainer[0], case, trainer[1], k.StopRules(max_iter=4))
    w, total = case.net.weights, case.omega.sum()
    gradient = oracle.compute_central_differences(
        lambda w: case.compute_objective(w, 0.05) / total, w
    )
    assert history["gradient"][-1] == pytest.approx(np.linalg.norm(gradient), rel=1e-6)
    assert history["loss"][-1] == pytest.approx(case.compute_objective(w) / total, rel=1e-12)
    assert len(history) == 5


@pytest.mark.parametrize(("entries", "pause_after"), [(1, 10**6), (3, 10**6), (100, 1), (2, 7)])
def test_resumed_run_matches_uninterrupted_run(trainer, entries, pause_after):
    (name, settings), uninterrupted, resumed = trainer, make_noisy_case(), make_noisy_case()
    rules = k.StopRules(validation_rows=15, patience=7)
    state, history = run_trainer(name, uninterrupted, settings, rules)
    assert state.status == k.Status.VALIDATION
    rules.pause_after = pause_after
    np.testing.assert_array_equal(run_trainer(name, resumed, settings, rules, entries)[1], history)
    np.testing.assert_array_equal(resumed.net.weights, uninterrupted.net.weights)


def test_validation_rows_are_weighted_and_not_trained_on(trainer):
    (name, settings), case, truncated = trainer, make_noisy_case(), make_noisy_case()
    truncated.x, truncated.y, truncated.omega = (
        truncated.x[:45],
        truncated.y[:45],
        truncated.omega[:45],
    )
    state, history = run_trainer(name, case, settings, k.StopRules(validation_rows=15, max_iter=5))
    _, unvalidated = run_trainer(name, truncated, settings, k.StopRules(max_iter=5))
    np.testing.assert_array_equal(history["loss"], unvalidated["loss"])
    errors = case.compute_errors(case.net.weights)[135:]
    expected = np.average(errors**2, weights=case.error_weights[135:])
    assert state.validation_loss == history["validation_loss"].min() == pytest.approx(expected)


@pytest.mark.parametrize("label", ["layer-wise dfp", "backprop"])
def test_interrupted_epoch_records_its_loss(label):
    (name, options), case = TRAINERS[label], make_noisy_case()
    state, history = k.State(), k.make_history(5)
    rules, train = k.StopRules(pause_after=4), getattr(k, f"{name}_train")
    values = make_arguments(name, SETTINGS[name](**options), case, rules, state, history)
    assert (train(*values), state.iterations) == (k.Status.OK, 0)
    start, state.status = state.sse, k.Status.STOPPED
    assert (train(*values), state.iterations, state.recorded) == (k.Status.STOPPED, 1, 1)
    assert start != state.sse == pytest.approx(case.compute_objective(case.net.weights))


BAD_RULES = [
    {"max_iter": -1},
    {"goal": np.nan},
    {"patience": 0},
    {"validation_rows": -1},
    {"pause_after": 0},
]
BAD_DAMPING = [{"mu": -1}, {"mu": np.nan}, {"mu": 2, "mu_max": 1}, {"mu_up": 1}, {"mu_down": 1}]
BAD_SETTINGS = {
    k.LMSettings: [*BAD_DAMPING, {"damping": 2}],
    k.MLMSettings: [*BAD_DAMPING, {"mu": 0}],
    k.SearchSettings: [{"line_search": 2}, {"steps_per_layer": -1}],
    k.BackpropSettings: [{"rate": 0}, {"rate": np.inf}, {"momentum": 1}, {"seed": -1}],
}


@pytest.mark.parametrize("name", SETTINGS)
def test_bad_settings_give_a_status(name):
    def get_status(settings, rules):
        records = k.StopRules(**rules), k.State(), k.make_history(1)
        values = make_arguments(name, SETTINGS[name](**settings), make_noisy_case(), *records)
        return getattr(k, f"{name}_train")(*values)

    for settings in [{"decay": -1}, *BAD_SETTINGS[SETTINGS[name]]]:
        assert get_status(settings, {}) == k.Status.BAD_SETTINGS, settings
    for rules in BAD_RULES:
        assert get_status({}, rules) == k.Status.BAD_SETTINGS, rules
    assert get_status({}, {"validation_rows": 60}) == k.Status.BAD_SIZE
    assert get_status({}, {}) == k.Status.OK


def test_a_validation_target_that_is_not_finite_is_reported(trainer):
    case = make_noisy_case()
    case.y[-1], case.omega[-1] = np.nan, 1
    state, _ = run_trainer(trainer[0], case, trainer[1], k.StopRules(validation_rows=5))
    assert state.status == k.Status.NOT_FINITE


@pytest.mark.parametrize(
    ("goal", "validation_targets", "status"),
    [(0.0, 1.0, k.Status.EXACT), (0.0, 0.0, k.Status.GOAL), (0.1, 1.0, k.Status.GOAL)],
)
def test_zero_loss_overrides_best_validation_weights_only_for_goal(
    goal, validation_targets, status
):
    state = k.State(targets=1.0, validation_targets=validation_targets, best_validation_loss=1.0)
    assert check_loss_rules(k.StopRules(goal=goal), state) == status
