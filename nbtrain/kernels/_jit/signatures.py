"""Converts annotations to Numba's types, and describes an argument of the wrong type."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_origin

import numba

_SCALAR_TYPES = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}
_TYPE_DESCRIPTIONS = {  # of the arguments whose Numba types would not help the caller
    "shape": "from make_shape",
    "tiling": "from make_tiling",
    "history": "from make_history",
    "omega": "array(float64, 2d, C) or UNWEIGHTED",
    "anchor": "array(float64, 1d, C) or UNANCHORED",
    "settings": "this trainer's record from nbtrain.kernels",
    "rules": "a StopRules",
    "state": "a State",
}


def get_signature(function: Callable[..., Any]) -> Any:
    """Return the Numba signature that the annotations of `function` declare."""
    annotations = inspect.get_annotations(function)
    result_type = _get_numba_type(annotations.pop("return"))
    return result_type(*map(_get_numba_type, annotations.values()))


def describe_type_error(name: str, value: Any, actual: Any, expected: Any) -> str:
    """Return the message for the argument `name`, whose Numba type `actual` is not `expected`."""
    description = _TYPE_DESCRIPTIONS.get(name) or str(expected).removeprefix("readonly ")
    is_array = isinstance(actual, numba.types.Array) and actual.dtype in numba.types.number_domain
    return f"{name} must be {description}, not {actual if is_array else type(value).__name__}"


def _get_numba_type(annotation: Any) -> Any:
    """Convert a scalar type, an array alias, a record class or a named tuple."""
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    if annotation in _SCALAR_TYPES:
        return _SCALAR_TYPES[annotation]
    if issubclass(annotation, tuple):
        field_types = list(map(_get_numba_type, annotation.__annotations__.values()))
        return numba.types.BaseTuple.from_types(field_types, annotation)
    return numba.from_dtype(annotation.dtype)
