"""What `fit` can tell of a model's errors on new rows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nbtrain._data.bounds import compute_column_bounds, merge_bounds
from nbtrain._data.dataset import Dataset
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain._inference.intervals import (
    NORMAL_DEGREES,
    Uncertainty,
    estimate_tail_degrees,
    find_wide_gaps,
    shrink_gaps,
)
from nbtrain._inference.network import Network, average_networks, compute_outputs
from nbtrain._preprocessing.scaling import Scaling, scale_deviations, unscale_deviations

from .errors import ErrorSums, sum_errors
from .ranking import Restart, split_count
from .task import Task

_SPARE = 2  # degrees of freedom: the fewest from which a hidden layer's errors tell the noise
_OLD_NOISE_DEGREES = 4  # what the noise before a recalibration is worth after it


class Estimate(NamedTuple):
    """Of each output's noise; of no use where it is not finite, or has no degree of freedom."""

    variance: Array
    degrees: Array

    def overrides(self, other: Estimate) -> Estimate:
        usable = (self.degrees >= 1) & np.isfinite(self.variance)
        return Estimate(*(np.where(usable, *pair) for pair in zip(self, other, strict=True)))


def sum_validation_errors(restarts: Sequence[Restart], task: Task) -> ErrorSums | None:
    """Of the restarts' mean if they share their rows, or else of each one on its own."""
    parts = [restart.validated for restart in restarts if restart.validated is not None]
    if not parts:
        return None
    groups = [parts] if split_count(restarts) == 1 else [[part] for part in parts]
    sums = [
        group[0].samples.sum_chunks(partial(_sum_task_errors, task, [part.net for part in group]))
        for group in groups
    ]
    return ErrorSums(*np.sum(sums, axis=0))


def _sum_task_errors(task: Task, nets: Sequence[Network], chunk: Samples) -> Array:
    outputs = average_networks(nets, compute_outputs, chunk.x)
    return sum_errors(task.compute_errors(outputs, chunk.y), chunk)


class _Survey(NamedTuple):
    """Of some rows, for each output."""

    sums: Array  # the `sum_errors` of the networks, and those of 0
    moments: Array  # the sums of the networks' outputs, and of their squares
    ends: Array  # of the inputs, among the rows with that target: (2, outputs, inputs)

    @classmethod
    def of(cls, nets: Sequence[Network], samples: Samples) -> _Survey:
        x, y, omega = samples.tables
        fitted = average_networks(nets, compute_outputs, x)
        ends = (
            [compute_column_bounds(x[w > 0]) for w in omega.T]
            if len(omega)
            else [compute_column_bounds(x)] * y.shape[1]
        )
        return cls(
            np.array([sum_errors(fitted - y, samples), sum_errors(y, samples)]),
            np.array([fitted.sum(axis=0), (fitted**2).sum(axis=0)]),
            np.stack(ends, axis=1),
        )

    def merged(self, other: _Survey) -> _Survey:
        ends = merge_bounds(self.ends, other.ends)
        return _Survey(self.sums + other.sums, self.moments + other.moments, ends)


