"""Levenberg-Marquardt (Wilamowski, section 2): the loop over the steps of lm_step.py.

A solver accesses the data only through passes. Compiled, this is the loop of `lm_train`.
Interpreted, the same code drives any backend that can sum a pass over its rows.
"""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector
from nbtrain.kernels.gauss_newton.gram import can_share_output_sums
from nbtrain.kernels.gauss_newton.normal_equations import get_gram_table_size
from nbtrain.kernels.network.layout import Shape, is_softmax
from nbtrain.kernels.network.rows import Rows, sum_error_weights
from nbtrain.kernels.network.slope import is_valid_slope
from nbtrain.kernels.network.tiling import Tiling, is_valid_tiling
from nbtrain.kernels.status import Status

from .damping import LMSettings, are_valid_lm_settings, get_initial_mu
from .evidence import (
    end_warm_up,
    estimate_evidence,
    get_initial_decay,
    update_decay,
)
from .lm_step import linearise_residuals, take_lm_step
from .lm_workspace import LMBuffers, get_lm_buffers_size, make_dual_buffers, make_lm_buffers
from .state import History, State, StopRules
from .stopping import (
    check_loss_rules,
    check_run,
    evaluate_initial_weights,
    fall_back_to_derivative,
    finish_run,
    record_iteration,
    save_if_best,
)


@helper
def initialise_lm(
    training: Rows,
    validation: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    settings: LMSettings,
    state: State,
    buffers: LMBuffers,
) -> None:
    totals = buffers.sums[:3]
    sum_error_weights(training, totals)
    state.observation_count = totals[1]
    state.shares_sums = 1 if can_share_output_sums(training.shape, totals) else 0
    state.decay = get_initial_decay(settings, totals[0], totals[1])
    evaluate_initial_weights(
        training, validation, weights, anchor, state.decay, state, buffers.per_output
    )
    state.mu = get_initial_mu(settings, state.targets)
    state.uses_secant = settings.slope


@helper
def run_lm(
    sample_count: int,
    training: Rows,
    validation: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: LMSettings,
    rules: StopRules,
    state: State,
    history: History,
    work: Vector,
) -> int:
    """The main loop. `sample_count` is that of the training rows if they are in memory, or 0."""
    dual = make_dual_buffers(training, sample_count, work)
    buffers = make_lm_buffers(training.shape, training.tiling, dual, work)
    # With one block and no validation pass, the table keeps the signals of the last weights.
    is_cached = sample_count > 0 and sample_count <= training.tiling.block
    is_cached = is_cached and rules.validation_rows == 0

    state.recorded = 0
    while state.status == Status.OK and state.recorded < len(history):
        if state.iterations < 0:
            initialise_lm(training, validation, weights, anchor, settings, state, buffers)
        else:
            state.status = take_lm_step(
                training, weights, anchor, settings, rules, is_cached, state, buffers, dual
            )
        if state.status == Status.OK:
            save_if_best(validation, weights, state, buffers.best, buffers.per_output)
            state.status = check_loss_rules(rules, state)
            needs_gram = state.status == Status.OK or settings.bayes != 0
            linearise_residuals(
                training, weights, anchor, needs_gram, is_cached, state, buffers, dual
            )
            if settings.bayes != 0:
                estimate_evidence(buffers.gram, state, buffers.factor, buffers.scratch)
            record_iteration(rules, buffers.gradient, state, history)
        if fall_back_to_derivative(rules, state):
            state.mu = get_initial_mu(settings, state.targets)
            linearise_residuals(training, weights, anchor, True, False, state, buffers, dual)
        if settings.bayes != 0:
            if end_warm_up(settings, rules, state):  # a rejected step has overwritten the signals
                linearise_residuals(training, weights, anchor, True, False, state, buffers, dual)
            if state.status == Status.OK and state.iterations > 0:
                update_decay(training.shape, weights, anchor, state, buffers.gradient)
    if state.status != Status.OK:
        finish_run(buffers.best, state, weights)
    return state.status


@kernel
def lm_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `lm_train`; 0 for invalid arguments."""
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gram_table_size(shape, tiling) + get_lm_buffers_size(shape, tiling)


@kernel
def lm_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: LMSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Train `weights` in place (Wilamowski, eq. 4), until a stop rule is met or `history` is full.

    The call writes `state.recorded` entries, from the start of `history`. If it returns OK, call
    again with the same, unmodified arguments to continue. To end sooner, set `state.status` to
    STOPPED and call once more: that restores the weights with the best validation loss.
    """
    work_size = lm_work_size(shape, tiling)
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_run(rows, weights, anchor, settings.decay, rules, state, history, work_size)
    if status != Status.OK:
        return status
    if not (are_valid_lm_settings(settings) and is_valid_slope(shape, settings.slope)):
        return Status.BAD_SETTINGS
    if settings.geodesic != 0 and is_softmax(shape):
        return Status.BAD_SETTINGS
    split = len(x) - rules.validation_rows
    table = work[: get_gram_table_size(shape, tiling)]
    training = Rows(shape, x[:split], y[:split], omega[:split], tiling, table)
    validation = Rows(shape, x[split:], y[split:], omega[split:], tiling, table)
    solver_work = work[get_gram_table_size(shape, tiling) : work_size]
    return run_lm(
        split, training, validation, weights, anchor, settings, rules, state, history, solver_work
    )
