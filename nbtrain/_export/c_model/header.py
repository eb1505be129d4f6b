"""A model's header: c/model.h, with what a reader needs to know of this model."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from nbtrain._export.templates import fill_template
from nbtrain._export.transpiler.formatting import LINE_WIDTH, format_comment, quote_string
from nbtrain._inference.graph import InferenceGraph, NetworkSum
from nbtrain._preprocessing.operations import InvertTransform, Normalize
from nbtrain.kernels import Activation

from .constants import Constants, format_text_declarators
from .layers import count_signals, group_networks
from .rounding import ExportErrors

# Bounds for GCC with -Os on a Cortex-M4, which the tests verify
_CODE_BYTES, _CODE_BYTES_PER_LAYER, _FRAME_BYTES = 3072, 128, 320


class MemoryUsage(NamedTuple):
    """In bytes."""

    flash: int
    stack: int  # to predict or classify
    jacobian_stack: int


def estimate_memory(graph: InferenceGraph, constants: Constants) -> MemoryUsage:
    layers = sum(len(group.net.sizes) - 1 for group in group_networks(constants))
    signals, size = count_signals(constants), constants.input_scalings.itemsize
    probabilities = len(constants.texts.get("classes", ()))
    # With an output transform, the Jacobian calls NAME_predict.
    nested_stack = (signals + len(constants.output_scalings)) * size + _FRAME_BYTES
    nested_stack *= bool(graph.find_operations(InvertTransform))
    return MemoryUsage(
        constants.nbytes + _CODE_BYTES + _CODE_BYTES_PER_LAYER * layers,
        (signals + probabilities) * size + _FRAME_BYTES,
        2 * signals * size + _FRAME_BYTES + nested_stack,
    )


def render_header(
    graph: InferenceGraph, constants: Constants, errors: ExportErrors, names: dict[str, str]
) -> str:
    return fill_template(
        "model.h",
        description=format_comment(
            "\n".join(_describe_model(graph, constants, errors, names["real"]))
        ),
        inputs=str(len(constants.input_scalings)),
        outputs=str(len(constants.output_scalings)),
        weight_count=str(sum(map(len, constants.weights))),
        declarations="\n".join(_emit_declarations(constants, names["name"], names["real"])),
        layout="\n".join(f" *     {line}" for line in _describe_layout(graph, constants)),
        layers=_emit_layers_macro(constants, names["NAME"]),
        **names,
    )


def _describe_model(
    graph: InferenceGraph, constants: Constants, errors: ExportErrors, real: str
) -> Iterator[str]:
    def get_label(category: str, n: int) -> list[str]:
        return (
            [quote_string(constants.texts[category][n], readable=True)]
            if category in constants.texts
            else []
        )

    classifies = graph.classes is not None
    task = "classifier" if classifies else "regression model"
    yield f"A {task} from nbtrain, in {real}. Its functions are reentrant, and need only libm."

    yield "\nInputs"
    for j, scale in enumerate(graph.find_operations(Normalize)[0].scale):
        details = get_label("input_names", j)
        if graph.input_range is not None:
            details.append(
                "trained from {:.9g} to {:.9g}".format(*(e[j] for e in graph.input_range))
            )
        details += ["constant, so any finite value serves"] * int(scale == 0)
        yield f"  x[{j}]  {', '.join(details)}".rstrip()

    outputs, method = ("Probabilities", "predict_proba") if classifies else ("Outputs", "predict")
    yield f"\n{outputs}, and their worst error against Model.{method}"
    for c, (error, span) in enumerate(zip(errors.worst, errors.span, strict=True)):
        details = get_label("classes" if classifies else "output_names", c)
        yield f"  y[{c}]  " + ", ".join([*details, f"{error:.2g} in a range of {span:.3g}"])

    memory = estimate_memory(graph, constants)
    for paragraph in (
        f"Those errors include rounding the inputs to {real}. They come from a simulation; a "
        "compiler rounds a little differently.",
        f"Flash: at most {memory.flash:,} bytes. Stack: at most {memory.stack:,} bytes to predict, "
        f"and {memory.jacobian_stack:,} for the Jacobian. Both are for GCC with -Os on a "
        "Cortex-M4, and leave out the toolchain's libraries. No other RAM is used.",
    ):
        yield "\n" + textwrap.fill(paragraph, LINE_WIDTH - 3)


def _emit_declarations(constants: Constants, name: str, real: str) -> Iterator[str]:
    if "classes" in constants.texts:
        yield f"\n/* The index in {name}_classes of the likeliest one; -1 if there is a NaN. */"
        yield f"int {name}_classify(const {real} *x);"
    if constants.input_range is not None:
        yield "\n/* 1 if every input is within the range that was trained on, and otherwise 0 */"
        yield f"int {name}_in_range(const {real} *x);"
    if constants.texts:
        yield "\n/* In UTF-8 */"
        yield from (f"extern {text};" for text in format_text_declarators(constants, name).values())


def _describe_layout(graph: InferenceGraph, constants: Constants) -> Iterator[str]:
    start = 0
    for n, net in enumerate(constants.networks):
        role = (
            "a network"
            if n < len(graph.find_operations(NetworkSum)[0].networks)
            else "the bypass, added to their mean"
        )
        activations = "/".join([*net.activation, net.output])
        yield f"from {start}: {role}, {'-'.join(map(str, net.sizes))} {activations}"
        start += len(net.weights)


def _emit_layers_macro(constants: Constants, prefix: str) -> str:
    if len(constants.networks) > 1:
        return f"/* {prefix}_LAYERS needs one network: fit with combine=best and no bypass. */"
    layers = ", ".join(
        f"{{{layer.neurons}, NB_{Activation(layer.activation).name}, {float(layer.gain)}}}"
        for layer in constants.networks[0].shape
    )
    return f"/* For an array of nb_Layer, from nbtrain.h */\n#define {prefix}_LAYERS {{{layers}}}"
