"""Readings at *set points*, which differ by their noise alone.

A network could hide that noise by going flat at each point, and be a staircase between them. So the
readings are moved onto their mean.
"""

from functools import partial

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array
from nbtrain._preprocessing.scaling import Scaling, scale_rows, unscale_rows
from nbtrain.kernels._jit.decorators import kernel
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Indices, Vector

_MOST_SET_POINTS = 256
_APART = 4  # the least distance between set points, over the scatter of their readings
_TIGHT = 0.25  # the most of that scatter, in standard deviations of the inputs
_STEADY = 0.1  # the most of a target's variance that lies within set points
_PROBES = 128
_FLAT = 0.05  # of their widest extent: neighbours show no slope in a direction narrower than this
_FOLLOWS = 0.5  # the least correlation of y's scatter with what the scatter of the inputs implies


def snap_to_set_points(
    samples: Dataset, subsample: Samples, inputs: Scaling, outputs: Scaling
) -> tuple[Dataset, int]:
    """With each reading at its set point; and the number of those, or else of the rows.

    `samples` is raw, and `subsample` is scaled.

    A target moves with its inputs along the slope between the nearest points, so that the
    readings' noise is still there to be seen.
    """
    z = subsample.x
    groups, radius = _tight_groups(z)
    if radius == 0:
        return samples, samples.row_count
    centers, slopes = _means(z, groups), []
    for y in subsample.y.T:
        known = np.isfinite(y)
        readings = z[known], y[known], groups[known]
        if not _is_noise(*readings):
            return samples, samples.row_count
        slopes.append(_slopes_at(centers, *readings))
        if _follows_inputs(slopes[-1], *readings):
            return samples, samples.row_count
    move = partial(_moved, inputs, centers, 2 * radius, np.stack(slopes, axis=2) * outputs.scale)
    return samples.map_chunks(move), len(centers)


def _tight_groups(z: Array) -> tuple[Indices, float]:
    """Each row's group, and their radius; which is 0 unless they are tight and far apart.

    Each new leader is the row farthest from the others, which is near once each group has one.
    """
    leaders, squares, groups = [0], np.full(len(z), np.inf), np.zeros(len(z), np.int64)
    radii = []
    while len(leaders) <= min(len(z) // 2, _MOST_SET_POINTS):
        leaders.append(_join(z, z[leaders[-1]], 0, squares, groups))
        radii.append(float(squares[leaders[-1]]) ** 0.5)
    drops = {n + 1: radii[n - 1] / r for n, r in enumerate(radii) if n >= 2 and 0 < r <= _TIGHT}
    count = max(drops, key=drops.__getitem__, default=None)
    if count is None or drops[count] < _APART:
        return groups, 0.0
    groups, _ = _nearest(z, z[leaders[:count]])
    return groups, radii[count - 1] * (2 * np.bincount(groups).max() <= len(z))


def _nearest(z: Array, centers: Array) -> tuple[Indices, Array]:
    """For each row, the number of that center, and the square of its distance."""
    squares, groups = np.full(len(z), np.inf), np.zeros(len(z), np.int64)
    for n, center in enumerate(centers):
        _join(z, center, n, squares, groups)
    return groups, squares


@kernel
def _join(z: ConstMatrix, center: ConstVector, group: int, squares: Vector, groups: Indices) -> int:
    """Give this group the rows that are nearer to it than to their own. Returns the farthest."""
    farthest = 0
    for row in range(len(z)):
        square = 0.0
        for j in range(len(center)):
            square += (z[row, j] - center[j]) * (z[row, j] - center[j])
        if square < squares[row]:
            squares[row] = square
            groups[row] = group
        farthest = row if squares[row] > squares[farthest] else farthest
    return farthest


def _means(values: Array, groups: Indices) -> Array:
    """Of a vector or a table, for each group."""
    sums = np.apply_along_axis(partial(np.bincount, groups), 0, values)
    return np.asarray((sums.T / np.maximum(np.bincount(groups), 1)).T, order="C")


def _slopes_at(centers: Array, z: Array, y: Array, groups: Indices) -> Array:
    """A row for each center: those of a plane through the means of the nearest groups."""
    filled = np.unique(groups)
    points, heights = _means(z, groups)[filled], _means(y, groups)[filled]
    slopes = []
    for center in centers:
        near = ((points - center) ** 2).sum(axis=1).argsort()[: 1 + 2 * len(center)]
        offsets = points[near] - points[near].mean(axis=0)
        slopes.append(np.linalg.lstsq(offsets, heights[near], _FLAT)[0])
    return np.array(slopes)


def _follows_inputs(slopes: Array, z: Array, y: Array, groups: Indices) -> bool:
    """Then their scatter is real, as in a designed experiment whose settings were measured."""
    implied = ((z - _means(z, groups)[groups]) * slopes[groups]).sum(axis=1)
    seen = y - _means(y, groups)[groups]
    size = np.linalg.norm(implied)
    return bool(implied @ seen > _FOLLOWS * size * max(np.linalg.norm(seen), _FOLLOWS * size))


def _is_noise(z: Array, y: Array, groups: Indices) -> bool:
    """Whether y varies little within groups, and no less between neighbours, as a curve would."""
    spare = len(y) - len(np.unique(groups))
    if spare == 0:
        return False
    within = np.sum((y - _means(y, groups)[groups]) ** 2) / spare
    halved = []
    for row in range(0, len(y), -(-len(y) // _PROBES)):
        others = np.flatnonzero((groups == groups[row]) & (np.arange(len(y)) != row))
        if len(others):
            halved.append(
                (y[row] - y[others[((z[others] - z[row]) ** 2).sum(1).argmin()]]) ** 2 / 2
            )
    is_rough = within <= 2 * np.mean(halved or 0) + np.finfo(float).eps * y.var()
    return bool(is_rough and within <= _STEADY * y.var())


def _moved(inputs: Scaling, centers: Array, reach: float, slopes: Array, raw: Samples) -> Samples:
    z = scale_rows(inputs, raw.x)
    groups, squares = _nearest(z, centers)
    is_near = (squares <= reach**2)[:, None]
    x = np.where(is_near, unscale_rows(inputs, centers)[groups], raw.x)
    shifts = np.where(is_near, centers[groups] - z, 0)
    return raw._replace(x=x, y=raw.y + np.einsum("sj,sjc->sc", shifts, slopes[groups]))
