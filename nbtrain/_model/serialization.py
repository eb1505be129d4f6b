"""The model file: one JSON object, whose keys are the arguments of `Model`. See docs/models.md."""

import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from nbtrain._inference.intervals import Uncertainty
from nbtrain._inference.network import Network
from nbtrain._preprocessing.scaling import Scaling, make_scaling, serialize_scaling
from nbtrain._training.result import Result
from nbtrain._utils.atomic_write import replace_files
from nbtrain._utils.validation import validate_choice, validate_integer
from nbtrain.kernels import Status

from .parts import ModelParts

FORMAT = "nbtrain model"
VERSION = 3
MAX_FILE_BYTES = 2**27

_NETWORK_KEYS = ("sizes", "activation", "output", "gain", "weights")
_RESULT_KEYS = tuple(field.name for field in fields(Result))
_SIGNATURE = re.compile(rf'"format":\s*"{FORMAT}"'.encode())
_OTHER_FORMATS = re.compile(
    r"\.(onnx|tflite|keras|safetensors|pth?|pkl|pickle|joblib|mat|np[yz]|h(df)?5|parquet|[ct]sv"
    r"|xls[xmb]?|ods|xml|gz|zip|png|jpe?g|svg|pdf|py|c|cpp|h)",
    re.IGNORECASE,
)


def check_model_suffix(path: Path) -> None:
    """Raise ValueError if the suffix of `path` names a format other than JSON."""
    if _OTHER_FORMATS.fullmatch(path.suffix):
        raise ValueError(
            f"cannot save the model as {path}: a model file is JSON, not {path.suffix}. Use .json"
        )


def is_model_file(path: Path) -> bool:
    """Check only the format key, so that a truncated model file is still one."""
    return path.stat().st_size <= MAX_FILE_BYTES and bool(_SIGNATURE.search(path.read_bytes()))


def write_model(model: ModelParts, path: str | os.PathLike[str]) -> None:
    check_model_suffix(Path(path))
    document = {"format": FORMAT, "version": VERSION} | {
        key: getattr(model, key) for key in _PARSERS
    }
    lines = [f"{json.dumps(k)}: {json.dumps(_convert_to_json(k, v))}" for k, v in document.items()]
    content = ("{\n" + ",\n".join(lines) + "\n}\n").encode("ascii")
    advice = "Drop its histories with model.results = [], or use pickle."
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"cannot save the model: {_describe_size_limit(len(content))}. {advice}")
    ModelParts(**_parse_document(json.loads(content)))  # so that the file will load
    replace_files({Path(path): content})


