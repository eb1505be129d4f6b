"""Incremental back-propagation (Stanevski, eq. 8), with momentum.

For each sample in turn, with g half the gradient of its Σ ω e² + penalty / samples,

    velocity ← momentum velocity - rate g          w ← w + velocity

An iteration is an epoch.

Workspace: back-propagation's table, which also serves each sample; then four vectors.
"""

import math
from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper, inlined, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Record, Vector
from nbtrain.kernels.linalg.vectors import add_scaled, copy, fill, sum_values
from nbtrain.kernels.network.backprop import (
    ALL,
    compute_objective_and_gradient,
    get_gradient_table_size,
)
from nbtrain.kernels.network.layout import (
    Shape,
    count_outputs,
    is_softmax,
    weight_count,
)
from nbtrain.kernels.network.penalty import add_penalty_gradient
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.sample import (
    backprop_sample_unchecked,
    compute_sample_cost,
    copy_outputs,
    forward_sample_unchecked,
    get_errors_offset,
)
from nbtrain.kernels.network.softmax import subtract_class_targets
from nbtrain.kernels.network.tiling import Tiling, is_valid_tiling
from nbtrain.kernels.status import Status

from .shuffle import hash_integer, permute_index
from .state import History, State, StopRules
from .stopping import (
    check_loss_rules,
    check_run,
    compute_total_sse,
    evaluate_initial_weights,
    finish_run,
    record_iteration,
    record_step,
    save_if_best,
)

DIVERGENCE_FACTOR = 1e4  # times the initial objective; runs recover from a few hundred


class BackpropSettings(Record):
    rate: float = 0.05
    momentum: float = 0.0
    shuffle: int = 1  # take the samples in a new random order each epoch
    seed: int = 0  # of those orders
    decay: float = 0.0


class BackpropBuffers(NamedTuple):
    velocity: Vector
    best: Vector
    initial: Vector
    sums: Vector  # after an epoch: the gradient, then each output's Σ ω e²
    gradient: Vector  # overlaps `sums`
    per_output: Vector  # likewise


@helper
def make_backprop_buffers(count: int, work: Vector) -> BackpropBuffers:
    vectors = as_matrix(work, count)
    return BackpropBuffers(
        vectors[0], vectors[1], vectors[2], work[3 * count :], vectors[3], work[4 * count :]
    )


@inlined
def compute_sample_errors(rows: Rows, index: int, errors: Vector) -> None:
    """Replace the outputs in `errors` with ω e, or for a softmax output with W p - ω y."""
    if is_softmax(rows.shape):
        subtract_class_targets(rows, index, 1, as_matrix(errors, 1))
        return
    compute_sample_cost(errors, rows.y[index], errors)
    if len(rows.omega) > 0:
        for c in range(len(errors)):
            errors[c] = rows.omega[index, c] * errors[c] if rows.omega[index, c] != 0.0 else 0.0


@inlined
def learn_sample(
    rows: Rows,
    weights: Vector,
    anchor: ConstVector,
    index: int,
    settings: BackpropSettings,
    buffers: BackpropBuffers,
) -> None:
    """Run BP1 to BP3 on sample `index`, and update `weights` (eq. 8)."""
    errors = rows.work[get_errors_offset(rows.shape) :][: rows.y.shape[1]]
    gradient = buffers.gradient
    velocity = buffers.velocity
    forward_sample_unchecked(rows.shape, weights, rows.x[index], rows.work)
    copy_outputs(rows.shape, rows.work, errors)
    compute_sample_errors(rows, index, errors)
    backprop_sample_unchecked(rows.shape, weights, gradient, rows.work)
    if settings.decay > 0.0:
        add_penalty_gradient(settings.decay / len(rows.x), weights, anchor, gradient)
    rate = settings.rate
    momentum = settings.momentum
    if momentum == 0.0:
        add_scaled(-rate, gradient, weights)
        return
    for n in range(len(weights)):
        velocity[n] = momentum * velocity[n] - rate * gradient[n]
        weights[n] += velocity[n]


