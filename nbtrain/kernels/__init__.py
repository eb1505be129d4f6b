"""The training arithmetic, callable from Python and from your own `@njit` code.

A kernel allocates nothing and raises nothing. It takes the shape, the weights, the data, its
outputs, then the tiling and a work array; checks their sizes; and returns a `Status` or a number.
Arrays are C-contiguous float64. docs/kernels.md is the manual.
"""

from ._builders import UNANCHORED, UNWEIGHTED, make_history, make_shape, make_tiling, workspace
from .gauss_newton.normal_equations import normal_equations, normal_equations_work_size
from .gauss_newton.output_gradients import output_gradients, output_gradients_work_size
from .linalg.cholesky import cholesky, cholesky_solve
from .linalg.elementary import exp, tanh
from .linalg.unblocked import solve_unblocked
from .network.activations import Activation, activate, scale_by_slope
from .network.backprop import backprop, compute_loss_and_gradient, gradient_work_size
from .network.forward import forward, forward_work_size, squared_errors
from .network.jacobian import compute_jacobian, input_jacobian, jacobian_row
from .network.layout import Layer, weight_count, weight_index, weight_position
from .network.sample import (
    backprop_sample,
    compute_sample_cost,
    forward_sample,
    read_outputs,
    sample_work_size,
)
from .network.tiling import Tiling
from .solvers.damping import Damping, LMSettings
from .solvers.inverse_hessian import bfgs_update, dfp_update
from .solvers.line_search import LineSearch
from .solvers.lm import lm_train, lm_work_size
from .solvers.mlm import MLMSettings, mlm_train, mlm_work_size
from .solvers.mlm_step import mlm_scalar_step, mlm_step
from .solvers.quasi_newton import SearchSettings
from .solvers.search_line import line_search_work_size, search_line_doubling, search_line_wolfe
from .solvers.search_trainers import (
    bfgs_train,
    bfgs_work_size,
    descent_train,
    descent_work_size,
    dfp_train,
    dfp_work_size,
)
from .solvers.sgd import BackpropSettings, backprop_train, backprop_work_size
from .solvers.state import Iteration, State, StopRules
from .status import Status

__all__ = [
    "UNANCHORED",
    "UNWEIGHTED",
    "Activation",
    "BackpropSettings",
    "Damping",
    "Iteration",
    "LMSettings",
    "Layer",
    "LineSearch",
    "MLMSettings",
    "SearchSettings",
    "State",
    "Status",
    "StopRules",
    "Tiling",
    "activate",
    "backprop",
    "backprop_sample",
    "backprop_train",
    "backprop_work_size",
    "bfgs_train",
    "bfgs_update",
    "bfgs_work_size",
    "cholesky",
    "cholesky_solve",
    "compute_jacobian",
    "compute_loss_and_gradient",
    "compute_sample_cost",
    "descent_train",
    "descent_work_size",
    "dfp_train",
    "dfp_update",
    "dfp_work_size",
    "exp",
    "forward",
    "forward_sample",
    "forward_work_size",
    "gradient_work_size",
    "input_jacobian",
    "jacobian_row",
    "line_search_work_size",
    "lm_train",
    "lm_work_size",
    "make_history",
    "make_shape",
    "make_tiling",
    "mlm_scalar_step",
    "mlm_step",
    "mlm_train",
    "mlm_work_size",
    "normal_equations",
    "normal_equations_work_size",
    "output_gradients",
    "output_gradients_work_size",
    "read_outputs",
    "sample_work_size",
    "scale_by_slope",
    "search_line_doubling",
    "search_line_wolfe",
    "solve_unblocked",
    "squared_errors",
    "tanh",
    "weight_count",
    "weight_index",
    "weight_position",
    "workspace",
]


def __dir__() -> list[str]:
    """List only the public names."""
    return __all__
