"""JᵀJ from the layer structure, without forming J.

J's entry for output c and weight w[m,i,j] is δᶜ[m,i] v[m-1,j]. So, for layers a ≤ b,

    JᵀJ[(a,i,j), (b,p,q)] = Σ_samples (Σ_c ω_c δᶜ[a,i] δᶜ[b,p]) (v[a-1,j] v[b-1,q])

which is one matrix product of *delta pairs* (i, p) with *signal pairs* (j, q). The outputs are
summed before the product, so many cost little more than one. Within a hidden layer, only p ≥ i and
q ≥ j are distinct.

In the output layer δᶜ[M,i] is 0 unless c = i, so within it only p = i remains. So few delta pairs
cannot amortise the signal pairs. Each gets a square, Σ (δ[M,i]² v[M-1,j]) v[M-1,q].
A softmax couples the outputs, so its layer is treated as a hidden one.

Below linear outputs, δᶜ[M-1,i] = w[M,c,i] f'. If each sample's ω is equal for all outputs, they
*share* the sums of the last two layers, which are computed for one output whose weights are 1. The
actual weights multiply them afterwards.

The *pair sums* hold a matrix for each a and b, with a column for each pair of the kind that is
cached, followed by any squares.
"""

from nbtrain.kernels._jit.decorators import helper, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstMatrix, ConstVector, Matrix, Vector
from nbtrain.kernels.linalg.matmul import TILE_ROWS, add_products
from nbtrain.kernels.linalg.vectors import fill, multiply_elementwise
from nbtrain.kernels.network.activations import Activation
from nbtrain.kernels.network.layout import (
    Shape,
    get_delta_offset,
    get_layer_offset,
    get_signal_offset,
    is_softmax,
)

from .pairs import Pairs, add_pair_products, count_pairs


@helper
def has_linear_output(shape: Shape) -> bool:
    return shape[len(shape) - 1].activation == Activation.LINEAR


@helper
def can_share_output_sums(shape: Shape, totals: ConstVector) -> bool:
    """`totals` has the three results of `sum_error_weights`."""
    return has_linear_output(shape) and totals[2] == 0.0


@helper
def uses_shared_sums(shape: Shape, a: int, shares_sums: bool) -> bool:
    return shares_sums and a >= len(shape) - 2


@helper
def is_uncoupled(shape: Shape, m: int) -> bool:
    """Check that each neuron of layer m affects only its own output."""
    return m == len(shape) - 1 and not is_softmax(shape)


@helper
def count_distinct_neurons(shape: Shape, m: int, shared: bool) -> int:
    return 1 if shared and m == len(shape) - 1 else shape[m].neurons


@helper
def count_delta_pairs(shape: Shape, a: int, b: int, shared: bool) -> int:
    height = count_distinct_neurons(shape, a, shared)
    if is_uncoupled(shape, a):
        return height
    return count_pairs(height, count_distinct_neurons(shape, b, shared), a == b)


@helper
def count_signal_pairs(shape: Shape, a: int, b: int) -> int:
    packed = a == b and not is_uncoupled(shape, a)
    return count_pairs(shape[a - 1].neurons + 1, shape[b - 1].neurons + 1, packed)


@helper
def caches_signal_pairs(delta_pairs: int, signal_pairs: int) -> bool:
    """The smaller set is cached, since the other is formed again for each panel."""
    return signal_pairs <= delta_pairs


@kernel
def count_pair_sums(shape: Shape, shares_sums: bool) -> int:
    count = 0
    for a in range(1, len(shape)):
        shared = uses_shared_sums(shape, a, shares_sums)
        for b in range(a, len(shape)):
            count += count_delta_pairs(shape, a, b, shared) * count_signal_pairs(shape, a, b)
    return count


@helper
def add_square(signals: ConstMatrix, squared: ConstVector, strip: Matrix, square: Matrix) -> None:
    """Add at least the upper triangle of Σ squared v[j] v[q]."""
    count = len(squared)
    for first in range(0, len(signals), TILE_ROWS):
        rows = strip[: min(TILE_ROWS, len(signals) - first)]
        for j in range(len(rows)):
            multiply_elementwise(squared, signals[first + j], rows[j][:count])
        add_products(rows, signals[first:], count, square[first:], first)


