"""Small calls of every public kernel, which between them reach each activation and setting."""

import inspect
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nbtrain import kernels as k
from nbtrain._data.types import Array
from nbtrain._export.kernel_source import find_public_kernels
from nbtrain.kernels import Activation

_ROW_COUNT = 14
_ORDER = 11  # of the matrices that belong to no network
_TILING = k.Tiling(block=4, panel=3, padding=1)

# The sizes, the activation of each layer, and whether there are error weights and an anchor
_NETWORKS = [
    ((1, 5, 2), [Activation.LOGISTIC, Activation.LINEAR], False),
    ((2, 4, 4, 1), [Activation.TANH, Activation.SOFTPLUS, Activation.LOGISTIC], True),
    ((3, 3, 2, 3), [Activation.BIPOLAR, Activation.RELU, Activation.SOFTMAX], True),
]
# Few enough rows for LM's dual form
_DUAL_NETWORK = (
    (3, 8, 2),
    [Activation.TANH, Activation.TANH],
    True,
)
# One for each network
_SETTINGS: dict[type, list[dict[str, Any]]] = {
    k.LMSettings: [
        {"mu": 1.0},
        {"damping": k.Damping.MARQUARDT, "mu": 0.25, "slope": 1, "decay": 0.125},
        {"geodesic": 0, "mu": 1.0, "bayes": 1, "decay": 0.5, "warm_up": 1},
    ],
    k.MLMSettings: [{"mu": 64.0}, {"mu": 1.0, "slope": 1, "decay": 0.125}, {}],
    k.SearchSettings: [
        {},
        {"layerwise": 1, "line_search": k.LineSearch.DOUBLING, "steps_per_layer": 2},
        {"self_scaled": 0, "decay": 0.125},
    ],
    k.BackpropSettings: [{"shuffle": 0}, {"momentum": 0.5, "decay": 0.125}, {"seed": 2**31 - 1}],
}
# Further runs on the first network, as settings and rules: rejected steps, and each termination
_TERMINATIONS: dict[str, list[tuple[dict[str, Any], dict[str, Any]]]] = {
    "lm_train": [
        ({"mu": 2.0**-10}, {"max_iter": 1}),
        ({"mu": 2.0**-10, "damping": k.Damping.MARQUARDT}, {"max_iter": 1}),
        ({"mu": 2.0**-10, "mu_max": 2.0**-9}, {}),
        ({"mu": 1.0, "bayes": 1}, {"min_gradient": 1.0}),
    ],
    "mlm_train": [({"mu": 2.0**-4, "mu_up": 4.0}, {"max_iter": 11})],
    "backprop_train": [
        ({}, {"goal": 0.125}),
        ({}, {"min_loss": 0.125}),
        ({}, {"min_progress": 64.0}),
        ({}, {"patience": 2, "min_improvement": 0.875, "validation_rows": 4}),
        ({}, {"pause_after": 20}),
        ({"rate": 2.0}, {}),
    ],
}
_REALS = [0.0, 2.0**-20, -0.25, 1.0, -7.5, 21.0, -80.0, 80.0, -np.inf, np.inf, np.nan]
_WORK_SIZES = {
    "squared_errors": "forward",
    "backprop": "gradient",
    "jacobian_row": "gradient",
    "input_jacobian": "gradient",
    "compute_jacobian": "gradient",
    "compute_loss_and_gradient": "gradient",
    "forward_sample": "sample",
    "backprop_sample": "sample",
    "read_outputs": "sample",
    "search_line_doubling": "line_search",
    "search_line_wolfe": "line_search",
}


class Call(NamedTuple):
    name: str
    arguments: dict[str, Any]


def generate_calls() -> Iterator[Call]:
    """The arguments are new for each call, and float holds them exactly."""
    for name in find_public_kernels():
        annotations = inspect.get_annotations(getattr(k, name).py_func)
        for values in _make_arguments(name, annotations):
            yield Call(name, {key: values[key] for key in annotations if key != "return"})


def _make_arguments(name: str, annotations: dict[str, Any]) -> list[dict[str, Any]]:
    if "shape" in annotations:
        primal = [
            _make_network_arguments(name, annotations, n, *network)
            for n, network in enumerate(_NETWORKS)
        ]
        dual = [_make_network_arguments(name, annotations, 1, *_DUAL_NETWORK)] * (
            name == "lm_train"
        )
        return (
            primal
            + dual
            + [
                _make_network_arguments(name, annotations, 0, *_NETWORKS[0])
                | {"settings": annotations["settings"](**settings), "rules": k.StopRules(**rules)}
                | {"history": k.make_history(12)}
                for settings, rules in _TERMINATIONS.get(name, [])
            ]
        )
    if "activation" in annotations:
        signals, values = _draw_values(2, _ORDER)
        shared = {"gain": 1.5, "signals": np.abs(signals)}
        return [shared | {"activation": f, "values": 8 * values} for f in Activation]
    if "x" in annotations:
        return [{"x": x} for x in _REALS]
    return [_make_algebra_arguments(name, sign) for sign in (1.0, -1.0)]


