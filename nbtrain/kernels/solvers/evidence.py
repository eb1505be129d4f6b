"""Bayesian regularisation: the decay λ that the data makes most probable (MacKay, 1992).

With N weights and n observed targets, each iteration of LM finds

    γ = N - λ tr((JᵀΩJ + λI)⁻¹)      the effective number of parameters
    σ² = Σ ω e² / max(n - γ, 1)      the noise; 1 for a softmax output, which has none to estimate
    λ ← σ² γ / ‖w - anchor‖²

The first holds for JJᵀ too, with its order for N.

During a warm-up, λ may only fall. Before the network has fitted the signal, the update would
attribute all of it to noise, and shrink the weights to 0.
"""

import math

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.cholesky import compute_inverse_trace, factorise_matrix
from nbtrain.kernels.linalg.precision import EPSILON
from nbtrain.kernels.network.layout import Shape, is_softmax
from nbtrain.kernels.network.penalty import add_penalty_gradient, compute_squared_distance

from .damping import LMSettings, get_initial_mu
from .state import State, StopRules
from .stopping import has_stalled, resume_run

# For error weights whose mean is 1
INITIAL_DECAY = 0.01
MIN_DECAY = EPSILON * EPSILON
MAX_DECAY = 1e6


@helper
def get_initial_decay(settings: LMSettings, targets: float, observation_count: float) -> float:
    if settings.bayes == 0 or settings.decay > 0.0 or observation_count == 0.0:
        return settings.decay
    return INITIAL_DECAY * targets / observation_count


@helper
def end_warm_up(settings: LMSettings, rules: StopRules, state: State) -> bool:
    """End it after its iterations, or if the run stalls sooner. True if the run was resumed."""
    resumes = state.is_warmed_up == 0 and has_stalled(state)
    if resumes:
        resume_run(rules, state)
        state.mu = get_initial_mu(settings, state.targets)
    if resumes or state.iterations >= settings.warm_up:
        state.is_warmed_up = 1
    return resumes


@helper
def estimate_evidence(gram: ConstMatrix, state: State, factor: Matrix, scratch: Matrix) -> None:
    """Write γ and σ for the current weights and decay to `state`."""
    trace = 0.0
    for n in range(len(gram)):
        trace += gram[n, n]
    decay = max(state.decay, EPSILON * trace)  # less would be lost in the rounding of JᵀΩJ
    if factorise_matrix(gram, decay, factor):
        gamma = len(gram) - decay * compute_inverse_trace(factor, scratch)
        state.effective_parameters = max(gamma, 0.0)
    state.noise = math.sqrt(
        state.sse / max(state.observation_count - state.effective_parameters, 1.0)
    )


@helper
def estimate_decay(noise: float, distance: float, state: State) -> float:
    """Return the next λ, for weights at this squared `distance` from the anchor."""
    if not distance > 0.0:
        return state.decay
    mean_weight = state.targets / state.observation_count
    decay = noise * noise * state.effective_parameters / distance
    return min(max(decay, MIN_DECAY * mean_weight), MAX_DECAY * mean_weight)


@helper
def update_decay(
    shape: Shape, weights: ConstVector, anchor: ConstVector, state: State, gradient: Vector
) -> None:
    """Set the most probable decay, and update the objective and `gradient` for it."""
    distance = compute_squared_distance(weights, anchor)
    decay = estimate_decay(1.0 if is_softmax(shape) else state.noise, distance, state)
    decay = decay if state.is_warmed_up != 0 else min(decay, state.decay)
    add_penalty_gradient(decay - state.decay, weights, anchor, gradient)
    state.objective = state.sse + decay * distance
    state.decay = decay
