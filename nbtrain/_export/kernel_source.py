"""Finds the modules of the kernels, for the transpiler."""

import ast
import graphlib
import importlib.util
import inspect
import pkgutil
import re
from collections.abc import Collection
from types import ModuleType

import numba

from nbtrain import kernels
from nbtrain._export.transpiler.formatting import join_definitions, render_lines
from nbtrain._export.transpiler.unit import Unit

from .templates import find_reserved_names, read_template, select_definitions


def make_kernel_unit(
    external: Collection[str] = kernels.__all__, replaced: Collection[str] = ()
) -> Unit:
    return Unit(find_kernel_modules(), kernels.__all__, find_reserved_names(), external, replaced)


def find_public_kernels() -> list[str]:
    return [name for name in kernels.__all__ if numba.extending.is_jitted(getattr(kernels, name))]


def find_kernel_modules() -> list[ModuleType]:
    """Import the modules under `kernels`, except private ones, and return them in import order."""
    found = pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}.")
    names = sorted(info.name for info in found if not info.ispkg and "._" not in info.name)
    modules = {name: importlib.import_module(name) for name in names}
    graph = {name: sorted(_find_imports(modules[name]) & modules.keys()) for name in names}
    return [modules[name] for name in graphlib.TopologicalSorter(graph).static_order()]


def transpile_callees(code: str) -> str:
    """Return static definitions of the kernels that the C `code` calls, and their dependencies."""
    unit = make_kernel_unit(external=())
    for name in dict.fromkeys(re.findall(r"(?:nb_)?(\w+)\(", code)):
        if name in unit.definitions:
            unit.resolve_symbol(name)
    text = render_lines(join_definitions(part.interface + part.code for part in unit.fragments))
    support = read_template("types.h") + "\n" + read_template("support.h")
    return (select_definitions(support, text + code) + text).strip()


def _find_imports(module: ModuleType) -> set[str]:
    return {
        importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.ImportFrom)
    }
