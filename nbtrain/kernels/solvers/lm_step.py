"""A step of Levenberg-Marquardt (Wilamowski, eq. 4).

With g = JᵀΩe + decay (w - anchor) and A = JᵀΩJ + (decay + mu) I,

    w ← w - u - a/2        u = A⁻¹ g        a = A⁻¹ JᵀΩr, or 0 without geodesic acceleration

It is accepted if the objective falls; otherwise mu rises and the step is tried again. With fewer
residuals than weights, lm_dual.py computes the same u and a from a smaller matrix.
"""

import math

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import ConstVector, Vector
from nbtrain.kernels.gauss_newton.geodesic import sum_curvature
from nbtrain.kernels.gauss_newton.gram import count_pair_sums, unpack_pairs
from nbtrain.kernels.gauss_newton.normal_equations import sum_normal_equations
from nbtrain.kernels.linalg.cholesky import cholesky_solve, factorise_matrix
from nbtrain.kernels.linalg.precision import EPSILON, SUM_ERROR
from nbtrain.kernels.linalg.vectors import add_scaled, copy, dot
from nbtrain.kernels.network.penalty import add_penalty_gradient, compute_squared_distance
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.status import Status

from .damping import (
    MAX_TRIALS,
    MU_MIN,
    SHORT_STEP_MU_FACTOR,
    LMSettings,
    update_mu_on_accept,
    update_mu_on_reject,
)
from .lm_dual import (
    SECOND_DERIVATIVES,
    DualBuffers,
    differentiate_residuals,
    is_dual,
    linearise_dual,
    solve_dual,
    solve_dual_velocity,
)
from .lm_workspace import LMBuffers
from .state import State, StopRules
from .stopping import compute_total_sse, is_accepted, record_step

MAX_ACCELERATION = 0.75  # ‖a‖ / ‖u‖ above which the step is rejected


@helper
def linearise_residuals(
    training: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    needs_gram: bool,
    reuses_signals: bool,
    state: State,
    buffers: LMBuffers,
    dual: DualBuffers,
) -> None:
    """Compute g, and the Gram matrix if `needs_gram`."""
    shares_sums = state.shares_sums != 0
    needs_pairs = needs_gram and not is_dual(dual)
    pairs = count_pair_sums(training.shape, shares_sums) if needs_pairs else 0
    sums = buffers.sums[: len(weights) + pairs]
    sum_normal_equations(training, weights, state.uses_secant, shares_sums, reuses_signals, sums)
    add_penalty_gradient(state.decay, weights, anchor, sums)
    if needs_pairs:
        unpack_pairs(training.shape, weights, shares_sums, sums[len(weights) :], buffers.gram)
    elif needs_gram and is_dual(dual):
        linearise_dual(
            training,
            weights,
            anchor,
            state.decay,
            state.uses_secant,
            dual,
            buffers.trial,
            buffers.gram,
        )


@helper
def solve_velocity(
    training: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    state: State,
    buffers: LMBuffers,
    dual: DualBuffers,
) -> float:
    """Solve for u (eq. 4). Return the decrease of the linear model; NaN if A is singular."""
    if not factorise_matrix(buffers.gram, state.decay + state.mu, buffers.factor):
        return math.nan
    u = buffers.velocity
    if not is_dual(dual):
        cholesky_solve(buffers.factor, buffers.gradient, u)
    else:
        decay_fraction = state.decay / (state.decay + state.mu) if state.decay > 0.0 else 0.0
        solve_dual_velocity(training, weights, anchor, decay_fraction, buffers.factor, dual, u)
    return state.mu * dot(u, u) + dot(u, buffers.gradient)


@helper
def write_trial_weights(
    training: Rows,
    weights: ConstVector,
    geodesic: int,
    secant: int,
    reuses_signals: bool,
    buffers: LMBuffers,
    dual: DualBuffers,
) -> bool:
    """Write w - u - a/2. Return False if the acceleration exceeds its limit."""
    u = buffers.velocity
    a = buffers.acceleration
    copy(weights, buffers.trial)
    add_scaled(-1.0, u, buffers.trial)
    if geodesic == 0:
        return True
    if not is_dual(dual):
        sum_curvature(training, weights, u, secant, reuses_signals, a)
        cholesky_solve(buffers.factor, a, a)
    else:
        differentiate_residuals(
            training, weights, u, secant, SECOND_DERIVATIVES, dual.table, dual.multipliers
        )
        solve_dual(training, weights, buffers.factor, dual, a)
    add_scaled(-0.5, a, buffers.trial)
    return dot(a, a) <= MAX_ACCELERATION * MAX_ACCELERATION * dot(u, u)


@helper
def take_lm_step(
    training: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: LMSettings,
    rules: StopRules,
    reuses_signals: bool,
    state: State,
    buffers: LMBuffers,
    dual: DualBuffers,
) -> int:
    """Update `weights` to lower the objective, or return the reason that no step did."""
    rejections = 0
    for _ in range(MAX_TRIALS):
        predicted = solve_velocity(training, weights, anchor, state, buffers, dual)
        if math.fabs(predicted) <= EPSILON * state.objective:
            # The decrease is below rounding error. That is convergence only if longer steps fail.
            if rejections > 0 or state.mu <= MU_MIN:
                return Status.NO_PROGRESS
            state.mu *= SHORT_STEP_MU_FACTOR
            continue
        if predicted > 0.0 and write_trial_weights(
            training, weights, settings.geodesic, state.uses_secant, reuses_signals, buffers, dual
        ):
            sse = compute_total_sse(training, buffers.trial, buffers.per_output)
            reuses_signals = False
            objective = sse + state.decay * compute_squared_distance(buffers.trial, anchor)
            change = math.fabs(state.objective - objective)
            if max(change, predicted) <= SUM_ERROR * state.objective:
                # The measured decrease is mostly rounding error, but the predicted one is accurate.
                sse = (state.objective - predicted) * (sse / objective)
                objective = state.objective - predicted
            if is_accepted(objective, state):
                decrease = state.objective - objective
                rho = decrease / predicted if decrease > 0.0 else 1.0
                state.mu = update_mu_on_accept(settings, state.mu, rho)
                record_step(rules, sse, objective, state)
                copy(buffers.trial, weights)
                return Status.OK
        rejections += 1
        state.mu = update_mu_on_reject(settings, state.mu, rejections)
        if state.mu > settings.mu_max:
            break
    return Status.DAMPING_LIMIT
