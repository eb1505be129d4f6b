"""When training ends: the stop rules, and the bookkeeping that all solvers share.

The objective is Σ ω e² + decay ‖w - anchor‖². The loss is Σ ω e² / Σ ω, without the penalty. For a
softmax output, the deviance replaces Σ ω e²; the loss is then the mean cross-entropy.
"""

import math

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import ConstVector, Vector
from nbtrain.kernels.linalg.vectors import copy, dot, sum_values
from nbtrain.kernels.network.forward import sum_squared_errors
from nbtrain.kernels.network.penalty import compute_squared_distance
from nbtrain.kernels.network.rows import Rows, check_rows, sum_error_weights
from nbtrain.kernels.status import Status

from .state import History, State, StopRules

STALL_LIMIT = 10


@helper
def check_run(
    rows: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    decay: float,
    rules: StopRules,
    state: State,
    history: History,
    work_size: int,
) -> int:
    """Check the arguments that all trainers share."""
    status = check_rows(rows, weights, work_size)
    if status != Status.OK:
        return status
    if len(anchor) != 0 and len(anchor) != len(weights):
        return Status.BAD_SIZE
    if min(rules.max_iter, rules.validation_rows, rules.patience - 1, rules.pause_after - 1) < 0:
        return Status.BAD_SETTINGS
    if not (rules.goal >= 0.0 and rules.min_gradient >= 0.0 and rules.min_progress >= 0.0):
        return Status.BAD_SETTINGS
    if not (rules.min_improvement >= 0.0 and rules.min_improvement < 1.0):
        return Status.BAD_SETTINGS
    if not (decay >= 0.0 and decay < math.inf and rules.min_loss >= 0.0):
        return Status.BAD_SETTINGS
    if state.finished != 0:
        return Status.BAD_SETTINGS
    if state.status == Status.OK and state.iterations >= 0 and not state.targets > 0.0:
        return Status.BAD_SETTINGS  # neither new nor from a run; probably zero-filled
    if len(rows.x) <= rules.validation_rows or len(history) == 0:
        return Status.BAD_SIZE
    return Status.OK


@helper
def compute_total_sse(rows: Rows, weights: ConstVector, per_output: Vector) -> float:
    sum_squared_errors(rows, weights, per_output)
    return sum_values(per_output)


@helper
def evaluate_initial_weights(
    training: Rows,
    validation: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    decay: float,
    state: State,
    per_output: Vector,
) -> None:
    sum_error_weights(training, per_output[:1])
    state.targets = per_output[0]
    sum_error_weights(validation, per_output[:1])
    state.validation_targets = per_output[0]
    state.sse = compute_total_sse(training, weights, per_output)
    state.objective = state.sse + decay * compute_squared_distance(weights, anchor)
    state.iterations = 0


@helper
def is_accepted(objective: float, state: State) -> bool:
    """Require a lower objective; or with the secant an equal one, as the outputs may saturate."""
    return objective < state.objective or (state.uses_secant != 0 and objective == state.objective)


@helper
def record_step(rules: StopRules, sse: float, objective: float, state: State) -> None:
    """Update `state` after a step to weights with this `sse` and `objective`."""
    progressed = math.fabs(state.objective - objective) > rules.min_progress * objective
    state.stall_count = 0 if progressed else state.stall_count + 1
    state.sse = sse
    state.objective = objective
    state.iterations += 1


@helper
def save_if_best(
    validation: Rows, weights: ConstVector, state: State, best: Vector, per_output: Vector
) -> None:
    """Copy `weights` to `best` if they have the lowest validation loss, or there is none."""
    if state.validation_targets > 0.0:
        sse = compute_total_sse(validation, weights, per_output)
        state.validation_loss = sse / state.validation_targets
        if state.validation_loss < state.best_validation_loss:
            state.best_validation_loss = state.validation_loss
        elif state.iterations > 0:
            return
    state.best_iteration = state.iterations
    state.best_sse = state.sse
    copy(weights, best)


@helper
def check_loss_rules(rules: StopRules, state: State) -> int:
    """Return the status from the stop rules that need no gradient."""
    threshold = (1.0 - rules.min_improvement) * state.improved_loss
    if state.validation_targets == 0.0 or state.validation_loss < threshold:
        state.improved_iteration = state.iterations
        state.improved_loss = state.validation_loss
    if not (state.objective < math.inf and state.targets > 0.0):
        return Status.NOT_FINITE
    if state.validation_targets > 0.0 and not state.best_validation_loss < math.inf:
        return Status.NOT_FINITE
    if state.sse <= rules.goal * state.targets:
        # A loss that rounds to 0 must not discard the best validated weights.
        return Status.GOAL if rules.goal > 0.0 or state.validation_targets == 0.0 else Status.EXACT
    if state.sse < rules.min_loss * state.targets:
        return Status.EXACT
    if state.iterations - state.improved_iteration >= rules.patience:
        return Status.VALIDATION
    if state.stall_count >= STALL_LIMIT:
        return Status.NO_PROGRESS
    if state.iterations >= rules.max_iter:
        return Status.MAX_ITER
    return Status.OK


@helper
def record_iteration(
    rules: StopRules, gradient: ConstVector, state: State, history: History
) -> None:
    """Apply the gradient rule, given half the objective's gradient, and write the history."""
    state.gradient = 2.0 * math.sqrt(dot(gradient, gradient)) / state.targets
    if state.status == Status.OK and not state.gradient > rules.min_gradient:
        state.status = Status.NOT_FINITE if math.isnan(state.gradient) else Status.SMALL_GRADIENT
    entry = history[state.recorded]
    entry.loss = state.sse / state.targets
    entry.sse = state.sse
    entry.gradient = state.gradient
    entry.mu = state.mu
    entry.searches = state.searches
    entry.validation_loss = state.validation_loss
    entry.decay = state.decay
    entry.effective_parameters = state.effective_parameters
    entry.noise = state.noise
    state.recorded += 1


@helper
def has_stalled(state: State) -> bool:
    return (
        state.status == Status.DAMPING_LIMIT
        or state.status == Status.NO_PROGRESS
        or state.status == Status.SMALL_GRADIENT
    )


@helper
def resume_run(rules: StopRules, state: State) -> None:
    """Continue after a stall, unless another rule ends the run."""
    state.stall_count = 0
    state.status = check_loss_rules(rules, state)


@helper
def fall_back_to_derivative(rules: StopRules, state: State) -> bool:
    """Disable the secant if the run has stalled, since it can point uphill. True if it did."""
    if state.uses_secant == 0 or not has_stalled(state):
        return False
    state.uses_secant = 0
    resume_run(rules, state)
    return True


@helper
def finish_run(best: ConstVector, state: State, weights: Vector) -> None:
    """Restore the `best` weights, unless the current ones have reached the goal."""
    if state.holding != 0 or state.iterations < 0:
        return
    state.finished = 1
    if state.status == Status.GOAL:
        state.best_iteration = state.iterations
        return
    copy(best, weights)  # even if they are the latest: an interrupt may have cut a step short
    state.sse = state.best_sse
    if state.validation_targets > 0.0:
        state.validation_loss = state.best_validation_loss
