"""`nbtrain.fit` as scikit-learn estimators, with its options but for `task` and `start`."""

from inspect import Parameter, Signature
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_array,
        check_is_fitted,
        check_random_state,
        check_X_y,
        validate_data,
    )
except ModuleNotFoundError as error:
    raise ImportError(
        'nbtrain.estimators needs scikit-learn: pip install "nbtrain[sklearn]"'
    ) from error

from ._data.frames import wrap_frame
from ._data.ingestion import get_names
from ._data.types import Array
from ._fitting.config import FIT_DEFAULTS
from ._fitting.fit import fit
from ._model.model import Model
from ._utils.validation import is_auto

__all__ = ["EXPECTED_FAILED_CHECKS", "Classifier", "Regressor"]

_MAX_DENSE_BYTES = 2 * 2**30

# For `check_estimator`
EXPECTED_FAILED_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": (
        "A weight is no count: repeating rows also changes the width, split and evidence."
    )
    for kind in ("dense", "sparse")
}

_DEFAULTS = {name: value for name, value in FIT_DEFAULTS.items() if name not in ("task", "start")}
_DEFAULTS |= {"progress": False, "random_state": None}
_SIGNATURE = Signature(
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        *(
            Parameter(
                name,
                Parameter.POSITIONAL_OR_KEYWORD if name == "hidden" else Parameter.KEYWORD_ONLY,
                default=default,
            )
            for name, default in _DEFAULTS.items()
        ),
    ]
)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _task: Literal["regress", "classify"]

    def __init__(self, *args: Any, **options: Any) -> None:
        try:
            bound = _SIGNATURE.bind(self, *args, **options)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}(): {error}") from None
        bound.apply_defaults()
        for name in _DEFAULTS:
            setattr(self, name, bound.arguments[name])

    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]  # which get_params reads

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """`X_val` and `y_val` are validation data, which a `Pipeline` can transform."""
        options = {name: getattr(self, name) for name in _DEFAULTS}
        x, targets = self._validate_samples(numbers := _convert_frame(X), y)
        validate_data(self, X, skip_check_array=True)
        x = X if _is_numeric_frame(X, numbers) else _make_dense(x)  # a frame keeps its float types
        if X_val is not None or y_val is not None:
            if X_val is None or y_val is None or not is_auto(self.validation):
                raise ValueError("give both X_val and y_val, and leave validation='auto'")
            options["validation"] = X_val, y_val
        if isinstance(options["validation"], tuple | list) and options["validation"]:
            validation_x, *rest = options["validation"]
            options["validation"] = self._validate_inputs(validation_x), *rest
        if (state := options.pop("random_state")) is not None:
            if self.seed != 0:
                raise ValueError("give seed or random_state, not both")
            is_seed = isinstance(state, Integral)
            options["seed"] = state if is_seed else check_random_state(state).randint(2**31 - 1)
        if sample_weight is not None and not wrap_frame(sample_weight):
            sample_weight = np.asarray(sample_weight)
            if sample_weight.ndim == 0:
                sample_weight = np.full(len(targets), sample_weight)

        self.model_ = fit(x, targets, task=self._task, sample_weight=sample_weight, **options)
        self.model_.output_names = get_names(y)
        self.model_.input_names = get_names(X)
        if self.model_.classes is not None:
            self.classes_ = np.asarray(self.model_.classes, targets.dtype)
        self.n_iter_ = max(result.iterations for result in self.model_.results)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self._get_model().predict(self._validate_inputs(X))

    def _get_model(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _validate_inputs(self, X: ArrayLike) -> Any:
        x = check_array(_convert_frame(X), accept_sparse="csr", estimator=self, input_name="X")
        validate_data(self, X, reset=False, skip_check_array=True)
        return _make_dense(x)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._task == "regress"
        return tags


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """For one output or many. After `fit`, `model_` is the `nbtrain.Model`.

    The parameters are the options of `nbtrain.fit`. `random_state`, if given, replaces `seed`.
    """

    _task = "regress"

    def interval(self, X: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
        """As `Model.interval`."""
        return self._get_model().interval(self._validate_inputs(X), level)

    def _validate_samples(self, X: ArrayLike, y: ArrayLike) -> Any:
        options = {"accept_sparse": "csr", "multi_output": True, "y_numeric": True}
        x, targets = check_X_y(X, numbers := _convert_frame(y), estimator=self, **options)
        # A frame keeps its names, by which the validation targets are matched.
        return x, y if _is_numeric_frame(y, numbers) else targets


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """For two classes or more. It has the parameters of `Regressor`, and `model_` too."""

    _task = "classify"

    def predict_proba(self, X: ArrayLike) -> Array:
        return self._get_model().predict_proba(self._validate_inputs(X))

    @np.errstate(divide="ignore")
    def predict_log_proba(self, X: ArrayLike) -> Array:
        return np.log(self.predict_proba(X))

    def _validate_samples(self, X: ArrayLike, y: ArrayLike) -> Any:
        x, labels = check_X_y(X, y, accept_sparse="csr", estimator=self)
        check_classification_targets(labels)
        return x, labels


def _convert_frame(data: Any) -> Any:
    """Convert a data frame or a series as `fit` does, before scikit-learn checks its values."""
    return frame.convert_to_numbers() if (frame := wrap_frame(data)) else data


def _is_numeric_frame(data: Any, numbers: Any) -> bool:
    """Check that `data`, converted to `numbers`, is a frame without text, which `fit` refuses."""
    if numbers is data:
        return False
    return numbers.dtype != object or not any(isinstance(value, str) for value in numbers.flat)


def _make_dense(x: Any) -> Any:
    if not hasattr(x, "toarray"):
        return x
    if 8 * x.shape[0] * x.shape[1] > _MAX_DENSE_BYTES:
        raise ValueError(
            f"X is sparse, of shape {x.shape}, and made dense it would exceed the limit of "
            f"{_MAX_DENSE_BYTES // 2**30} GiB. Reduce its columns first, as with TruncatedSVD."
        )
    return x.toarray()
