"""Random kernel inputs, with NaN-filled buffers that expose invalid reads and writes."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from hypothesis import strategies as st

from nbtrain import Network
from nbtrain import kernels as k
from nbtrain._data.ingestion import make_readonly_view
from nbtrain.kernels.network.rows import Rows
from nbtrain.kernels.solvers.lm_workspace import prefers_dual
from tests import oracle

SMOOTH_ACTIVATIONS = [name for name in oracle.FUNCTIONS if name != "relu"]
SETTINGS = {
    "lm": k.LMSettings,
    "mlm": k.MLMSettings,
    "bfgs": k.SearchSettings,
    "dfp": k.SearchSettings,
    "descent": k.SearchSettings,
    "backprop": k.BackpropSettings,
}


@dataclass
class Case:
    net: Network
    x: np.ndarray
    y: np.ndarray
    omega: np.ndarray
    tiling: k.Tiling
    anchor: np.ndarray = field(default_factory=lambda: k.UNANCHORED)

    @property
    def data(self):
        """The kernels' leading arguments: shape, weights, x, y and omega."""
        return self.net.shape, self.net.weights, self.x, self.y, self.omega

    def make_workspace(self, work_size):
        """Return the tiling, and a NaN-filled work array of exactly the required size."""
        return self.tiling, make_nan_array(work_size(self.net.shape, self.tiling))

    @property
    def error_weights(self):
        return self.omega.ravel() if len(self.omega) else np.ones(self.y.size)

    def compute_errors(self, weights):
        return np.nan_to_num(oracle.compute_outputs(self.net, weights, self.x) - self.y).ravel()

    def compute_jacobian(self):
        return oracle.compute_jacobian(self.net, self.net.weights, self.x)

    def compute_squared_errors(self, weights):
        return (
            (self.error_weights * self.compute_errors(weights) ** 2)
            .reshape(self.y.shape)
            .sum(axis=0)
        )

    def compute_objective(self, weights, decay=0.0):
        return self.compute_squared_errors(weights).sum() + decay * weights @ weights

    def compute_output_gradients(self, weights, slope=False):
        """Ĵ, with the derivative or the secant."""
        if slope:
            jacobian = oracle.compute_secant_jacobian(self.net, weights, self.x, self.y)
        else:
            jacobian = oracle.compute_jacobian(self.net, weights, self.x)
        terms = 2 * (self.error_weights * self.compute_errors(weights))[:, None] * jacobian
        return terms.reshape(*self.y.shape, -1).sum(axis=0)

    def compute_half_gradient(self, weights, decay=0.0):
        return self.compute_output_gradients(weights).sum(axis=0) / 2 + decay * weights


class SingleShardBackend:
    """A minimal backend for a case. Code that receives one runs interpreted."""

    def __init__(self, case):
        data = map(make_readonly_view, (case.x, case.y, case.omega))
        self.rows = Rows(case.net.shape, *data, *case.make_workspace(k.gradient_work_size))

    def sum_shards(self, shard_kernel, *args):
        shard_kernel(self.rows, *args)


def make_nan_array(*shape):
    return np.full(shape, np.nan)


def compute_output_gradients(case, slope=0):
    jacobian = make_nan_array(case.y.shape[1], len(case.net.weights))
    workspace = case.make_workspace(k.output_gradients_work_size)
    assert k.output_gradients(*case.data, slope, jacobian, *workspace) == k.Status.OK
    return jacobian


def get_work_size(method, shape, tiling, settings=None):
    work_size = getattr(k, f"{method}_work_size")
    if SETTINGS[method] is not k.SearchSettings:
        return work_size(shape, tiling)
    return work_size(shape, k.SearchSettings() if settings is None else settings, tiling)


def run_trainer(method, case, settings, rules, entries=100):
    """Train the case's network to the end, at most `entries` iterations a call."""
    trainer, state, history = getattr(k, f"{method}_train"), k.State(), k.make_history(entries)
    workspace = case.make_workspace(partial(get_work_size, method, settings=settings))
    parts = []
    while state.status == k.Status.OK:
        assert (
            trainer(*case.data, case.anchor, settings, rules, state, history, *workspace)
            == state.status
        )
        parts.append(history[: state.recorded].copy())
    return state, np.concatenate(parts)


