"""What training reports."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from nbtrain.kernels import Status


@dataclass(frozen=True)
class Progress:
    """The argument of a callback: an iteration's number, and its entry of the history."""

    iteration: int
    loss: float
    sse: float
    gradient: float
    mu: float | None = None
    searches: int | None = None
    validation_loss: float | None = None
    decay: float | None = None
    effective_parameters: float | None = None
    noise: float | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of a run.

    Attributes:
        status: Why it ended.
        iterations: How many it made.
        best_iteration: The one whose weights the network now has.
        loss: The mean squared error of those weights on the training data, or their mean
            cross-entropy for a softmax output, without the penalty.
        validation_loss: The same on the validation data, if there was any.
        history: Arrays with an entry for the start and one for each iteration: "loss", "sse",
            "gradient" (the norm of the gradient of the loss, penalty included); "mu" for LM and
            MLM; "searches", the line searches so far, for BFGS, DFP and Descent; with
            validation data "validation_loss"; and with Bayesian regularisation the next three.
        decay: The weight decay that Bayesian regularisation had chosen for those weights.
        effective_parameters: How many of the weights the data, and not the decay, determines.
        noise: The estimated standard deviation of a target of weight 1. None for a softmax output.
        refit: The short run on all rows with which `fit` continued from those weights, if it did.
    """

    status: Status
    iterations: int
    best_iteration: int
    loss: float
    validation_loss: float | None
    history: dict[str, NDArray[Any]] = field(repr=False)
    decay: float | None = None
    effective_parameters: float | None = None
    noise: float | None = None
    refit: Result | None = field(default=None, repr=False)

    @property
    def message(self) -> str:
        """The status in words, with what to try next."""
        return self.status.message


def get_iteration_metrics(history: dict[str, NDArray[Any]], iteration: int) -> dict[str, Any]:
    """Return the fields of a `Result` that keeps the weights of `iteration`."""
    names = "loss", "validation_loss", "decay", "effective_parameters", "noise"
    metrics = {name: history[name][iteration].item() if name in history else None for name in names}
    return metrics | {"best_iteration": iteration}
