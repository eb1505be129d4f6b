"""Ridge regression with a Bayesian penalty: LM, on a network with no hidden layer."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._training.methods.base import make_solver
from nbtrain._training.methods.levenberg_marquardt import LM
from nbtrain._training.runner import RunConfig, execute_run
from nbtrain.kernels import StopRules

from .ranking import cross_validated
from .recipe import CLEARLY_BETTER

_MAX_ITER, _FEW_ITER = 30, 3
_LITTLE = 1e-13  # decay for each row
_MU = 1e-9  # for each row: a linear model needs no damping


class Ridge(NamedTuple):
    weights: Array  # the intercept first
    effective_parameters: float


def ridge(samples: Dataset, template_run: RunConfig) -> Ridge:
    """For one output. It has the backend and the timeout of `template_run`."""
    # From too much decay, since from too little it may settle on fitting every row.
    return _settled(samples, template_run, samples.row_count, _MAX_ITER)[0]


def thorough_ridge(samples: Dataset, template_run: RunConfig) -> Ridge:
    """As `ridge`, which takes a signal in the small differences of like inputs for noise."""
    rows, inputs, targets = samples.row_count, samples.input_count, int(samples.target_counts.sum())
    template_run = replace(template_run, timeout=template_run.timeout / 2)
    shrunk, loss = _settled(samples, template_run, rows, _MAX_ITER)
    if shrunk.effective_parameters > inputs + 0.5 or targets < 2 * (inputs + 1):
        return shrunk
    free, free_loss = _settled(samples, template_run, _LITTLE * rows, _FEW_ITER)
    bar = CLEARLY_BETTER * cross_validated(loss, shrunk.effective_parameters, targets)
    return free if cross_validated(free_loss, inputs + 1, targets) < bar else shrunk


def _settled(
    samples: Dataset, template_run: RunConfig, decay: float, max_iter: int
) -> tuple[Ridge, float]:
    """From this first `decay`; with its loss."""
    rows, inputs = samples.row_count, samples.input_count
    line = Network((inputs, 1), weights=np.zeros(inputs + 1))
    method = LM(geodesic=False, mu=min(_MU * rows, decay))
    run = RunConfig(
        solver=make_solver(method, line.shape, "bayes").replace_settings(decay=decay, warm_up=1),
        rules=StopRules(max_iter=max_iter),
        is_sharded=template_run.is_sharded,
        threads=template_run.threads,
        timeout=template_run.timeout,
    )
    result = execute_run(run, line, samples, None)
    return Ridge(line.weights, result.effective_parameters or 0.0), result.loss
