"""Gradient descent with the step length of Barzilai and Borwein: Δwᵀ Δg / Δgᵀ Δg."""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Record, Vector
from nbtrain.kernels.linalg.vectors import add_scaled, copy, dot, sum_values
from nbtrain.kernels.network.backprop import ALL, compute_objective_and_gradient, gradient_work_size
from nbtrain.kernels.network.layout import Shape, count_outputs, weight_count
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.tiling import Tiling
from nbtrain.kernels.solvers.state import History, State, StopRules
from nbtrain.kernels.solvers.stopping import (
    check_loss_rules,
    check_run,
    evaluate_initial_weights,
    finish_run,
    record_iteration,
    record_step,
    save_if_best,
)
from nbtrain.kernels.status import Status


class SecantSettings(Record):
    initial_rate: float = 1e-3
    decay: float = 0.0


@helper
def run_secant(
    training: Rows,
    validation: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: SecantSettings,
    rules: StopRules,
    state: State,
    history: History,
    work: Vector,
) -> int:
    vectors = as_matrix(work, len(weights))
    best = vectors[0]
    previous = vectors[1]
    gradient = vectors[2]
    sums = work[2 * len(weights) :]
    sse = sums[len(weights) :]
    decay = settings.decay

    state.recorded = 0
    while state.status == Status.OK and state.recorded < len(history):
        if state.iterations < 0:
            evaluate_initial_weights(training, validation, weights, anchor, decay, state, sse)
            compute_objective_and_gradient(training, weights, anchor, decay, ALL, sums)
            state.mu = settings.initial_rate
        else:
            copy(gradient, previous)
            add_scaled(-state.mu, gradient, weights)
            objective = compute_objective_and_gradient(training, weights, anchor, decay, ALL, sums)
            record_step(rules, sum_values(sse), objective, state)
            curvature = state.mu * (dot(previous, previous) - dot(previous, gradient))
            add_scaled(-1.0, gradient, previous)
            state.mu = curvature / dot(previous, previous) if curvature > 0.0 else state.mu
        save_if_best(validation, weights, state, best, sse)
        state.status = check_loss_rules(rules, state)
        record_iteration(rules, gradient, state, history)
    if state.status != Status.OK:
        finish_run(best, state, weights)
    return state.status


@kernel
def secant_work_size(shape: Shape, tiling: Tiling) -> int:
    table_size = gradient_work_size(shape, tiling)
    return table_size + 3 * weight_count(shape) + count_outputs(shape) if table_size > 0 else 0


@kernel
def secant_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: SecantSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    work_size = secant_work_size(shape, tiling)
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_run(rows, weights, anchor, settings.decay, rules, state, history, work_size)
    if status != Status.OK:
        return status
    split = len(x) - rules.validation_rows
    training = Rows(shape, x[:split], y[:split], omega[:split], tiling, work)
    validation = Rows(shape, x[split:], y[split:], omega[split:], tiling, work)
    solver_work = work[gradient_work_size(shape, tiling) : work_size]
    return run_secant(
        training, validation, weights, anchor, settings, rules, state, history, solver_work
    )
