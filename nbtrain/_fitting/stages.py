"""The stages of `fit`, in order: a linear one, the restarts, a choice among them, and a refit."""

import sys
from dataclasses import replace

import numpy as np

from nbtrain._data.splitters import Split
from nbtrain._inference.network import Network
from nbtrain._model.model import Model
from nbtrain._training.progress import ProgressReporter
from nbtrain.kernels import Status
from nbtrain.kernels._jit.decorators import read_clock
from nbtrain.kernels._jit.types import copy_record

from . import recipe
from .draft import Draft
from .plan import Plan
from .problem import Problem
from .ranking import (
    Restart,
    beats,
    best_of,
    filter_restarts_by_loss,
    found_nothing,
    reach_the_goal,
    typical_score,
)
from .restarts import Trainer
from .staircase import bridges_among

LINEAR_TIME = 0.25  # the most of max_seconds that the linear stage takes


class Stages:
    """`model` can be asked for at any time, even if `run` has been interrupted."""

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self._problem, self._plan, self._draft = problem, plan, Draft(problem, plan.start)
        if plan.start is not None:
            nets = [net.copy() for net in plan.start.networks]
            self._families = [[Restart(net, self._held(n)) for n, net in enumerate(nets)]]
        else:
            steepnesses = recipe.choose_steepnesses(plan.template_network, self._draft.varying)
            kinds = [
                (plan.template_network, steepness)
                for steepness in steepnesses[: 1 + plan.tries_steep]
            ]
            if plan.tries_softplus:
                kinds = [(Network(plan.template_network.sizes, "softplus"), 1.0), kinds[-1]]
            self._families = [self._family(*kind) for kind in kinds]

    @property
    def runs(self) -> int:
        return len(self._families) * self._plan.restart_count

    def run(self, report: ProgressReporter) -> None:
        plan, deadline = self._plan, read_clock() + self._plan.run.timeout
        self._fit_linear_stage()
        trainer = self._trainer(report)
        for n, family in enumerate(self._families):
            share = (deadline - read_clock()) / (len(self._families) - n)
            trainer.train(family, share, n * len(family))
            self._check(family)
            is_exact = typical_score(family) < recipe.BEHIND**2 * trainer.run.rules.min_loss
            if is_exact or reach_the_goal(family):
                break

        chosen = self._winners()
        if plan.fits_bypass and not plan.keeps_count and found_nothing(chosen):
            for restart in chosen:
                restart.undo()
        chosen = [best_of(chosen)] if plan.keeps_best else chosen
        self._families = [chosen]
        if plan.fits_bypass and len(plan.splits) == 1 and read_clock() < deadline:
            run = replace(plan.run, timeout=deadline - read_clock())
            self._draft.refit_bypass([restart.net for restart in chosen], run)
        if not plan.capabilities.is_stochastic:  # whose last epoch may be a poor one
            trainer.refit(chosen, deadline - read_clock())

    def model(self, interrupted: bool) -> Model:
        plan, chosen = self._plan, self._winners()
        begun = [restart for restart in chosen if restart.result is not None]
        if plan.keeps_best:
            return self._draft.model([best_of(chosen)])
        if not begun or plan.start is not None or (plan.keeps_count and not interrupted):
            return self._draft.model(chosen)
        return self._draft.model(
            filter_restarts_by_loss([r for r in begun if r.is_finished] or begun)
        )

    def _winners(self) -> list[Restart]:
        gentle, *others = self._families
        return next((steep for steep in others if beats(steep, gentle)), gentle)

    def _held(self, n: int) -> Split | None:
        splits = self._plan.splits
        return splits[n % len(splits)] if splits else None

    def _family(self, template_network: Network, steepness: float) -> list[Restart]:
        plan, scaled, varying = self._plan, self._problem.dataset, self._draft.varying
        nets = [
            recipe.initialise_network(template_network, steepness, scaled, varying, plan.random)
            for _ in range(plan.restart_count)
        ]
        return [Restart(net, self._held(n), steepness) for n, net in enumerate(nets)]

    def _fit_linear_stage(self) -> None:
        plan, restarts = self._plan, self._families[0]
        run = replace(plan.run, timeout=LINEAR_TIME * plan.run.timeout)
        if plan.fits_bypass:  # on all rows, but for those that every restart holds out
            self._draft.fit_bypass(plan.splits[0] if len(plan.splits) == 1 else None, run)
        if plan.follows_drift:
            self._draft.follow_drift([restart.net for restart in restarts], run)
        if plan.start is not None:
            for restart in restarts:
                restart.anchor = restart.net.weights.copy()

    def _trainer(self, report: ProgressReporter) -> Trainer:
        """With the goal in the networks' units."""
        plan, draft = self._plan, self._draft
        scale = np.abs(draft.output_scaling.scale)
        largest = float(scale.max()) or 1.0
        goal = min(float(plan.run.rules.goal) / largest / largest, sys.float_info.max)
        rules = copy_record(plan.run.rules, goal=goal)
        if scale.any():
            rules.min_loss *= draft.spread[scale > 0].min() ** 2
        run = replace(plan.run, rules=rules)
        may_step = (
            goal == 0 and plan.template_network.activation and self._problem.task.is_continuous
        )
        bridges = bridges_among(draft.rescale_targets(self._problem.subsample)) if may_step else []
        return Trainer(run, draft, goal, scale / largest, bridges, report)

    def _check(self, restarts: list[Restart]) -> None:
        for result in (restart.last for restart in restarts):
            if result.status == Status.NOT_FINITE:
                raise ValueError(
                    "the errors overflow: a validation row is far from all training rows"
                )
            if not self._plan.capabilities.is_stochastic:
                continue
            of_the_mean = max(result.history["loss"][0], np.mean(self._draft.spread**2))
            if result.status == Status.DIVERGED or result.loss > of_the_mean:
                raise ValueError(
                    "back-propagation diverged: give method=Backprop(rate=...) a lower rate"
                )
