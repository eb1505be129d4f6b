"""Transpiles expressions, and infers their types."""

import ast
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from .c_types import (
    BOOL,
    CONST_MATRIX,
    CONST_VECTOR,
    INTEGER,
    LANES,
    MATRIX,
    REAL,
    VECTOR,
    VOID,
    WIDE,
    CType,
    Symbol,
)
from .formatting import format_number
from .source import Source

CONDITIONAL, OR, AND, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(8)  # from the lowest precedence

ARITHMETIC = {
    ast.Add: ("+", SUM),
    ast.Sub: ("-", SUM),
    ast.Mult: ("*", PRODUCT),
    ast.Div: ("/", PRODUCT),
}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_FLOORING = {ast.FloorDiv: "floor_div", ast.Mod: "floor_mod"}  # C's / and % round towards 0
_READONLY = {(VECTOR, CONST_VECTOR): "as_const_vector", (MATRIX, CONST_MATRIX): "as_const_matrix"}
_PROVIDED = {
    **{
        f"math.{name}": Symbol("function", f"math_{name}", REAL, (REAL,))
        for name in ("atanh", "fabs", "log", "sqrt")
    },
    "math.ceil": Symbol("function", "math_ceil", INTEGER, (REAL,)),
    "math.copysign": Symbol("function", "math_copysign", REAL, (REAL, REAL)),
    "math.isnan": Symbol("function", "isnan", BOOL, (REAL,)),
    "round_to_integer": Symbol("function", "round_to_integer", REAL, (REAL,)),
    "exp2_integer": Symbol("function", "exp2_integer", REAL, (REAL,)),
    "broadcast": Symbol("function", "broadcast", LANES, (REAL,)),
    "load": Symbol("function", "load", LANES, (CONST_VECTOR, INTEGER, INTEGER)),
    "load_column": Symbol("function", "load_column", LANES, (CONST_MATRIX, INTEGER, INTEGER)),
    "store": Symbol("function", "store", VOID, (LANES, VECTOR, INTEGER, INTEGER)),
    "sum_lanes": Symbol("function", "sum_lanes", REAL, (LANES,)),
    "add_lane_sums": Symbol("function", "add_lane_sums", VOID, (LANES, LANES, LANES, VECTOR)),
}


