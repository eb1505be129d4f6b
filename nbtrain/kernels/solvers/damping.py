"""Levenberg-Marquardt's settings, and how its damping mu changes.

                  after an accepted step                after the nth consecutive rejection
    MARQUARDT     mu · mu_down                          mu · mu_up
    GAIN          mu · max(mu_down, 1 - (2ρ - 1)³)      mu · mu_upⁿ

ρ is the objective's decrease over the decrease that the linear model predicted (Nielsen, 1999).
"""

from enum import IntEnum

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import Record
from nbtrain.kernels.linalg.precision import EPSILON

MU_MIN = EPSILON * EPSILON
MU_MAX = 1e30
MU_PER_TARGET = 1e-3
MAX_TRIALS = 200  # of one step
SHORT_STEP_MU_FACTOR = 1e-4  # applied when a first trial's decrease is below rounding error


class Damping(IntEnum):
    GAIN = 0
    MARQUARDT = 1


class LMSettings(Record):
    """A 0 for mu, mu_up or mu_down chooses its default."""

    damping: int = Damping.GAIN
    geodesic: int = 1  # must be 0 for a softmax output
    mu: float = 0.0  # at the start; by default MU_PER_TARGET · Σ ω
    mu_up: float = 0.0  # by default 2 for GAIN, 10 for MARQUARDT
    mu_down: float = 0.0  # by default 1/3 for GAIN, 0.1 for MARQUARDT
    mu_max: float = MU_MAX
    slope: int = 0  # the secant, in place of the output's derivative
    decay: float = 0.0
    bayes: int = 0  # tune the decay, from `decay`, or from a default if that is 0
    warm_up: int = 20  # iterations before it may rise


@helper
def are_valid_lm_settings(settings: LMSettings) -> bool:
    return (
        (settings.damping == Damping.GAIN or settings.damping == Damping.MARQUARDT)
        and (settings.mu >= 0.0 and settings.mu <= settings.mu_max and settings.mu_max > 0.0)
        and (settings.mu_up == 0.0 or settings.mu_up > 1.0)
        and (settings.mu_down >= 0.0 and settings.mu_down < 1.0)
        and settings.warm_up >= 0
    )


@helper
def get_initial_mu(settings: LMSettings, targets: float) -> float:
    return settings.mu if settings.mu > 0.0 else min(MU_PER_TARGET * targets, settings.mu_max)


@helper
def update_mu_on_accept(settings: LMSettings, mu: float, rho: float) -> float:
    if settings.damping == Damping.MARQUARDT:
        factor = settings.mu_down if settings.mu_down > 0.0 else 0.1
    else:
        factor = settings.mu_down if settings.mu_down > 0.0 else 1.0 / 3.0
        excess = 2.0 * rho - 1.0
        factor = max(factor, 1.0 - excess * excess * excess)
    return max(mu * factor, MU_MIN)


@helper
def update_mu_on_reject(settings: LMSettings, mu: float, rejections: int) -> float:
    if settings.damping == Damping.MARQUARDT:
        return mu * (settings.mu_up if settings.mu_up > 0.0 else 10.0)
    for _ in range(rejections):
        mu *= settings.mu_up if settings.mu_up > 0.0 else 2.0
    return mu
