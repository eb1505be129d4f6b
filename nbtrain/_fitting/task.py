"""What differs between regression and classification: target encoding, activation and metric."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nbtrain._data.dataset import Dataset
from nbtrain._data.ingestion import Table, read_table
from nbtrain._data.types import Array, Names
from nbtrain._preprocessing.labels import are_labels, find_classes, read_labels
from nbtrain._preprocessing.scaling import Scaling, make_identity_scaling, unscale_deviations
from nbtrain._preprocessing.standardization import fit_standard_scaling

from .config import FitConfig


class Task(ABC):
    output_activation: ClassVar[str]
    # Its targets are real values, so it has a noise, intervals, an output range and set points.
    is_continuous: ClassVar[bool]
    classes: NDArray[Any] | None = None

    @abstractmethod
    def read_targets(self, name: str, data: Any, columns: int | None, names: Names | None) -> Table:
        """Encode `data`. Real targets must have these `columns` and `names`, where given."""

    @abstractmethod
    def check_weight_shape(self, shape: tuple[int, ...]) -> None:
        """Raise ValueError if `sample_weight` cannot have this `shape`."""

    @abstractmethod
    def fit_output_scaling(self, dataset: Dataset, bounds: Array, epsilons: Array) -> Scaling: ...

    @abstractmethod
    def count_observations(self, dataset: Dataset) -> int:
        """Return the number of independent targets, including missing ones."""

    @abstractmethod
    def compute_errors(self, outputs: Array, targets: Array) -> Array: ...

    @abstractmethod
    def compute_metric(self, mean_squares: Array, output_scaling: Scaling) -> Array:
        """Return `Model.validation_error`, from the mean squares of `compute_errors`."""


class Regression(Task):
    output_activation = "linear"
    is_continuous = True

    def read_targets(self, name: str, data: Any, columns: int | None, names: Names | None) -> Table:
        return read_table(name, data, columns, names, allow_missing=True)

    def check_weight_shape(self, shape: tuple[int, ...]) -> None:
        """`read_dataset` accepts the same shapes."""

    def fit_output_scaling(self, dataset: Dataset, bounds: Array, epsilons: Array) -> Scaling:
        return fit_standard_scaling(dataset, lambda chunk: (chunk.y, chunk.omega), bounds, epsilons)

    def count_observations(self, dataset: Dataset) -> int:
        return dataset.row_count * dataset.output_count

    def compute_errors(self, outputs: Array, targets: Array) -> Array:
        return outputs - targets

    def compute_metric(self, mean_squares: Array, output_scaling: Scaling) -> Array:
        return unscale_deviations(output_scaling, np.sqrt(mean_squares))


class Classification(Task):
    output_activation = "softmax"
    is_continuous = False
    classes: NDArray[Any]

    def __init__(self, classes: NDArray[Any]) -> None:
        self.classes = classes

    def read_targets(self, name: str, data: Any, columns: int | None, names: Names | None) -> Table:
        return read_labels(name, data, self.classes)

    def check_weight_shape(self, shape: tuple[int, ...]) -> None:
        if shape[1:] not in ((), (1,)):
            raise ValueError("to classify, sample_weight must have one weight for each row")

    def fit_output_scaling(self, dataset: Dataset, bounds: Array, epsilons: Array) -> Scaling:
        return make_identity_scaling(dataset.output_count)

    def count_observations(self, dataset: Dataset) -> int:
        return dataset.row_count

    def compute_errors(self, outputs: Array, targets: Array) -> Array:
        """Return 1 for each misclassified row, and otherwise 0."""
        return np.asarray(outputs.argmax(axis=1) != targets.argmax(axis=1), float)[:, None]

    def compute_metric(self, mean_squares: Array, output_scaling: Scaling) -> Array:
        return mean_squares[:1]


def resolve_task(y: Any, config: FitConfig) -> Task:
    """Use the task of `config.start`, or else `config.task`, or else the type of `y`."""
    if config.start is not None:
        classes = config.start.classes
        if config.task not in ("auto", "regress" if classes is None else "classify"):
            raise ValueError(f"task={config.task!r} is not the task of the model in start")
        return Regression() if classes is None else Classification(classes)
    is_implied = config.task == "auto" and are_labels(y)
    if is_implied or config.task == "classify":
        return Classification(find_classes("y", y, is_implied))
    return Regression()
