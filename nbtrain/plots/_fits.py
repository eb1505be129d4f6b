"""Pictures of a model beside data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from nbtrain._data.types import Array
from nbtrain._inference.network import Network
from nbtrain._model.model import Model

from ._common import PlotData, escape_mathtext, read_plot_data, resolve_axes, resolve_column

_CURVE_POINTS = 500
_MARGIN = 0.1  # the fraction of an input's range by which an interval is drawn beyond the data
_DOTS: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 4, "alpha": 0.4}
_GUIDE: dict[str, Any] = {"color": "gray", "linewidth": 1}


def fit_against_data(
    model: Model | Network,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    column: int | str = 0,
    ax: Axes | None = None,
) -> Axes:
    """The targets as dots, and what `model` predicts, against one input. Each output has a colour.

    With one input, the prediction is a curve. With more, it is a cross for each row, and `column`
    is the position or the name of the input to draw them against.
    """
    data = read_plot_data(model, X, Y)
    j = resolve_column("column", column, data.x_names)
    is_curve, outputs = data.x.shape[1] == 1, data.y.shape[1]
    grid_inputs = (
        np.linspace(data.x.min(), data.x.max(), _CURVE_POINTS)[:, None] if is_curve else data.x
    )
    predicted = data.predict(grid_inputs)
    ax = resolve_axes(ax)
    lines = []
    for c, name in enumerate(map(escape_mathtext, data.y_names)):
        prefix = "" if outputs == 1 else f"{name}: "
        [dots] = ax.plot(data.x[:, j], data.y[:, c], label=f"{prefix}data", **_DOTS)
        color = None if outputs == 1 else dots.get_color()
        style = "-" if is_curve else "x"
        fit = ax.plot(grid_inputs[:, j], predicted[:, c], style, color=color, label=f"{prefix}fit")
        lines += [dots, *fit]
    ax.set_xlabel(escape_mathtext(data.x_names[j]))
    ax.set_ylabel(escape_mathtext(data.y_names[0]) if outputs == 1 else "outputs")
    ax.legend(handles=lines)  # given, so that a name may start with "_"
    return ax


def fit_with_interval(
    model: Model,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    column: int | str = 0,
    output: int | str = 0,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """One output's prediction and interval along one input, to a little beyond the data.

    Any other inputs are held at their medians, and each dot is then the curve plus its residual.
    """
    data = read_plot_data(model, X, Y)
    j, c = (
        resolve_column("column", column, data.x_names),
        resolve_column("output", output, data.y_names),
    )
    values = data.x[:, j]
    margin = _MARGIN * np.ptp(values)
    grid = np.linspace(values.min() - margin, values.max() + margin, _CURVE_POINTS)
    grid_inputs = _sweep_input(data, j, grid)
    low, high = (
        bound.reshape(len(grid_inputs), -1)[:, c]
        for bound in data.model.interval(grid_inputs, level)
    )
    shift = data.predict(_sweep_input(data, j, values)) - data.predict(data.x)

    ax = resolve_axes(ax)
    label = "data" if data.x.shape[1] == 1 else "fit + residual"
    ax.plot(values, (data.y + shift)[:, c], label=label, **_DOTS)
    [curve] = ax.plot(grid, data.predict(grid_inputs)[:, c], label="fit")
    band = {"color": curve.get_color(), "label": f"{100 * level:g}% interval"}
    ax.fill_between(grid, low, high, alpha=0.25, linewidth=0, **band)  # type: ignore[arg-type]
    others = "" if data.x.shape[1] == 1 else " (other inputs at their medians)"
    ax.set(
        xlabel=escape_mathtext(data.x_names[j]) + others, ylabel=escape_mathtext(data.y_names[c])
    )
    ax.legend()
    return ax


def predicted_against_actual(
    model: Model | Network,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    output: int | str = 0,
    ax: Axes | None = None,
) -> Axes:
    """One output's predictions against its targets; for a classifier, the confusion matrix."""
    data = read_plot_data(model, X, Y)
    if data.model.classes is not None:
        if output != 0:
            raise ValueError("output does not apply to a classifier")
        return _draw_confusion_matrix(data, resolve_axes(ax))
    name, actual, predicted = _select_output(data, output)
    ax = resolve_axes(ax)
    ax.plot(actual, predicted, **_DOTS)
    bounds = min(actual.min(), predicted.min()), max(actual.max(), predicted.max())
    ax.plot(bounds, bounds, **_GUIDE)
    error = np.sqrt(np.mean((predicted - actual) ** 2))
    ax.set(xlabel=f"actual {name}", ylabel=f"predicted {name}", title=f"RMSE {error:.3g}")
    return ax


def residuals(
    model: Model | Network,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    output: int | str = 0,
    ax: Axes | None = None,
) -> Axes:
    """One output's targets less its predictions, against the predictions."""
    data = read_plot_data(model, X, Y)
    if data.model.classes is not None:
        raise ValueError("a classifier has no residuals: use predicted_against_actual")
    name, actual, predicted = _select_output(data, output)
    ax = resolve_axes(ax)
    ax.plot(predicted, actual - predicted, **_DOTS)
    ax.axhline(0, **_GUIDE)
    ax.set(xlabel=f"predicted {name}", ylabel="actual - predicted")
    return ax


def _select_output(data: PlotData, output: int | str) -> tuple[str, Array, Array]:
    """Its name, and its targets and predictions where there are targets."""
    c = resolve_column("output", output, data.y_names)
    present = ~np.isnan(data.y[:, c])
    if not present.any():
        raise ValueError(f"Y has no targets for {data.y_names[c]!r}")
    return escape_mathtext(data.y_names[c]), data.y[present, c], data.predict(data.x)[present, c]


def _sweep_input(data: PlotData, column: int, values: Array) -> Array:
    x = np.tile(np.median(data.x, axis=0), (len(values), 1))
    x[:, column] = values
    return x


def _draw_confusion_matrix(data: PlotData, ax: Axes) -> Axes:
    size = len(data.y_names)
    counts = np.nan_to_num(data.y).T @ np.eye(size)[data.predict(data.x).argmax(axis=1)]
    ax.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
    for (actual, predicted), count in np.ndenumerate(counts):
        if count > 0:
            color = "white" if count > counts.max() / 2 else "black"
            ax.text(predicted, actual, f"{count:.0f}", color=color, ha="center", va="center")
    names = list(map(escape_mathtext, data.y_names))
    is_long = sum(map(len, names)) > 40
    ax.set_xticks(range(size), names, rotation=30 * is_long, ha="right" if is_long else "center")
    ax.set_yticks(range(size), names)
    accuracy = counts.trace() / max(counts.sum(), 1)
    ax.set(xlabel="predicted", ylabel="actual", title=f"{accuracy:.1%} right")
    return ax
