"""`fit`: raw data in, a model out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from nbtrain._data.reading import ValidationData
from nbtrain._model.model import Model
from nbtrain._training.methods.base import Method
from nbtrain._training.progress import open_progress_bar
from nbtrain._utils.validation import is_auto
from nbtrain.kernels import StopRules
from nbtrain.kernels._jit.decorators import read_clock

from .balance import is_improvement, weight_outputs_by_noise
from .config import FitConfig, make_config
from .plan import make_plan
from .problem import Problem, read_problem
from .stages import Stages


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came while `fit` was training. `model` is the best so far."""

    def __init__(self, model: Model) -> None:
        super().__init__("fit was interrupted; this exception's .model is the best so far")
        self.model = model


def fit(
    X: ArrayLike,
    y: ArrayLike,
    *,
    hidden: int | Sequence[int] | Literal["auto"] = "auto",
    activation: str | Sequence[str] = "auto",
    method: Method | str = "lm",
    task: Literal["regress", "classify", "auto"] = "auto",
    regularize: float | Literal["bayes", "auto"] | None = "auto",
    validation: float | ValidationData | Literal["auto"] | None = "auto",
    split: Literal["random", "last"] = "random",
    restarts: int | Literal["auto"] = "auto",
    combine: Literal["mean", "best"] = "mean",
    bypass: bool | Literal["auto"] = "auto",
    start: Model | None = None,
    sample_weight: ArrayLike | None = None,
    patience: int | None = None,
    max_iter: int = StopRules.max_iter,
    goal: float = 0.0,
    max_seconds: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Model:
    """Fit a model that takes and gives raw units. The defaults suit noisy, clean and tiny data.

    Args:
        X: The inputs, with a row for each sample. One dimension is one column.
        y: The targets, likewise, or one column of labels. NaN is a missing target.
        hidden: The neurons of the hidden layer, or of each. `()` is a linear model. "auto" is one
            layer of up to 50, by the size of the data.
        activation: As for `Network`. "auto" is "tanh", or for readings at set points "softplus".
        method: As for `train`, but not with `slope`, which needs a bounded output.
        task: "auto" classifies if y is text, bool or categorical.
        regularize: "bayes" for LM to choose a weight decay; a fixed one; or None. "auto" is
            "bayes" under LM, except for linear regression.
        validation: Rows that choose when each network stops: a fraction, which a few last
            iterations then train on too; data as for `train`, which is never trained on; or None.
            "auto" is 15%, unless there are fewer than 20 distinct rows or the model is linear.
        split: Which rows that fraction is: "random", or the "last", for rows in time order.
        restarts: How many networks to train, from different starts. "auto" is 2 to 6, and drops
            any whose loss is far above the others'.
        combine: Predict their "mean", or keep only the "best".
        bypass: Fit a linear term first, and the networks to what it leaves. "auto" does, for
            regression with a hidden layer.
        start: A model to recalibrate. The new one has its scalings and shape, and weights that
            decay towards its weights. It is not changed.
        sample_weight: As for `train`. Unless it weighs outputs, they count equally, whatever their
            units; or by their noise, if that differs widely.
        patience: As for `train`; by default 20 under LM.
        max_iter: Of each network.
        goal: Stop when the mean squared error in y's units, or the cross-entropy, is this low.
        max_seconds: For all networks together, not counting compiling.
        seed: Of the starting weights, the draw of rows, and their order for `Backprop`.
        threads: As for `train`.
        progress: As for `train`.

    Raises:
        Interrupted: On Ctrl-C, with the best model so far.
    """
    config = make_config(locals())
    problem = read_problem(X, y, sample_weight, config)
    deadline = read_clock() + config.max_seconds
    model = _fit_problem(problem, config)
    has_output_weights = sample_weight is not None and np.shape(sample_weight)[0] == 1
    if start is None and goal == 0 and is_auto(regularize) and not has_output_weights:
        return _refit_with_output_weights(model, problem, config, deadline)
    return model


def _fit_problem(problem: Problem, config: FitConfig) -> Model:
    plan = make_plan(problem, config)
    stages = Stages(problem, plan)
    try:
        with open_progress_bar(config.progress, stages.runs, plan.run.rules.max_iter) as report:
            stages.run(report)
        return stages.model(interrupted=False)
    except KeyboardInterrupt:
        raise Interrupted(stages.model(interrupted=True)) from None


def _refit_with_output_weights(
    model: Model, problem: Problem, config: FitConfig, deadline: float
) -> Model:
    """If the outputs' noise differs widely, weight them by it, and return the better model."""
    weighted, timeout = weight_outputs_by_noise(problem, model), deadline - read_clock()
    if weighted is None or timeout <= 0:
        return model
    try:
        refitted = _fit_problem(weighted, replace(config, max_seconds=timeout))
    except KeyboardInterrupt:
        raise Interrupted(model) from None
    return refitted if is_improvement(refitted, model) else model
