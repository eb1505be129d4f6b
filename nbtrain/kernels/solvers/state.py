"""The records that all solvers share: the stop rules, the state of a run, and its history."""

import math
from collections.abc import Sequence
from typing import Annotated

from nbtrain.kernels._jit.intrinsics import select_by_word_size
from nbtrain.kernels._jit.types import Record, make_array_type
from nbtrain.kernels.linalg.precision import MIN_PROGRESS
from nbtrain.kernels.status import Status

NEVER = select_by_word_size(2**62, 2**30)


class StopRules(Record):
    """Training ends when any rule is met. `Status` has the inequalities."""

    goal: float = 0.0
    min_loss: float = 0.0  # unlike the goal, it ends a run with the best validated weights
    max_iter: int = 1000
    min_gradient: float = 0.0
    min_progress: float = MIN_PROGRESS  # relative to the objective
    validation_rows: int = 0  # the last rows of the data, which are not trained on
    patience: int = 50  # long enough to cross the plateau that wavy functions start on
    min_improvement: float = 0.0  # the relative decrease of the validation loss that counts
    pause_after: int = NEVER  # a call returns after this many line searches, or samples of Backprop


class State(Record):
    """The state of a run. Start each run with a new one."""

    status: int = Status.OK
    iterations: int = -1  # -1 until the starting weights have been measured
    recorded: int = 0  # history entries written by the latest call
    sse: float = 0.0  # Σ ω e² of the training rows
    objective: float = 0.0
    gradient: float = 0.0  # the norm of the gradient of objective / Σ ω
    validation_loss: float = 0.0
    stall_count: int = 0  # consecutive iterations with less than min_progress
    targets: float = 0.0  # Σ ω of the training rows
    validation_targets: float = 0.0
    best_iteration: int = 0  # whose weights the run ends with
    best_sse: float = 0.0
    best_validation_loss: float = math.inf
    improved_iteration: int = 0  # from which the patience is counted
    improved_loss: float = math.inf
    holding: int = 0  # while the caller sets it, a run that has ended keeps its present weights
    finished: int = 0  # the run has written its final weights, so this state cannot be reused
    # LM and MLM
    mu: float = 0.0
    uses_secant: int = 0  # the secant slope is still in use
    # LM
    decay: float = 0.0
    is_warmed_up: int = 0  # Bayesian regularisation may raise the decay
    observation_count: float = 0.0  # the number of training targets with ω > 0
    shares_sums: int = 0  # the outputs share their pair sums
    effective_parameters: float = 0.0
    noise: float = 0.0
    # Methods that can pause within an iteration
    update_count: int = 0  # of the weights, within the current iteration
    searches: int = 0  # line searches in all, failed ones included
    layer: int = 0  # the layer that is being optimised
    steps_since_reset: int = 0  # since H was last the identity
    hessian_scale: float = 0.0  # the factor of H in its pending update
    step_objective: float = 0.0  # the objective after the last line search
    step_decrease: float = 0.0  # and its decrease in that search
    start_objective: float = 0.0  # from which back-propagation detects divergence


class Iteration(Record):
    """One entry of a history. The first entry of a run describes the starting weights."""

    loss: float = 0.0
    sse: float = 0.0
    gradient: float = 0.0
    mu: float = 0.0
    searches: int = 0
    validation_loss: float = 0.0
    decay: float = 0.0
    effective_parameters: float = 0.0
    noise: float = 0.0


History = Annotated[Sequence[Iteration], make_array_type(Iteration)]
