"""A trained model as a header and a source file: c/model.h and c/model.c, filled in."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nbtrain._data.types import Array
from nbtrain._export import EXPORTERS
from nbtrain._export.kernel_source import transpile_callees
from nbtrain._export.output_directory import OutputDirectory
from nbtrain._export.templates import fill_template, read_template
from nbtrain._export.transpiler.formatting import KEYWORDS
from nbtrain._inference.graph import InferenceGraph
from nbtrain._preprocessing.operations import Denormalize
from nbtrain._utils.validation import validate_choice

from .constants import Constants, emit_definitions, round_constants
from .header import estimate_memory, render_header
from .layers import count_signals, emit_jacobian, emit_prediction
from .rounding import draw_probe_inputs, estimate_errors
from .transforms import emit_transforms

MAX_ERROR = 0.01  # of an output's range, above which the export is refused

_PRECISIONS: dict[str, tuple[str, type[np.floating[Any]]]] = {
    "float32": ("float", np.float32),
    "float64": ("double", np.float64),
}
# A NAME.h on the include path would hide these.
_HEADERS = re.findall(
    r"\w+",
    """alloca assert complex ctype endian errno features fenv float inttypes limits locale math
    setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings tgmath time unistd
    wchar wctype""",
)


@dataclass(frozen=True, eq=False)
class Export:
    """What `Model.export_c` wrote. Errors are of each output in its units, or of each probability.

    Attributes:
        header: The path of NAME.h.
        source: The path of NAME.c.
        flash: Bytes of constants and code, at most.
        stack: Bytes that NAME_predict or NAME_classify needs, at most.
        worst_error: Against `predict`, with the rounding of the inputs.
        arithmetic_error: Against `predict` on the same rounded inputs.
        span: The width of the training targets' range; or else of those predictions.
    """

    header: Path
    source: Path
    flash: int
    stack: int
    worst_error: Array
    arithmetic_error: Array
    span: Array

    def __repr__(self) -> str:
        errors = ", ".join(f"{error:.2g}" for error in self.worst_error)
        return (
            f"{self.header} and {self.source.name}: at most {self.flash:,} bytes of flash and "
            f"{self.stack:,} of stack. Worst error against predict: {errors}."
        )


@EXPORTERS.register("c")
def export_c(
    graph: InferenceGraph,
    path: str | os.PathLike[str],
    name: str = "net",
    precision: str = "float32",
    x: Array | None = None,
) -> Export:
    _check_name(name)
    real, dtype = validate_choice("precision", precision, _PRECISIONS)
    header, source = f"{name}.h", f"{name}.c"
    directory = OutputDirectory(path, [header, source], "export_c")
    constants = round_constants(graph, dtype)
    errors = estimate_errors(draw_probe_inputs(graph) if x is None else x, graph, constants)
    varies = graph.find_operations(Denormalize)[0].scale != 0
    for c in np.flatnonzero(varies & ~(errors.worst <= MAX_ERROR * errors.span)):
        advice = "Use precision='float64', or take" if real == "float" else "Take"
        raise ValueError(
            f"in {precision}, output {c} would be off by {errors.worst[c]:.2g} in a range of "
            f"{errors.span[c]:.2g}. {advice} any large offset from the data before the fit."
        )

    names = {"name": name, "NAME": name.upper(), "real": real}
    directory.write_files(
        {
            header: render_header(graph, constants, errors, names),
            source: _render_source(graph, constants, names),
        }
    )
    memory = estimate_memory(graph, constants)
    return Export(
        directory.path / header, directory.path / source, memory.flash, memory.stack, *errors
    )


def _check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {name!r}")
    if not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII):
        raise ValueError(
            f"name must be a C name: a letter, then up to 63 letters, digits or _. It is {name!r}"
        )
    if name in KEYWORDS or name.lower() in _HEADERS:
        raise ValueError(f"name {name!r} is taken, by a keyword or a header of C")
    if name.startswith("nb_"):
        raise ValueError(f"name {name!r} has the prefix of the training kernels")


def _render_source(graph: InferenceGraph, constants: Constants, names: dict[str, str]) -> str:
    optional_files = ["classification.c" if "classes" in constants.texts else "regression.c"]
    optional_files += ["in_range.c"] * (constants.input_range is not None)
    jacobian_size = len(constants.input_scalings) * len(constants.output_scalings)
    largest_index = max(sum(map(len, constants.weights)), count_signals(constants), jacobian_size)

    def fill_source(names: dict[str, str], definitions: str, arithmetic: str) -> str:
        return fill_template(
            "model.c",
            type_checks=read_template("type_checks.h").rstrip(),
            largest_index=str(largest_index),
            constants=definitions,
            arithmetic=arithmetic,
            optional_functions="\n".join(
                fill_template(file, **names) for file in optional_files
            ).rstrip(),
            signals=str(count_signals(constants)),
            predict_networks=emit_prediction(constants),
            differentiate_networks=emit_jacobian(constants),
            **emit_transforms(graph, names["name"]),
            **names,
        )

    # With a fixed name, since a model named `input` would appear to call `input_jacobian`
    callers = fill_source(names | {"name": "model"}, "", "")
    definitions = "\n".join(emit_definitions(constants, names["name"], names["real"]))
    return fill_source(names, definitions, transpile_callees(callers))
