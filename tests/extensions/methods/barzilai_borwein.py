"""The method for solvers/barzilai_borwein.py."""

from dataclasses import dataclass
from functools import partial

from nbtrain._training.methods.base import METHODS, Method
from nbtrain._training.solver import Solver, estimate_gradient_cost
from nbtrain._utils.validation import validate_open_interval
from nbtrain.kernels import gradient_work_size
from nbtrain.kernels.solvers import barzilai_borwein as solver


@METHODS.register("barzilai-borwein")
@dataclass(frozen=True, kw_only=True)
class BarzilaiBorwein(Method):
    initial_rate: float = solver.SecantSettings.initial_rate

    def _make_settings(self):
        rate = validate_open_interval("initial_rate", self.initial_rate, 0)
        return solver.SecantSettings(initial_rate=rate)

    def _make_solver(self, settings, shape):
        return Solver(
            settings,
            solver.secant_train,
            solver.run_secant,
            partial(solver.secant_work_size, shape),
            gradient_work_size,
            row_cost=estimate_gradient_cost(shape),
            fixed_cost=1,
        )