def read_parts(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the arguments of `Model`."""
    if (size := Path(path).stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(_describe_size_limit(size))
    try:
        return _parse_document(json.loads(Path(path).read_bytes()))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is truncated, or is not JSON ({error})") from None


def _describe_size_limit(size: int) -> str:
    return f"it has {size:,} bytes, past the limit of {MAX_FILE_BYTES // 2**20} MiB for a file"


def _convert_to_json(key: str, value: Any) -> Any:
    """Convert `value` to JSON's types. Infinity and NaN, which JSON lacks, become strings."""
    match value:
        case Status():
            return value.name
        case float() if not math.isfinite(value):
            return str(value)
        case None | str() | int() | float():
            return value
        case np.ndarray() | np.generic() if value.dtype.kind not in "mM":
            return _convert_to_json(key, value.tolist())
        case list() | tuple():
            return [_convert_to_json(key, item) for item in value]
        case Network():
            return _convert_to_json(key, {name: getattr(value, name) for name in _NETWORK_KEYS})
        case Scaling():
            return serialize_scaling(value)
        case Uncertainty() | Result():
            return _convert_to_json(key, vars(value))
        case dict():
            return {name: _convert_to_json(key, item) for name, item in value.items()}
    raise TypeError(f"cannot save {key}: {value!r} is not text, a number or a bool. Use pickle.")


def _parse_document(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not an nbtrain model")
    if validate_integer("its version", document.get("version"), 1) > VERSION:
        raise ValueError(
            f"it has format version {document['version']}, and this nbtrain reads up to "
            f"{VERSION}. Install a newer nbtrain."
        )
    document = _migrate_document(document)
    _require_object(document, "format", "version", *_PARSERS)
    parts = {}
    for key, parse in _PARSERS.items():
        try:
            is_absent = document[key] is None and key not in _REQUIRED_KEYS
            parts[key] = None if is_absent else parse(document[key])
        except (ValueError, TypeError) as error:
            raise ValueError(f"in {key}: {error}") from None
    return parts


def _migrate_document(document: dict[str, Any]) -> dict[str, Any]:
    if document["version"] < 2:
        document = {"output_range": None} | document
    if document["version"] < 3 and isinstance(old := document.get("uncertainty"), dict):
        new = {"drift": [0] * len(_require_list(old.get("noise"))), "checked": [], "gaps": []}
        document = document | {"uncertainty": new | old}
    return document


def _require_object(value: Any, *keys: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise TypeError(f"expected an object, not {type(value).__name__}")
    if mismatches := sorted(value.keys() ^ set(keys)):
        raise ValueError(
            f"the key {mismatches[0]!r} is {'unknown' if mismatches[0] in value else 'missing'}"
        )
    return value


def _require_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError(f"expected a list, not {type(value).__name__}")
    return value


def _parse_network(value: Any) -> Network:
    parts = dict(_require_object(value, *_NETWORK_KEYS))
    gain = parts.pop("gain")
    return Network(
        weights=_require_list(parts.pop("weights")), gain=None if gain == 1 else gain, **parts
    )


def _parse_label(value: Any) -> Any:
    if isinstance(value, dict):
        raise TypeError(f"{value} is not a name or a label")
    return tuple(map(_parse_label, value)) if isinstance(value, list) else value


def _parse_labels(value: Any) -> Any:
    return _parse_label(_require_list(value))


def _parse_floats(value: Any) -> Any:
    return np.array([float(item) for item in _require_list(value)])


def _parse_result(value: Any) -> Result:
    parts = dict(_require_object(value, *_RESULT_KEYS))
    if not isinstance(parts["history"], dict):
        raise TypeError("history must be an object")
    history = {name: _parse_floats(column) for name, column in parts.pop("history").items()}
    if "searches" in history:
        history["searches"] = history["searches"].astype(int)
    refit = parts.pop("refit")
    return Result(
        status=validate_choice("status", parts.pop("status"), Status.__members__),
        iterations=validate_integer("iterations", parts.pop("iterations"), 0),
        best_iteration=validate_integer("best_iteration", parts.pop("best_iteration"), 0),
        loss=float(parts.pop("loss")),
        history=history,
        refit=None if refit is None else _parse_result(refit),
        **{name: None if number is None else float(number) for name, number in parts.items()},
    )


def _parse_scaling(value: Any) -> Scaling:
    optional = ["transforms"] * (isinstance(value, dict) and "transforms" in value)
    return make_scaling(**_require_object(value, "center", "scale", *optional))


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "input_names": _parse_labels,
    "output_names": _parse_labels,
    "classes": _parse_labels,
    "flat_output": lambda value: value,
    "input_range": _require_list,
    "output_range": _require_list,
    "input_scaling": _parse_scaling,
    "output_scaling": _parse_scaling,
    "bypass": _parse_network,
    "networks": lambda value: [_parse_network(item) for item in _require_list(value)],
    "uncertainty": lambda value: Uncertainty(
        **_require_object(value, *Uncertainty.__annotations__)
    ),
    "validation_error": _parse_floats,
    "results": lambda value: [_parse_result(item) for item in _require_list(value)],
}
_REQUIRED_KEYS = {"input_scaling", "output_scaling", "networks", "results"}
