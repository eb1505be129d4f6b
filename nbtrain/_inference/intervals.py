"""How far a new observation may lie from a model's prediction.

Its distribution is taken to be Student's t. At standardised inputs z, which lie a distance d from
what the training rows covered, and c from the ranges of a recalibration, the variance is the sum of

    noise² (1 + leverage (1 + ‖z‖²) / (1 + inputs))
    the variance of the networks' predictions
    (2 bend d² / (1 + d))²
    (drift c² / (1 + c) / 2)²

The first is exact for least squares on uncorrelated inputs. The second grows in gaps of the data.
The others are heuristics: far from the data, saturated networks agree but are wrong.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nbtrain._data.ingestion import read_table, read_vector
from nbtrain._data.types import Array

NORMAL_DEGREES = 1e6  # at which Student's t equals the normal distribution to six digits
_MIN_TAIL_DEGREES = 2.3
_MINIMA = {"degrees_of_freedom": 1, "tails": _MIN_TAIL_DEGREES}
_MIN_GAP_FRACTION = 0.3  # of an input's range, so that gaps between four even levels qualify
_QUADRATURE_POINTS = 2**14


@dataclass(eq=False)
class Uncertainty:
    """What `Model.interval` needs. Down to `drift`, each has an entry for each output.

    Attributes:
        noise: The standard deviation of the errors, in y's units.
        leverage: The effective parameters for each row.
        degrees_of_freedom: Of that estimate of the noise.
        tails: The degrees of freedom of a t whose tails are as heavy as the errors'.
        bend: The root mean square of what hidden layers add to the predictions, in y's units.
        low: The lowest of each scaled input among the rows with that target.
        high: The highest.
        drift: The root mean square of what recalibration has changed, in y's units; or 0.
        checked: Two rows: the lowest and the highest of each scaled input in that recalibration.
        gaps: A row for each wide gap in an input's values: its index, and the gap's scaled bounds.
        knots: Usually none. If the model could pass through all of a few repeated rows of inputs,
            those rows, scaled.
    """

    noise: Array
    leverage: Array
    degrees_of_freedom: Array
    tails: Array
    bend: Array
    low: Array
    high: Array
    drift: Array
    checked: Array
    gaps: Array
    knots: Array

    def __post_init__(self) -> None:
        outputs = np.size(self.noise)
        for name in "noise", "leverage", "degrees_of_freedom", "tails", "bend", "drift":
            values, minimum = read_vector(name, getattr(self, name), outputs), _MINIMA.get(name, 0)
            if (values < minimum).any():
                raise ValueError(f"{name} must be at least {minimum}, not {values.min()}")
            setattr(self, name, values)
        self.low, self.high = (read_table(n, getattr(self, n)).values for n in ("low", "high"))
        if self.low.shape != self.high.shape or len(self.low) != outputs:
            raise ValueError(f"low and high must have {outputs} rows, of the same length")
        input_count = self.low.shape[1]
        for name, width in ("checked", input_count), ("gaps", 3), ("knots", input_count):
            rows = getattr(self, name) if np.size(getattr(self, name)) else np.empty((0, width))
            setattr(self, name, read_table(name, rows, width).values.copy())
        if self.checked.shape != (expected := (2 if self.drift.any() else 0, input_count)):
            raise ValueError(
                f"checked must have shape {expected} when drift is {self.drift.tolist()}; "
                f"got {self.checked.shape}"
            )
        if not np.isin(self.gaps[:, 0], range(input_count)).all():
            raise ValueError(f"gaps[:, 0] must be input indices below {input_count}")


def find_wide_gaps(z: Array) -> Array:
    """Return `Uncertainty.gaps` for the scaled rows `z`."""
    ordered = np.sort(z, axis=0)
    rows, input_count = np.nonzero(
        np.diff(ordered, axis=0) > _MIN_GAP_FRACTION * (ordered[-1] - ordered[0])
    )
    return np.column_stack(
        [input_count, ordered[rows, input_count], ordered[rows + 1, input_count]]
    )


def shrink_gaps(gaps: Array, z: Array) -> Array:
    """Return the widest part of each of `gaps` that contains none of the scaled rows `z`."""
    parts = []
    for j, low, high in gaps:
        edges = np.unique([low, high, *z[:, int(j)].clip(low, high)])
        parts += [[j, *max(pairwise(edges), key=np.ptp)]] if low < high else []
    return np.array(parts)


def compute_half_widths(
    uncertainty: Uncertainty, z: Array, input_count: int, ensemble_deviation: Array, level: float
) -> Array:
    """`input_count` excludes constants, and `ensemble_deviation` is among the networks."""
    distance = (1 + np.einsum("ij,ij->i", z, z)) / (1 + input_count)
    scatter = uncertainty.noise * np.sqrt(1 + np.outer(distance, uncertainty.leverage))
    extrapolation = (
        2
        * _compute_distance_penalty(_compute_coverage_distances(uncertainty, z)).T
        * uncertainty.bend
    )
    if len(uncertainty.checked):
        drift_term = np.outer(
            _compute_distance_penalty(_compute_box_distances(z, *uncertainty.checked)),
            uncertainty.drift,
        )
        extrapolation = np.hypot(extrapolation, drift_term / 2)
    degrees = np.minimum(uncertainty.degrees_of_freedom, uncertainty.tails)
    quantiles = [compute_student_quantile(level, value) for value in degrees]
    deviation: Array = np.hypot(scatter, np.hypot(ensemble_deviation, extrapolation))
    return np.sqrt(1 - 2 / uncertainty.tails) * quantiles * deviation


def _compute_coverage_distances(uncertainty: Uncertainty, z: Array) -> Array:
    """Return the distance of `z` from the training rows' coverage, with a row for each output."""
    ranges = zip(uncertainty.low, uncertainty.high, strict=True)
    columns, low, high = uncertainty.gaps.T
    values = z[:, columns.astype(int)]
    depths = np.maximum(np.minimum(values - low, high - values), 0)
    d: Array = np.hypot(
        [_compute_box_distances(z, *bounds) for bounds in ranges], np.linalg.norm(depths, axis=1)
    )
    if len(uncertainty.knots):
        to_knots = [_compute_box_distances(z, knot, knot) for knot in uncertainty.knots]
        d = np.maximum(d, np.min(to_knots, axis=0))
    return d


def _compute_box_distances(z: Array, low: Array, high: Array) -> Array:
    return np.asarray(np.linalg.norm(z - np.clip(z, low, high), axis=1))


def _compute_distance_penalty(distance: Array) -> Array:
    return distance * (distance / (1 + distance))


def estimate_tail_degrees(ratios: Array) -> Array:
    """Return the degrees of freedom of a t whose mean magnitude over its RMS is in `ratios`."""
    degrees = np.geomspace(_MIN_TAIL_DEGREES, 100, 50)
    gammas = np.exp([math.lgamma((value + 1) / 2) - math.lgamma(value / 2) for value in degrees])
    known = 2 * np.sqrt((degrees - 2) / math.pi) * gammas / (degrees - 1)
    return np.interp(np.nan_to_num(ratios, nan=1.0), known, degrees, right=NORMAL_DEGREES)


def compute_student_quantile(level: float, degrees: float) -> float:
    """The t with P(|T| < t) = `level`. With T = √ν tan θ, θ has the density cos θ to the ν - 1."""
    degrees = min(degrees, NORMAL_DEGREES)
    edges = np.linspace(0, min(math.pi / 2, 10 / math.sqrt(degrees)), _QUADRATURE_POINTS)
    masses = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(level * masses[-1], np.r_[0, masses], edges))
