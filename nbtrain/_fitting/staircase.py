"""Stops a network that is turning into a staircase.

Where a target was held at a few levels and the inputs are noisy readings, the lowest loss is that
of a function which is flat at each level. No row shows what that costs between them, so this looks
at *bridges*: straight paths from a row to the nearest one of another level. Along each,

    steps = (f(¾) - f(¼)) / 2 - (f(1) - f(0)) / 4

is 0 for any parabola, and a quarter of the rise for a staircase.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain._inference.network import Network, compute_outputs
from nbtrain._training.result import Progress, Result, get_iteration_metrics
from nbtrain.kernels import Status

_GAP = 0.01  # of a target's range: a wider one parts two levels
_EMPTY = 0.8  # the least share of that range in such gaps
_ROWS_PER_LEVEL = 3
_BRIDGES = 64
_STATIONS = np.array([0, 0.25, 0.75, 1])
_FACTORS = np.array([0.25, -0.5, 0.5, -0.25])
# As shares of the rise
_HELD = 0.01  # the most that a target deviates from its level
_NOISE = 0.05  # the most error of a smooth network that is put down to noisy readings
_SMOOTH = 0.03  # the most steps of such a network. With more, the data has called for them.
_GROWTH = 0.2  # of the steps, as a share of the error, while the loss does not even halve
_HARM = 4  # the error between the levels, over the steps


class Bridges(NamedTuple):
    output: int
    points: Array  # scaled inputs: all bridges at the first station, then at the next
    rise: float  # the typical one


def bridges_among(some: Samples) -> list[Bridges]:
    """For each output of these scaled rows that has three levels or more."""
    found = []
    for c, column in enumerate(some.y.T):
        order = column.argsort()[: np.count_nonzero(~np.isnan(column))]
        z, y = some.x[order], column[order]
        gaps = np.diff(y)
        is_wide = gaps > _GAP * gaps.sum()
        levels = np.r_[0, is_wide.cumsum()]
        sizes = np.bincount(levels)
        is_spread = 3 <= len(sizes) <= len(y) / _ROWS_PER_LEVEL and 2 * sizes.max() <= len(y)
        if not (is_spread and gaps[is_wide].sum() >= _EMPTY * gaps.sum()):
            continue
        starts = np.unique(np.linspace(0, len(y) - sizes[-1] - 1, _BRIDGES, dtype=int))
        ends = []
        for row in starts:
            higher = np.flatnonzero(levels > levels[row])
            ends.append(higher[((z[higher] - z[row]) ** 2).sum(axis=1).argmin()])
        points = np.vstack([(1 - t) * z[starts] + t * z[ends] for t in _STATIONS])
        rise = float(np.median(y[ends] - y[starts]))
        if np.std(y - (np.bincount(levels, y) / sizes)[levels]) <= _HELD * rise:
            found.append(Bridges(c, points, rise))
    return found


class Watch:
    """Of one run. It remembers the iteration with the least error, between the levels too.

    `loss` is that which the network has reached already.
    """

    def __init__(self, net: Network, bridges: list[Bridges], loss: float) -> None:
        self._net, self._bridges, self._has_stopped = net, bridges, False
        self._rises = np.array([one.rise for one in bridges])
        self._plateau_loss, self._plateau_steps = loss, self._steps()
        self._best = loss, 0, net.weights.copy()

    def stops(self, progress: Progress) -> bool:
        steps = self._steps()
        error, growth = math.sqrt(self._plateau_loss), steps - self._plateau_steps
        was_smooth = (error < _NOISE * self._rises) & (self._plateau_steps < _SMOOTH * self._rises)
        self._has_stopped = bool((was_smooth & (growth > _GROWTH * error)).any())
        if not self._has_stopped and 2 * progress.loss < self._plateau_loss:
            self._plateau_loss, self._plateau_steps = progress.loss, steps
        cost = progress.loss + (_HARM * max((steps - self._plateau_steps).max(), 0)) ** 2
        if cost < self._best[0]:
            self._best = cost, progress.iteration, self._net.weights.copy()
        return self._has_stopped

    def settled(self, result: Result) -> Result:
        """If it has stopped the run, go back to that iteration."""
        if not self._has_stopped:
            return result
        _, iteration, self._net.weights = self._best
        return replace(
            result, status=Status.NO_PROGRESS, **get_iteration_metrics(result.history, iteration)
        )

    def _steps(self) -> Array:
        along = [compute_outputs(self._net, one.points)[:, one.output] for one in self._bridges]
        return np.array([(_FACTORS @ f.reshape(len(_STATIONS), -1)).mean() for f in along])
