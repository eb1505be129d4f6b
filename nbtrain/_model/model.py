"""A model: networks, with the scalings that let them take and give raw units."""

import os
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nbtrain._data.ingestion import Table, is_kernel_ready, map_rows, read_table
from nbtrain._data.types import Array
from nbtrain._inference.intervals import Uncertainty, compute_half_widths
from nbtrain._inference.network import (
    average_networks,
    compute_input_jacobian,
    compute_outputs,
)
from nbtrain._preprocessing.scaling import (
    scale_rows,
    unscale_deviations,
    unscale_intervals,
    unscale_jacobian,
)
from nbtrain._utils.validation import validate_open_interval
lazy from nbtrain._export.c_model.export import Export, export_c

from .parts import ModelParts
from .serialization import read_parts, write_model
from .summary import summarize_model


class Model(ModelParts):
    """Predicts the mean of its networks' outputs. `fit` makes one; so can you, from parts.

    Each argument becomes the attribute of that name.

    Args:
        networks: One or more, with the same inputs and outputs. Softmax outputs classify.
        input_scaling: From raw inputs to the networks'. By default they are the same.
        output_scaling: From raw targets to the networks' outputs, likewise.
        bypass: A linear network with no hidden layer, whose outputs are added to that mean.
        classes: The label of each softmax output. By default 0, 1 and so on.
        input_names: The columns to take from a DataFrame. By default it is read by position.
        output_names: Those of the targets. A classifier has one.
        flat_output: Predict a vector, not a table of one column. Labels are one by default.
        input_range: The lowest and the highest of each raw input, for `in_range`.
        output_range: Likewise of each target, against which `export_c` judges its error.
        uncertainty: For `interval`.
        validation_error: On the validation rows: the root mean square of each
            output, in raw units, or the fraction of rows misclassified.
        results: How each network was trained, in its own units.
    """

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """For each row of `X`, the prediction in y's units and form; or the likeliest label."""
        if is_kernel_ready(X, self._ensemble.input_count):  # the kernel checks that it is finite
            outputs, is_finite = self._ensemble.run(X)
            if is_finite:
                return self._decode_outputs(outputs)
        return map_rows(self._compute_predictions, self._read_inputs(X))

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of `classes`, for each row of `X`."""
        if self.classes is None:
            raise ValueError("predict_proba needs a classifier: fit with task='classify'")
        return map_rows(self._compute_outputs, self._read_inputs(X))

    def interval(self, X: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
        """(low, high), shaped like y, which contain a new observation with probability `level`."""
        level = validate_open_interval("level", level, 0, 1)
        if self.classes is not None:
            raise ValueError("a classifier has no interval: use predict_proba")
        if self.uncertainty is None:
            raise ValueError("this model has no uncertainty: fit one, or give it to Model")
        bounds = map_rows(
            partial(self._compute_intervals, self.uncertainty, level), self._read_inputs(X)
        )
        return bounds[:, 0].copy(), bounds[:, 1].copy()

    def jacobian(self, X: ArrayLike) -> Array:
        """The derivatives of predictions or probabilities in raw units: (rows, outputs, inputs)."""
        return map_rows(self._compute_jacobian, self._read_inputs(X))

    def in_range(self, X: ArrayLike) -> NDArray[np.bool_]:
        """For each row of `X`, whether every input is within the range that was trained on."""
        if self.input_range is None:
            raise ValueError("this model has no input_range: fit one, or give it to Model")
        low, high = self.input_range
        return map_rows(
            lambda raw: ((low <= raw) & (raw <= high)).all(axis=1), self._read_inputs(X)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `nbtrain.load`. If that fails, an older file survives."""
        write_model(self, path)

    def export_c(
        self,
        folder: str | os.PathLike[str],
        name: str = "net",
        precision: str = "float32",
        *,
        X: ArrayLike | None = None,
    ) -> Export:
        """Write the model as C99, to NAME.h and NAME.c. Returns their sizes and their worst error.

        Args:
            folder: It is created if needed. An earlier export there is replaced, unless edited.
            name: Of the files, and the prefix of all that they define, as in NAME_predict.
            precision: "float32" or "float64".
            X: Inputs on which to find the error. By default, points across the training ranges.
        """
        raw = None if X is None else self._read_inputs(X).values
        return export_c(self._make_graph(), folder, name, precision, raw)

    def __repr__(self) -> str:
        return summarize_model(self)

    def _read_inputs(self, X: ArrayLike) -> Table:
        return read_table("X", X, self._ensemble.input_count, self.input_names)

    def _compute_outputs(self, raw: Array) -> Array:
        return self._ensemble.run(raw)[0]

    def _compute_predictions(self, raw: Array) -> NDArray[Any]:
        return self._decode_outputs(self._compute_outputs(raw))

    def _decode_outputs(self, outputs: Array) -> NDArray[Any]:
        if self.classes is None:
            return self._reshape_like_y(outputs)
        return self._reshape_like_y(self.classes[outputs.argmax(axis=1), None])

    @np.errstate(over="ignore", invalid="ignore")  # far from the data, an interval is infinite
    def _compute_intervals(self, uncertainty: Uncertainty, level: float, raw: Array) -> Array:
        x = scale_rows(self.input_scaling, raw)
        outputs = np.array([compute_outputs(net, x) for net in self.networks])
        mean = outputs.mean(axis=0) + (
            0.0 if self.bypass is None else compute_outputs(self.bypass, x)
        )
        deviation = unscale_deviations(self.output_scaling, outputs.std(axis=0))
        varying_count = int(np.count_nonzero(self.input_scaling.scale))
        half_widths = compute_half_widths(uncertainty, x, varying_count, deviation, level)
        half_widths[np.isnan(half_widths)] = np.inf
        bounds = unscale_intervals(self.output_scaling, mean, half_widths)
        return np.stack(list(map(self._reshape_like_y, bounds)), axis=1)

    def _compute_jacobian(self, raw: Array) -> Array:
        x = scale_rows(self.input_scaling, raw)
        jacobian = average_networks(self.networks, compute_input_jacobian, x)
        if self.bypass is not None:
            jacobian += compute_input_jacobian(self.bypass, x)
        return unscale_jacobian(
            jacobian, self.input_scaling, raw, self.output_scaling, self._compute_outputs
        )

    def _reshape_like_y(self, table: NDArray[Any]) -> NDArray[Any]:
        return table[:, 0] if self.flat_output else table


def load(path: str | os.PathLike[str]) -> Model:
    """The model that `Model.save` wrote. The file is checked, and nothing in it is executed."""
    try:
        return Model(**read_parts(path))
    except RecursionError:
        cause = "its JSON nesting exceeds the recursion limit"
    except (ValueError, TypeError, OverflowError) as error:
        cause = str(error)
    raise ValueError(f"cannot load {os.fspath(path)}: {cause}")
