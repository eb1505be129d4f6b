"""The model that `fit` is making: its scalings, its linear stages, and its assessment."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from nbtrain._data.bounds import merge_bounds
from nbtrain._data.dataset import Dataset
from nbtrain._data.samples import Samples
from nbtrain._data.splitters import Split
from nbtrain._data.types import Array
from nbtrain._inference.network import Network, average_networks, compute_outputs
from nbtrain._model.model import Model
from nbtrain._preprocessing.scaling import (
    Scaling,
    compose_scalings,
    make_identity_scaling,
    scale_deviations,
    scale_rows,
)
from nbtrain._training.runner import RunConfig

from .assessment import Assessment, sum_validation_errors
from .drift import follow_drift
from .errors import compute_errors
from .problem import Problem
from .ranking import Restart
from .recipe import MIN_RESIDUAL
from .ridge import thorough_ridge


class Draft:
    """`spread` is the root mean square of each output's targets, in the networks' units.

    `residuals` and `validation_residuals` are what the networks learn: the targets in those units,
    minus the bypass. They share the inputs of `problem`.
    """

    def __init__(self, problem: Problem, start: Model | None) -> None:
        self._problem, self._start = problem, start
        self._old = None if start is None else start.uncertainty
        identity = make_identity_scaling(problem.dataset.output_count)
        self._set_bypass(None if start is None else copy.deepcopy(start.bypass), identity)
        self.varying = problem.input_scaling.scale != 0
        squares = compute_errors([], problem.dataset).mean_squares
        self.spread = np.sqrt(np.nan_to_num(squares, nan=1.0))
        self._linear_parameters = np.zeros(problem.dataset.output_count)
        self._change = np.zeros(problem.dataset.output_count)
        if start is not None and self._old is not None:
            errors = compute_errors(start.networks, self.residuals)
            self._change = np.sqrt(np.nan_to_num(errors.mean_squares))
        self._has_seen_held_rows = False

    @property
    def output_scaling(self) -> Scaling:
        return compose_scalings(self._problem.output_scaling, self._residual_scaling)

    def rescale_targets(self, chunk: Samples) -> Samples:
        """Convert a chunk of `problem` to the networks' units."""
        return _subtract_networks(self._residual_scaling, [], chunk)

    def fit_bypass(self, split: Split | None, template_run: RunConfig) -> None:
        """Then rescale the outputs, so that even a slight curve on a steep line is of unit size.

        All by one factor: the noise of a linear output, magnified alone, would drown the others.
        """
        dataset = self._problem.dataset
        training = dataset if split is None else dataset.filter_rows(split.is_training)
        bypass = self._lines(training, template_run)
        squares = compute_errors([bypass], dataset).mean_squares
        size = max(float(np.sqrt(squares.max())), MIN_RESIDUAL)
        bypass.weights[:] /= size
        scaling = Scaling(np.zeros(len(squares)), np.full(len(squares), size))
        self._set_bypass(bypass, scaling)
        self.spread = scale_deviations(scaling, self.spread)
        self._has_seen_held_rows = split is None and self._problem.validation_data is None

    def refit_bypass(self, nets: Sequence[Network], template_run: RunConfig) -> None:
        """On all rows, to what `nets` leave."""
        subtract = partial(_subtract_networks, self._residual_scaling, nets)
        bypass = self._lines(self._problem.dataset.map_chunks(subtract), template_run)
        self._set_bypass(bypass, self._residual_scaling)

    def follow_drift(self, nets: Sequence[Network], template_run: RunConfig) -> None:
        old, scaling = self._old, self._problem.output_scaling
        noise = None if old is None else scale_deviations(scaling, old.noise)
        moved, spent = follow_drift(nets, self._bypass, self._problem.dataset, noise, template_run)
        self._set_bypass(moved.bypass, self._residual_scaling)
        for net, new in zip(nets, moved.networks, strict=True):
            net.weights = new.weights
        self._linear_parameters[:] = spent / len(self._linear_parameters)
        self._has_seen_held_rows = self._problem.validation_data is None

    def model(self, restarts: Sequence[Restart]) -> Model:
        problem, scaling, uncertainty = self._problem, self.output_scaling, None
        held = sum_validation_errors(restarts, problem.task)
        squares = None if held is None else held.mean_squares
        if problem.task.is_continuous:
            assessment = Assessment(
                restarts, held, self.residuals, self._linear_parameters, self._has_seen_held_rows
            )
            uncertainty = assessment.uncertainty(
                scaling, self.spread, problem.subsample.x, problem.levels, self._old, self._change
            )
            squares = assessment.validation_squares()
        error = None if squares is None else problem.task.compute_metric(squares, scaling)
        return Model(
            [restart.net for restart in restarts],
            problem.input_scaling,
            scaling,
            bypass=self._bypass,
            classes=problem.task.classes,
            input_names=problem.input_names,
            output_names=problem.output_names,
            flat_output=problem.flat_output,
            input_range=self._input_range(),
            output_range=self._output_range(),
            uncertainty=uncertainty,
            validation_error=error,
            results=[restart.result for restart in restarts if restart.result is not None],
        )

    def _set_bypass(self, bypass: Network | None, scaling: Scaling) -> None:
        """Update all attributes together, since Ctrl-C may interrupt the passes."""
        subtract = partial(_subtract_networks, scaling, [] if bypass is None else [bypass])
        residuals = self._problem.dataset.map_chunks(subtract)
        validation = self._problem.validation_data
        self.validation_residuals = None if validation is None else validation.map_chunks(subtract)
        self._bypass, self._residual_scaling, self.residuals = bypass, scaling, residuals

    def _lines(self, samples: Dataset, template_run: RunConfig) -> Network:
        inputs, outputs = samples.input_count, samples.output_count
        run = replace(template_run, timeout=template_run.timeout / outputs)
        lines = [thorough_ridge(samples.select_output(c), run) for c in range(outputs)]
        self._linear_parameters[:] = [line.effective_parameters for line in lines]
        return Network((inputs, outputs), weights=np.concatenate([line.weights for line in lines]))

    def _input_range(self) -> tuple[Array, Array]:
        ends = self._problem.input_bounds
        if self._start is not None and self._start.input_range is not None:
            old = np.array(self._start.input_range)
            # The model has learned nothing about a constant input.
            ends = np.where(self.varying, merge_bounds(old, ends), old)
        return ends[0], ends[1]

    def _output_range(self) -> tuple[Array, Array] | None:
        """A few rows cannot tell it, so a recalibration only widens that of its start."""
        ends, start = self._problem.output_bounds, self._start
        if not self._problem.task.is_continuous or (
            start is not None and start.output_range is None
        ):
            return None
        if start is not None:
            ends = merge_bounds(np.array(start.output_range), ends)
        return ends[0], ends[1]


def _subtract_networks(scaling: Scaling, nets: Sequence[Network], chunk: Samples) -> Samples:
    """Scale the targets, and subtract the mean of `nets`."""
    y = scale_rows(scaling, chunk.y)
    if nets:
        y -= average_networks(nets, compute_outputs, chunk.x)
    return chunk._replace(y=y)
