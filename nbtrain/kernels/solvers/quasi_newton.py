"""DFP, BFGS and steepest descent: one loop of line searches (Stanevski, QN1 to QN4).

    w ← w - t H g        eq. 14: g is half the objective's gradient, and t is from a line search

A *visit* starts with H = I, updates H after each step, and ends early if a search fails. Steepest
descent is the same without the update.

                  a visit updates   and lasts                       an iteration is
    global        all weights       until a search fails            one step
    layer-wise    one layer         a step for each of its weights  an epoch: a visit for each
                                                                    layer, from the output down

BFGS quickly corrects an H that is too large, but only slowly one that is too small. So before each
update, self-scaled BFGS multiplies H by τ = Δwᵀ H⁻¹ Δw / Δwᵀ Δg if that is above 1. The scale of
the identity is arbitrary, so the first update always multiplies by INITIAL_SCALE_FACTOR τ; but not
layer-wise, where a visit is too short to correct H again.

Workspace: back-propagation's table, then H with its pending update, and five vectors.
"""

from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.intrinsics import as_matrix, as_vector
from nbtrain.kernels._jit.types import ConstVector, Matrix, Record, Vector
from nbtrain.kernels.linalg.vectors import add_scaled, copy, dot, fill_zeros, sum_values
from nbtrain.kernels.network.backprop import ALL, compute_objective_and_gradient
from nbtrain.kernels.network.layout import Shape, count_outputs, get_layer_offset, weight_count
from nbtrain.kernels.network.penalty import compute_squared_distance
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.tiling import Tiling, pad_length
from nbtrain.kernels.status import Status

from .inverse_hessian import Update, compute_update, set_identity, update_and_multiply
from .line_search import Line, LineSearch, run_doubling_search, run_wolfe_search
from .state import History, State, StopRules
from .stopping import (
    check_loss_rules,
    evaluate_initial_weights,
    finish_run,
    record_iteration,
    record_step,
    save_if_best,
)

CURVATURE_TOLERANCE = 0.9  # of the Wolfe search
DFP_CURVATURE_TOLERANCE = 0.1  # DFP recovers slowly from an inexact search
INITIAL_SCALE_FACTOR = 10.0  # values from 1 to 100 perform similarly


class SearchSettings(Record):
    """For `bfgs_train`, `dfp_train` and `descent_train`."""

    layerwise: int = 0
    line_search: int = LineSearch.WOLFE
    self_scaled: int = 1  # read by BFGS alone
    steps_per_layer: int = 0  # of a layer-wise visit; 0 is as many as the layer has weights
    decay: float = 0.0


class SearchBuffers(NamedTuple):
    anchor: ConstVector
    inverse: Vector  # H, after three rows: x and y of its pending update, and a product
    sums: Vector  # g, then each output's Σ ω e²
    best: Vector
    direction: Vector  # H g
    point: Vector
    point_sums: Vector


class VisitBuffers(NamedTuple):
    """The views of `SearchBuffers` for the weights that one visit updates."""

    pending: Matrix
    product: Vector
    inverse: Matrix  # H, which has no rows for steepest descent
    gradient: Vector
    direction: Vector


@helper
def get_search_buffers_size(
    update: int, shape: Shape, settings: SearchSettings, tiling: Tiling
) -> int:
    """Return the length of `work` for `run_searches`."""
    order = weight_count(shape)  # of the largest H
    if settings.layerwise != 0:
        order = 0
        for m in range(1, len(shape)):
            order = max(order, shape[m].neurons * (shape[m - 1].neurons + 1))
    inverse = 0 if update == Update.NONE else (3 + order) * pad_length(order, tiling)
    return inverse + 5 * weight_count(shape) + 2 * count_outputs(shape)


