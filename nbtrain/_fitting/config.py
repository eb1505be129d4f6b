"""The options of `fit`. The estimators and the command line derive theirs from `FitConfig`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, NamedTuple

lazy import numpy as np

from nbtrain._utils.validation import (
    is_auto,
    resolve_thread_count,
    resolve_timeout,
    validate_bool,
    validate_choice,
    validate_integer,
    validate_layer_sizes,
    validate_non_negative,
    validate_open_interval,
)
lazy from nbtrain._data.reading import ValidationData
lazy from nbtrain._model.model import Model
lazy from nbtrain._training.methods.base import Method, resolve_method

# These aliases are evaluated lazily, like the imports, so `nbtrain --help` does not load Numba.
type ResolvedMethod = Method
type StartModel = Model | None
type Holdout = float | ValidationData | Auto | None
type Auto = Literal["auto"]
type Validator = Callable[[str, Any], Any]  # takes the option's name and value

MAX_RESTARTS = 1000


class Flag(NamedTuple):
    """An option's form on the command line."""

    metavar: str
    parse: Callable[[str], Any]
    help: str
    keywords: Mapping[str, Any] = {}  # the values of words that `parse` does not accept


def _define_option(
    default: Any, validate: Validator | None = None, flag: Flag | None = None
) -> Any:
    """An option without a validator is checked later, against the data or the other options."""
    return field(metadata={"default": default, "validate": validate, "flag": flag})


def _allow_value(sentinel: str | None, validate: Validator) -> Validator:
    def validate_unless_sentinel(name: str, value: Any) -> Any:
        is_sentinel = isinstance(value, str | None) and value == sentinel
        return value if is_sentinel else validate(name, value)

    return validate_unless_sentinel


def _allow_names(*names: str) -> Validator:
    return partial(validate_choice, choices={name: name for name in names})


def _validate_hidden(name: str, value: Any) -> tuple[int, ...]:
    if isinstance(value, Iterable):
        return validate_layer_sizes(name, value)
    if validate_integer(name, value, 0) == 0:
        raise ValueError("hidden must be at least 1. For a linear model, give hidden=()")
    return (int(value),)


def _validate_holdout(name: str, value: Any) -> Any:
    if value is None or is_auto(value) or isinstance(value, tuple | list):
        return value
    if np.isscalar(value) and not value:
        raise ValueError(f"to hold no rows out, give validation=None, not {value!r}")
    return validate_open_interval(name, value, 0, 1)


def _validate_start(name: str, value: Any) -> Model | None:
    if not isinstance(value, Model | None):
        raise TypeError(f"{name} must be a Model, not {type(value).__name__}")
    return value


@dataclass(frozen=True, kw_only=True)
class FitConfig:
    """The validated options, which `fit` documents. `make_plan` resolves each "auto"."""

    hidden: tuple[int, ...] | Auto = _define_option("auto", _allow_value("auto", _validate_hidden))
    activation: str | Sequence[str] = _define_option(
        "auto",
        flag=Flag("NAME", str, "tanh (default), logistic, bipolar, softplus, relu or linear"),
    )
    method: ResolvedMethod = _define_option(
        "lm",
        lambda _name, value: resolve_method(value),
        Flag("NAME", str, "lm (default), mlm, bfgs, dfp, descent or backprop"),
    )
    task: Literal["regress", "classify"] | Auto = _define_option(
        "auto", _allow_names("auto", "regress", "classify")
    )
    regularize: float | Literal["bayes"] | Auto | None = _define_option(
        "auto",
        flag=Flag(
            "DECAY", float, "a weight decay, bayes or none", {"bayes": "bayes", "none": None}
        ),
    )
    validation: Holdout = _define_option(
        "auto",
        _validate_holdout,
        Flag("FRACTION", float, "of the rows that choose when to stop, or none", {"none": None}),
    )
    split: Literal["random", "last"] = _define_option(
        "random",
        _allow_names("random", "last"),
        Flag("WHICH", str, "which rows those are: random (default) or last"),
    )
    restarts: int | Auto = _define_option(
        "auto",
        _allow_value("auto", partial(validate_integer, minimum=1, maximum=MAX_RESTARTS)),
        Flag("N", int, "how many networks to train"),
    )
    combine: Literal["mean", "best"] = _define_option(
        "mean",
        _allow_names("mean", "best"),
        Flag("HOW", str, "predict their mean (default), or keep the best"),
    )
    bypass: bool | Auto = _define_option("auto", _allow_value("auto", validate_bool))
    start: StartModel = _define_option(None, _validate_start)
    patience: int | None = _define_option(
        None,
        _allow_value(None, partial(validate_integer, minimum=1)),
        Flag("N", int, "iterations without a better validation error"),
    )
    max_iter: int = _define_option(
        1000, partial(validate_integer, minimum=0), Flag("N", int, "iterations of each network")
    )
    goal: float = _define_option(
        0.0, validate_non_negative, Flag("MSE", float, "stop at this mean squared error")
    )
    max_seconds: float = _define_option(
        None,
        lambda _name, value: resolve_timeout(value),
        Flag("S", float, "of training, shared among the model and its two checks"),
    )
    seed: int = _define_option(
        0,
        partial(validate_integer, minimum=0),
        Flag("N", int, "of the starting weights and the draws of rows"),
    )
    threads: int = _define_option(
        None,
        lambda _name, value: resolve_thread_count(value),
        Flag("N", int, "by default all cores"),
    )
    progress: bool | None = _define_option(None, _allow_value(None, validate_bool))


_METADATA = {option.name: option.metadata for option in fields(FitConfig)}
FIT_DEFAULTS: dict[str, Any] = {name: entry["default"] for name, entry in _METADATA.items()}
FIT_FLAGS: dict[str, Flag] = {name: e["flag"] for name, e in _METADATA.items() if e["flag"]}


def make_config(arguments: Mapping[str, Any]) -> FitConfig:
    """Validate the options among the `arguments` of `fit`."""
    values = {}
    for name, entry in _METADATA.items():
        validate = entry["validate"]
        values[name] = validate(name, arguments[name]) if validate else arguments[name]
    return FitConfig(**values)
