"""Trains the networks of one `fit` side by side on threads, and then on all rows."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.types import Array
from nbtrain._training.progress import ProgressReporter
from nbtrain._training.result import Result
from nbtrain._training.runner import Cancelled, RunConfig, execute_run
from nbtrain._training.solver import MAX_WORK_BYTES
from nbtrain.kernels import Status, Tiling
from nbtrain.kernels._jit.decorators import read_clock
from nbtrain.kernels._jit.types import copy_record

from .draft import Draft
from .errors import compute_errors
from .ranking import Restart, Validated, score_of, within_reach
from .recipe import BEHIND, CLEAN, MAX_REFIT
from .staircase import Bridges, Watch

# Ctrl-C does not end an endless wait once a library such as Polars has set its own handler.
_WAKE_SECONDS = 0.05


@dataclass
class Trainer:
    """`goal` is for errors times each output's `scale`. That of `run` implies it."""

    run: RunConfig
    draft: Draft
    goal: float
    scale: Array
    bridges: list[Bridges]
    report: ProgressReporter

    def train(self, restarts: Sequence[Restart], seconds: float, first: int) -> None:
        """Within `seconds` for all. They report as the runs from `first`."""
        self._run_all(restarts, self._train, seconds, first)

    def refit(self, restarts: Sequence[Restart], seconds: float) -> None:
        """Let each learn from its held rows too, and any that is far behind catch up."""
        if seconds > 0:
            self._run_all(restarts, partial(self._refit, within_reach(restarts)), seconds, 0)

    def _train(self, restart: Restart, run: RunConfig) -> None:
        if "decay" in run.solver.history_columns:  # so that the first penalty is the same for all
            decay = run.solver.settings.decay / restart.steepness**2
            run = replace(run, solver=run.solver.replace_settings(decay=decay))
        training, held = self.draft.residuals, self.draft.validation_residuals
        if restart.held is not None:
            training, held = (
                training.filter_rows(restart.held.is_training),
                training.filter_rows(restart.held.is_validation),
            )
        restart.result = self._execute(run, restart, training, held)
        restart.score = score_of(restart.result, int(training.target_counts.sum()))
        if held is not None:
            restart.validated = Validated(held, restart.net.copy())

    def _refit(self, reach: float, restart: Restart, run: RunConfig) -> None:
        first, rules = restart.last, copy_record(run.rules)
        # A network that validation stopped at once has found nothing worth going on with.
        iterations = 0 if restart.held is None else min(first.best_iteration // 2, MAX_REFIT)
        if restart.held is not None and not restart.net.activation:
            iterations = rules.max_iter
        is_clean = reach < CLEAN and first.noise is not None  # then the evidence is guard enough
        if first.status == Status.VALIDATION and (is_clean or first.loss > BEHIND * reach):
            iterations = max(iterations, rules.max_iter - first.iterations)
            rules.goal = rules.goal if is_clean else max(rules.goal, reach)
        rules.max_iter = iterations
        if rules.max_iter == 0:
            return
        solver = run.solver
        if "mu" in first.history:
            mu = min(first.history["mu"][first.best_iteration], solver.settings.mu_max)
            solver = solver.replace_settings(mu=mu)
        if first.decay is not None:
            warm_up = max(solver.settings.warm_up - first.best_iteration, 0)
            solver = solver.replace_settings(decay=first.decay, warm_up=warm_up)
        run = replace(run, solver=solver, rules=rules)
        restart.result = replace(
            first, refit=self._execute(run, restart, self.draft.residuals, None)
        )

    def _execute(
        self, run: RunConfig, restart: Restart, training: Dataset, held: Dataset | None
    ) -> Result:
        """`execute_run`, with a callback for a goal in the outputs' units, or for a staircase."""
        net = restart.net

        def check(_progress: object) -> Status:
            errors = compute_errors([net], training)
            loss = errors.squares @ self.scale**2 / errors.weight.sum()
            return Status.GOAL if loss <= self.goal else Status.OK

        if self.goal > 0 and np.ptp(self.scale) > 0:
            run = replace(run, callback=check)
        elif self.bridges:
            watch = Watch(net, self.bridges, restart.result.loss if restart.result else math.inf)
            return watch.settled(
                execute_run(replace(run, callback=watch.stops), net, training, held)
            )
        return execute_run(run, net, training, held)

    def _run_all(
        self,
        restarts: Sequence[Restart],
        job: Callable[[Restart, RunConfig], None],
        seconds: float,
        first: int,
    ) -> None:
        """This thread only waits, so Ctrl-C finds it at once, and ends the runs of the others."""
        affordable = MAX_WORK_BYTES // (8 * self.run.solver.get_work_size(Tiling(block=1)))
        workers = min(self.run.threads, len(restarts), affordable)
        cancel = threading.Event()
        deadline = read_clock() + seconds

        def start(n: int) -> None:
            waves = math.ceil((len(restarts) - n) / workers)
            run = replace(
                self.run,
                threads=self.run.threads // workers,
                cancel=cancel,
                timeout=(deadline - read_clock()) / waves,
                anchor=restarts[n].anchor,
                report=partial(self.report, first + n),
            )
            with suppress(Cancelled):
                job(restarts[n], run)

        with ThreadPoolExecutor(workers, "nbtrain") as pool:
            try:
                for future in [pool.submit(start, n) for n in range(len(restarts))]:
                    while wait([future], _WAKE_SECONDS).not_done:
                        pass
                    future.result()
            finally:
                cancel.set()
                pool.shutdown(cancel_futures=True)
