"""The first stage of a recalibration: a gain and an offset for each output, or input, or both.

Sensors mostly drift so, and a few rows settle those numbers far better than they settle all the
weights. They are found by Gauss-Newton steps of ridge regression, and folded into the weights.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nbtrain._data.dataset import Dataset, InMemoryDataset
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._model.model import Model
from nbtrain._training.runner import RunConfig

from .errors import ErrorSums, sum_errors
from .ranking import cross_validated
from .recipe import GCV_PENALTY_FACTOR, MAX_LINEAR_INPUTS
from .ridge import ridge

# Whether the outputs have an offset, and a gain; and whether the inputs have both
_KINDS = [(True, False, False), (True, True, False), (False, False, True), (True, True, True)]
_STEPS = 3
_MOST_TARGETS = 4000


class Drifted(NamedTuple):
    model: Model  # with no scalings
    effective_parameters: float


def follow_drift(
    nets: Sequence[Network],
    bypass: Network | None,
    samples: Dataset,
    noise: Array | None,
    template_run: RunConfig,
) -> Drifted:
    """Copies of these networks, whose outputs are linear, with the likeliest kind of drift.

    With the old `noise` of each output, that can be told even from one row.
    """
    stride = -(-samples.row_count * samples.output_count // _MOST_TARGETS)
    some = samples.take_rows(np.arange(0, samples.row_count, stride))
    old, targets = Model(nets, bypass=bypass), int(np.count_nonzero(some.error_weights))
    if 2 * (some.x.shape[1] + some.y.shape[1]) > MAX_LINEAR_INPUTS or targets == 0:
        return Drifted(old, 0.0)

    def score(rank: int, drifted: Drifted) -> float:
        errors = ErrorSums(*sum_errors(drifted.model.predict(some.x) - some.y, some))
        loss = float(np.nansum(errors.mean_squares))
        parameters = drifted.effective_parameters + rank / 2  # a tie goes to the simpler kind
        if noise is None:
            return cross_validated(loss, parameters, targets)
        return loss + 2 * GCV_PENALTY_FACTOR * parameters * float(noise @ noise) / targets

    # Outputs with no new targets must stay as they are, so then the inputs cannot move.
    kinds = _KINDS if some.error_weights.any(axis=0).all() else _KINDS[:2]
    run = replace(template_run, timeout=template_run.timeout / (len(_KINDS) * _STEPS))
    candidates = [_drifted(old, some, kind, run) for kind in kinds]
    return min(enumerate(candidates), key=lambda ranked: score(*ranked))[1]


def _drifted(
    old: Model, samples: Samples, kind: tuple[bool, bool, bool], run: RunConfig
) -> Drifted:
    (x, y, _), (has_offsets, has_gains, inputs_move) = samples.tables, kind
    inputs, outputs = x.shape[1], y.shape[1]
    own = np.tile(np.eye(outputs), (len(x), 1))  # a row for each target
    omega = samples.error_weights.reshape(-1, 1).copy()
    # In units of the predictions' size, offsets are as large as gains.
    size = max(float(np.sqrt(np.mean(old.predict(x) ** 2))), 1.0)
    model, drift = old, np.zeros(1 + 2 * (outputs + inputs))
    for _ in range(_STEPS if inputs_move else 1):
        predicted, slopes = model.predict(x), model.jacobian(x) * inputs_move
        effects = [
            has_offsets * own * size,
            has_gains * own * predicted.reshape(-1, 1),
            slopes,
            slopes * x[:, None],
        ]
        design = np.hstack([effect.reshape(len(own), -1) for effect in effects]) / size
        wanted = (y - predicted).ravel() / size + drift[0] + design @ drift[1:]
        drift, parameters = ridge(
            InMemoryDataset.from_samples(Samples(design, wanted[:, None], omega)), run
        )

        shared, offsets, *rest = np.split(drift, np.cumsum([1, outputs, outputs, inputs]))
        offsets = size * (shared + offsets) * samples.error_weights.any(axis=0)
        model = copy.deepcopy(old)
        for net in model.networks:
            _fold(net, offsets, *rest)
        if model.bypass is not None:
            _fold(model.bypass, np.zeros(outputs), *rest)
    return Drifted(model, parameters)


def _fold(net: Network, offsets: Array, gains: Array, shifts: Array, stretches: Array) -> None:
    """Turn f(x) into offsets + (1 + gains) f(shifts + (1 + stretches) x)."""
    first, last = net.layer(1), net.layer(len(net.sizes) - 1)
    first[:, 0] += first[:, 1:] @ shifts
    first[:, 1:] *= 1 + stretches
    last *= 1 + gains[:, None]
    last[:, 0] += offsets
