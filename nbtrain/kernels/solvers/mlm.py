"""Modified Levenberg-Marquardt (Wilamowski, eq. 5 and 6): LM with one residual for each output,

    ê[c] = Σ_samples ω e² + decay ‖w - anchor‖² / K

A step is accepted if ‖Ê‖ falls, and that is the objective in the state. With one output it is the
usual one; with more, the plain sum of squared errors may rise.

Most trials are accepted, so each computes Ĵ together with Ê, and no forward pass is repeated.

Workspace: back-propagation's table; Ĵ and Ê, of the weights and of the trial; two vectors; and a
K × K matrix.
"""

import math
from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Record, Vector
from nbtrain.kernels.gauss_newton.output_gradients import sum_output_gradients
from nbtrain.kernels.linalg.precision import EPSILON
from nbtrain.kernels.linalg.vectors import add_scaled, copy, dot, fill_zeros, sum_values
from nbtrain.kernels.network.backprop import get_gradient_table_size
from nbtrain.kernels.network.layout import Shape, count_outputs, is_softmax, weight_count
from nbtrain.kernels.network.penalty import add_penalty_gradient, compute_squared_distance
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.slope import is_valid_slope
from nbtrain.kernels.network.tiling import Tiling, is_valid_tiling
from nbtrain.kernels.status import Status

from .damping import MAX_TRIALS, MU_MAX, MU_MIN, SHORT_STEP_MU_FACTOR
from .mlm_step import mlm_scalar_step, mlm_step
from .state import History, State, StopRules
from .stopping import (
    check_loss_rules,
    check_run,
    evaluate_initial_weights,
    fall_back_to_derivative,
    finish_run,
    is_accepted,
    record_iteration,
    record_step,
    save_if_best,
)


class MLMSettings(Record):
    mu: float = 0.01  # at the start
    mu_up: float = 10.0  # the factor after a rejected step
    mu_down: float = 0.5  # and after an accepted one
    mu_max: float = MU_MAX
    slope: int = 0  # the secant, in place of the output's derivative
    decay: float = 0.0


class MLMBuffers(NamedTuple):
    best: Vector
    trial: Vector  # between steps, it holds the gradient
    sums: Vector  # Ĵ, then Ê
    jacobian: Matrix  # Ĵ
    errors: Vector  # Ê
    trial_sums: Vector
    step_work: Vector  # for `mlm_step`


@helper
def get_mlm_buffers_size(shape: Shape) -> int:
    """Return the length of `work` for `run_mlm`."""
    output_count = count_outputs(shape)
    return (output_count + 1) * (2 * weight_count(shape) + output_count) + 2 * output_count


@helper
def make_mlm_buffers(shape: Shape, work: Vector) -> MLMBuffers:
    count = weight_count(shape)
    output_count = count_outputs(shape)
    length = output_count * (count + 1)
    sums = work[2 * count :][:length]
    return MLMBuffers(
        work[:count],
        work[count : 2 * count],
        sums,
        as_matrix(sums, count)[:output_count],
        sums[output_count * count :],
        work[2 * count + length :][:length],
        work[2 * (count + length) :],
    )


@helper
def evaluate_outputs(
    training: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    decay: float,
    secant: int,
    sums: Vector,
) -> float:
    """Write Ĵ and Ê to `sums`, and return Σ ω e²."""
    output_count = count_outputs(training.shape)
    errors = sums[output_count * len(weights) :]
    sum_output_gradients(training, weights, secant, sums)
    sse = sum_values(errors)
    penalty = decay * compute_squared_distance(weights, anchor) / output_count
    for c in range(output_count):
        errors[c] += penalty
        add_penalty_gradient(2.0 * decay / output_count, weights, anchor, sums[c * len(weights) :])
    return sse


@helper
def solve_mlm_step(state: State, buffers: MLMBuffers) -> float:
    """Write the step to `trial`. Return the first-order decrease of ‖Ê‖; NaN if the solve fails."""
    jacobian = buffers.jacobian
    errors = buffers.errors
    if len(errors) == 1:
        status = mlm_scalar_step(jacobian[0], errors[0], state.mu, buffers.trial)
    else:
        status = mlm_step(jacobian, errors, state.mu, buffers.trial, buffers.step_work)
    if status != Status.OK or not state.objective > 0.0:
        return math.nan
    predicted = 0.0
    for c in range(len(errors)):
        predicted -= errors[c] / state.objective * dot(jacobian[c], buffers.trial)
    return predicted


