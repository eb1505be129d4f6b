"""The step of modified Levenberg-Marquardt (Wilamowski, section 3), without its N × N matrix.

Ê holds each output's sum of squared errors, and Ĵ their gradients. By the matrix inversion lemma
(eq. 9 to 15), eq. 8 and 16 are both

    step = -(ĴᵀĴ + mu I)⁻¹ ĴᵀÊ = -Ĵᵀ (ĴĴᵀ + mu I)⁻¹ Ê

The last form has one equation for each output. Unlike eq. 16 as printed, it does not cancel when
mu is small.
"""

import math

from nbtrain.kernels._jit.decorators import kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Vector
from nbtrain.kernels.linalg.cholesky import cholesky, cholesky_solve
from nbtrain.kernels.linalg.matmul import add_products, multiply_vector_matrix
from nbtrain.kernels.linalg.vectors import copy_scaled, dot, fill
from nbtrain.kernels.status import Status


@kernel
def mlm_scalar_step(gradient: ConstVector, error: float, mu: float, step: Vector) -> int:
    """Write step = -error gradient / (mu + ‖gradient‖²): Wilamowski's eq. 17, for one output."""
    if len(step) != len(gradient):
        return Status.BAD_SIZE
    pivot = mu + dot(gradient, gradient)
    if not (pivot > 0.0 and pivot < math.inf):
        return Status.NOT_POSITIVE_DEFINITE
    copy_scaled(-error / pivot, gradient, step)
    return Status.OK


@kernel
def mlm_step(
    jacobian: ConstMatrix, errors: ConstVector, mu: float, step: Vector, work: Vector
) -> int:
    """Write the step for K outputs (Wilamowski, eq. 8 to 16).

    `jacobian` is Ĵ, `errors` is Ê, and `work` has K (K + 1) entries.
    """
    output_count = len(jacobian)
    if output_count < 1 or len(errors) != output_count or len(step) != jacobian.shape[1]:
        return Status.BAD_SIZE
    if len(work) < output_count * (output_count + 1):
        return Status.SMALL_WORK
    multipliers = work[:output_count]
    gram = as_matrix(work[output_count:], output_count)[:output_count]
    fill(0.0, work[: output_count * (output_count + 1)])
    add_products(jacobian, jacobian, len(step), gram, 0)
    if cholesky(gram, mu, gram) != Status.OK:
        return Status.NOT_POSITIVE_DEFINITE
    cholesky_solve(gram, errors, multipliers)
    copy_scaled(-1.0, multipliers, multipliers)
    multiply_vector_matrix(multipliers, 1, jacobian, step)
    return Status.OK