class Assessment:
    """Of a regression, in the networks' units. The targets of `samples` are less the bypass.

    `linear` is each output's effective parameters in the linear stage, which may have seen the
    held rows.
    """

    def __init__(
        self,
        restarts: Sequence[Restart],
        held: ErrorSums | None,
        samples: Dataset,
        linear: Array,
        has_seen_held_rows: bool,
    ) -> None:
        self._restarts, self._held = restarts, held
        self._row_count, nets = samples.row_count, [restart.net for restart in restarts]
        self._survey = samples.map_reduce(partial(_Survey.of, nets), _Survey.merged)
        self._fitted, self._unfitted = (ErrorSums(*sums) for sums in self._survey.sums)
        self._is_bent = bool(restarts[0].net.activation)
        self._rows = samples.target_counts.astype(float)
        self._left = self._rows - linear
        # A stage that fits every row leaves errors that tell nothing.
        inflation = (self._rows / np.where(self._left >= 1, self._left, np.nan)) ** 2
        self._optimism = inflation if has_seen_held_rows else 1
        own = np.mean([self._parameters(restart) for restart in restarts])
        shared = own * self._rows / self._rows.sum()
        self._parameter_counts = np.minimum(np.maximum(linear, shared), self._rows)
        # Even where the fit has shrunk to the mean, a line's level and slope are in doubt.
        self._leverage = np.maximum(self._parameter_counts, 2) / np.maximum(self._rows, 2)

    def validation_squares(self) -> Array | None:
        if self._held is None:
            return None
        return self._held.mean_squares * self._optimism

    def uncertainty(
        self,
        scaling: Scaling,
        spread: Array,
        z: Array,
        levels: Array | None,
        old: Uncertainty | None,
        change: Array,
    ) -> Uncertainty:
        """`spread` is the targets' root mean square. `z` is some of the inputs.

        `old` is that of a start, and `change` the root mean square of its errors on these rows.
        """
        noise = self._noise(scaling, spread, old)
        tails = np.full(len(spread), NORMAL_DEGREES) if self._held is None else _tails(self._held)
        (low, high), (mean, square) = self._survey.ends, self._survey.moments / self._row_count
        bend, knots = np.sqrt(np.maximum(square - mean**2, 0)) * self._is_bent, low[:0]
        bend = unscale_deviations(scaling, bend)
        drift, checked = np.zeros(len(spread)), low[:0]
        gaps = find_wide_gaps(z) if old is None else shrink_gaps(old.gaps, z)
        if old is not None:
            drift = np.hypot(old.drift, unscale_deviations(scaling, change))
            checked = np.array([low.min(axis=0), high.max(axis=0)]) if drift.any() else checked
            low, high = np.minimum(low, old.low), np.maximum(high, old.high)
            bend, knots = old.bend, old.knots
        elif levels is not None and self._parameter_counts.max() > len(levels) - _SPARE:
            repeats = len(levels) < self._row_count  # which tell nothing of the gaps
            knots = levels if repeats else knots
        low, high = np.nan_to_num([low, high], posinf=0, neginf=0)
        deviation = unscale_deviations(scaling, np.sqrt(noise.variance))
        sizes = deviation, self._leverage, noise.degrees, tails, bend
        return Uncertainty(*sizes, low, high, drift, checked, gaps, knots)

    def _noise(self, scaling: Scaling, spread: Array, old: Uncertainty | None) -> Estimate:
        """A model that could pass through every row cannot tell it, so a simpler one must."""
        if old is None:
            noise = Estimate(spread**2, np.maximum(self._rows - 1, 1))
            noise = self._from_errors(self._unfitted, self._left, 1).overrides(noise)
            noise = self._on_the_way().overrides(noise)
        else:
            degrees = np.where(self._rows > 0, _OLD_NOISE_DEGREES, old.degrees_of_freedom)
            noise = Estimate(scale_deviations(scaling, old.noise) ** 2, degrees)
        spare, least = self._rows - self._parameter_counts, _SPARE if self._is_bent else 1
        noise = self._from_errors(self._fitted, spare, least).overrides(noise)
        return noise if self._held is None else self._from_validation(self._held).overrides(noise)

    def _from_errors(self, errors: ErrorSums, spare: Array, least: int) -> Estimate:
        variance = errors.mean_squares * self._rows / np.maximum(spare, 1)
        return Estimate(variance, spare * (spare >= least))

    def _on_the_way(self) -> Estimate:
        """The lowest Bayesian estimate while there were still degrees of freedom to spare."""
        lowest = []
        for history in (r.result.history for r in self._restarts if r.result is not None):
            if "noise" in history:
                spared = history["effective_parameters"] <= self._rows.sum() - _SPARE
                lowest.append(history["noise"].min(where=spared, initial=np.inf))
        return Estimate(
            np.full(len(self._rows), np.median(lowest or np.inf) ** 2),
            np.minimum(self._left, _SPARE),
        )

    def _from_validation(self, held: ErrorSums) -> Estimate:
        restarts, squares, targets = self._restarts, held.mean_squares, held.targets
        if split_count(restarts) > 1:
            # Those are of single networks. Half of their excess over the training errors is
            # variance, of which a mean of R keeps one Rth.
            excess = squares - self._fitted.mean_squares
            squares -= excess / 2 * (1 - 1 / len(restarts))
        # Where to stop is a parameter that each split has fitted to its own rows.
        stops = split_count([r for r in restarts if r.result and r.result.best_iteration > 0])
        squares *= self._optimism * (1 + 2 * stops / targets.sum())
        return Estimate(squares / (1 + self._leverage), np.minimum(targets, self._left))

    def _parameters(self, restart: Restart) -> float:
        """Without the Bayesian count, all weights; with a hidden layer, at most half the rows."""
        if restart.result is None or (self._is_bent and restart.last.best_iteration == 0):
            return 0
        if restart.last.effective_parameters is not None:
            return restart.last.effective_parameters
        count = len(restart.net.weights)
        return float(min(count, self._rows.sum() / 2)) if self._is_bent else count


def _tails(held: ErrorSums) -> Array:
    squares = held.mean_squares
    return estimate_tail_degrees(
        held.mean_magnitudes / np.sqrt(np.where(squares > 0, squares, np.nan))
    )
