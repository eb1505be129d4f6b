"""Runs a solver on validated data, a few steps at a time, under the rules that need Python."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbtrain import kernels
from nbtrain._data.dataset import Dataset
from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._training.backends.selection import AdvanceRun, open_backend
from nbtrain._utils.validation import validate_integer, validate_non_negative
from nbtrain.kernels import State, Status, StopRules
from nbtrain.kernels._jit.decorators import read_clock
from nbtrain.kernels._jit.types import copy_record

from .result import Progress, Result, get_iteration_metrics
from .solver import Solver

Callback = Callable[[Progress], object]

SLICE_COST = 2e8  # between two checks of the clock and of Ctrl-C
_MAX_ITERATIONS = 2**62  # unreachable, but within a 64-bit integer
_MAX_HISTORY_ENTRIES = 256  # in one call of a kernel


class Cancelled(Exception):
    """Another thread has asked a run to end."""


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """Everything that a run needs except its network and data."""

    solver: Solver
    rules: StopRules
    is_sharded: bool
    threads: int
    timeout: float = math.inf
    anchor: Array | None = None
    callback: Callback | None = None
    report: Callable[[State], None] | None = None
    cancel: threading.Event | None = None  # ends it as STOPPED; before it starts, by Cancelled


def make_stop_rules(
    goal: float, max_iter: int, min_gradient: float, patience: int | None
) -> StopRules:
    rules = StopRules(
        goal=validate_non_negative("goal", goal),
        max_iter=min(validate_integer("max_iter", max_iter, 0), _MAX_ITERATIONS),
        min_gradient=validate_non_negative("min_gradient", min_gradient),
    )
    if patience is not None:
        rules.patience = min(validate_integer("patience", patience, 1), _MAX_ITERATIONS)
    return rules


def execute_run(
    run: RunConfig, net: Network, training: Dataset, validation: Dataset | None
) -> Result:
    """Train `net` in place."""
    solver, rules, state = run.solver, copy_record(run.rules), State()
    names = ["loss", "sse", "gradient", *solver.history_columns]
    if validation is not None:
        names.append("validation_loss")
        rules.validation_rows = validation.row_count
    step_cost = (training.row_count + rules.validation_rows) * solver.row_cost
    rules.pause_after = max(int(SLICE_COST / (step_cost + solver.fixed_cost)), 1)

    def check_cancelled() -> None:
        if run.cancel is not None and run.cancel.is_set() and state.holding:
            raise Cancelled

    anchor = kernels.UNANCHORED if run.anchor is None else run.anchor
    with open_backend(
        solver,
        net,
        anchor,
        training,
        validation,
        rules,
        state,
        run.is_sharded,
        run.threads,
        check_cancelled,
    ) as advance:
        length = 1 if run.callback else min(rules.pause_after, _MAX_HISTORY_ENTRIES)
        history = _run_to_end(run, advance, state, length, names, check_cancelled)
    columns = {name: history[name].copy() for name in names}
    iterations = len(history) - 1  # a run cancelled in mid-pass has made one more, unrecorded
    metrics = get_iteration_metrics(columns, min(int(state.best_iteration), iterations))
    return Result(status=Status(state.status), iterations=iterations, history=columns, **metrics)


def _convert_callback_result(callback_result: object) -> Status:
    """Only True stops a run, so that a callback may return any other call's result."""
    if callback_result is True or callback_result is np.True_:
        return Status.STOPPED
    return Status.GOAL if callback_result is Status.GOAL else Status.OK


def _run_to_end(
    run: RunConfig,
    advance: AdvanceRun,
    state: State,
    length: int,
    names: list[str],
    check_cancelled: Callable[[], None],
) -> NDArray[Any]:
    """Advance `length` iterations at a time, and return the history."""
    entries = kernels.make_history(length)
    state.holding = 1  # so that the last callback too sees its own iteration's weights
    check_cancelled()
    advance(entries[:1])  # evaluates the initial weights
    parts = [entries[:1].tobytes()]
    deadline = read_clock() + run.timeout
    try:
        while state.status == Status.OK:
            if read_clock() >= deadline:
                state.status = Status.TIME_LIMIT
                break
            if run.report is not None:
                run.report(state)
            state.recorded = 0
            check_cancelled()
            advance(entries)
            parts.append(entries[: state.recorded].tobytes())
            if run.callback is not None and state.recorded > 0:
                entry = {name: entries[0][name].item() for name in names}
                callback_result = run.callback(Progress(int(state.iterations), **entry))
                if state.status == Status.OK or callback_result is Status.GOAL:
                    state.status = _convert_callback_result(callback_result)
    except Cancelled:
        state.status = Status.STOPPED
        parts.append(entries[: state.recorded].tobytes())
    finally:  # after Ctrl-C or an error in the callback too, the best weights are restored
        if state.status == Status.OK:
            state.status = Status.STOPPED
        state.holding = 0
        advance(entries)
    parts.append(entries[: state.recorded].tobytes())  # an epoch that was cut short
    if run.report is not None:
        run.report(state)
    return np.frombuffer(b"".join(parts), entries.dtype)
