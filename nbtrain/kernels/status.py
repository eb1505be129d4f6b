"""What a kernel reports: success, why training ended, or what was wrong with the call."""

from enum import IntEnum


class Status(IntEnum):
    """Zero is success, a positive status ends training, and a negative one is a failure."""

    OK = 0  # from a trainer: its history is full, and it can continue

    GOAL = 1  # loss ≤ goal
    MAX_ITER = 2  # iterations ≥ max_iter
    SMALL_GRADIENT = 3  # |gradient| ≤ min_gradient
    NO_PROGRESS = 4  # decrease ≤ min_progress · objective, repeatedly
    VALIDATION = 5  # iterations since the validation loss improved ≥ patience
    DAMPING_LIMIT = 6  # mu > mu_max, or MAX_TRIALS consecutive rejections
    TIME_LIMIT = 7  # set by the caller: kernels have no clock
    STOPPED = 8  # set by the caller
    DIVERGED = 9  # objective ≥ DIVERGENCE_FACTOR · the initial one, in back-propagation
    EXACT = 10  # loss < min_loss; or it is 0, with validation rows and no goal

    BAD_SHAPE = -1
    BAD_SIZE = -2
    SMALL_WORK = -3
    BAD_SETTINGS = -4
    NOT_POSITIVE_DEFINITE = -5
    NOT_FINITE = -6

    @property
    def message(self) -> str:
        """What happened, and what to do about it."""
        return _MESSAGES[self]


_MESSAGES = {
    Status.OK: "No failure, and no stop rule has been met.",
    Status.GOAL: "The loss reached the goal.",
    Status.MAX_ITER: "Stopped at max_iter, before convergence. Raise max_iter to train further.",
    Status.SMALL_GRADIENT: (
        "The gradient is no larger than min_gradient: converged, unless neurons are saturated. "
        "If the loss is too high, scale the data, or try LM(slope=True) on a bounded output."
    ),
    Status.NO_PROGRESS: (
        "Steps no longer lower the objective by more than rounding: converged, if the data is of "
        "about unit size. If the loss is too high, scale the data, or try another seed or more "
        "neurons."
    ),
    Status.VALIDATION: (
        "The validation loss has not improved for `patience` iterations. "
        "The weights are those with the lowest validation loss. If it is too high, raise patience."
    ),
    Status.DAMPING_LIMIT: (
        "Not converged: no step was accepted before mu reached mu_max, or in 200 trials. "
        "Scale the inputs and targets to about 1, or raise mu_max or mu_up."
    ),
    Status.TIME_LIMIT: "Stopped at max_seconds, before convergence.",
    Status.STOPPED: "Stopped by the caller.",
    Status.DIVERGED: (
        "Back-propagation diverged. The weights are the best validated ones, or else the start. "
        "Lower the rate or the momentum, or scale the inputs and targets to about 1."
    ),
    Status.EXACT: "The training targets are fitted to rounding error: converged.",
    Status.BAD_SHAPE: "The shape or the tiling is invalid, or past the kernels' limits.",
    Status.BAD_SIZE: (
        "An array's size, or an index, does not fit the shape or the other arrays. `y` and `omega` "
        "need a column for each output."
    ),
    Status.SMALL_WORK: "The work array is shorter than the kernel's work size.",
    Status.BAD_SETTINGS: (
        "A setting or a stop rule is out of range; or is invalid for the output, as `geodesic` is "
        "for a softmax; or the state is not from an active run: start each run with a new one."
    ),
    Status.NOT_POSITIVE_DEFINITE: (
        "The matrix is not positive definite, or would not stay so. Add more damping, or skip "
        "this update."
    ),
    Status.NOT_FINITE: (
        "The loss, its derivatives or the validation loss are not finite at these weights. "
        "Scale the inputs and targets to about 1."
    ),
}
