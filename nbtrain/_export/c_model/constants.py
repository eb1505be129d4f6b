"""A model's numbers and texts as C constants, rounded to the exported type."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbtrain._export.transpiler.formatting import format_initializer, indent_lines, quote_string
from nbtrain._inference.graph import InferenceGraph, NetworkSum
from nbtrain._inference.network import Network
from nbtrain._preprocessing.operations import Denormalize, Normalize

MAX_TEXT_BYTES = 4095  # the longest string that C99 guarantees

RealArray = NDArray[np.floating[Any]]


class Constants(NamedTuple):
    networks: list[Network]  # with the bypass last
    factors: list[float]  # of each in the outputs
    weights: list[RealArray]
    input_scalings: RealArray  # a row for each column: center, remainder, inverse_scale and scale
    output_scalings: RealArray
    input_range: RealArray | None  # a row for each input
    texts: dict[str, list[str]]

    @property
    def nbytes(self) -> int:
        arrays = [*self.weights, self.input_scalings, self.output_scalings, self.input_range]
        texts = sum(len(items) * _measure_width(items) for items in self.texts.values())
        return texts + sum(array.nbytes for array in arrays if array is not None)


def round_constants(graph: InferenceGraph, real: type[np.floating[Any]]) -> Constants:
    [normalize], [denormalize] = (
        graph.find_operations(Normalize),
        graph.find_operations(Denormalize),
    )
    [network_sum] = graph.find_operations(NetworkSum)
    labels = {
        "input_names": graph.input_names,
        "output_names": graph.output_names,
        "classes": None if graph.classes is None else list(graph.classes),
    }
    bounds = None if graph.input_range is None else np.transpose(graph.input_range)
    return Constants(
        network_sum.members,
        network_sum.factors,
        [_round_values("a weight", net.weights, real) for net in network_sum.members],
        _round_scaling("input_scaling", normalize, real),
        _round_scaling("output_scaling", denormalize, real),
        None if bounds is None else _round_values("input_range", bounds, real),
        {name: _convert_labels(name, items) for name, items in labels.items() if items is not None},
    )


def _round_values(name: str, values: NDArray[Any], real: type[np.floating[Any]]) -> RealArray:
    fits = np.abs(values) <= np.finfo(real).max
    if not fits.all():
        advice = ": use precision='float64'" * bool(
            real is np.float32 and np.isfinite(values).all()
        )
        raise ValueError(f"{name} needs {values[~fits][0]:g}, which {real.__name__} lacks{advice}")
    return values.astype(real)


def _round_scaling(
    name: str, scaling: Normalize | Denormalize, real: type[np.floating[Any]]
) -> RealArray:
    """Split each center in two, since its rounding error could be large relative to the scale."""
    remainder = scaling.center - _round_values(name, scaling.center, real)
    with np.errstate(over="ignore"):
        inverse_scale = 1 / np.where(scaling.scale == 0, np.inf, scaling.scale)
    return _round_values(
        name, np.column_stack([scaling.center, remainder, inverse_scale, scaling.scale]), real
    )


def _convert_labels(name: str, items: Sequence[Hashable]) -> list[str]:
    texts = [str(_strip_numpy_types(item)) for item in items]
    if any("\0" in text for text in texts):
        raise ValueError(f"{name} has a NUL character, which would end the text in C")
    if _measure_width(texts) > MAX_TEXT_BYTES + 1:
        raise ValueError(f"{name} has a text of more than {MAX_TEXT_BYTES} bytes, C's limit")
    return texts


def _strip_numpy_types(item: Hashable) -> Hashable:
    """The text of a tuple would name the NumPy types of its items."""
    if isinstance(item, tuple):
        return tuple(map(_strip_numpy_types, item))
    return item.item() if isinstance(item, np.number | np.bool_ | np.str_) else item


def _measure_width(texts: Sequence[str]) -> int:
    return 1 + max(len(text.encode(errors="surrogatepass")) for text in texts)


def format_text_declarators(constants: Constants, name: str) -> dict[str, str]:
    """Rows of characters, since an array of pointers would need relocating into writable memory."""
    return {
        category: f"const char {name}_{category}[{len(texts)}][{_measure_width(texts)}]"
        for category, texts in constants.texts.items()
    }


def emit_definitions(constants: Constants, name: str, real: str) -> Iterator[str]:
    yield from _format_rows("static const Scaling input_scalings[]", constants.input_scalings)
    yield from _format_rows("static const Scaling output_scalings[]", constants.output_scalings)
    if constants.input_range is not None:
        yield from _format_rows(f"static const {real} input_range[][2]", constants.input_range)
    for category, declarator in format_text_declarators(constants, name).items():
        texts = [f"{quote_string(text)}," for text in constants.texts[category]]
        yield from [f"{declarator} = {{", *indent_lines(texts), "};", ""]
    yield f"const {real} {name}_weights[{name.upper()}_WEIGHTS] = {{"
    for net, weights in zip(constants.networks, constants.weights, strict=True):
        for m in range(1, len(net.sizes)):
            yield f"    /* layer {m} of {'-'.join(map(str, net.sizes))} */"
            layer = weights[net.index(m, 1, 0) :][: net.layer(m).size]
            for neuron in layer.reshape(net.sizes[m], -1):
                yield from format_initializer(map(_format_literal, neuron))
    yield "};"


def _format_rows(declarator: str, table: RealArray) -> list[str]:
    rows = [f"{{{', '.join(map(_format_literal, row))}}}," for row in table]
    return [f"{declarator} = {{", *indent_lines(rows), "};", ""]


def _format_literal(value: np.floating[Any]) -> str:
    """Use the fewest digits that parse exactly, whatever NumPy's print options are."""
    if value.dtype == np.float64:
        return repr(float(value))
    return f"{float(np.format_float_scientific(value))!r}f"
