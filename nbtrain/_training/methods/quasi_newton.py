"""The line-search methods of Stanevski and Tsvetkov: BFGS, DFP and steepest descent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from nbtrain import kernels
from nbtrain._training.solver import UPDATE_COST, Solver, estimate_gradient_cost
from nbtrain._utils.validation import is_auto, validate_bool, validate_choice, validate_integer
from nbtrain.kernels import LineSearch, SearchSettings, Tiling
from nbtrain.kernels.network.backprop import get_gradient_table_size
from nbtrain.kernels.network.layout import Shape
from nbtrain.kernels.solvers.inverse_hessian import Update
from nbtrain.kernels.solvers.quasi_newton import run_searches

from .base import MATRIX_FREE_ADVICE, METHODS, Method

_LINE_SEARCHES = {search.name.lower(): search for search in LineSearch}


@METHODS.register("bfgs")
@dataclass(frozen=True, kw_only=True)
class BFGS(Method):
    """The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno.

    Args:
        layerwise: If False, an iteration is one line search. If True, it is an epoch of Stanevski
            and Tsvetkov: each layer in turn, from the output down, gets a line search for each of
            its weights while the others stay fixed.
        line_search: "wolfe" meets the strong Wolfe conditions. "doubling" doubles or halves a step
            of length 1.
        self_scaled: Enlarge the estimate of the inverse Hessian whenever a step finds it too small.
    """

    layerwise: bool = False
    line_search: Literal["wolfe", "doubling"] = "wolfe"
    self_scaled: bool = True

    def _make_settings(self) -> SearchSettings:
        settings = _make_search_settings(self.layerwise, self.line_search)
        settings.self_scaled = validate_bool("self_scaled", self.self_scaled)
        return settings

    def _make_solver(self, settings: SearchSettings, shape: Shape) -> Solver:
        return _make_search_solver(
            Update.BFGS, kernels.bfgs_train, kernels.bfgs_work_size, settings, shape
        )


@METHODS.register("dfp")
@dataclass(frozen=True, kw_only=True)
class DFP(Method):
    """The quasi-Newton method of Davidon, Fletcher and Powell.

    `DFP(layerwise=True)` is the method of Stanevski and Tsvetkov.

    Args:
        layerwise: As for `BFGS`.
        line_search: As for `BFGS`. "auto" is "wolfe", but "doubling" if layer-wise: there it is
            about as quick, and small starting weights do not trap it.
    """

    layerwise: bool = False
    line_search: Literal["wolfe", "doubling", "auto"] = "auto"

    def _make_settings(self) -> SearchSettings:
        auto = "doubling" if validate_bool("layerwise", self.layerwise) else "wolfe"
        names = {name: name for name in _LINE_SEARCHES} | {"auto": auto}
        return _make_search_settings(
            self.layerwise, validate_choice("line_search", self.line_search, names)
        )

    def _make_solver(self, settings: SearchSettings, shape: Shape) -> Solver:
        return _make_search_solver(
            Update.DFP, kernels.dfp_train, kernels.dfp_work_size, settings, shape
        )


@METHODS.register("descent")
@dataclass(frozen=True, kw_only=True)
class Descent(Method):
    """Steepest descent with a line search.

    Args:
        layerwise: As for `BFGS`.
        line_search: As for `BFGS`.
        steps_per_layer: Line searches for each layer in a layer-wise epoch. "auto" is one for each
            of its weights.
    """

    layerwise: bool = False
    line_search: Literal["wolfe", "doubling"] = "wolfe"
    steps_per_layer: int | Literal["auto"] = "auto"

    def _make_settings(self) -> SearchSettings:
        settings = _make_search_settings(self.layerwise, self.line_search)
        if not is_auto(self.steps_per_layer):
            settings.steps_per_layer = min(
                validate_integer("steps_per_layer", self.steps_per_layer, 1), 2**62
            )
            if not self.layerwise:
                raise ValueError("steps_per_layer applies only with layerwise=True")
        return settings

    def _make_solver(self, settings: SearchSettings, shape: Shape) -> Solver:
        return _make_search_solver(
            Update.NONE, kernels.descent_train, kernels.descent_work_size, settings, shape
        )


def _make_search_settings(layerwise: bool, line_search: str) -> SearchSettings:
    return SearchSettings(
        layerwise=validate_bool("layerwise", layerwise),
        line_search=validate_choice("line_search", line_search, _LINE_SEARCHES),
    )


def _make_search_solver(
    update: Update,
    train: Callable[..., int],
    work_size: Callable[..., int],
    settings: SearchSettings,
    shape: Shape,
) -> Solver:
    get_work_size = partial(work_size, shape, settings)
    layerwise_advice = "" if settings.layerwise else ", or layerwise=True"
    return Solver(
        settings,
        train,
        partial(run_searches, int(update)),  # Numba is slow to convert an enum
        get_work_size,
        get_gradient_table_size,
        row_cost=estimate_gradient_cost(shape),
        fixed_cost=UPDATE_COST * get_work_size(Tiling(block=1)),
        history_columns=("searches",),
        memory_advice="" if update == Update.NONE else layerwise_advice + MATRIX_FREE_ADVICE,
    )
