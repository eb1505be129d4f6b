"""A softmax output, p[c] = exp(net[c]) / Σ exp(net), and its cross-entropy.

The layer's signals are ln p, which stays finite where p underflows. The deviance -2 Σ ω y ln p
replaces Σ ω e². With W = Σ_c ω_c y_c, half of a sample's deviance has, with respect to the nets,

    the gradient    W p - ω y
    the Hessian     W (diag p - p pᵀ) = Σ_c W p_c (unit_c - p) (unit_c - p)ᵀ

so backward passes from the seeds √(W p_c) (unit_c - p) give the Gauss-Newton matrix, as JᵀΩJ.
"""

import math

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.types import ConstMatrix, Matrix, Vector
from nbtrain.kernels.linalg.elementary import exp

from .rows import Rows, get_weighted_target


@helper
def apply_log_softmax(nets: Matrix, scratch: Vector) -> None:
    """Replace the first len(scratch) columns of `nets` with ln p."""
    for s in range(len(scratch)):
        maximum = nets[0, s]
        for c in range(1, len(nets)):
            maximum = nets[c, s] if nets[c, s] > maximum else maximum
        for c in range(len(nets)):
            nets[c, s] -= maximum
        scratch[s] = 0.0
    for c in range(len(nets)):
        for s in range(len(scratch)):
            scratch[s] += exp(nets[c, s])
    for s in range(len(scratch)):
        shift = math.log(scratch[s])
        for c in range(len(nets)):
            nets[c, s] -= shift


@helper
def compute_probabilities(log_p: ConstMatrix, count: int, p: Matrix) -> None:
    """Write exp(log_p) to the first `count` columns of `p`, which may be `log_p` itself."""
    for c in range(len(log_p)):
        for s in range(count):
            p[c, s] = exp(log_p[c, s])


@helper
def get_sample_weight(rows: Rows, sample: int) -> float:
    """Return W."""
    total = 0.0
    for c in range(rows.y.shape[1]):
        total += get_weighted_target(rows, sample, c)
    return total


@helper
def subtract_class_targets(rows: Rows, first: int, count: int, p: Matrix) -> None:
    """Replace `p` with W p - ω y, for `count` samples from `first`."""
    for s in range(count):
        weight = get_sample_weight(rows, first + s)
        for c in range(rows.y.shape[1]):
            p[c, s] = weight * p[c, s] - get_weighted_target(rows, first + s, c)


@helper
def seed_class(c: int, scale: float, s: int, p: Matrix) -> None:
    """Replace column s of `p` with scale (unit_c - p)."""
    for i in range(len(p)):
        p[i, s] *= -scale
    p[c, s] += scale
