"""The interface of a training method, and its setup for a network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from nbtrain import kernels
from nbtrain._training.solver import MAX_WORK_BYTES, Solver
from nbtrain._utils.registry import Registry
from nbtrain._utils.validation import validate_non_negative
from nbtrain.kernels import Layer, Tiling
from nbtrain.kernels.network.layout import Shape, is_softmax

MATRIX_FREE_ADVICE = (
    ", or a method with no matrix: 'descent', 'backprop' or, for few outputs, 'mlm'"
)


class Capabilities(NamedTuple):
    """What `train` and `fit` need to know about a method."""

    can_classify: bool = True  # it minimises the cross-entropy of a softmax output
    tunes_decay: bool = False  # regularize="bayes"; its settings have `bayes` and `warm_up`
    is_gauss_newton: bool = False  # it converges in few iterations; its settings have `mu`
    is_stochastic: bool = False  # its loss may rise or diverge; its settings have `seed`


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """Its fields are the method's options, which are validated on construction."""

    _capabilities: ClassVar[Capabilities] = Capabilities()

    def __post_init__(self) -> None:
        self._make_settings()

    @abstractmethod
    def _make_settings(self) -> Any:
        """Validate the options, and return the record that the solver takes. It has `decay`."""

    @abstractmethod
    def _make_solver(self, settings: Any, shape: Shape) -> Solver:
        """Set up for `shape`, or raise ValueError. `settings` is new, and may be modified."""


METHODS: Registry[type[Method]] = Registry(__package__)


def get_capabilities(method: Method) -> Capabilities:
    return method._capabilities


def resolve_method(method: Method | str) -> Method:
    if isinstance(method, type) and issubclass(method, Method):
        raise TypeError(f"method must be an object or a name: write {method.__name__}()")
    if isinstance(method, Method):
        return method
    return _make_default_method(METHODS.resolve("method", method))


def make_solver(method: Method, shape: Shape, regularize: Any = None, seed: int = 0) -> Solver:
    """Set `method` up for a network of this `shape`, or raise ValueError if it cannot train one."""
    capabilities = method._capabilities
    if isinstance(regularize, str):
        if regularize != "bayes":
            raise ValueError(f"regularize must be 'bayes', a number or None, not {regularize!r}")
        if not capabilities.tunes_decay:
            raise ValueError(
                f"regularize='bayes' needs method='lm'. Give {type(method).__name__} a number."
            )
    elif regularize is not None:
        regularize = validate_non_negative("regularize", regularize)
    solver = _make_cached_solver(method, np.asarray(shape).tobytes(), regularize)
    return solver.replace_settings(seed=seed % 2**63) if capabilities.is_stochastic else solver


@cache
def _make_default_method(method_type: type[Method]) -> Method:
    return method_type()


@lru_cache(16)
def _make_cached_solver(method: Method, layers: bytes, regularize: str | float | None) -> Solver:
    """The setup takes longer than training a tiny network."""
    shape, name = cast(Shape, np.frombuffer(layers, Layer.dtype)), type(method).__name__
    if is_softmax(shape) and not method._capabilities.can_classify:
        raise ValueError(f"{name} needs squared errors, so it cannot classify: use 'lm' or 'bfgs'")
    settings = method._make_settings()
    if regularize == "bayes":
        settings.bayes = 1
    elif regularize is not None:
        settings.decay = regularize
    solver = method._make_solver(settings, shape)
    work_bytes = 8 * solver.get_work_size(Tiling(block=1))
    if work_bytes > MAX_WORK_BYTES:
        raise ValueError(
            f"{name} on {kernels.weight_count(shape):,} weights needs {work_bytes:,} bytes, "
            f"past the limit of {MAX_WORK_BYTES / 2**30:g} GiB. "
            f"Use fewer neurons or inputs{solver.memory_advice}."
        )
    return solver
