"""Class labels of any type, and their one-hot encoding."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nbtrain._data.chunks import is_streamed
from nbtrain._data.frames import wrap_frame
from nbtrain._data.ingestion import Table, convert_to_array, get_names
from nbtrain._data.stream import ChunkStream
from nbtrain._data.types import Array

MANY_CLASSES = 20  # above which numeric labels may be measurements
MAX_CLASSES = 1000  # each is a column of the targets
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?\s*")


class _LabelSet(NamedTuple):
    labels: dict[Any, None]  # in the order of their first rows
    row_count: int  # that have a label
    dtype: np.dtype[Any]


def are_labels(data: Any) -> bool:
    """Check whether `data` is categorical, or all text, or all bool, apart from missing values."""
    if (frame := wrap_frame(data)) is not None:
        if frame.has_categories():
            return True
        data = frame.convert_to_labels()
    if getattr(getattr(data, "dtype", None), "kind", "O") in "iufcmMV":
        return False
    label_types = _reduce_rows("y", data, _get_label_types, operator.or_)
    return bool(label_types) and any(
        all(issubclass(label_type, family) for label_type in label_types)
        for family in [(str, bytes), (bool, np.bool_)]
    )


def find_classes(name: str, data: Any, is_implied: bool) -> NDArray[Any]:
    """Return the distinct labels, sorted if possible. `is_implied` means that task is 'auto'."""
    label_set = _reduce_rows(
        name, data, partial(_find_distinct_labels, name), partial(_merge_label_sets, name)
    )
    labels, count, dtype = list(label_set.labels), label_set.row_count, label_set.dtype
    with suppress(TypeError):
        labels = sorted(labels)
    if len(labels) < 2:
        raise ValueError(
            f"classifying needs two classes, but {name} has {len(labels)} class: {labels}"
        )
    if len(labels) > MANY_CLASSES:
        numbers = sum(isinstance(v, Real) or bool(_NUMBER.fullmatch(str(v))) for v in labels)
        if is_implied and 2 * numbers > len(labels):
            raise ValueError(
                f"{name} is text, but looks like numbers, such as {labels[len(labels) // 2]!r}. "
                "Convert it, or give task='classify'."
            )
        if 2 * len(labels) > count:
            raise ValueError(
                f"{name} has {len(labels)} classes in {count} rows: too few rows of each to "
                "classify"
            )
    _check_count(name, len(labels))
    return make_class_array(labels) if dtype.kind == "O" else np.array(labels, dtype)


def make_class_array(labels: Sequence[Any]) -> NDArray[Any]:
    """Return a vector of a NumPy type if one holds `labels` unchanged, or else of objects."""
    if len(set(map(type, labels))) == 1 and np.isscalar(labels[0]):
        typed = np.array(labels)
        if typed.tolist() == list(labels):
            return typed
    return np.fromiter(labels, object, len(labels))


def read_labels(name: str, data: Any, classes: NDArray[Any]) -> Table:
    """Return a column for each class. The row of a missing label is NaN."""
    width, is_coded = len(classes), not is_streamed(data)
    cells = _encode_labels(name, classes, data, 0) if is_coded else convert_to_array(name, data)
    _check_column(name, cells)

    def read_chunk(rows: Any, first_row: int) -> Array:
        codes = rows if is_coded else _encode_labels(name, classes, rows, first_row)
        return np.where(codes >= 0, codes == np.arange(width), np.nan)

    return Table(
        cells[:, None] if cells.ndim == 1 else cells,
        read_chunk,
        width,
        get_names(data),
        np.ndim(data) == 1,
    )


def _encode_labels(name: str, classes: NDArray[Any], data: Any, first_row: int) -> NDArray[np.intp]:
    """Return a column of each label's index in `classes`, or -1 where it is missing."""
    cells, is_present = _read_column(name, data)
    codes = {label: code for code, label in enumerate(classes.tolist())}
    encoded = np.fromiter(map(codes.get, cells.tolist(), repeat(-1)), np.intp, len(cells))
    if (unknown := is_present & (encoded < 0)).any():
        row = int(unknown.argmax())
        raise ValueError(
            f"{name} at row {first_row + row} is {cells.tolist()[row]!r}, "
            f"not one of the classes {list(codes)}"
        )
    return np.where(is_present, encoded, -1)[:, None]


def _reduce_rows[T](
    name: str, data: Any, measure: Callable[[Any], T], merge: Callable[[T, T], T]
) -> T:
    if not (is_streamed(data) and len(data)):
        return measure(data)
    stream = ChunkStream.from_tables([convert_to_array(name, data)], 1)
    return stream.map_reduce(lambda block: measure(*block.tables), merge)


def _get_label_types(data: Any) -> set[type]:
    cells, is_present = _read_cells(data)
    return set(map(type, cells[is_present][: None if cells.dtype == object else 1]))


def _find_distinct_labels(name: str, data: Any) -> _LabelSet:
    cells, is_present = _read_column(name, data)
    return _LabelSet(dict.fromkeys(cells[is_present].tolist()), int(is_present.sum()), cells.dtype)


def _merge_label_sets(name: str, label_set: _LabelSet, others: _LabelSet) -> _LabelSet:
    labels = label_set.labels | others.labels
    _check_count(name, len(labels))  # before a stream's labels fill the memory
    return _LabelSet(
        labels,
        label_set.row_count + others.row_count,
        np.result_type(label_set.dtype, others.dtype),
    )


def _check_count(name: str, classes: int) -> None:
    if classes > MAX_CLASSES:
        raise ValueError(f"{name} has too many classes: the limit is {MAX_CLASSES:,}")


def _read_cells(data: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the labels, and a mask of those that are not missing."""
    if (frame := wrap_frame(data)) is not None:
        data = frame.convert_to_labels()
    dtype = getattr(data, "dtype", None)
    is_typed = isinstance(dtype, np.dtype) and dtype.kind != "T"  # StringDType may hold None
    cells = np.asarray(data, None if is_typed else object)
    unmasked = ~np.ma.getmask(data)
    if cells.dtype != object:
        return cells, np.asarray((cells == cells) & unmasked)
    # NaN is not equal to itself, and pandas' NA is neither that nor unequal.
    is_present = [label is not None and str(label == label) == "True" for label in cells.flat]
    return cells, np.reshape(is_present, cells.shape).astype(bool) & unmasked


def _read_column(name: str, data: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    cells, is_present = _read_cells(data)
    _check_column(name, cells)
    return cells.ravel(), is_present.ravel()


def _check_column(name: str, cells: Any) -> None:
    if cells.ndim == 0 or cells.size != len(cells):
        raise ValueError(
            f"to classify, {name} must be one column of labels, but has shape {cells.shape}"
        )
