"""Levenberg-Marquardt, and the modified method of Wilamowski et al."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from nbtrain import kernels
from nbtrain._training.solver import Solver, estimate_gradient_cost
from nbtrain._utils.validation import (
    is_auto,
    validate_bool,
    validate_choice,
    validate_open_interval,
)
from nbtrain.kernels import Damping, LMSettings, MLMSettings
from nbtrain.kernels.gauss_newton.gram import count_pair_sums, has_linear_output
from nbtrain.kernels.gauss_newton.normal_equations import get_gram_table_size
from nbtrain.kernels.network.backprop import get_gradient_table_size
from nbtrain.kernels.network.layout import Shape, count_outputs, is_softmax
from nbtrain.kernels.network.slope import is_valid_slope
from nbtrain.kernels.solvers.lm import run_lm
from nbtrain.kernels.solvers.lm_workspace import prefers_dual
from nbtrain.kernels.solvers.mlm import run_mlm

from .base import MATRIX_FREE_ADVICE, METHODS, Capabilities, Method

_DAMPINGS = {damping.name.lower(): damping for damping in Damping}
_PASSES_PER_STEP = 3  # each with about the cost of a gradient


@METHODS.register("lm")
@dataclass(frozen=True, kw_only=True)
class LM(Method):
    """Levenberg-Marquardt. One iteration is one accepted step.

    `LM(damping="marquardt", geodesic=False, mu=1e-3)` is the textbook method.

    Args:
        damping: How mu changes: "gain" by how well the step's decrease was predicted, or
            "marquardt" by fixed factors.
        geodesic: Bend each step along the curvature of the outputs. "auto" does, except for a
            softmax output, to which it cannot apply.
        mu: What is added to the diagonal of JᵀJ at the start. "auto" grows with the targets' count.
        mu_up: The factor after a rejected step. "auto" is 2 for "gain", which raises it to the
            power n for the nth rejection in a row, and 10 for "marquardt".
        mu_down: The factor after an accepted step; for "gain", the smallest one. "auto" is 1/3 for
            "gain" and 0.1 for "marquardt".
        mu_max: Training ends when mu passes it.
        slope: At a tanh, bipolar or logistic output, use the slope of the line from the output to
            its target in place of the derivative, until that stalls. It frees saturated outputs.
    """

    _capabilities = Capabilities(tunes_decay=True, is_gauss_newton=True)

    damping: Literal["gain", "marquardt"] = "gain"
    geodesic: bool | Literal["auto"] = "auto"
    mu: float | Literal["auto"] = "auto"
    mu_up: float | Literal["auto"] = "auto"
    mu_down: float | Literal["auto"] = "auto"
    mu_max: float = LMSettings.mu_max
    slope: bool = False

    def _make_settings(self) -> LMSettings:
        mu = 0 if is_auto(self.mu) else validate_open_interval("mu", self.mu, 0)
        return LMSettings(
            damping=validate_choice("damping", self.damping, _DAMPINGS),
            geodesic=is_auto(self.geodesic) or validate_bool("geodesic", self.geodesic),
            mu=mu,
            mu_up=0 if is_auto(self.mu_up) else validate_open_interval("mu_up", self.mu_up, 1),
            mu_down=0
            if is_auto(self.mu_down)
            else validate_open_interval("mu_down", self.mu_down, 0, 1),
            mu_max=_validate_mu_max(self.mu_max, mu),
            slope=validate_bool("slope", self.slope),
        )

    def _make_solver(self, settings: LMSettings, shape: Shape) -> Solver:
        if is_softmax(shape):
            if settings.geodesic and not is_auto(self.geodesic):
                raise ValueError("geodesic=True needs squared errors, so it cannot classify")
            settings.geodesic = 0
        _check_slope(shape, settings.slope)
        evidence = ["decay", "effective_parameters"] + ([] if is_softmax(shape) else ["noise"])
        gram_cost = count_pair_sums(shape, has_linear_output(shape))
        return Solver(
            settings,
            kernels.lm_train,
            partial(run_lm, 0),
            partial(kernels.lm_work_size, shape),
            get_gram_table_size,
            row_cost=_PASSES_PER_STEP * estimate_gradient_cost(shape) + gram_cost,
            fixed_cost=kernels.weight_count(shape) ** 3 / (2 if settings.bayes else 6),
            history_columns=("mu", *evidence) if settings.bayes else ("mu",),
            memory_advice=MATRIX_FREE_ADVICE,
            is_dual=partial(prefers_dual, shape),
        )


@METHODS.register("mlm")
@dataclass(frozen=True, kw_only=True)
class MLM(Method):
    """Modified Levenberg-Marquardt (Wilamowski et al.). One iteration is one accepted step.

    It treats each output's sum of squared errors as one residual, so it needs a vector for each
    output where LM needs a matrix. It takes many more iterations.

    Args:
        mu: The damping at the start.
        mu_up: Its factor after a rejected step.
        mu_down: Its factor after an accepted step.
        mu_max: Training ends when mu passes it.
        slope: As for `LM`.
    """

    _capabilities = Capabilities(can_classify=False)

    mu: float = MLMSettings.mu
    mu_up: float = MLMSettings.mu_up
    mu_down: float = MLMSettings.mu_down
    mu_max: float = MLMSettings.mu_max
    slope: bool = False

    def _make_settings(self) -> MLMSettings:
        mu = validate_open_interval("mu", self.mu, 0)
        return MLMSettings(
            mu=mu,
            mu_up=validate_open_interval("mu_up", self.mu_up, 1),
            mu_down=validate_open_interval("mu_down", self.mu_down, 0, 1),
            mu_max=_validate_mu_max(self.mu_max, mu),
            slope=validate_bool("slope", self.slope),
        )

    def _make_solver(self, settings: MLMSettings, shape: Shape) -> Solver:
        _check_slope(shape, settings.slope)
        output_count, weight_count = count_outputs(shape), kernels.weight_count(shape)
        return Solver(
            settings,
            kernels.mlm_train,
            run_mlm,
            partial(kernels.mlm_work_size, shape),
            get_gradient_table_size,
            row_cost=estimate_gradient_cost(shape) + output_count * weight_count,
            fixed_cost=output_count**2 * weight_count,
            history_columns=("mu",),
            memory_advice=", or nbtrain.train_decoupled, or method='descent'",
        )


def _validate_mu_max(mu_max: float, mu: float) -> float:
    if mu > validate_open_interval("mu_max", mu_max, 0):
        raise ValueError(f"mu ({mu}) must not be above mu_max ({mu_max})")
    return float(mu_max)


def _check_slope(shape: Shape, slope: int) -> None:
    if not is_valid_slope(shape, slope):
        raise ValueError(
            "slope needs a bounded output: train a Network with output='tanh', 'bipolar' or "
            "'logistic'. The networks of fit have a linear one."
        )