class Code(NamedTuple):
    text: str
    c_type: CType
    precedence: int = ATOM

    def parenthesize(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    def cast_to(self, c_type: CType) -> Code:
        return Code(f"({c_type.name}){self.parenthesize(UNARY)}", c_type, UNARY)


def make_literal(value: float) -> Code:
    """A real is marked with R, which keeps float arithmetic from being promoted to double."""
    if isinstance(value, bool):
        return Code(str(value).lower(), BOOL)
    if isinstance(value, int):
        return Code(format_number(value), INTEGER, UNARY if value < 0 else ATOM)
    return Code(f"R({format_number(value)})", REAL)


def _make_call(name: str, c_type: CType, *arguments: Code) -> Code:
    return Code(f"{name}({', '.join(argument.text for argument in arguments)})", c_type)


def _make_view(name: str, c_type: CType, *arguments: Code) -> Code:
    return _make_call(name if c_type.writable else f"const_{name}", c_type, *arguments)


class ExpressionTranspiler:
    """`scope` has the local names. `resolve_name` finds and transpiles all others."""

    def __init__(self, source: Source, resolve_name: Callable[[ast.Name], Symbol]) -> None:
        self.source, self.resolve_name = source, resolve_name
        self.scope: dict[str, CType] = {}

    def emit_as(self, node: ast.expr, expected: CType) -> Code:
        code = self.emit_expression(node)
        actual = code.c_type
        if actual.family == "integer" and expected == REAL:
            return (
                make_literal(float(code.text))
                if isinstance(node, ast.Constant)
                else code.cast_to(REAL)
            )
        if (actual, expected) in _READONLY:
            return _make_call(_READONLY[actual, expected], expected, code)
        if actual.family == "integer" and expected in (INTEGER, WIDE) and actual != WIDE:
            return code
        if actual.name != expected.name or (expected.writable and not actual.writable):
            expected_text, actual_text = (
                c_type.format_declaration("").strip() for c_type in (expected, actual)
            )
            self.source.raise_error(
                node, f"`{ast.unparse(node)}` must be {expected_text}, not {actual_text}"
            )
        return code

    def emit_expression(self, node: ast.expr) -> Code:
        match node:
            case ast.Constant(bool() | int() | float() as value):
                return make_literal(value)
            case ast.Name(name) if name in self.scope:
                return Code(name, self.scope[name])
            case ast.Name("LANES"):
                return Code("LANES", INTEGER)
            case ast.Name() if (symbol := self.resolve_name(node)).role == "constant":
                return Code(symbol.name, symbol.c_type)
            case ast.Attribute():
                return self._emit_attribute(node)
            case ast.Subscript():
                return self._emit_subscript(node)
            case ast.Call(keywords=[]):
                return self._emit_call(node)
            case ast.UnaryOp(ast.Not(), operand):
                return Code(f"!{self.emit_as(operand, BOOL).parenthesize(UNARY)}", BOOL, UNARY)
            case ast.UnaryOp(ast.USub(), operand):
                c_type, [code] = self._emit_numbers(operand)
                return Code(f"-{code.parenthesize(ATOM)}", c_type, UNARY)
            case ast.BinOp(left, operator, right) if type(operator) in _FLOORING:
                c_type, operands = self._emit_numbers(left, right)
                if c_type == REAL:
                    self.source.raise_error(node, "// and % need integers")
                return _make_call(
                    "wide_" * (c_type == WIDE) + _FLOORING[type(operator)], c_type, *operands
                )
            case ast.BinOp(left, operator, right) if type(operator) in ARITHMETIC:
                sign, precedence = ARITHMETIC[type(operator)]
                c_type, (a, b) = self._emit_numbers(left, right, lanes=True)
                if sign == "/" and c_type != REAL:
                    self.source.raise_error(
                        node, "/ needs a real operand: C would drop the fraction"
                    )
                return Code(
                    f"{a.parenthesize(precedence)} {sign} {b.parenthesize(precedence + 1)}",
                    c_type,
                    precedence,
                )
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
                sign, a, b = (
                    _COMPARISONS[type(comparison)],
                    self.emit_expression(left),
                    self.emit_expression(right),
                )
                if not (a.c_type == b.c_type and a.c_type.is_enum):
                    _, (a, b) = self._emit_numbers(left, right)
                return Code(f"{a.parenthesize(SUM)} {sign} {b.parenthesize(SUM)}", BOOL, COMPARISON)
            case ast.BoolOp(logic, values):
                sign, precedence = (" && ", AND) if isinstance(logic, ast.And) else (" || ", OR)
                terms = [self.emit_as(value, BOOL).parenthesize(COMPARISON) for value in values]
                return Code(sign.join(terms), BOOL, precedence)
            case ast.IfExp(test, body, orelse):
                a, b = self.emit_expression(body), self.emit_expression(orelse)
                if (c_type := a.c_type) != b.c_type:
                    if not a.c_type.family == b.c_type.family == "integer":
                        self.source.raise_error(node, "the two values must be of one type")
                    c_type, (a, b) = self._emit_numbers(body, orelse)
                parts = (code.parenthesize(OR) for code in (self.emit_as(test, BOOL), a, b))
                return Code("{} ? {} : {}".format(*parts), c_type, CONDITIONAL)
        self.source.raise_error(node, f"`{ast.unparse(node)}` is outside the subset")

    def _emit_numbers(self, *nodes: ast.expr, lanes: bool = False) -> tuple[CType, list[Code]]:
        """Convert the operands to the type of their result. An enum may be unsigned, so is cast."""
        c_types = [self.emit_expression(node).c_type for node in nodes]
        c_type = REAL if REAL in c_types else WIDE if WIDE in c_types else INTEGER
        c_type = LANES if lanes and LANES in c_types else c_type
        codes = [self.emit_as(node, c_type) for node in nodes]
        return c_type, [
            code.cast_to(INTEGER)
            if code.c_type.is_enum and not code.text.startswith("NB_")
            else code
            for code in codes
        ]

    def _emit_attribute(self, node: ast.Attribute) -> Code:
        match node:
            case ast.Attribute(ast.Name("math"), "inf" | "nan" as name):
                return make_literal(getattr(math, name))
            case ast.Attribute(ast.Name(owner) as enum, member) if owner not in self.scope:
                symbol = self.resolve_name(enum)
                if symbol.role == "enum" and member in symbol.c_type.fields:
                    return Code(f"NB_{member}", symbol.c_type)
            case ast.Attribute(value, name):
                struct = self.emit_expression(value)
                if struct.c_type.is_enum and name == "value":
                    return struct
                if struct.c_type.family == "lanes" and name in struct.c_type.fields:
                    return Code(f"{struct.parenthesize(ATOM)}.{name}", LANES)
                if struct.c_type.family == "struct" and name in struct.c_type.fields:
                    is_item = struct.text.startswith("&")
                    owner = f"{struct.text[1:]}." if is_item else f"{struct.parenthesize(ATOM)}->"
                    return Code(owner + name, struct.c_type.fields[name])
        self.source.raise_error(node, f"`{ast.unparse(node)}` is not a field or an enum member")

    def _emit_index(self, node: ast.expr) -> Code:
        code = self.emit_as(node, INTEGER)
        if self.is_negative(node):
            self.source.raise_error(node, "an index cannot be negative")
        return code

    def is_negative(self, node: ast.expr) -> bool:
        """Check for a constant below 0, or else a negation. Other values are not known."""
        if any(isinstance(inner, ast.Name) and inner.id in self.scope for inner in ast.walk(node)):
            return isinstance(node, ast.UnaryOp)
        return bool(self.source.evaluate(node) < 0)

    def _emit_subscript(self, node: ast.Subscript) -> Code:
        match node:
            case ast.Subscript(ast.Attribute(value, "shape"), ast.Constant(1)) if (
                array := self.emit_expression(value)
            ).c_type in (MATRIX, CONST_MATRIX):
                return Code(f"{array.parenthesize(ATOM)}.columns", INTEGER)
        array = self.emit_expression(node.value)
        c_type, is_matrix = array.c_type, array.c_type in (MATRIX, CONST_MATRIX)
        match node.slice:
            case ast.Tuple([i, j]) if is_matrix:
                return _make_call("AT", REAL, array, self._emit_index(i), self._emit_index(j))
            case ast.Slice(low, high, None) if is_matrix or c_type in (VECTOR, CONST_VECTOR):
                start = self._emit_index(low) if low else make_literal(0)
                stop = self._emit_index(high) if high else Code("END", INTEGER)
                return _make_view(
                    "slice_rows" if is_matrix else "slice", c_type, array, start, stop
                )
            case index if c_type.item is not None:
                if is_matrix:
                    return _make_view("get_row", c_type.item, array, self._emit_index(index))
                items = array.text if c_type.family == "table" else f"{array.parenthesize(ATOM)}.at"
                text = f"{items}[{self._emit_index(index).text}]"
                if c_type.item.family == "struct":
                    return Code(f"&{text}", c_type.item, UNARY)
                return Code(text, c_type.item)
        self.source.raise_error(node, f"`{ast.unparse(node.value)}` is not an array")

    def _emit_call(self, node: ast.Call) -> Code:
        name = ast.unparse(node.func)
        match name, node.args:
            case "len", [of] if (array := self.emit_expression(of)).c_type.family == "array":
                return Code(f"{array.parenthesize(ATOM)}.len", INTEGER)
            case "float", [value]:
                return self.emit_as(value, REAL)
            case "int", [value] if (code := self.emit_expression(value)).c_type == WIDE:
                return code.cast_to(INTEGER)
            case "min" | "max", [_, _, *_]:  # not fmin or fmax, which would swallow a NaN
                c_type, operands = self._emit_numbers(*node.args)
                if c_type != WIDE:
                    function = f"{'real' if c_type == REAL else 'int'}_{name}"
                    return reduce(lambda a, b: _make_call(function, c_type, a, b), operands)
            case "as_matrix", [flat, _]:
                is_writable = self.emit_expression(flat).c_type.writable
                arguments = self._emit_arguments(
                    node, [VECTOR if is_writable else CONST_VECTOR, INTEGER]
                )
                return _make_view("as_matrix", MATRIX if is_writable else CONST_MATRIX, *arguments)
            case "as_vector", [table]:
                is_writable = self.emit_expression(table).c_type.writable
                arguments = self._emit_arguments(node, [MATRIX if is_writable else CONST_MATRIX])
                return _make_view("as_vector", VECTOR if is_writable else CONST_VECTOR, *arguments)
            case _ if name in _PROVIDED or isinstance(node.func, ast.Name):
                symbol = self._resolve_callee(node)
                arguments = self._emit_arguments(node, symbol.parameters)
                if symbol.role == "function":
                    call = _make_call(symbol.name, symbol.c_type, *arguments)
                    if call.c_type.family != "struct":
                        return call
                    # An array of one holds the returned struct, and decays to a pointer to it.
                    return call._replace(text=f"(const {call.c_type.name}[]){{{call.text}}}")
                fields = ", ".join(argument.text for argument in arguments)
                address = "&" * (symbol.c_type.family == "struct")
                return Code(f"{address}({symbol.name}){{{fields}}}", symbol.c_type, UNARY)
        self.source.raise_error(node, f"C has no such call of `{name}`")

    def _resolve_callee(self, node: ast.Call) -> Symbol:
        if (name := ast.unparse(node.func)) in _PROVIDED:
            return _PROVIDED[name]
        assert isinstance(node.func, ast.Name)
        symbol = self.resolve_name(node.func)
        if symbol.role not in ("function", "tuple"):
            self.source.raise_error(node, f"`{name}` is not a kernel or a named tuple")
        return symbol

    def _emit_arguments(self, node: ast.Call, parameters: Sequence[CType]) -> list[Code]:
        if len(node.args) != len(parameters):
            self.source.raise_error(
                node, f"`{ast.unparse(node.func)}` takes {len(parameters)} arguments"
            )
        return [self.emit_as(*pair) for pair in zip(node.args, parameters, strict=True)]
