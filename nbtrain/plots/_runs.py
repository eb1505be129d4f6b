"""Pictures of training runs."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from nbtrain._training.result import Result
from nbtrain._utils.validation import validate_choice

from ._common import resolve_axes

Run = Result | NDArray[Any]

_LABELS = {
    "sse": "sum of squared errors",
    "gradient": "norm of the gradient",
    "mu": "damping μ",
    "searches": "line searches",
    "validation_loss": "validation loss",
    "effective_parameters": "effective parameters",
}


def training_curves(result: Result, *, ax: Axes | None = None) -> Axes:
    """One run's loss on a log scale; with validation data, that loss and the iteration kept too."""
    result = _validate_result("result", result)
    ax = resolve_axes(ax)
    ax.plot(result.history["loss"], label="training")
    if "validation_loss" in result.history:
        ax.plot(result.history["validation_loss"], label="validation")
        ax.axvline(result.best_iteration, color="gray", linestyle=":", label="weights kept")
        ax.legend()
    return _format_axes(ax, "iteration", "loss")


def compare_runs(
    runs: Mapping[str, Run | Sequence[Run]],
    *,
    y: str = "loss",
    x: str = "iteration",
    ax: Axes | None = None,
) -> Axes:
    """Several runs side by side, on a log scale.

    Args:
        runs: For each label, a result, or a list of them in one colour, as from several seeds.
            In place of a result, your own values of `y`, or a kernel's `history[: state.recorded]`.
        y: The entry of the histories to draw.
        x: "iteration", or an entry such as "searches", the fair measure of layer-wise runs.
        ax: Where to draw.
    """
    if not isinstance(runs, Mapping) or not runs:
        raise TypeError("runs must be a dict from labels to results, such as {'LM': result}")
    curves = {
        label: _extract_curves(f"runs[{label!r}]", group, x, y) for label, group in runs.items()
    }
    ax = resolve_axes(ax)
    firsts = []
    for label, (first, *others) in curves.items():
        style: dict[str, Any] = {"linewidth": 0.8, "alpha": 0.6} if others else {}
        firsts += ax.plot(*first, label=label, **style)
        for curve in others:
            ax.plot(*curve, color=firsts[-1].get_color(), **style)
    for line in ax.legend(handles=firsts).get_lines():
        line.set(linewidth=2, alpha=1)
    return _format_axes(ax, x, y)


def _validate_result(name: str, result: object) -> Result:
    if not isinstance(result, Result):
        raise TypeError(
            f"{name} must be a Result, from train or in model.results, not {type(result).__name__}"
        )
    return result


def _extract_curves(
    name: str, group: Run | Sequence[Run], x: str, y: str
) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    if isinstance(group, Sequence) and not group:
        raise ValueError(f"{name} is empty")
    if isinstance(group, Sequence) and isinstance(group[0], Real):
        group = np.array(group)
    curves = []
    for item in group if isinstance(group, Sequence) else [group]:
        if not isinstance(item, np.ndarray) or item.ndim != 1:
            history = _validate_result(name, item).history
        else:
            history = {field: item[field] for field in item.dtype.names or ()} or {y: item}
        entries = {"iteration": np.arange(len(next(iter(history.values())))), **history}
        curves.append(
            (
                validate_choice(f"x for {name}", x, entries),
                validate_choice(f"y for {name}", y, entries),
            )
        )
    return curves


def _format_axes(ax: Axes, x: str, y: str) -> Axes:
    scale = "log" if ax.dataLim.y1 > 0 else "linear"
    ax.set(xlabel=_LABELS.get(x, x), ylabel=_LABELS.get(y, y), yscale=scale)
    if x in ("iteration", "searches"):
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.grid(alpha=0.3)
    return ax
