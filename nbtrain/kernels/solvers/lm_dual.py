"""The dual form of LM, whose matrix has a row for each residual rather than for each weight.

With Ω^½ folded into J, e and r, and with d = w - anchor, A = JJᵀ + (decay + mu) I and
β = decay / (decay + mu), the matrix inversion lemma gives the u and a of lm_step.py as

    u = β d + Jᵀ A⁻¹ (e - β J d)        a = Jᵀ A⁻¹ r

J is not formed here either. The residuals of output 0 come first, and for samples s and t,

    JJᵀ[(c,s), (k,t)] = Σ_m (Σ_i δᶜ[m,i,s] δᵏ[m,i,t]) (Σ_j v[m-1,j,s] v[m-1,j,t])

Workspace: a table with a column for every sample. It has the signals; a *section* for each
derivative of geodesic.py and for the deltas of each output; and two strips.
"""

import math
from typing import NamedTuple

from nbtrain.kernels._jit.decorators import helper
from nbtrain.kernels._jit.intrinsics import as_vector, select_by_word_size
from nbtrain.kernels._jit.lanes import LANES
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.gauss_newton.geodesic import differentiate_block
from nbtrain.kernels.gauss_newton.normal_equations import backward_each_output
from nbtrain.kernels.linalg.cholesky import cholesky_solve
from nbtrain.kernels.linalg.matmul import TILE_ROWS, multiply_matrices
from nbtrain.kernels.linalg.vectors import (
    add_elementwise_product,
    add_scaled,
    copy,
    fill,
    multiply_elementwise,
)
from nbtrain.kernels.network.backprop import ALL, add_block_derivatives
from nbtrain.kernels.network.forward import forward_block
from nbtrain.kernels.network.layout import Shape, count_outputs, get_delta_offset, get_signal_offset
from nbtrain.kernels.network.penalty import add_penalty_gradient
from nbtrain.kernels.network.rows import Rows, get_error_weight

HAS_DUAL = select_by_word_size(1, 0)  # omitted on a microcontroller, to save 3 KB of code

MAX_INPUT_RATIO = 1000.0  # between an input's magnitude and the bias signal, which is 1

FIRST_DERIVATIVES = 0
SECOND_DERIVATIVES = 1
DELTAS = 2  # of output 0


class DualBuffers(NamedTuple):
    table: Matrix  # with no rows, if the dual form is not in use
    errors: Vector  # e
    prior_term: Vector  # J d
    multipliers: Vector  # the right-hand side of A, and then the solution


@helper
def is_dual(dual: DualBuffers) -> bool:
    return HAS_DUAL != 0 and len(dual.table) > 0


@helper
def has_comparable_inputs(x: ConstMatrix) -> bool:
    """Each entry of JJᵀ sums over the inputs, so a much larger one absorbs the others."""
    for j in range(x.shape[1]):
        magnitude = 0.0
        for s in range(len(x)):
            magnitude = max(magnitude, math.fabs(x[s, j]))
        if magnitude > MAX_INPUT_RATIO or (magnitude > 0.0 and magnitude < 1.0 / MAX_INPUT_RATIO):
            return False
    return True


@helper
def get_section_offset(shape: Shape, section: int) -> int:
    return get_signal_offset(shape, len(shape)) + section * get_delta_offset(shape, len(shape))


@helper
def get_output_offset(shape: Shape, section: int, c: int) -> int:
    return get_section_offset(shape, section) + get_delta_offset(shape, len(shape) - 1) + c


@helper
def get_dual_table_height(shape: Shape) -> int:
    return get_section_offset(shape, DELTAS + count_outputs(shape)) + 2 * TILE_ROWS


@helper
def multiply_columns(
    a: ConstMatrix, b: ConstMatrix, first: int, start: int, stop: int, out: Matrix
) -> None:
    """out[n, t] = Σ_i a[i, first + n] b[i, t], for start ≤ t < stop."""
    multiply_matrices(1.0, as_vector(a)[first:], 1, a.shape[1], b, start, stop, False, out)


