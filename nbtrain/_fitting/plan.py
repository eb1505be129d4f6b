"""Checks the options of `fit` against each other and the data, and resolves each "auto"."""

from typing import NamedTuple

import numpy as np

from nbtrain._data.splitters import LastRowsSplitter, RandomSplitter, Split, count_validation_rows
from nbtrain._inference.network import Network
from nbtrain._model.model import Model
from nbtrain._training.backends.selection import needs_shards
from nbtrain._training.methods.base import Capabilities, get_capabilities, make_solver
from nbtrain._training.runner import RunConfig, make_stop_rules
from nbtrain._training.solver import Solver
from nbtrain._utils.validation import is_auto
from nbtrain.kernels import StopRules

from . import recipe
from .architecture import make_template_network
from .config import FitConfig
from .problem import Problem


class Plan(NamedTuple):
    start: Model | None
    template_network: Network
    restart_count: int
    keeps_best: bool
    keeps_count: bool  # no restart is dropped or reset
    tries_steep: bool
    tries_softplus: bool
    fits_bypass: bool
    follows_drift: bool
    splits: list[Split]  # the restarts use them in rotation
    capabilities: Capabilities
    run: RunConfig  # for the whole fit; `goal` is in y's units, and `min_loss` in its variance
    random: np.random.Generator


def make_plan(problem: Problem, config: FitConfig) -> Plan:
    start, dataset, capabilities = config.start, problem.dataset, get_capabilities(config.method)
    random, keeps_best = np.random.default_rng(config.seed), config.combine == "best"
    template = make_template_network(problem, config)
    restart_count = _count_restarts(problem, config, template)
    splits = _make_splits(problem, config, template, 1 if keeps_best else restart_count, random)
    is_validated = bool(splits) or problem.validation_data is not None
    if config.patience is not None and not is_validated:
        raise ValueError("patience applies only with validation data")
    rules = _make_rules(problem, config, template)
    solver = _configure_solver(problem, config, template, is_validated or rules.goal > 0)
    training_rows = dataset.row_count - (splits[0].validation_rows if splits else 0)
    has_fixed_decay = not isinstance(config.regularize, str)
    return Plan(
        start=start,
        template_network=template,
        restart_count=restart_count,
        keeps_best=keeps_best,
        keeps_count=start is not None or config.restarts != "auto",
        # Steep starts would interpolate few rows, and a fixed learning rate is too high for them.
        tries_steep=problem.levels is None and not capabilities.is_stochastic,
        # Between set points, softplus is several times closer to a smooth curve than tanh is.
        tries_softplus=problem.point_count < dataset.row_count
        and is_auto(config.activation)
        and not capabilities.is_stochastic,
        fits_bypass=_needs_bypass(config, template),
        follows_drift=start is not None and template.output == "linear" and not has_fixed_decay,
        splits=splits,
        capabilities=capabilities,
        run=RunConfig(
            solver=solver,
            rules=rules,
            is_sharded=needs_shards(solver, training_rows, dataset, problem.validation_data),
            threads=config.threads,
            timeout=config.max_seconds,
        ),
        random=random,
    )


def _count_restarts(problem: Problem, config: FitConfig, template: Network) -> int:
    if config.start is not None:
        return len(config.start.networks)
    if config.restarts == "auto":
        return recipe.choose_restart_count(problem.dataset.row_count) if template.activation else 1
    return config.restarts


def _needs_bypass(config: FitConfig, template: Network) -> bool:
    if config.start is not None:
        return False
    is_applicable = bool(template.activation) and template.output == "linear"
    if config.bypass == "auto":
        return is_applicable and template.sizes[0] <= recipe.MAX_LINEAR_INPUTS
    if config.bypass and not is_applicable:
        raise ValueError("bypass=True needs a hidden layer and task='regress'")
    return config.bypass


def _make_splits(
    problem: Problem, config: FitConfig, template: Network, count: int, random: np.random.Generator
) -> list[Split]:
    dataset, is_last = problem.dataset, config.split == "last"
    if config.validation is None or problem.validation_data is not None:
        if is_last:
            raise ValueError("split='last' applies only where validation is a fraction of the rows")
        return []
    is_explicit = is_last or config.validation != "auto"
    if not is_explicit and (problem.levels is not None or not template.activation):
        return []
    fraction = (
        config.validation if isinstance(config.validation, float) else recipe.VALIDATION_FRACTION
    )
    splitter = (
        LastRowsSplitter() if is_last else RandomSplitter(random, not problem.task.is_continuous)
    )
    splits = splitter.make_splits(
        dataset, count_validation_rows(fraction, dataset.row_count), count
    )
    splits = [split for split in splits if 0 < split.validation_rows < dataset.row_count]
    if is_explicit and not splits:
        raise ValueError(
            "no row can be held out for validation: each has a class, or is the only one to vary "
            "a column, that the other rows lack"
        )
    return splits


def _make_rules(problem: Problem, config: FitConfig, template: Network) -> StopRules:
    rules = make_stop_rules(config.goal, config.max_iter, 0.0, config.patience)
    if not template.activation:
        return rules
    if get_capabilities(config.method).is_gauss_newton:
        rules.min_progress = recipe.MIN_PROGRESS
        if config.patience is None:
            rules.patience, rules.min_improvement = recipe.LM_PATIENCE, recipe.MIN_IMPROVEMENT
    if is_auto(config.regularize) and rules.goal == 0 and problem.task.is_continuous:
        rules.min_loss = recipe.EXACT
    return rules


def _choose_regularization(
    problem: Problem, config: FitConfig, template: Network, stops_early: bool
) -> float | str | None:
    """`stops_early` means that validation or a goal stops a network before it fits the noise."""
    tunes_decay = get_capabilities(config.method).tunes_decay
    if config.start is not None:
        return "bayes" if tunes_decay else recipe.START_DECAY
    if not template.activation and problem.task.is_continuous:
        return None  # least squares
    if not tunes_decay:
        return None if stops_early else recipe.FEW_ROWS_DECAY
    if problem.levels is not None and not problem.task.is_continuous:
        return recipe.FEW_ROWS_LM_DECAY  # with so few rows, the evidence would treat XOR as noise
    return "bayes"


def _configure_solver(
    problem: Problem, config: FitConfig, template: Network, stops_early: bool
) -> Solver:
    regularize: float | str | None = config.regularize
    if is_auto(regularize):
        regularize = _choose_regularization(problem, config, template, stops_early)
    solver = make_solver(config.method, template.shape, regularize, config.seed).replace_settings()
    settings = solver.settings  # a copy
    if regularize == "bayes":
        has_few_levels = problem.levels is not None and config.start is None
        settings.decay = recipe.FEW_ROWS_LM_DECAY if has_few_levels else recipe.FIRST_DECAY
    elif not is_auto(config.regularize):
        settings.decay /= problem.mean_weight
    if get_capabilities(config.method).is_gauss_newton and template.activation and settings.mu == 0:
        observation_count = problem.task.count_observations(problem.dataset)
        settings.mu = min(recipe.MU_PER_TARGET * observation_count, settings.mu_max)
    return solver