@helper
def add_block_pairs(
    shape: Shape,
    shares_sums: bool,
    signals: ConstMatrix,
    deltas: ConstMatrix,
    count: int,
    strip: Matrix,
    panel: Matrix,
    sums: Vector,
) -> None:
    """Add one block of samples to the pair sums.

    `deltas` has the shared √ω δ, and then √ω_c δᶜ for each output c in turn.
    """
    top = len(shape) - 1
    stride = get_delta_offset(shape, top + 1)
    for a in range(1, top + 1):
        shared = uses_shared_sums(shape, a, shares_sums)
        outputs = count_distinct_neurons(shape, top, shared)
        output_deltas = deltas[0 if shared else stride :]
        layer_deltas = output_deltas[get_delta_offset(shape, a) :]
        inputs = signals[get_signal_offset(shape, a - 1) : get_signal_offset(shape, a)]
        if is_uncoupled(shape, a):
            for c in range(outputs):
                multiply_elementwise(
                    layer_deltas[c * stride + c], layer_deltas[c * stride + c], panel[0][:count]
                )
                square = as_matrix(sums[c * len(inputs) * len(inputs) :], len(inputs))
                add_square(inputs, panel[0][:count], strip, square)
            return
        for b in range(a, top + 1):
            term_count = 0 if is_uncoupled(shape, b) and outputs > 1 else outputs
            other_deltas = output_deltas[get_delta_offset(shape, b) :]
            width = count_distinct_neurons(shape, b, shared)
            delta_set = Pairs(
                layer_deltas, other_deltas, shape[a].neurons, width, a == b, term_count, stride
            )
            other_inputs = signals[get_signal_offset(shape, b - 1) : get_signal_offset(shape, b)]
            signal_set = Pairs(inputs, other_inputs, len(inputs), len(other_inputs), a == b, 1, 0)
            delta_pairs = count_delta_pairs(shape, a, b, shared)
            signal_pairs = count_signal_pairs(shape, a, b)
            block = as_matrix(sums[: delta_pairs * signal_pairs], min(delta_pairs, signal_pairs))
            if caches_signal_pairs(delta_pairs, signal_pairs):
                add_pair_products(delta_set, signal_set, count, strip, panel, block)
            else:
                add_pair_products(signal_set, delta_set, count, strip, panel, block)
            sums = sums[delta_pairs * signal_pairs :]


@helper
def scatter_pair(
    scale: float, sums: ConstVector, stride: int, packed: bool, width: int, out: Matrix, column: int
) -> None:
    """Write one delta pair's sums, which are `stride` apart, to `width` columns of `out`."""
    n = 0
    for j in range(len(out)):
        for q in range(j if packed else 0, width):
            out[j, column + q] = scale * sums[n]
            if packed:
                out[q, column + j] = scale * sums[n]
            n += stride


@helper
def compute_output_coupling(shape: Shape, weights: ConstVector, b: int, i: int, p: int) -> float:
    """Return the factor that the output weights give the shared pair of δ[M-1,i] and δ[b,p]."""
    top = len(shape) - 1
    w = as_matrix(weights[get_layer_offset(shape, top) :], shape[top - 1].neurons + 1)
    if b == top:
        return float(w[p, i + 1])
    total = 0.0
    for c in range(len(w)):
        total += w[c, i + 1] * w[c, p + 1]
    return total


@helper
def unpack_squares(shape: Shape, shared: bool, sums: ConstVector, gram: Matrix) -> None:
    """Write the block of the output layer, no two of whose neurons share an output."""
    top = len(shape) - 1
    size = shape[top - 1].neurons + 1
    for i in range(shape[top].neurons):
        first = get_layer_offset(shape, top) + i * size
        out = gram[first:][:size]
        for j in range(size):
            fill(0.0, out[j][first:])
        scatter_pair(1.0, sums[0 if shared else i * size * size :], 1, False, size, out, first)


@helper
def unpack_block(
    shape: Shape,
    weights: ConstVector,
    a: int,
    b: int,
    shared: bool,
    sums: ConstVector,
    gram: Matrix,
) -> int:
    """Write the block of layers a and b, and return the number of `sums` that it uses."""
    height = shape[a - 1].neurons + 1
    width = shape[b - 1].neurons + 1
    first = get_layer_offset(shape, b)
    delta_pairs = count_delta_pairs(shape, a, b, shared)
    signal_pairs = count_signal_pairs(shape, a, b)
    streams_deltas = caches_signal_pairs(delta_pairs, signal_pairs)
    pair_stride = signal_pairs if streams_deltas else 1
    stride = 1 if streams_deltas else delta_pairs
    pair = 0
    for i in range(shape[a].neurons):
        out = gram[get_layer_offset(shape, a) + i * height :][:height]
        for p in range(i if a == b else 0, shape[b].neurons):
            scale = compute_output_coupling(shape, weights, b, i, p) if shared else 1.0
            pair = i if shared and b > a else pair
            scatter_pair(
                scale, sums[pair * pair_stride :], stride, a == b, width, out, first + p * width
            )
            pair += 1
    return delta_pairs * signal_pairs


@kernel
def unpack_pairs(
    shape: Shape, weights: ConstVector, shares_sums: bool, sums: ConstVector, gram: Matrix
) -> None:
    """Write at least the upper triangle of JᵀJ, from the pair sums."""
    for a in range(1, len(shape)):
        shared = uses_shared_sums(shape, a, shares_sums)
        if is_uncoupled(shape, a):
            unpack_squares(shape, shared, sums, gram)
            return
        for b in range(a, len(shape)):
            sum_count = unpack_block(shape, weights, a, b, shared, sums, gram)
            sums = sums[sum_count:]