@helper
def compute_dual_gram(shape: Shape, sample_count: int, table: Matrix, gram: Matrix) -> None:
    """Write at least the upper triangle of JJᵀ, a strip of samples at a time."""
    top = len(shape) - 1
    strips = table[get_section_offset(shape, DELTAS + count_outputs(shape)) :]
    fill(0.0, as_vector(gram))
    for first in range(0, sample_count, TILE_ROWS):
        diagonal = first - first % LANES
        signal_products = strips[: min(TILE_ROWS, sample_count - first)]
        delta_products = strips[TILE_ROWS:][: len(signal_products)]
        for m in range(1, top + 1):
            inputs = table[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
            start = diagonal if count_outputs(shape) == 1 else 0
            multiply_columns(inputs, inputs, first, start, sample_count, signal_products)
            for c in range(count_outputs(shape)):
                # Output c's residuals depend on only its own neuron of the top layer.
                row = get_delta_offset(shape, m) + (c if m == top else 0)
                deltas_c = table[get_section_offset(shape, DELTAS + c) + row :]
                for k in range(c, c + 1 if m == top else count_outputs(shape)):
                    deltas_k = table[get_section_offset(shape, DELTAS + k) + row :]
                    deltas_k = deltas_k[: 1 if m == top else shape[m].neurons]
                    start = diagonal if k == c else 0
                    multiply_columns(deltas_c, deltas_k, first, start, sample_count, delta_products)
                    for n in range(len(signal_products)):
                        out = gram[c * sample_count + first + n][k * sample_count :][
                            start:sample_count
                        ]
                        add_elementwise_product(
                            signal_products[n][start:], delta_products[n][start:], out
                        )


@helper
def differentiate_residuals(
    rows: Rows,
    weights: ConstVector,
    velocity: ConstVector,
    secant: int,
    section: int,
    table: Matrix,
    out: Vector,
) -> None:
    """Write the residuals' first or second derivatives along `velocity`, as `section` selects."""
    shape = rows.shape
    sample_count = len(rows.x)
    first_derivatives = table[get_section_offset(shape, FIRST_DERIVATIVES) :]
    second_derivatives = table[get_section_offset(shape, SECOND_DERIVATIVES) :]
    differentiate_block(
        shape, weights, velocity, secant, table, sample_count, first_derivatives, second_derivatives
    )
    for c in range(count_outputs(shape)):
        slopes = table[get_output_offset(shape, DELTAS + c, c)]
        multiply_elementwise(
            slopes,
            table[get_output_offset(shape, section, c)],
            out[c * sample_count :][:sample_count],
        )


@helper
def linearise_dual(
    rows: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    decay: float,
    secant: int,
    dual: DualBuffers,
    scratch: Vector,
    gram: Matrix,
) -> None:
    """Fill `dual`, and write JJᵀ to `gram`."""
    shape = rows.shape
    sample_count = len(rows.x)
    table = dual.table
    forward_block(shape, weights, rows.x, table)
    backward_each_output(
        rows, weights, secant, 0, sample_count, table, table[get_section_offset(shape, DELTAS) :]
    )
    compute_dual_gram(shape, sample_count, table, gram)
    outputs = table[get_signal_offset(shape, len(shape) - 1) + 1 :]
    for c in range(count_outputs(shape)):
        for s in range(sample_count):
            omega = get_error_weight(rows.omega, s, c)
            error = math.sqrt(omega) * (outputs[c, s] - rows.y[s, c])
            dual.errors[c * sample_count + s] = error if omega != 0.0 else 0.0
    fill(0.0, dual.prior_term)
    if decay > 0.0:
        fill(0.0, scratch)
        add_penalty_gradient(1.0, weights, anchor, scratch)
        differentiate_residuals(
            rows, weights, scratch, secant, FIRST_DERIVATIVES, table, dual.prior_term
        )


@helper
def solve_dual(
    rows: Rows, weights: ConstVector, factor: ConstMatrix, dual: DualBuffers, out: Vector
) -> None:
    """Write Jᵀ A⁻¹ dual.multipliers, given the `factor` of A."""
    shape = rows.shape
    sample_count = len(rows.x)
    table = dual.table
    cholesky_solve(factor, dual.multipliers, dual.multipliers)
    for c in range(count_outputs(shape)):
        seeds = table[get_output_offset(shape, FIRST_DERIVATIVES, c)][:sample_count]
        multiply_elementwise(
            table[get_output_offset(shape, DELTAS + c, c)],
            dual.multipliers[c * sample_count :],
            seeds,
        )
    fill(0.0, out)
    deltas = table[get_section_offset(shape, FIRST_DERIVATIVES) :]
    add_block_derivatives(shape, weights, table, sample_count, ALL, ALL, deltas, out)


@helper
def solve_dual_velocity(
    rows: Rows,
    weights: ConstVector,
    anchor: ConstVector,
    decay_fraction: float,
    factor: ConstMatrix,
    dual: DualBuffers,
    velocity: Vector,
) -> None:
    copy(dual.errors, dual.multipliers)
    add_scaled(-decay_fraction, dual.prior_term, dual.multipliers)
    solve_dual(rows, weights, factor, dual, velocity)
    add_penalty_gradient(decay_fraction, weights, anchor, velocity)
