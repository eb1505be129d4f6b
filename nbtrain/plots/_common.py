"""What the pictures share: their axes, and the checked data of a model."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nbtrain._data.ingestion import check_row_counts, read_table
from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._model.model import Model
from nbtrain._preprocessing.labels import read_labels
from nbtrain._utils.validation import validate_choice, validate_integer


class PlotData(NamedTuple):
    model: Model
    x: Array
    y: Array  # NaN where missing; for a classifier, a column for each class
    x_names: list[str]
    y_names: list[str]

    def predict(self, x: Array) -> Array:
        """With the columns of `y`."""
        if self.model.classes is not None:
            return self.model.predict_proba(x)
        return self.model.predict(x).reshape(len(x), -1)


def resolve_axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def read_plot_data(model: Model | Network, X: ArrayLike, Y: ArrayLike) -> PlotData:
    model = getattr(model, "model_", model)  # of a fitted estimator
    if isinstance(model, Network):
        model = Model([model])
    if not isinstance(model, Model):
        raise TypeError(
            f"model must be a Model, a Network or a fitted estimator, not {type(model).__name__}"
        )
    inputs, *_, outputs = model.networks[0].sizes
    x = read_table("X", X, inputs, model.input_names)
    if model.classes is None:
        by_name = model.output_names if outputs > 1 else None
        y = read_table("Y", Y, outputs, by_name, allow_missing=True)
        y_names = _resolve_names(y.names or model.output_names, outputs, "output")
    else:
        y, y_names = read_labels("Y", Y, model.classes), [str(label) for label in model.classes]
    check_row_counts("X", x, "Y", y)
    x_names = _resolve_names(x.names or model.input_names, inputs, "input")
    return PlotData(model, x.values, y.values, x_names, y_names)


def resolve_column(name: str, column: int | str, names: Sequence[str]) -> int:
    if isinstance(column, str):
        return validate_choice(name, column, {label: n for n, label in enumerate(names)})
    if validate_integer(name, column, 0) >= len(names):
        raise ValueError(
            f"{name} must be a name or a position from 0 to {len(names) - 1}, not {column}"
        )
    return column


def escape_mathtext(name: str) -> str:
    """So that matplotlib does not read a column's name as a formula."""
    return name.replace("$", r"\$")


def _resolve_names(names: Sequence[object] | None, count: int, kind: str) -> list[str]:
    if names is not None:
        return [str(name) for name in names]
    return [kind] if count == 1 else [f"{kind} {n}" for n in range(count)]
