"""The data of `fit`: validated, and scaled once."""

import copy
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nbtrain._data.bounds import compute_dataset_bounds
from nbtrain._data.chunks import is_dask
from nbtrain._data.dataset import Dataset
from nbtrain._data.ingestion import (
    Table,
    convert_to_array,
    describe_cell,
    find_first_index,
    get_rounding,
    read_table,
)
from nbtrain._data.reading import read_dataset, read_validation_data
from nbtrain._data.samples import Samples
from nbtrain._data.types import Array, Names
from nbtrain._preprocessing.scaling import Scaling, scale_rows, unscale_rows
from nbtrain._preprocessing.standardization import fit_input_scaling

from .config import FitConfig
from .recipe import FEW_ROWS, MIN_RESIDUAL
from .repeats import find_few_levels, merge_duplicate_rows
from .set_points import snap_to_set_points
from .task import Task, resolve_task

_MAX_VALIDATION_DISTANCE = 10  # in ranges of the training rows


class Problem(NamedTuple):
    """The datasets, `subsample` and `levels` are scaled; the bounds are raw."""

    task: Task
    dataset: Dataset  # each row has a target, and the weights of the targets average 1
    subsample: Samples  # of `dataset`
    validation_data: Dataset | None
    mean_weight: float  # which the caller's weights have been divided by
    point_count: int  # the rows; or the set points, if the rows are noisy readings at those
    levels: Array | None  # the distinct rows of the inputs, if they are few
    input_bounds: Array
    output_bounds: Array
    input_scaling: Scaling
    output_scaling: Scaling
    input_names: Names | None
    output_names: Names | None
    flat_output: bool


def read_problem(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, config: FitConfig
) -> Problem:
    start = config.start
    task, inputs, targets = _read_tables(X, y, config)
    task.check_weight_shape(np.shape(sample_weight))  # type: ignore[arg-type]
    raw = read_dataset(inputs, targets, sample_weight, ("X", "y", "sample_weight"))
    raw_validation = None
    if isinstance(config.validation, tuple | list):
        read_targets = partial(task.read_targets, columns=targets.width, names=targets.names)
        raw_validation = read_validation_data(
            config.validation, inputs, read_targets, sample_weight
        )
    if start is None and not raw.target_counts.all():
        cell = describe_cell("y", (0, int(raw.target_counts.argmin())), targets.names)
        raise ValueError(f"{cell} is NaN or has weight zero, and so is its whole column")
    raw, mean_weight = _normalize_rows(raw, is_weighted=sample_weight is not None)

    input_bounds = compute_dataset_bounds(raw, lambda chunk: chunk.x)
    output_bounds = compute_dataset_bounds(raw, lambda chunk: chunk.y)
    input_names = inputs.names or (start.input_names if start else None)
    output_names = targets.names or (start.output_names if start else None)
    if start is None:
        if raw_validation is not None and raw.row_count >= FEW_ROWS:
            subsample = raw_validation.draw_subsample()
            _check_validation_range("X", subsample.x, input_bounds, inputs.names)
            _check_validation_range("y", subsample.y, output_bounds, targets.names)
        input_scaling = fit_input_scaling(raw, input_bounds, get_rounding(X))
        output_scaling = task.fit_output_scaling(raw, output_bounds, get_rounding(y))
    else:
        input_scaling, output_scaling = copy.deepcopy((start.input_scaling, start.output_scaling))
        if not output_scaling.scale.all():
            raw.collect_chunks(partial(_check_constant_outputs, output_scaling, output_names))

    scale_chunk = partial(_scale_chunk, input_scaling, output_scaling)
    dataset, point_count = raw.map_chunks(scale_chunk), raw.row_count
    subsample = dataset.draw_subsample()
    if task.is_continuous and _has_hidden_layer(config):
        raw, point_count = snap_to_set_points(raw, subsample, input_scaling, output_scaling)
        if point_count < raw.row_count:
            dataset = raw.map_chunks(scale_chunk)
            subsample = dataset.draw_subsample()
    levels = find_few_levels(raw)
    return Problem(
        task,
        dataset,
        subsample,
        None if raw_validation is None else raw_validation.map_chunks(scale_chunk),
        mean_weight,
        point_count,
        None if levels is None else scale_rows(input_scaling, levels),
        input_bounds,
        output_bounds,
        input_scaling,
        output_scaling,
        input_names,
        output_names,
        targets.is_flat,
    )


def _read_tables(X: ArrayLike, y: ArrayLike, config: FitConfig) -> tuple[Task, Table, Table]:
    """Return the task, the inputs and the targets, which must match those of any `start`."""
    y = convert_to_array("y", y) if is_dask(y) else y  # its length is needed before its labels
    if (start := config.start) is None:
        inputs, output_count, names = read_table("X", X), None, None
    else:
        input_count, *_, output_count = start.networks[0].sizes
        inputs, names = read_table("X", X, input_count, start.input_names), start.output_names
    task = resolve_task(y, config)
    return task, inputs, task.read_targets("y", y, output_count, names)


def _normalize_rows(dataset: Dataset, is_weighted: bool) -> tuple[Dataset, float]:
    """Drop rows without a target, merge duplicates, and divide the weights by their mean."""
    if dataset.target_counts.max() < dataset.row_count:
        dataset = dataset.filter_rows(lambda chunk: chunk.error_weights.any(axis=1))
    merged = merge_duplicate_rows(dataset)
    if merged is dataset and not is_weighted:
        return dataset, 1.0
    peak = merged.map_reduce(lambda chunk: chunk.error_weights.max(initial=0), max)
    total = merged.sum_chunks(lambda chunk: (chunk.error_weights / peak).sum())
    mean = float(peak * (total / merged.target_counts.sum()))
    return merged.map_chunks(lambda chunk: chunk._replace(omega=chunk.error_weights / mean)), mean


def _scale_chunk(input_scaling: Scaling, output_scaling: Scaling, raw: Samples) -> Samples:
    return raw._replace(x=scale_rows(input_scaling, raw.x), y=scale_rows(output_scaling, raw.y))


def _has_hidden_layer(config: FitConfig) -> bool:
    return bool(config.hidden if config.start is None else config.start.networks[0].activation)


@np.errstate(over="ignore")
def _check_validation_range(name: str, values: Array, bounds: Array, names: Names | None) -> None:
    """Validation rows in other units would make the stop and the noise estimate arbitrary."""
    (low, high), margin = bounds, _MAX_VALIDATION_DISTANCE * (bounds[1] - bounds[0])
    is_far = ((values < low - margin) | (values > high + margin)) & (margin > 0)
    for j in np.flatnonzero(2 * is_far.sum(axis=0) > np.isfinite(values).sum(axis=0)).tolist():
        raise ValueError(
            f"column {j if names is None else repr(names[j])} of validation {name} is mostly far "
            f"from the {bounds[:, j].tolist()} of {name}, as at {values[is_far[:, j], j][0]}. "
            "Are they in the same units, and transformed alike?"
        )


def _check_constant_outputs(scaling: Scaling, names: Names | None, raw: Samples) -> None:
    constant = unscale_rows(scaling, np.zeros((1, len(scaling.scale))))
    differs = (scaling.scale == 0) & (np.abs(raw.y - constant) > MIN_RESIDUAL * np.abs(constant))
    if differs.any():
        cell = describe_cell("y", find_first_index(differs), names, raw.first_row)
        raise ValueError(f"{cell} has changed, but start has that output as a constant")
