"""Validators of single options. Each returns the value as a plain type, or raises and names it."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

lazy import numba
lazy import numpy as np


def validate_integer(name: str, value: Any, minimum: int, maximum: float = math.inf) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    if int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, not {value}")
    return int(value)


def validate_layer_sizes(name: str, values: Any) -> tuple[int, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a sequence of integers, not {values!r}")
    return tuple(validate_integer(f"{name}[{m}]", size, 1) for m, size in enumerate(values))


def validate_open_interval(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """Require `low` < `value` < `high`."""
    number = _validate_number(name, value)
    if not low < number < high:
        upper = "finite" if high == math.inf else f"below {high:g}"
        raise ValueError(f"{name} must be above {low:g} and {upper}, not {value}")
    return number


def validate_non_negative(name: str, value: Any) -> float:
    number = _validate_number(name, value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be at least 0 and finite, not {value}")
    return number


def validate_fraction(name: str, value: Any) -> float:
    number = _validate_number(name, value)
    if not 0 <= number < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, not {value}")
    return number


def validate_bool(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def validate_choice[T](name: str, value: Any, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def resolve_thread_count(threads: Any) -> int:
    return (
        int(numba.config.NUMBA_NUM_THREADS)
        if threads is None
        else validate_integer("threads", threads, 1)
    )


def resolve_timeout(max_seconds: Any) -> float:
    return math.inf if max_seconds is None else validate_non_negative("max_seconds", max_seconds)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _validate_number(name: str, value: Any) -> float:
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)