def _draw_values(*shape: int) -> Array:
    return np.random.default_rng(shape).integers(-64, 65, shape) / 64


def _make_algebra_arguments(name: str, sign: float) -> dict[str, Any]:
    """With a negative sign, matrices are not positive definite."""
    square, (a, b) = _draw_values(_ORDER, _ORDER), _draw_values(2, _ORDER)
    definite = square @ square.T + np.eye(_ORDER)
    return {
        **dict(a=sign * definite, damping=0.5, factor=np.triu(definite), b=b, solution=0 * b),
        **dict(gradient=a, error=2.0, jacobian=square[:3], errors=np.abs(b[:3]), mu=8 * sign),
        **dict(step=a.copy(), change=sign * (2 * a + b), inverse=definite),
        **dict(outputs=a, target=b),
        **(dict(errors=0 * b) if name == "compute_sample_cost" else {}),
        "work": np.full(_ORDER * _ORDER, np.nan),
    }


def _make_network_arguments(
    name: str,
    annotations: dict[str, Any],
    case_index: int,
    sizes: tuple[int, ...],
    activations: list[Activation],
    is_weighted: bool,
) -> dict[str, Any]:
    shape = k.make_shape(sizes, activations[:-1], activations[-1], gain=1.5)
    count, inputs, outputs = k.weight_count(shape), sizes[0], sizes[-1]
    x, y = 2 * _draw_values(_ROW_COUNT, inputs), (1 + _draw_values(2, _ROW_COUNT, outputs)[0]) / 2
    omega, anchor = k.UNWEIGHTED, k.UNANCHORED
    if is_weighted:
        omega, anchor = 2 + _draw_values(2, _ROW_COUNT, outputs)[1], _draw_values(1, count)[0] / 4
        omega[5], y[5] = 0, np.nan
    values: dict[str, Any] = {
        **dict(shape=shape, weights=_draw_values(count), x=x, y=y, omega=omega, anchor=anchor),
        **dict(m=2, i=1, j=case_index, index=count - 3, position=np.zeros(3, np.int64)),
        **dict(outputs=np.zeros(y.shape), sse=np.zeros(outputs), gradient=np.zeros(count)),
        **dict(sample=x[1], output=outputs - 1, row=np.zeros(count), slope=case_index % 2),
        **dict(gram=np.zeros((count, count)), jacobian=np.zeros((outputs, count))),
        **dict(slopes=np.zeros((_ROW_COUNT, outputs * inputs)), tiling=_TILING),
        **dict(
            rules=k.StopRules(max_iter=3 - case_index % 2, validation_rows=case_index),
            state=k.State(),
        ),
        "history": k.make_history(4),
    }
    if "settings" in annotations:
        values["settings"] = annotations["settings"](
            **_SETTINGS.get(annotations["settings"], [{}] * 3)[case_index]
        )
    if "work" in annotations:
        work_size = getattr(k, f"{_WORK_SIZES.get(name, name.removesuffix('_train'))}_work_size")
        parameters = inspect.signature(work_size.py_func).parameters
        values["work"] = np.full(work_size(*(values[key] for key in parameters)), np.nan)
    return values | _make_dependent_arguments(name, values)


def _make_dependent_arguments(name: str, values: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that have a special shape, or that another kernel must write first."""
    shape, weights, x, y, omega = (values[key] for key in ("shape", "weights", "x", "y", "omega"))
    if name == "compute_jacobian":
        return {"jacobian": np.zeros((y.size, len(weights)))}
    if name == "forward_sample":
        return {"outputs": np.zeros(y.shape[1])}
    if name in ("backprop_sample", "read_outputs"):
        return {"outputs": 0 * y[0], "errors": y[0], "work": _draw_values(len(values["work"]))}
    if name.startswith("search_line"):
        sse, gradient, work = values["sse"], values["gradient"], values["work"].copy()
        k.compute_loss_and_gradient(shape, weights, x, y, omega, sse, gradient, _TILING, work)
        return {"direction": np.round(16 * gradient) / 256, "curvature_tolerance": 0.125}
    return {}
