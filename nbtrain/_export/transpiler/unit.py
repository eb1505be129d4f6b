"""Transpiles definitions: functions, constants, enums, records, named tuples and record arrays.

Each is transpiled on first use, so its fragment follows those of its dependencies.
"""

import ast
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from types import ModuleType
from typing import NamedTuple

from .c_types import ANNOTATIONS, INTEGER, LANES, TABLE, CType, Symbol
from .expressions import ATOM, Code, ExpressionTranspiler, make_literal
from .formatting import KEYWORDS, format_initializer, indent_lines
from .source import Source, get_body
from .statements import StatementTranspiler

_BUILT_IN = {"len", "max", "min", "range"}
_DECORATORS = {"kernel", "helper", "inlined", "data_pass"}
_SELECTORS = {"select_by_precision": "NB_BY_REAL", "select_by_word_size": "NB_BY_INTEGER"}

Definition = ast.FunctionDef | ast.ClassDef | ast.Assign


class Fragment(NamedTuple):
    """The C of one definition. A header needs `interface`, and one source file `code`."""

    name: str
    module: str
    interface: list[str]
    code: list[str]


class Unit:
    """Transpiles from `modules`, whose names share C's one namespace with the `reserved` ones.

    The `public` functions get the prefix nb_, as do the types that they take. Only the `external`
    functions and record defaults have external linkage. Hand-written C defines the `replaced` ones.
    """

    def __init__(
        self,
        modules: Iterable[ModuleType],
        public: Collection[str],
        reserved: Collection[str],
        external: Collection[str],
        replaced: Collection[str] = (),
    ) -> None:
        self.sources = [Source(module) for module in modules]
        self.fragments: list[Fragment] = []
        self._public, self._reserved, self._external = public, set(reserved), external
        self._replaced = replaced
        self._symbols: dict[str, Symbol | None] = {}  # None while it is being transpiled
        self._members: set[str] = set()
        self.definitions: dict[str, tuple[Source, Definition]] = {}
        for source in self.sources:
            for node in source.tree.body:
                if not isinstance(node, Definition | ast.Import | ast.ImportFrom | ast.Expr):
                    source.raise_error(node, "a module may only import and define")
                if isinstance(node, Definition) and not (name := _get_name(node)).startswith("_"):
                    if name in self.definitions or name in self._reserved | KEYWORDS | _BUILT_IN:
                        source.raise_error(node, f"C already has the name `{name}`")
                    self.definitions[name] = source, node

    def resolve_symbol(self, name: str) -> Symbol:
        source, node = self.definitions[name]
        if name not in self._symbols:
            self._symbols[name] = None
            if isinstance(node, ast.FunctionDef):
                symbol, interface, code = self._emit_function(source, node)
            elif isinstance(node, ast.ClassDef):
                symbol, interface, code = self._emit_class(source, node)
            else:
                symbol, interface, code = self._emit_assignment(source, name, node)
            self._symbols[name] = symbol
            self.fragments.append(Fragment(name, source.name, interface, code))
        return self._symbols[name] or source.raise_error(node, f"`{name}` recurses")

    def _resolve_name(self, source: Source, node: ast.Name) -> Symbol:
        home = self.definitions.get(node.id, (None,))[0]
        if home is None or source.namespace.get(node.id) is not home.namespace[node.id]:
            source.raise_error(node, f"`{node.id}` is not from the kernels, or may be unset here")
        return self.resolve_symbol(node.id)

    def _resolve_type(self, source: Source, node: ast.expr) -> CType:
        if (text := ast.unparse(node)) in ANNOTATIONS:
            return ANNOTATIONS[text]
        if isinstance(node, ast.Name) and node.id in self.definitions:
            symbol = self._resolve_name(source, node)
            if symbol.role in ("record", "tuple", "array"):
                return symbol.c_type
        source.raise_error(node, f"`{text}` is not a type of the subset")

    def _emit_function(
        self, source: Source, node: ast.FunctionDef
    ) -> tuple[Symbol, list[str], list[str]]:
        decorators, parameters = [ast.unparse(d) for d in node.decorator_list], node.args.args
        if len(decorators) != 1 or decorators[0] not in _DECORATORS:
            source.raise_error(node, f"`{node.name}` needs one of the kernels' decorators")
        if node.returns is None or list(ast.iter_child_nodes(node.args)) != parameters:
            source.raise_error(node, "a function needs a result type, and plain parameters")
        result = self._resolve_type(source, node.returns)
        if result.family == "array" or (result.family == "struct" and not self._can_return(node)):
            source.raise_error(node, "a function returns a number, a bool, a flat tuple or nothing")

        statements = StatementTranspiler(
            source,
            lambda name: self._resolve_name(source, name),
            self._reserved
            | {n for n, (_, d) in self.definitions.items() if isinstance(d, ast.Assign)},
            result,
        )
        written = self._find_written_names(node)
        for parameter in parameters:
            annotation = parameter.annotation or source.raise_error(parameter, "it has no type")
            c_type = self._resolve_type(source, annotation)
            is_record = (
                c_type.family == "struct"
                and self.resolve_symbol(ast.unparse(annotation)).role == "record"
            )
            is_written = is_record and parameter.arg in written
            statements.bind_name(
                parameter, parameter.arg, replace(c_type, writable=True) if is_written else c_type
            )
        c_types = dict(statements.scope)
        name = "nb_" * (node.name in self._public) + node.name
        if node.name in self._replaced:
            return Symbol("function", name, result, tuple(c_types.values())), [], []
        body = statements.emit_block(get_body(node))
        if result == INTEGER and len(statements.returned) == 1:
            [only] = statements.returned
            result = only if only.is_enum else result

        is_external = node.name in self._external
        declared = ", ".join(c_type.format_declaration(name) for name, c_type in c_types.items())
        head = f"{result.name} {name}({declared or 'void'})"
        text = source.format_docstring(node)
        inline = "INLINED" if decorators == ["inlined"] else "inline"
        code = [*text, "static " * (not is_external) + f"{inline} {head}", "{", *body, "}"]
        symbol = Symbol("function", name, result, tuple(c_types.values()))
        return symbol, [*text, f"{head};"] if is_external else [], code

    def _can_return(self, function: ast.FunctionDef) -> bool:
        """Allow a helper's named tuple, unless a field points to a struct, which may be local."""
        result = self.resolve_symbol(ast.unparse(function.returns or function))
        is_flat = all(field.family != "struct" for field in result.parameters)
        is_helper = ast.unparse(function.decorator_list[0]) in ("helper", "inlined")
        return result.role == "tuple" and is_flat and is_helper

    def _find_written_names(self, function: ast.FunctionDef) -> set[str]:
        """Return the names whose fields `function` writes, directly or through a callee."""
        names = set()
        for node in ast.walk(function):
            match node:
                case ast.Attribute(ast.Name(name), ctx=ast.Store()):
                    names.add(name)
                case ast.Call(ast.Name(callee), arguments) if callee in self.definitions:
                    pairs = zip(arguments, self.resolve_symbol(callee).parameters, strict=False)
                    names |= {ast.unparse(actual) for actual, c_type in pairs if c_type.writable}
        return names

    def _emit_class(
        self, source: Source, node: ast.ClassDef
    ) -> tuple[Symbol, list[str], list[str]]:
        bases = [ast.unparse(base) for base in node.bases]
        members = [m for m in get_body(node) if not isinstance(m, ast.FunctionDef)]
        if bases == ["IntEnum"]:
            return self._emit_enum(source, node, members)
        if bases not in (["Record"], ["NamedTuple"]):
            source.raise_error(node, "a class is an IntEnum, a Record or a NamedTuple")
        is_record = bases == ["Record"]
        fields, lines, defaults = {}, [], []
        for member in members:
            match member:
                case ast.AnnAssign(ast.Name(name), annotation, default) if (
                    name not in KEYWORDS and (default is not None) == is_record
                ):
                    fields[name] = self._resolve_type(source, annotation)
                case _:
                    source.raise_error(
                        member, "a field needs a C name, and a default only in a Record"
                    )
            if default is not None:
                value = self._emit_constant(source, default)
                if value.c_type.is_enum:
                    fields[name] = value.c_type
                defaults.append(f".{name} = {value.text},")
            lines += source.add_comments([f"{fields[name].format_declaration(name)};"], member)
        by_value = all(field == LANES for field in fields.values())
        c_type = CType(
            "nb_" * is_record + node.name, "lanes" if by_value else "struct", fields=fields
        )
        typedef = _format_typedef("struct", source.format_docstring(node), lines, c_type.name)
        if not is_record:
            return Symbol("tuple", c_type.name, c_type, tuple(fields.values())), [], typedef
        name = "nb_default_" + re.sub(r"(?<=.)(?=[A-Z][a-z])", "_", node.name).lower()
        if node.name not in self._external:
            return Symbol("record", name, c_type), typedef, []
        interface = [*typedef, f"extern const {c_type.name} {name};"]
        code = [f"const {c_type.name} {name} = {{", *indent_lines(defaults), "};"]
        return Symbol("record", name, c_type), interface, code

    def _emit_enum(
        self, source: Source, node: ast.ClassDef, members: list[ast.stmt]
    ) -> tuple[Symbol, list[str], list[str]]:
        fields, lines = {}, []
        for member in members:
            if not isinstance(member, ast.Assign) or (name := _get_name(member)) in self._members:
                source.raise_error(member, "each member of an enum needs a name of its own")
            self._members.add(name)
            fields[name] = INTEGER
            value = source.namespace[node.name][name].value
            lines += source.add_comments([f"NB_{name} = {value},"], member)
        c_type = CType(f"nb_{node.name}", "integer", fields=fields)
        typedef = _format_typedef("enum", source.format_docstring(node), lines, c_type.name)
        is_public = node.name in self._public
        return Symbol("enum", c_type.name, c_type), typedef * is_public, typedef * (not is_public)

    def _emit_assignment(
        self, source: Source, name: str, node: ast.Assign
    ) -> tuple[Symbol, list[str], list[str]]:
        match node.value:
            case ast.Subscript(ast.Name("Annotated"), ast.Tuple([_, ast.Call(args=[of]) as array])):
                is_writable = source.evaluate(array).mutable
                item = replace(self._resolve_type(source, of), writable=is_writable)
                c_type = CType(f"nb_{name}", "array", item, is_writable)
                pointer = item.format_declaration("at")
                line = f"typedef struct {{ {pointer}; nb_int len; }} {c_type.name};"
                return Symbol("array", c_type.name, c_type), [line], []
            case ast.Call(ast.Attribute(ast.Name("np"), "array")) if (
                source.namespace[name].ndim == 1
            ):
                values = format_initializer(
                    make_literal(float(v)).text for v in source.evaluate(node.value)
                )
                c_type, lines = TABLE, [f"static const nb_real {name}[] = {{", *values, "};"]
            case _:
                code = self._emit_constant(source, node.value)
                c_type, lines = code.c_type, [f"#define {name} {code.parenthesize(ATOM)}"]
        return Symbol("constant", name, c_type), [], source.add_comments(lines, node)

    def _emit_constant(self, source: Source, node: ast.expr) -> Code:
        """Emit its value; or its formula, if that could have another value in C."""
        match node:
            case ast.Call(ast.Name(selector), [_, _] as both) if selector in _SELECTORS:
                a, b = (self._emit_constant(source, each) for each in both)
                return Code(
                    f"{_SELECTORS[selector]}({a.parenthesize(ATOM)}, {b.parenthesize(ATOM)})",
                    a.c_type,
                )
        names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        if names & {"LANES", *self.definitions}:
            code = ExpressionTranspiler(
                source, lambda name: self._resolve_name(source, name)
            ).emit_expression(node)
            if any(isinstance(inner, ast.Call) for inner in ast.walk(node)):
                source.raise_error(node, "a constant that uses another cannot call a function")
            return code
        if not isinstance(value := source.evaluate(node), int | float):
            source.raise_error(node, "a constant is a number, or a vector of reals")
        return make_literal(value)


def _get_name(node: Definition) -> str:
    return ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name


def _format_typedef(
    keyword: str, documentation: list[str], members: list[str], name: str
) -> list[str]:
    members = members[1:] if members[:1] == [""] else members
    return [*documentation, f"typedef {keyword} {{", *indent_lines(members), f"}} {name};"]