@helper
def select_sample(settings: BackpropSettings, state: State, count: int, base: int) -> int:
    """Return the index of the epoch's next sample, of `count`. base² ≥ count."""
    if settings.shuffle == 0:
        return state.update_count
    key = hash_integer(hash_integer(settings.seed) + state.iterations)
    return permute_index(state.update_count, count, base, key)


@helper
def end_epoch(
    training: Rows,
    validation: Rows,
    weights: Vector,
    anchor: ConstVector,
    decay: float,
    rules: StopRules,
    state: State,
    history: History,
    buffers: BackpropBuffers,
) -> None:
    """Record the initial weights or a completed epoch, and apply the stop rules."""
    per_output = buffers.per_output
    objective = compute_objective_and_gradient(training, weights, anchor, decay, ALL, buffers.sums)
    state.update_count = 0
    if state.iterations < 0:
        evaluate_initial_weights(training, validation, weights, anchor, decay, state, per_output)
        state.start_objective = objective
        copy(weights, buffers.initial)
    elif objective / DIVERGENCE_FACTOR < state.start_objective:
        record_step(rules, sum_values(per_output), objective, state)
    else:
        state.status = Status.DIVERGED
        if state.validation_targets == 0.0:  # then `best` is only the latest
            copy(buffers.initial, buffers.best)
            state.best_iteration = 0
            state.best_sse = compute_total_sse(training, buffers.best, per_output)
        return
    save_if_best(validation, weights, state, buffers.best, per_output)
    if state.status == Status.OK:
        state.status = check_loss_rules(rules, state)
    record_iteration(rules, buffers.gradient, state, history)


@helper
def run_backprop(
    training: Rows,
    validation: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: BackpropSettings,
    rules: StopRules,
    state: State,
    history: History,
    work: Vector,
) -> int:
    """The main loop. It needs the rows in memory."""
    buffers = make_backprop_buffers(len(weights), work)
    decay = settings.decay
    base = math.ceil(math.sqrt(len(training.x)))

    state.recorded = 0
    for _ in range(rules.pause_after):
        if state.status != Status.OK or state.recorded == len(history):
            break
        if state.iterations < 0:
            fill(0.0, buffers.velocity)
        else:
            index = select_sample(settings, state, len(training.x), base)
            learn_sample(training, weights, anchor, index, settings, buffers)
            state.update_count += 1
            if state.update_count < len(training.x):
                continue
        end_epoch(training, validation, weights, anchor, decay, rules, state, history, buffers)
    if state.status != Status.OK:
        if state.update_count > 0:  # the caller has stopped within an epoch
            end_epoch(training, validation, weights, anchor, decay, rules, state, history, buffers)
        finish_run(buffers.best, state, weights)
    return state.status


@kernel
def backprop_work_size(shape: Shape, tiling: Tiling) -> int:
    """Return the length of `work` for `backprop_train`; 0 for invalid arguments."""
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gradient_table_size(shape, tiling) + 4 * weight_count(shape) + count_outputs(shape)


@kernel
def backprop_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: BackpropSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Train `weights` in place, one sample at a time (Stanevski, eq. 8). Call it as `lm_train`."""
    work_size = backprop_work_size(shape, tiling)
    rows = Rows(shape, x, y, omega, tiling, work)
    status = check_run(rows, weights, anchor, settings.decay, rules, state, history, work_size)
    if status != Status.OK:
        return status
    if not (
        (settings.rate > 0.0 and settings.rate < math.inf)
        and (settings.momentum >= 0.0 and settings.momentum < 1.0 and settings.seed >= 0)
    ):
        return Status.BAD_SETTINGS
    split = len(x) - rules.validation_rows
    table = work[: get_gradient_table_size(shape, tiling)]
    training = Rows(shape, x[:split], y[:split], omega[:split], tiling, table)
    validation = Rows(shape, x[split:], y[split:], omega[split:], tiling, table)
    solver_work = work[get_gradient_table_size(shape, tiling) : work_size]
    return run_backprop(
        training, validation, weights, anchor, settings, rules, state, history, solver_work
    )
