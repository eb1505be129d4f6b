"""A module of kernels: its syntax tree, and the comments that the tree omits."""

import ast
import inspect
import io
import tokenize
from types import ModuleType
from typing import Any, NoReturn

from .formatting import format_comment


class SubsetError(ValueError):
    """Code that cannot be transpiled. The message starts with its file and line."""


class Source:
    def __init__(self, module: ModuleType) -> None:
        text = inspect.getsource(module)
        self.name = module.__name__.removeprefix("nbtrain.kernels.").replace(".", "/")
        self.path = module.__file__
        self.namespace = vars(module)
        self.tree = ast.parse(text)
        self._lines = ["", *text.splitlines()]  # so that they count from 1
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self._comments = {
            token.start[0]: token.string[1:].strip()
            for token in tokens
            if token.type == tokenize.COMMENT
        }

    def raise_error(self, node: ast.expr | ast.stmt | ast.arg, reason: str) -> NoReturn:
        code = self._lines[node.lineno].strip()
        raise SubsetError(f"{self.path}:{node.lineno}: {reason}\n    {code}")

    def evaluate(self, node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), "<constant>", "eval"), self.namespace)

    def format_docstring(self, node: ast.Module | ast.FunctionDef | ast.ClassDef) -> list[str]:
        text = ast.get_docstring(node)
        return format_comment(text) if text else []

    def add_comments(self, lines: list[str], node: ast.stmt) -> list[str]:
        """Return the C `lines` of a statement, with its comments and any preceding blank line."""
        head = getattr(node, "test", getattr(node, "iter", node))
        first, last = node.lineno, head.end_lineno or node.lineno
        trailing = [self._comments[n] for n in range(first, last + 1) if n in self._comments]
        if trailing:
            lines = [f"{lines[0]}  {format_comment(' '.join(trailing))[0]}", *lines[1:]]
        leading: list[str] = []
        while (first := first - 1) in self._comments and self._is_comment_line(first):
            leading.insert(0, self._comments[first])
        gap = [] if self._lines[first].strip() else [""]
        return gap + (format_comment("\n".join(leading)) if leading else []) + lines

    def _is_comment_line(self, line: int) -> bool:
        return self._lines[line].lstrip().startswith(("#", "else:"))


def get_body(node: ast.FunctionDef | ast.ClassDef) -> list[ast.stmt]:
    return node.body[1:] if ast.get_docstring(node) else node.body