@helper
def make_search_buffers(shape: Shape, anchor: ConstVector, work: Vector) -> SearchBuffers:
    count = weight_count(shape)
    length = count + count_outputs(shape)
    inverse_size = len(work) - 3 * count - 2 * length
    sums = as_matrix(work[inverse_size:], length)
    vectors = as_matrix(work[inverse_size + 2 * length :], count)
    return SearchBuffers(
        anchor, work[:inverse_size], sums[0], vectors[0], vectors[1], vectors[2], sums[1]
    )


@helper
def make_visit_buffers(
    buffers: SearchBuffers, start: int, stop: int, tiling: Tiling
) -> VisitBuffers:
    order = stop - start
    rows = as_matrix(buffers.inverse, pad_length(order, tiling))
    product = as_vector(rows[2:3])[:order]
    return VisitBuffers(
        rows[:2], product, rows[3:][:order], buffers.sums[start:stop], buffers.direction[start:stop]
    )


@helper
def update_direction(
    update: int,
    settings: SearchSettings,
    t: float,
    new_gradient: ConstVector,
    state: State,
    visit: VisitBuffers,
) -> None:
    """After a step of length t, compute H's update (eq. 15), and the updated H times the new g.

    The old g is in `visit.gradient`, which becomes -Δg.
    """
    pending = visit.pending
    product = visit.product
    gradient = visit.gradient
    direction = visit.direction
    update_and_multiply(state.hessian_scale, pending, new_gradient, visit.inverse, product)
    step = pending[0][: len(direction)]
    u = pending[1][: len(direction)]
    fill_zeros(step)
    add_scaled(t, direction, step)  # -Δw: the update is the same if Δw and Δg both change sign
    copy(direction, u)
    add_scaled(-1.0, product, u)
    step_norm = t * dot(step, gradient)  # Δwᵀ H⁻¹ Δw
    add_scaled(-1.0, new_gradient, gradient)
    scale = 1.0
    if update == Update.BFGS and settings.self_scaled != 0 and dot(step, gradient) > 0.0:
        scale = step_norm / dot(step, gradient)
        first = state.steps_since_reset == 0 and settings.layerwise == 0
        scale = INITIAL_SCALE_FACTOR * scale if first else max(1.0, scale)
    state.hessian_scale = scale if compute_update(update, scale, gradient, pending) else 1.0
    fill_zeros(direction)
    add_scaled(state.hessian_scale, product, direction)
    add_scaled(dot(u, new_gradient), step, direction)
    add_scaled(dot(step, new_gradient), u, direction)


@helper
def take_search_step(
    update: int,
    training: Rows,
    weights: Vector,
    settings: SearchSettings,
    start: int,
    stop: int,
    state: State,
    buffers: SearchBuffers,
) -> bool:
    """QN1 (eq. 13 to 15), for weights[start:stop]. Return False if the line search fails."""
    visit = make_visit_buffers(buffers, start, stop, training.tiling)
    gradient = visit.gradient
    direction = visit.direction
    # The last step wrote H g. Reset if there is no H, or if -H g is not a descent direction.
    if update == Update.NONE or state.steps_since_reset == 0 or not dot(gradient, direction) > 0.0:
        fill_zeros(buffers.direction)
        copy(gradient, direction)
        set_identity(visit.inverse)
        fill_zeros(as_vector(visit.pending))
        state.hessian_scale = 1.0
    slope = -2.0 * dot(gradient, direction)
    if not slope < 0.0:
        return False

    state.searches += 1
    line = Line(
        state.layer,
        settings.decay,
        buffers.anchor,
        weights,
        buffers.direction,
        buffers.point,
        buffers.point_sums,
    )
    if settings.line_search == LineSearch.DOUBLING:
        t = run_doubling_search(training, state.step_objective, line)
    else:
        # Start at the t that slightly exceeds the last decrease, if φ is a parabola.
        t = -2.02 * state.step_decrease / slope
        t = t if update == Update.NONE else min(t, 1.0)
        tolerance = DFP_CURVATURE_TOLERANCE if update == Update.DFP else CURVATURE_TOLERANCE
        t = run_wolfe_search(training, state.step_objective, slope, t, tolerance, line)
    if not t > 0.0:
        return False

    penalty = settings.decay * compute_squared_distance(line.point, line.anchor)
    objective = sum_values(line.sums[len(weights) :]) + penalty
    state.step_decrease = state.step_objective - objective
    state.step_objective = objective
    copy(line.point, weights)
    if update != Update.NONE:
        update_direction(update, settings, t, line.sums[start:stop], state, visit)
    copy(line.sums, buffers.sums)
    return True


