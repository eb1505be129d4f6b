"""`train`: one algorithm on one network, with no preprocessing."""

from functools import partial
from typing import Literal

from numpy.typing import ArrayLike

from nbtrain._data.ingestion import read_vector
from nbtrain._data.reading import ValidationData
from nbtrain._inference.network import Network
from nbtrain._training.backends.selection import needs_shards
from nbtrain._training.methods.base import Method, make_solver, resolve_method
from nbtrain._utils.validation import resolve_thread_count, resolve_timeout, validate_integer
from nbtrain.kernels import StopRules

from .progress import open_progress_bar
from .result import Result
from .runner import Callback, RunConfig, execute_run, make_stop_rules
from .targets import check_network, read_training_data


def train(
    net: Network,
    X: ArrayLike,
    Y: ArrayLike,
    method: Method | str = "lm",
    *,
    max_iter: int = StopRules.max_iter,
    goal: float = 0.0,
    min_gradient: float = 0.0,
    max_seconds: float | None = None,
    validation: ValidationData | None = None,
    patience: int | None = None,
    regularize: float | Literal["bayes"] | None = None,
    anchor: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    callback: Callback | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Train `net.weights` in place on the data as it is, which should be of about unit size.

    Args:
        net: The network, whose weights are the start.
        X: The inputs, with a row for each sample. One dimension is one column.
        Y: The targets, likewise; NaN is a missing one. For a softmax output, each row is the
            probabilities of the classes, such as a 1 among 0s.
        method: An `LM`, `MLM`, `BFGS`, `DFP`, `Descent` or `Backprop`; or its name in lower case,
            for the default settings.
        max_iter: Stop after this many iterations.
        goal: Stop when the mean squared error, or cross-entropy, is no more than this.
        min_gradient: Stop when the norm of its gradient, penalty included, is no more than this.
        max_seconds: Stop after about this long, not counting compiling or measuring the start.
        validation: (X, Y) or (X, Y, sample_weight) that are not trained on. The run ends with the
            weights that did best on them, unless it reaches the goal.
        patience: Stop when they have not improved for this many iterations. By default 50.
        regularize: A weight decay λ: the objective is the sum of squared errors plus λ‖w‖².
            Or "bayes", for LM to choose λ as it goes.
        anchor: Weights to decay towards, in place of zeros.
        sample_weight: The factor of each squared error: for each row, for each row and output, or
            as one row, for each output.
        callback: Gets a `Progress` after each iteration. It returns True to stop the run, or
            `Status.GOAL` to stop it with the present weights whatever their validation loss.
        seed: Of the order in which `Backprop` takes the samples. No other method is random.
        threads: By default all usable cores. The result is the same for any number.
        progress: Show a bar. By default only when a run is long, in a terminal or a notebook.
    """
    check_network(net)
    solver = make_solver(
        resolve_method(method), net.shape, regularize, validate_integer("seed", seed, 0)
    )
    if patience is not None and validation is None:
        raise ValueError("patience applies only with validation data")
    if anchor is not None and regularize is None:
        raise ValueError("anchor applies only with regularize")
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be callable, not {callback!r}")
    rules = make_stop_rules(goal, max_iter, min_gradient, patience)
    training, validation_set = read_training_data(net, X, Y, sample_weight, validation)
    with open_progress_bar(progress, 1, rules.max_iter) as report:
        run = RunConfig(
            solver=solver,
            rules=rules,
            is_sharded=needs_shards(solver, training.row_count, training, validation_set),
            threads=resolve_thread_count(threads),
            timeout=resolve_timeout(max_seconds),
            anchor=None if anchor is None else read_vector("anchor", anchor, len(net.weights)),
            callback=callback,
            report=partial(report, 0),
        )
        return execute_run(run, net, training, validation_set)
