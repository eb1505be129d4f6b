"""The entry points of the loop in quasi_newton.py: one for each update of H."""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector
from nbtrain.kernels.network.backprop import get_gradient_table_size
from nbtrain.kernels.network.layout import Shape
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.network.tiling import Tiling, is_valid_tiling
from nbtrain.kernels.status import Status

from .inverse_hessian import Update
from .line_search import LineSearch
from .quasi_newton import SearchSettings, get_search_buffers_size, run_searches
from .state import History, State, StopRules
from .stopping import check_run


@helper
def get_search_work_size(
    update: int, shape: Shape, settings: SearchSettings, tiling: Tiling
) -> int:
    if not is_valid_tiling(shape, tiling):
        return 0
    return get_gradient_table_size(shape, tiling) + get_search_buffers_size(
        update, shape, settings, tiling
    )


@helper
def train_by_line_search(
    update: int,
    rows: Rows,
    weights: Vector,
    anchor: ConstVector,
    settings: SearchSettings,
    rules: StopRules,
    state: State,
    history: History,
) -> int:
    shape = rows.shape
    tiling = rows.tiling
    work_size = get_search_work_size(update, shape, settings, tiling)
    status = check_run(rows, weights, anchor, settings.decay, rules, state, history, work_size)
    if status != Status.OK:
        return status
    is_known = (
        settings.line_search == LineSearch.WOLFE or settings.line_search == LineSearch.DOUBLING
    )
    if not is_known or settings.steps_per_layer < 0:
        return Status.BAD_SETTINGS
    split = len(rows.x) - rules.validation_rows
    table = rows.work[: get_gradient_table_size(shape, tiling)]
    training = Rows(shape, rows.x[:split], rows.y[:split], rows.omega[:split], tiling, table)
    validation = Rows(shape, rows.x[split:], rows.y[split:], rows.omega[split:], tiling, table)
    solver_work = rows.work[get_gradient_table_size(shape, tiling) : work_size]
    return run_searches(
        update, training, validation, weights, anchor, settings, rules, state, history, solver_work
    )


@kernel
def bfgs_work_size(shape: Shape, settings: SearchSettings, tiling: Tiling) -> int:
    """Return the length of `work` for `bfgs_train`; 0 for invalid arguments."""
    return get_search_work_size(Update.BFGS, shape, settings, tiling)


@kernel
def bfgs_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: SearchSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Train `weights` in place by BFGS (Stanevski, eq. 13 to 18). Call it as `lm_train`."""
    rows = Rows(shape, x, y, omega, tiling, work)
    return train_by_line_search(Update.BFGS, rows, weights, anchor, settings, rules, state, history)


@kernel
def dfp_work_size(shape: Shape, settings: SearchSettings, tiling: Tiling) -> int:
    """Return the length of `work` for `dfp_train`; 0 for invalid arguments."""
    return get_search_work_size(Update.DFP, shape, settings, tiling)


@kernel
def dfp_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: SearchSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Train `weights` in place by DFP (Stanevski, eq. 13 to 16). Call it as `lm_train`."""
    rows = Rows(shape, x, y, omega, tiling, work)
    return train_by_line_search(Update.DFP, rows, weights, anchor, settings, rules, state, history)


@kernel
def descent_work_size(shape: Shape, settings: SearchSettings, tiling: Tiling) -> int:
    """Return the length of `work` for `descent_train`; 0 for invalid arguments."""
    return get_search_work_size(Update.NONE, shape, settings, tiling)


@kernel
def descent_train(
    shape: Shape,
    weights: Vector,
    x: ConstMatrix,
    y: ConstMatrix,
    omega: ConstMatrix,
    anchor: ConstVector,
    settings: SearchSettings,
    rules: StopRules,
    state: State,
    history: History,
    tiling: Tiling,
    work: Vector,
) -> int:
    """Train `weights` in place by steepest descent (Stanevski, eq. 12). Call it as `lm_train`."""
    rows = Rows(shape, x, y, omega, tiling, work)
    return train_by_line_search(Update.NONE, rows, weights, anchor, settings, rules, state, history)