def make_case(sizes, names, rows, tiling, weighted=False, seed=0):
    random = np.random.default_rng(seed)
    gain = random.uniform(0.5, 3) if "bipolar" in names else None
    net = Network(sizes, names[:-1], names[-1], seed=seed, gain=gain)
    x, y = random.normal(size=(rows, sizes[0])), random.normal(size=(rows, sizes[-1]))
    omega = k.UNWEIGHTED
    if weighted:
        omega = random.uniform(0.1, 3, y.shape) * (random.random(y.shape) < 0.8)
        omega[0, 0] = 1
        y[omega == 0] = np.nan
    return Case(net, x, y, omega, tiling)


@st.composite
def network_cases(draw, activations=tuple(oracle.FUNCTIONS), outputs=None):
    sizes = draw(st.lists(st.integers(1, 7), min_size=2, max_size=5))
    names = [draw(st.sampled_from(activations)) for _ in sizes[2:]]
    names.append(draw(st.sampled_from(outputs or activations)))
    block = draw(st.sampled_from([1, 3, 8, 33, 256]))
    boundary_row_counts = [block - 1 or 1, block, block + 1, 2 * block, 2 * block + 1]
    rows = draw(st.sampled_from(boundary_row_counts) | st.integers(1, 70))
    tiling = k.Tiling(
        block=block,
        panel=draw(st.sampled_from([1, 4, 5, 256])),
        padding=draw(st.sampled_from([0, 1, 8])),
    )
    return make_case(sizes, names, rows, tiling, draw(st.booleans()), draw(st.integers(0, 999)))


@st.composite
def dual_cases(draw):
    """Cases with few enough rows that LM uses the dual form."""
    hidden = draw(st.sampled_from([(20,), (7, 9), (6, 5, 6)]))
    sizes = draw(st.integers(1, 4)), *hidden, draw(st.integers(1, 3))
    names = [draw(st.sampled_from(SMOOTH_ACTIVATIONS)) for _ in sizes[1:]]
    tiling = k.Tiling(block=draw(st.sampled_from([3, 32])), padding=draw(st.sampled_from([0, 8])))
    rows = draw(st.integers(1, 30 // sizes[-1]))
    case = make_case(sizes, names, rows, tiling, draw(st.booleans()), draw(st.integers(0, 999)))
    assert prefers_dual(case.net.shape, rows, tiling)
    return case


@st.composite
def shared_sum_cases(draw):
    """Cases with linear outputs and shared sums, with or without row weights."""
    sizes = draw(st.lists(st.integers(1, 9), min_size=2, max_size=4))
    names = [draw(st.sampled_from(SMOOTH_ACTIVATIONS)) for _ in sizes[2:]] + ["linear"]
    case = make_case(sizes, names, draw(st.integers(1, 40)), k.Tiling(block=16, panel=5))
    if draw(st.booleans()):
        case.omega = np.repeat(np.arange(len(case.y))[::-1, None] % 3 + 0.0, sizes[-1], axis=1)
    return case


@st.composite
def bounded_cases(draw):
    """Cases with a bounded output, and targets inside its range."""
    case = draw(network_cases(SMOOTH_ACTIVATIONS, list(oracle.INVERSES)))
    case.y = oracle.FUNCTIONS[case.net.output](case.y, case.net.gain)
    return case


@st.composite
def softmax_cases(draw):
    """Cases with soft targets. In weighted cases, a row's targets may be missing."""
    case = draw(network_cases(SMOOTH_ACTIVATIONS).filter(lambda case: case.y.shape[1] > 1))
    net = case.net
    gain = net.gain if "bipolar" in net.activation else None
    case.net = Network(net.sizes, net.activation, "softmax", weights=3 * net.weights, gain=gain)
    case.y = oracle.softmax(np.nan_to_num(case.y))
    if len(case.omega):
        case.y[~case.omega.any(axis=1)] = np.nan
    return case


def make_unchecked_shape(*sizes, **fields):
    """Return a shape without the validation of `make_shape`, as a C caller could."""
    return np.array([k.Layer(neurons=size, **fields) for size in sizes])
