"""Weighs the outputs by their noise, where a noisy one would limit the precision of a clean one.

They share their networks, so the decay and the stop that suit the one are forced on the other.
"""

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._model.model import Model
from nbtrain._preprocessing.scaling import scale_deviations

from .problem import Problem
from .recipe import CLEARLY_BETTER

_UNEVEN = 4  # the ratio of two outputs' errors, from which weights are tried
_BENT = 2  # times its error: what the networks must add to an output for it to gain by them
_TOLERATED = 1.1  # the most by which that may raise any error
# Errors, as shares of the targets' deviation
_NOISY = 0.01  # the least that holds another output back
_LEAST_ERROR = 1e-5  # below it, there is nothing to gain


def weight_outputs_by_noise(problem: Problem, model: Model) -> Problem | None:
    """With each output's weight the inverse of its squared error in `model`, if those differ."""
    errors = model.validation_error
    if errors is None or model.uncertainty is None or not np.isfinite(errors).all():
        return None
    shares = scale_deviations(problem.output_scaling, errors)
    learned = shares[(model.uncertainty.bend > _BENT * errors) & (shares > _LEAST_ERROR)]
    if not len(learned) or shares.max() < max(_UNEVEN * learned.min(), _NOISY):
        return None
    weights = np.maximum(shares, learned.min()) ** -2
    weights /= weights.mean()

    def weight_dataset(samples: Dataset) -> Dataset:
        return samples.map_chunks(lambda chunk: chunk._replace(omega=chunk.error_weights * weights))

    validation_data = (
        None if problem.validation_data is None else weight_dataset(problem.validation_data)
    )
    return problem._replace(
        dataset=weight_dataset(problem.dataset), validation_data=validation_data
    )


def is_improvement(new: Model, old: Model) -> bool:
    """On the same validation rows: some output clearly, and none at much cost."""
    assert new.validation_error is not None
    assert old.validation_error is not None
    gains = (new.validation_error < CLEARLY_BETTER * old.validation_error).any()
    return bool(gains and (new.validation_error <= _TOLERATED * old.validation_error).all())