@helper
def advance_iteration(
    update: int,
    training: Rows,
    weights: Vector,
    settings: SearchSettings,
    state: State,
    buffers: SearchBuffers,
) -> bool:
    """QN2 and QN3: run the next line search. Return True if it is the last of an iteration."""
    is_global = settings.layerwise == 0
    start = 0 if is_global else get_layer_offset(training.shape, state.layer)
    stop = len(weights) if is_global else get_layer_offset(training.shape, state.layer + 1)
    is_reset = state.steps_since_reset == 0
    if is_reset:
        if not is_global and state.layer < len(training.shape) - 1:  # else g is already known
            compute_objective_and_gradient(
                training, weights, buffers.anchor, settings.decay, state.layer, buffers.sums
            )
        state.step_decrease = state.step_objective
    is_updated = take_search_step(update, training, weights, settings, start, stop, state, buffers)
    state.update_count += 1 if is_updated else 0
    state.steps_since_reset = state.steps_since_reset + 1 if is_updated else 0
    if is_global:
        return is_updated or is_reset
    steps = settings.steps_per_layer if settings.steps_per_layer > 0 else stop - start
    if is_updated and state.steps_since_reset < steps:
        return False
    state.steps_since_reset = 0
    state.layer -= 1
    return state.layer == 0


@helper
def end_iteration(
    training: Rows,
    validation: Rows,
    weights: Vector,
    settings: SearchSettings,
    rules: StopRules,
    state: State,
    history: History,
    buffers: SearchBuffers,
) -> None:
    """QN4: record the initial weights or a completed iteration, and apply the stop rules."""
    per_output = buffers.point_sums[len(weights) :]
    if state.iterations < 0:
        evaluate_initial_weights(
            training, validation, weights, buffers.anchor, settings.decay, state, per_output
        )
    if state.update_count == 0 or settings.layerwise != 0:
        state.step_objective = compute_objective_and_gradient(
            training, weights, buffers.anchor, settings.decay, ALL, buffers.sums
        )
    if state.update_count > 0:
        record_step(rules, sum_values(buffers.sums[len(weights) :]), state.step_objective, state)
    state.update_count = 0
    state.layer = ALL if settings.layerwise == 0 else len(training.shape) - 1
    save_if_best(validation, weights, state, buffers.best, per_output)
    if state.status == Status.OK:
        state.status = check_loss_rules(rules, state)
    record_iteration(rules, buffers.sums[: len(weights)], state, history)


@helper
def run_searches(
    update: int,
    training: Rows,
    validation: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: SearchSettings,
    rules: StopRules,
    state: State,
    history: History,
    work: Vector,
) -> int:
    """The main loop, for any backend."""
    buffers = make_search_buffers(training.shape, anchor, work)
    state.recorded = 0
    for _ in range(rules.pause_after):
        if state.status != Status.OK or state.recorded == len(history):
            break
        if state.iterations >= 0:
            if not advance_iteration(update, training, weights, settings, state, buffers):
                continue
            if state.update_count == 0:
                state.status = Status.NO_PROGRESS
                break
        end_iteration(training, validation, weights, settings, rules, state, history, buffers)
    if state.status != Status.OK:
        if state.update_count > 0:  # the caller has stopped within an epoch
            end_iteration(training, validation, weights, settings, rules, state, history, buffers)
        finish_run(buffers.best, state, weights)
    return state.status
