"""Back-propagation for one sample, in the notation of Stanevski and Tsvetkov's BP1 to BP3.

    h[m,i] = Σ_j w[m,i,j] v[m-1,j]                        eq. 1
    v[m,i] = φ(h[m,i])                                    eq. 2
    cf = ½ Σ_i e[i]²,  e[i] = v[M,i] - target[i]          eq. 3
    δ[M,i] = φ'(h[M,i]) e[i]                              eq. 4
    δ[m-1,j] = φ'(h[m-1,j]) Σ_i w[m,i,j] δ[m,i]           eq. 5
    g[m,i,j] = δ[m,i] v[m-1,j]                            eq. 6 and 7

In the code for layer m, `v`, `delta`, `w` and `g` are its own, and `v_in` and `delta_in` are those
of layer m - 1. Only the signals have an entry for i = 0, so the others store neuron i at i - 1.

Workspace: the signals v, then the deltas δ. A softmax layer's signals are ln p. A loop over
samples checks its sizes once, and then calls the unchecked functions.
"""

from nbtrain.kernels._jit.decorators import helper, inlined, kernel
from nbtrain.kernels._jit.intrinsics import as_matrix
from nbtrain.kernels._jit.types import ConstVector, Vector
from nbtrain.kernels.linalg.elementary import exp
from nbtrain.kernels.linalg.vectors import add_scaled, copy, copy_scaled, dot, fill
from nbtrain.kernels.status import Status

from .activations import Activation, activate, scale_by_slope
from .layout import (
    Shape,
    count_outputs,
    get_delta_offset,
    get_signal_offset,
    is_softmax,
    weight_count,
    weight_index,
)
from .softmax import apply_log_softmax


@inlined
def forward_sample_unchecked(
    shape: Shape, weights: ConstVector, sample: ConstVector, work: Vector
) -> None:
    """BP1: write the signals v to `work`."""
    copy(sample, work[1 : 1 + len(sample)])
    for m in range(1, len(shape)):
        v_in = work[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
        v = work[get_signal_offset(shape, m) : get_signal_offset(shape, m + 1)]
        w = as_matrix(weights[weight_index(shape, m, 1, 0) :], len(v_in))
        v_in[0] = 1.0
        for i in range(1, len(v)):
            v[i] = dot(w[i - 1], v_in)  # eq. 1
        if shape[m].activation == Activation.SOFTMAX:
            apply_log_softmax(as_matrix(v[1:], 1), v[:1])
        else:
            activate(shape[m].activation, shape[m].gain, v[1:])  # eq. 2


@kernel
def compute_sample_cost(outputs: ConstVector, target: ConstVector, errors: Vector) -> float:
    """Write e to `errors`, and return cf (Stanevski, eq. 3) or a negative status."""
    if len(target) != len(outputs) or len(errors) != len(outputs):
        return float(Status.BAD_SIZE.value)
    cost = 0.0
    for i in range(len(errors)):
        errors[i] = outputs[i] - target[i]
        cost += 0.5 * errors[i] * errors[i]
    return cost


@inlined
def backprop_sample_unchecked(
    shape: Shape, weights: ConstVector, gradient: Vector, work: Vector
) -> None:
    """BP2 and BP3: write δ and g. On entry, `work` has v, and e in the entries of δ[M]."""
    deltas = work[get_signal_offset(shape, len(shape)) :]
    for m in range(len(shape) - 1, 0, -1):
        v_in = work[get_signal_offset(shape, m - 1) : get_signal_offset(shape, m)]
        v = work[get_signal_offset(shape, m) : get_signal_offset(shape, m + 1)]
        delta_in = deltas[get_delta_offset(shape, m - 1) : get_delta_offset(shape, m)]
        delta = deltas[get_delta_offset(shape, m) : get_delta_offset(shape, m + 1)]
        start = weight_index(shape, m, 1, 0)
        w = as_matrix(weights[start:], len(v_in))
        g = as_matrix(gradient[start:], len(v_in))
        if shape[m].activation != Activation.SOFTMAX:
            scale_by_slope(shape[m].activation, shape[m].gain, v[1:], delta)  # φ' in eq. 4 and 5
        fill(0.0, delta_in)
        for i in range(len(delta)):
            add_scaled(delta[i], w[i][1:], delta_in)  # the sum in eq. 5
            copy_scaled(delta[i], v_in, g[i])  # eq. 6


@helper
def get_errors_offset(shape: Shape) -> int:
    """Return the index of δ[M,1] in `work`."""
    return get_signal_offset(shape, len(shape)) + get_delta_offset(shape, len(shape) - 1)


@inlined
def copy_outputs(shape: Shape, work: ConstVector, outputs: Vector) -> None:
    v = work[get_signal_offset(shape, len(shape) - 1) :]
    for i in range(1, len(outputs) + 1):
        outputs[i - 1] = exp(v[i]) if is_softmax(shape) else v[i]


@kernel
def sample_work_size(shape: Shape) -> int:
    """Return the length of `work` for one sample, or 0 if `shape` is invalid."""
    return get_errors_offset(shape) + count_outputs(shape) if weight_count(shape) > 0 else 0


@helper
def check_sample(shape: Shape, count: int, outputs: ConstVector, work: ConstVector) -> int:
    """`count` is the length of the weight array."""
    if weight_count(shape) == 0:
        return Status.BAD_SHAPE
    if count != weight_count(shape) or len(outputs) != count_outputs(shape):
        return Status.BAD_SIZE
    return Status.OK if len(work) >= sample_work_size(shape) else Status.SMALL_WORK


@kernel
def forward_sample(
    shape: Shape, weights: ConstVector, sample: ConstVector, outputs: Vector, work: Vector
) -> int:
    """Write the outputs for the inputs `sample` (Stanevski, eq. 1 and 2). `work` keeps v."""
    status = check_sample(shape, len(weights), outputs, work)
    if status != Status.OK or len(sample) != shape[0].neurons:
        return Status.BAD_SIZE if status == Status.OK else status
    forward_sample_unchecked(shape, weights, sample, work)
    copy_outputs(shape, work, outputs)
    return Status.OK


@kernel
def backprop_sample(
    shape: Shape, weights: ConstVector, errors: ConstVector, gradient: Vector, work: Vector
) -> int:
    """Write g for the `errors` e (Stanevski, eq. 4 to 7), from the v of `forward_sample` in `work`.

    A unit vector in `errors` gives a row of the Jacobian. For a softmax output, δ[M] = `errors`.
    """
    status = check_sample(shape, len(weights), errors, work)
    if status != Status.OK or len(gradient) != len(weights):
        return Status.BAD_SIZE if status == Status.OK else status
    copy(errors, work[get_errors_offset(shape) :][: len(errors)])
    backprop_sample_unchecked(shape, weights, gradient, work)
    return Status.OK


@kernel
def read_outputs(shape: Shape, outputs: Vector, work: ConstVector) -> int:
    """Write the outputs that `jacobian_row` or `forward_sample` has left in `work`."""
    status = check_sample(shape, weight_count(shape), outputs, work)
    if status == Status.OK:
        copy_outputs(shape, work, outputs)
    return status