@helper
def take_mlm_step(
    training: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: MLMSettings,
    rules: StopRules,
    state: State,
    buffers: MLMBuffers,
) -> int:
    """Update `weights` to lower ‖Ê‖, or return the reason that no step did."""
    sums = buffers.trial_sums
    errors = sums[len(buffers.jacobian) * len(weights) :]
    rejected = False
    for _ in range(MAX_TRIALS):
        predicted = solve_mlm_step(state, buffers)
        if math.fabs(predicted) <= EPSILON * state.objective:
            # The decrease is below rounding error. That is convergence only if longer steps fail.
            if rejected or state.mu <= MU_MIN:
                return Status.NO_PROGRESS
            state.mu *= SHORT_STEP_MU_FACTOR
            continue
        if predicted > 0.0:
            add_scaled(1.0, weights, buffers.trial)
            sse = evaluate_outputs(
                training, buffers.trial, anchor, settings.decay, state.uses_secant, sums
            )
            objective = math.sqrt(dot(errors, errors))
            if is_accepted(objective, state):
                state.mu = max(state.mu * settings.mu_down, MU_MIN)
                record_step(rules, sse, objective, state)
                copy(buffers.trial, weights)
                copy(sums, buffers.sums)
                return Status.OK
        rejected = True
        state.mu *= settings.mu_up
        if state.mu > settings.mu_max:
            break
    return Status.DAMPING_LIMIT


@helper
def sum_half_gradients(jacobian: ConstMatrix, gradient: Vector) -> None:
    fill_zeros(gradient)
    for c in range(len(jacobian)):
        add_scaled(0.5, jacobian[c], gradient)


@helper
def run_mlm(
    training: Rows,
    validation: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: MLMSettings,
    rules: StopRules,
    state: State,
    history: History,
    work: Vector,
) -> int:
    """The main loop, for any backend."""
    buffers = make_mlm_buffers(training.shape, work)
    per_output = buffers.trial_sums[: len(buffers.errors)]
    decay = settings.decay

    state.recorded = 0
    while state.status == Status.OK and state.recorded < len(history):
        if state.iterations < 0:
            evaluate_initial_weights(
                training, validation, weights, anchor, decay, state, per_output
            )
            state.mu = settings.mu
            state.uses_secant = settings.slope
            evaluate_outputs(training, weights, anchor, decay, state.uses_secant, buffers.sums)
            state.objective = math.sqrt(dot(buffers.errors, buffers.errors))
        else:
            state.status = take_mlm_step(training, weights, anchor, settings, rules, state, buffers)
        if state.status == Status.OK:
            save_if_best(validation, weights, state, buffers.best, per_output)
            state.status = check_loss_rules(rules, state)
            sum_half_gradients(buffers.jacobian, buffers.trial)
            record_iteration(rules, buffers.trial, state, history)
        if fall_back_to_derivative(rules, state):
            state.mu = settings.mu
            evaluate_outputs(training, weights, anchor, decay, state.uses_secant, buffers.sums)
    if state.status != Status.OK:
        finish_run(buffers.best, state, weights)
    return state.status


@kernel
def mlm_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `mlm_train`; 0 for invalid arguments."""
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gradient_table_size(shape, tiling) + get_mlm_buffers_size(shape)


@kernel
def mlm_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: MLMSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Train `weights` in place by modified LM (Wilamowski, eq. 5 to 8). Call it as `lm_train`."""
    work_size = mlm_work_size(shape, tiling)
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_run(rows, weights, anchor, settings.decay, rules, state, history, work_size)
    if status != Status.OK:
        return status
    if not (
        (settings.mu > 0.0 and settings.mu <= settings.mu_max)
        and (settings.mu_up > 1.0 and settings.mu_down > 0.0 and settings.mu_down < 1.0)
        and (is_valid_slope(shape, settings.slope) and not is_softmax(shape))
    ):
        return Status.BAD_SETTINGS
    split = len(x) - rules.validation_rows
    table = work[: get_gradient_table_size(shape, tiling)]
    training = Rows(shape, x[:split], y[:split], omega[:split], tiling, table)
    validation = Rows(shape, x[split:], y[split:], omega[split:], tiling, table)
    solver_work = work[get_gradient_table_size(shape, tiling) : work_size]
    return run_mlm(
        training, validation, weights, anchor, settings, rules, state, history, solver_work
    )
