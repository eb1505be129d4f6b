"""The C for a graph's transforms, from tracing their NumPy ufuncs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nbtrain._export.transpiler.formatting import indent_lines
from nbtrain._inference.graph import InferenceGraph
from nbtrain._preprocessing.operations import ApplyTransform, InvertTransform
from nbtrain._preprocessing.transforms import Transform

_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_LIBM_NAMES = {"absolute": "fabs", "power": "pow", "negative": "-"}


class _Expression(NDArrayOperatorsMixin):
    """C code for a real. A ufunc that is applied to it returns the code for its result."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __array_ufunc__(self, ufunc: np.ufunc, _method: str, *operands: Any) -> _Expression:
        arguments = list(map(_format_operand, operands))
        if ufunc.__name__ in _OPERATORS:
            return _Expression(f"({f' {_OPERATORS[ufunc.__name__]} '.join(arguments)})")
        name = _LIBM_NAMES.get(ufunc.__name__, ufunc.__name__.replace("arc", "a"))
        function = f"NB_BY_REAL({name}, {name}f)" if name.isidentifier() else name
        return _Expression(f"{function}({', '.join(arguments)})")


def emit_transforms(graph: InferenceGraph, name: str) -> dict[str, str]:
    """Return the statements for each placeholder of c/model.c."""
    prefix = name.upper()
    inputs, outputs = graph.find_operations(ApplyTransform), graph.find_operations(InvertTransform)
    jacobian = [f"nb_real y[{prefix}_OUTPUTS];", f"{name}_predict(x, y);"] if outputs else []
    for j, transform in inputs:
        derivative = _trace_function(transform.differentiate, f"x[{j}]")
        update = f"slopes[c * {prefix}_INPUTS + {j}] *= {derivative};"
        jacobian += [f"for (int c = 0; c < {prefix}_OUTPUTS; c++) {{", *indent_lines([update]), "}"]
    for c, transform in outputs:
        derivative = _trace_function(transform.differentiate, f"y[{c}]")
        update = f"slopes[{c} * {prefix}_INPUTS + j] /= {derivative};"
        jacobian += [f"for (int j = 0; j < {prefix}_INPUTS; j++) {{", *indent_lines([update]), "}"]
    statements = {
        "transform_inputs": _emit_rescale("input_scalings", "x", inputs),
        "transform_outputs": _emit_rescale("output_scalings", "y", outputs),
        "invert_outputs": [f"y[{c}] = {_trace_function(t.invert, f'y[{c}]')};" for c, t in outputs],
        "differentiate_transforms": jacobian,
    }
    return {key: "\n".join(["", *indent_lines(lines)]) for key, lines in statements.items()}


def _emit_rescale(
    scalings: str, array: str, operations: Sequence[tuple[int, Transform]]
) -> list[str]:
    lines = []
    for j, transform in operations:
        lines.append(f"scaled[{j}] = {_trace_function(transform.apply, f'{array}[{j}]')};")
        lines.append(f"rescale({scalings} + {j}, 1, scaled + {j}, scaled + {j});")
    return lines


def _trace_function(function: Callable[[Any], Any], argument: str) -> str:
    return _format_operand(function(_Expression(argument)))


def _format_operand(operand: Any) -> str:
    return operand.text if isinstance(operand, _Expression) else f"R({float(operand)!r})"
