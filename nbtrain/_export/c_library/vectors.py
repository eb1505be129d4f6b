"""vectors.h, for check.c: each test call in C, with the results of the Python kernel."""

from collections import Counter
from typing import Any

import numpy as np

from nbtrain import kernels
from nbtrain._export.transpiler import Unit
from nbtrain._export.transpiler.c_types import REAL, CType
from nbtrain._export.transpiler.formatting import (
    format_comment,
    format_initializer,
    format_number,
    indent_lines,
    render_lines,
)

from .calls import Call, generate_calls


def render_test_vectors(unit: Unit) -> str:
    lines = format_comment("Calls of every public kernel, with the results of the Python kernels.")
    counts: Counter[str] = Counter()
    checks = []
    for call in generate_calls():
        counts[call.name] += 1
        name = f"{call.name}_{counts[call.name]}"
        lines += [
            "",
            f"static void check_{name}(void)",
            "{",
            *indent_lines(_emit_check(unit, call)),
            "}",
        ]
        checks.append(f'run_check("{call.name}", check_{name});')
    return render_lines([*lines, "", "static void run_all(void)", "{", *indent_lines(checks), "}"])


def _emit_check(unit: Unit, call: Call) -> list[str]:
    symbol = unit.resolve_symbol(call.name)
    parameters = list(zip(call.arguments.items(), symbol.parameters, strict=True))
    lines, arguments = [], []
    for (name, value), c_type in parameters:
        declaration, argument = _emit_argument(unit, name, value, c_type)
        lines += declaration
        arguments.append(argument)

    result = getattr(kernels, call.name)(*call.arguments.values())
    c_call = f"{symbol.name}({', '.join(arguments)})"
    expect = "expect_real" if symbol.c_type == REAL else "expect_integer"
    lines.append(f'{expect}("the result", {c_call}, {format_number(result)});')
    for (name, value), c_type in parameters:
        if c_type.writable and name != "work":
            lines += _emit_assertions(name, value)
    return lines


def _emit_argument(unit: Unit, name: str, value: Any, c_type: CType) -> tuple[list[str], str]:
    """Return the argument's declaration, and the expression that passes it."""
    if c_type.family == "struct":
        record = c_type.name.removeprefix("nb_")
        default = getattr(kernels, record)()  # some of whose fields differ in C
        changed_fields = [f for f in c_type.fields if value[f] != default[f]]
        lines = [
            f"{name}.{field} = {format_number(value[field].item())};" for field in changed_fields
        ]
        return [f"{c_type.name} {name} = {unit.resolve_symbol(record).name};", *lines], f"&{name}"
    if c_type.item is None:
        return [], format_number(value)
    view = (
        f"({c_type.name}){{{name if value.size else 'NULL'}, {', '.join(map(str, value.shape))}}}"
    )
    item = REAL if value.ndim == 2 else c_type.item
    start = f"static {'const ' * (not c_type.writable)}{item.name} {name}[{value.size}]"
    if name == "work" and np.isnan(value).all():
        return [f"{start};", f"fill_with_nan({name}, {value.size});"], view
    if c_type.writable and not any(value.tobytes()):
        return [f"{start};"], view
    return [f"{start} = {{", *_format_items(value), "};"] if value.size else [], view


def _emit_assertions(name: str, value: Any) -> list[str]:
    if value.dtype == np.float64:
        expected = [f"static const double {name}_expected[] = {{", *_format_items(value), "};"]
        return [*expected, f'expect_reals("{name}", {name}, {name}_expected, {value.size});']
    lvalues = {name: value} if value.ndim == 0 else {f"{name}[{n}]": v for n, v in enumerate(value)}
    if fields := value.dtype.names:
        lvalues = {
            f"{lvalue}.{field}": record[field]
            for lvalue, record in lvalues.items()
            for field in fields
        }
    # A difference of two objectives is only as exact as they are
    if "state.step_decrease" in lvalues:
        lvalues["state.step_objective + state.step_decrease"] = value[
            "step_objective"
        ] + lvalues.pop("state.step_decrease")
    return [_format_assertion(lvalue, expected) for lvalue, expected in lvalues.items()]


def _format_assertion(lvalue: str, expected: Any) -> str:
    function = "expect_real" if expected.dtype == np.float64 else "expect_integer"
    return f'{function}("{lvalue}", {lvalue}, {format_number(expected.item())});'


def _format_items(array: Any) -> list[str]:
    def format_item(item: Any) -> str:
        return (
            f"{{{', '.join(map(format_number, item))}}}"
            if isinstance(item, tuple)
            else format_number(item)
        )

    return format_initializer(map(format_item, array.ravel().tolist()))
