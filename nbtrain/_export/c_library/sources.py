"""Renders nbtrain.h, nbtrain.c and the files that it includes."""

import inspect
import re
from collections.abc import Sequence

from nbtrain import kernels
from nbtrain._export.kernel_source import find_public_kernels, make_kernel_unit
from nbtrain._export.templates import (
    fill_template,
    find_defined_names,
    read_template,
    select_definitions,
)
from nbtrain._export.transpiler.formatting import join_definitions, render_lines
from nbtrain._export.transpiler.unit import Unit


def render_library(unit: Unit) -> dict[str, str]:
    """Return the text of each file by its path, with a file for each module of the kernels."""
    for name in unit.definitions:
        if name in kernels.__all__:
            unit.resolve_symbol(name)
    files, interfaces = {}, []
    for source in unit.sources:
        fragments = [fragment for fragment in unit.fragments if fragment.module == source.name]
        docstring = source.format_docstring(source.tree)
        if code := join_definitions(fragment.code for fragment in fragments):
            files[f"kernels/{source.name}.h"] = render_lines(docstring + code)
        if interface := join_definitions(fragment.interface for fragment in fragments):
            interfaces += [
                "",
                f"/* ---- {source.name} ---- */",
                *([] if code else docstring),
                *interface,
            ]

    support = {f"kernels/{file}": read_template(file) for file in ("support.h", "lanes.h")}
    includes = "".join(f'#include "{file}"\n' for file in support | files)
    declarations = render_lines(interfaces[1:]) + "\n" + read_template("utilities.h")
    source_code = includes + "\n" + _render_utilities(unit)
    return (
        support
        | files
        | _render_pair(find_public_kernels(), declarations, source_code, writes_bits=True)
    )


def render_selection(names: Sequence[str]) -> dict[str, str]:
    """Return nbtrain.h and nbtrain.c with only the kernels `names` and their dependencies."""
    portable = read_template("portable.h")
    replaced = {name.removeprefix("nb_") for name in find_defined_names(portable)} - set(names)
    annotations = [inspect.get_annotations(getattr(kernels, name).py_func) for name in names]
    records = [t.__name__ for item in annotations for t in item.values() if isinstance(t, type)]
    unit = make_kernel_unit([*names, *records], replaced)
    for name in names:
        unit.resolve_symbol(name)
    declarations = render_lines(join_definitions(fragment.interface for fragment in unit.fragments))
    code = render_lines(join_definitions(fragment.code for fragment in unit.fragments))
    if "nb_ConstMatrix omega" in declarations:
        declarations += "\n" + read_template("utilities.h")
        code += "\n" + _render_utilities(unit)
    if re.search(r"\bLanes\b", code):
        code = "\n" + read_template("lanes.h") + code
    excluded = {f"nb_{name}" for name in names} | find_defined_names(code)
    code = select_definitions(read_template("support.h") + "\n" + portable, code, excluded) + code
    return _render_pair(names, declarations, code, writes_bits="RealBits" in code)


def _render_utilities(unit: Unit) -> str:
    statuses = unit.resolve_symbol("Status").c_type.fields
    lines = [f'    if (status == NB_{name}) return "{name}";' for name in statuses]
    return fill_template("utilities.c", status_names=lines)


def _render_pair(
    names: Sequence[str], declarations: str, code: str, writes_bits: bool
) -> dict[str, str]:
    type_checks = read_template("type_checks.h")
    if not writes_bits:  # then only the precision of constants matters
        required = r"^(?:#define NB_ASSERT|NB_ASSERT\(full_precision_constants).*\n"
        type_checks = "".join(re.findall(required, type_checks, re.MULTILINE))
    header = fill_template(
        "nbtrain.h",
        float_names=[f"#define nb_{name} nb_{name}_float" for name in sorted(set(names))],
        types=read_template("types.h").strip(),
        declarations=declarations.strip(),
    )
    return {
        "nbtrain.h": header,
        "nbtrain.c": fill_template("nbtrain.c", code=type_checks + "\n" + code.strip()),
    }
