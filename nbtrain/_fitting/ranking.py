"""One network of a `fit`, and how it compares with the others."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.splitters import Split
from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._training.result import Result, get_iteration_metrics
from nbtrain.kernels import Status

from .recipe import BEHIND, CLEARLY_BETTER, GCV_PENALTY_FACTOR, LIKELIHOOD_GAIN_THRESHOLD


class Validated(NamedTuple):
    """Validation rows, and the network as it was before any refit."""

    samples: Dataset
    net: Network


@dataclass
class Restart:
    net: Network
    held: Split | None  # which of the rows it is validated on
    steepness: float = 1.0  # of its first neurons, at the start
    anchor: Array | None = None
    result: Result | None = None
    validated: Validated | None = None
    score: float = math.inf  # the loss to expect on new rows

    @property
    def last(self) -> Result:
        """The run that left the present weights."""
        assert self.result is not None
        return self.result.refit or self.result

    @property
    def is_finished(self) -> bool:
        return self.result is not None and self.result.status != Status.STOPPED

    def undo(self) -> None:
        """Go back to the start, whose outputs were all 0."""
        self.net.layer(len(self.net.sizes) - 1)[:] = 0.0
        self.result = replace(self.last, **get_iteration_metrics(self.last.history, 0))
        if self.validated is not None:
            self.validated.net.weights = self.net.weights


def score_of(result: Result, targets: int) -> float:
    if result.validation_loss is not None:
        return result.validation_loss
    return cross_validated(result.loss, result.effective_parameters or 0.0, targets)


def cross_validated(loss: float, parameters: float, targets: int) -> float:
    """Generalised cross-validation: the loss on new rows, from that on the training rows."""
    spare = 1 - GCV_PENALTY_FACTOR * parameters / targets
    return loss / spare**2 if spare > 0 else math.inf


def best_of(restarts: Sequence[Restart]) -> Restart:
    """They must have had the same validation rows."""
    return min(restarts, key=lambda restart: restart.score)


def typical_score(restarts: Sequence[Restart]) -> float:
    return statistics.geometric_mean(max(r.score, sys.float_info.min) for r in restarts)


def beats(challengers: Sequence[Restart], holders: Sequence[Restart]) -> bool:
    """Whether those that have finished are clearly better than their like on the same rows."""
    pairs = [pair for pair in zip(challengers, holders, strict=True) if pair[0].is_finished]
    if not pairs:
        return False
    new, old = zip(*pairs, strict=True)
    return reach_the_goal(new) or typical_score(new) < CLEARLY_BETTER * typical_score(old)


def reach_the_goal(restarts: Sequence[Restart]) -> bool:
    return all(restart.last.status == Status.GOAL for restart in restarts)


def within_reach(restarts: Sequence[Restart]) -> float:
    """The lowest loss that some network has had on both its training and its validation rows."""
    results = [restart.result for restart in restarts if restart.result is not None]
    proven = [max(r.loss, r.validation_loss) for r in results if r.validation_loss is not None]
    return min(proven, default=math.inf)


def filter_restarts_by_loss(restarts: Sequence[Restart]) -> list[Restart]:
    reach = within_reach(restarts)
    level = [r for r in restarts if r.last.loss <= BEHIND * reach or reach_the_goal([r])]
    return level or list(restarts)


def split_count(restarts: Sequence[Restart]) -> int:
    return len({id(restart.held) for restart in restarts})


def found_nothing(restarts: Sequence[Restart]) -> bool:
    """Whether validation shows no more gain than picking the luckiest iterations would."""
    held = [r.validated.samples for r in restarts if r.validated is not None]
    if not held or any(reach_the_goal([restart]) for restart in restarts):
        return False
    splits = split_count(restarts)
    targets = splits * np.mean([samples.target_counts.sum() for samples in held])
    before = sum(restart.last.history["validation_loss"][0] for restart in restarts)
    after = sum(restart.score for restart in restarts)
    return bool(after * math.exp((LIKELIHOOD_GAIN_THRESHOLD + splits) / targets) > before)
