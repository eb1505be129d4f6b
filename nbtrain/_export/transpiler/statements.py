"""Transpiles a function's body. A name is declared at its first assignment, for that block."""

import ast
from collections.abc import Callable, Sequence

from .c_types import BOOL, INTEGER, VOID, CType, Symbol
from .expressions import ARITHMETIC, SUM, Code, ExpressionTranspiler
from .formatting import KEYWORDS, LINE_WIDTH, indent_lines
from .source import Source


def _find_names(nodes: Sequence[ast.AST], context: type[ast.expr_context]) -> set[str]:
    inner = (node for outer in nodes for node in ast.walk(outer))
    return {n.id for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _find_definite_assignments(block: Sequence[ast.stmt]) -> list[str]:
    names = []
    for node in block:
        if isinstance(node, ast.Assign):
            names += [target.id for target in node.targets if isinstance(target, ast.Name)]
        elif isinstance(node, ast.If):
            names += [
                name
                for name in _find_definite_assignments(node.body)
                if name in _find_definite_assignments(node.orelse)
            ]
    return list(dict.fromkeys(names))


def _is_guard(node: ast.If) -> bool:
    return isinstance(node.body[0], ast.Return | ast.Break | ast.Continue)


class StatementTranspiler(ExpressionTranspiler):
    """`result` is the function's annotated type."""

    def __init__(
        self,
        source: Source,
        resolve_name: Callable[[ast.Name], Symbol],
        reserved: set[str],
        result: CType,
    ) -> None:
        super().__init__(source, resolve_name)
        self.reserved, self.result = reserved | KEYWORDS, result
        self.returned: set[CType] = set()
        self._c_types: dict[str, CType] = {}  # of every name so far, in scope or not
        self._counters: set[str] = set()
        self._predeclared: set[str] = set()

    def bind_name(self, node: ast.expr | ast.arg, name: str, c_type: CType) -> None:
        if name in self.reserved or not name.isascii():
            self.source.raise_error(node, f"the name `{name}` cannot be used in C")
        if c_type.family in ("void", "table") or (
            c_type.family == "struct" and name in self._predeclared
        ):
            self.source.raise_error(node, f"`{name}` cannot hold this here")
        first = self._c_types.setdefault(name, c_type)
        if first != c_type:
            self.source.raise_error(node, f"`{name}` has two types, {first.name} and {c_type.name}")
        self.scope[name] = c_type

    def emit_block(self, nodes: Sequence[ast.stmt]) -> list[str]:
        outer, lines = dict(self.scope), []
        for node in nodes:
            lines += self.source.add_comments(self._emit_statement(node), node)
        self.scope = outer
        return indent_lines(lines[1:] if lines[:1] == [""] else lines)

    def _emit_statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Assign([target], value):
                return [self._emit_assignment(target, value)]
            case ast.Assign(targets, ast.Constant() | ast.Attribute(ast.Name("math")) as value):
                return [self._emit_assignment(target, value) for target in targets]
            case ast.Assign([ast.Name() as first, *others], value):
                return [self._emit_assignment(first, value)] + [
                    self._emit_assignment(t, first) for t in others
                ]
            case ast.AugAssign(target, operator, value) if type(operator) in ARITHMETIC:
                lvalue = self._emit_target(target)
                result = self.emit_expression(
                    ast.copy_location(ast.BinOp(target, operator, value), node)
                )
                if result.c_type != lvalue.c_type:
                    self.source.raise_error(node, f"`{ast.unparse(target)}` has two types")
                sign = ARITHMETIC[type(operator)][0]
                return [f"{lvalue.text} {sign}= {self.emit_as(value, lvalue.c_type).text};"]
            case ast.If():
                return self._emit_branches(node)
            case ast.While(test, body, orelse=[]):
                return [f"while ({self.emit_as(test, BOOL).text}) {{", *self.emit_block(body), "}"]
            case ast.For(ast.Name(), ast.Call(ast.Name("range"), bounds, []), orelse=[]):
                return self._emit_loop(node, bounds)
            case ast.Return(None) if self.result == VOID:
                return ["return;"]
            case ast.Return(ast.expr() as value) if self.result != VOID:
                code = self.emit_as(value, self.result)
                self.returned.add(code.c_type)
                is_struct = code.c_type.family == "struct"
                return [f"return {f'*{code.text}'.removeprefix('*&') if is_struct else code.text};"]
            case ast.Break() | ast.Continue():
                return [f"{ast.unparse(node)};"]
            case ast.Expr(ast.Call() as call):
                return [f"{self.emit_expression(call).text};"]
        self.source.raise_error(node, "this statement is outside the subset")

    def _emit_assignment(self, target: ast.expr, value: ast.expr) -> str:
        code = self.emit_expression(value)
        if isinstance(target, ast.Name) and target.id not in self.scope:
            self.bind_name(target, target.id, code.c_type)
            is_declared = target.id in self._predeclared
            declarator = target.id if is_declared else code.c_type.format_declaration(target.id)
            return f"{declarator} = {code.text};"
        lvalue = self._emit_target(target)
        if isinstance(target, ast.Name) and lvalue.c_type.family != code.c_type.family:
            self.source.raise_error(target, f"`{target.id}` has two types")
        return f"{lvalue.text} = {self.emit_as(value, lvalue.c_type).text};"

    def _emit_target(self, target: ast.expr) -> Code:
        """Emit a name, an array's item or a record's field that is being assigned to."""
        code = self.emit_expression(target)
        match target:
            case ast.Name(name) if name in self.scope.keys() - self._counters:
                if code.c_type.family != "struct":
                    return code
            case ast.Subscript(owner) | ast.Attribute(owner):
                if (
                    code.c_type.family in ("integer", "real")
                    and self.emit_expression(owner).c_type.writable
                ):
                    return code
        self.source.raise_error(target, f"`{ast.unparse(target)}` cannot be assigned to")

    def _emit_branches(self, node: ast.If) -> list[str]:
        predeclared = [
            n
            for n in _find_definite_assignments([node])
            if n not in self.scope.keys() | self._predeclared
        ]
        self._predeclared.update(predeclared)
        lines = [f"if ({self.emit_as(node.test, BOOL).text}) {{", *self.emit_block(node.body)]
        guard = f"{lines[0]} {lines[-1].strip()} }}"
        match node.orelse:
            case [] if (
                _is_guard(node)
                and len(lines) == 2
                and guard.endswith("; }")
                and len(guard) + node.col_offset <= LINE_WIDTH
            ):
                lines = [guard]
            case [ast.If() as following] if following.col_offset == node.col_offset:
                first, *rest = self._emit_branches(following)
                if not first.startswith("if"):
                    self.source.raise_error(following, "set this name before the first `if`")
                lines += self.source.add_comments([f"}} else {first}", *rest], following)
            case []:
                lines.append("}")
            case _:
                lines += ["} else {", *self.emit_block(node.orelse), "}"]
        self._predeclared.difference_update(predeclared)
        self.scope |= {name: self._c_types[name] for name in _find_definite_assignments([node])}
        return [f"{self._c_types[name].format_declaration(name)};" for name in predeclared] + lines

    def _emit_loop(self, node: ast.For, bounds: list[ast.expr]) -> list[str]:
        codes = [self.emit_as(bound, INTEGER) for bound in bounds]
        name = ast.unparse(node.target)
        if name in self.scope or not 1 <= len(bounds) <= 3:
            self.source.raise_error(node, "a loop needs a new name, and a range of 1 to 3 numbers")
        start = "0" if len(codes) == 1 else codes[0].text
        stop = codes[:2][-1].parenthesize(SUM)
        step = codes[2].text if len(codes) == 3 else "1"
        counts_down = len(codes) == 3 and self.is_negative(bounds[2])
        advance = name + {"1": "++", "-1": "--"}.get(step, f" += {step}")
        if len(codes) == 3 and self._may_change(bounds[2], node.body):
            self.source.raise_error(node, "the loop may change its own step")

        if self._may_change(bounds[:2][-1], node.body):  # Python evaluates the range once
            if f"{name}_stop" in self.scope:
                self.source.raise_error(node, "give the end of this range a name before the loop")
            start, stop = f"{start}, {name}_stop = {stop}", f"{name}_stop"

        self.bind_name(node.target, name, INTEGER)
        self._counters.add(name)
        body = self.emit_block(node.body)
        self._counters.remove(name)
        del self.scope[name]
        test = f"{name} {'>' if counts_down else '<'} {stop}"
        return [f"for (nb_int {name} = {start}; {test}; {advance}) {{", *body, "}"]

    def _may_change(self, bound: ast.expr, body: list[ast.stmt]) -> bool:
        """Check whether `bound` calls a function, or reads anything that `body` could write."""
        for node in ast.walk(bound):
            if isinstance(node, ast.Call) and ast.unparse(node.func) != "len":
                return True
            if isinstance(node, ast.Attribute | ast.Subscript):
                is_size = ast.unparse(node).endswith((".shape", ".shape[1]"))
                if not is_size and self.emit_expression(node.value).c_type.writable:
                    return True
        return bool(_find_names([bound], ast.Load) & _find_names(body, ast.Store))
