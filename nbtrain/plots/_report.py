"""A model on one page."""

import textwrap

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from nbtrain._model.model import Model

from ._common import PlotData, escape_mathtext, read_plot_data, resolve_column
from ._fits import fit_against_data, fit_with_interval, predicted_against_actual, residuals
from ._runs import training_curves

PAGE_SIZE = (8.27, 9.5)  # inches: it fits both A4 and letter paper
_TEXT_WIDTH = 90  # which leaves room for long names on the axes below
_SLOPE_ROWS = 1000


def report(
    model: Model, X: ArrayLike, Y: ArrayLike, *, output: int | str = 0, figure: Figure | None = None
) -> Figure:
    """The model's summary, and how one output fits these rows, on `figure` or a new pyplot one."""
    data = read_plot_data(model, X, Y)
    model, c = data.model, resolve_column("output", output, data.y_names)
    figure = pyplot.figure(figsize=PAGE_SIZE, layout="constrained") if figure is None else figure
    grid = figure.add_gridspec(3, 2, height_ratios=[1, 2.2, 2.2])
    _draw_text(repr(model), figure.add_subplot(grid[0, :]))
    panels = [figure.add_subplot(grid[row, column]) for row in (1, 2) for column in (0, 1)]

    slopes = model.jacobian(data.x[:: -(-len(data.x) // _SLOPE_ROWS)])
    slopes = slopes[:, c] if model.classes is None else np.abs(slopes).sum(axis=1)
    effects = np.abs(slopes).mean(axis=0) * data.x.std(axis=0)
    strongest = int(effects.argmax())
    predicted_against_actual(model, X, Y, output=output, ax=panels[0])
    if model.classes is not None:
        _draw_confidence(data, panels[1])
        _draw_effects(data, effects, panels[2])
    else:
        residuals(model, X, Y, output=c, ax=panels[1])
        if model.uncertainty is None:
            fit_against_data(model, X, Y, column=strongest, ax=panels[2])
        else:
            fit_with_interval(model, X, Y, column=strongest, output=c, ax=panels[2])
    if model.results:
        training_curves(model.results[0], ax=panels[3]).set_title("first network")
    else:
        panels[3].remove()
    return figure


def _draw_text(text: str, ax: Axes) -> None:
    lines = [
        textwrap.fill(line, _TEXT_WIDTH, subsequent_indent=" " * 24) for line in text.splitlines()
    ]
    escaped = escape_mathtext("\n".join(lines))
    ax.text(0, 1, escaped, family="monospace", size=8, va="top", in_layout=False, linespacing=1.5)
    ax.set_axis_off()


def _draw_confidence(data: PlotData, ax: Axes) -> None:
    probabilities = (data.predict(data.x) * data.y).sum(axis=1)
    ax.hist(probabilities[~np.isnan(probabilities)], bins=20, range=(0, 1), log=True)
    ax.set(xlabel="probability given to the actual class", ylabel="rows")


def _draw_effects(data: PlotData, effects: ArrayLike, ax: Axes) -> None:
    top = np.argsort(effects)[-12:]
    names = [escape_mathtext(data.x_names[j]) for j in top]
    ax.barh(range(len(top)), np.asarray(effects)[top], tick_label=names)
    ax.set_xlabel("mean change of the probabilities\nfor a standard deviation of the input")
