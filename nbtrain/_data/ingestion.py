"""Converts users' data to arrays that kernels accept, or names the invalid cell."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nbtrain.kernels.linalg.vectors import dot

from .chunks import get_chunk_rows, is_dask, is_streamed
from .frames import Frame, wrap_frame
from .types import Array, Names
lazy from .dask import map_partitions, rechunk_by_rows

# Converts a chunk of cells, given the index of its first row, to a validated C-contiguous array
Reader = Callable[[Any, int], Array]

_FLOAT = np.dtype(np.float64)
_REAL_TYPES = (Real, Decimal, np.bool_)
_NARROW_EPSILONS: dict[Any, float] = {np.float16: 2.0**-10, np.float32: 2.0**-23}


class Table(NamedTuple):
    """Data with a row for each sample, whose shape is validated. `read` validates its cells."""

    cells: Any  # 2-D, of any type; it may be the caller's memory, a mapped file or a Dask array
    read: Reader
    width: int  # after `read`
    names: Names | None  # of the columns
    is_flat: bool  # the argument had one dimension

    @property
    def row_count(self) -> int:
        return len(self.cells)

    @property
    def values(self) -> Array:
        return self.read(self.cells, 0)


def is_kernel_ready(data: Any, columns: int) -> TypeGuard[Array]:
    """Check that kernels accept `data` without conversion. Its values are not checked."""
    return (
        type(data) is np.ndarray
        and data.dtype is _FLOAT
        and data.shape[1:] == (columns,)
        and data.flags.c_contiguous
        and data.flags.aligned
    )


def read_table(
    name: str,
    data: ArrayLike,
    columns: int | None = None,
    names: Names | None = None,
    *,
    allow_missing: bool = False,
) -> Table:
    """`data` must have `columns` columns, which a DataFrame supplies by their `names`.

    Values must be finite. With `allow_missing`, a cell may be NaN, or masked, which becomes NaN.
    """
    if (frame := wrap_frame(data)) is not None:
        if names is not None and not frame.is_series:
            frame = _select_by_name(name, frame, names)
        data = frame.convert_to_numbers()
    array, names = convert_to_array(name, data), frame.names if frame else None
    table = array[:, None] if array.ndim == 1 else array
    if columns is not None and table.shape[1] != columns:
        raise ValueError(_describe_wrong_width(name, array.shape, columns))
    if table.shape[1] == 0:
        raise ValueError(f"{name} has no columns")
    if table.dtype.kind not in "biufO":
        _check_real(name, data, table, names, 0)
    if isinstance(data, np.ma.MaskedArray):
        table = np.ma.array(table, mask=data.mask)
    return Table(
        table,
        partial(_read_finite_values, name, names, allow_missing),
        table.shape[1],
        names,
        array.ndim == 1,
    )


def _read_finite_values(
    name: str, names: Names | None, allow_missing: bool, cells: Any, first_row: int
) -> Array:
    if is_kernel_ready(cells, cells.shape[1]) and is_finite(cells):
        return cells
    if cells.dtype == object:
        cells = cells.compute() if is_dask(cells) else cells
        _check_real(name, cells, cells, names, first_row)
    values = np.require(cells, np.float64, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    advice = "remove the row or fill it in"
    if isinstance(cells, np.ma.MaskedArray) and cells.mask.any():
        if not allow_missing:
            index = find_first_index(np.ma.getmaskarray(cells))
            raise ValueError(f"{describe_cell(name, index, names, first_row)} is masked: {advice}")
        values = np.where(cells.mask, np.nan, values)
    invalid_mask = np.isinf(values) if allow_missing else ~np.isfinite(values)
    if invalid_mask.any():
        index = find_first_index(invalid_mask)
        fault = "NaN" if np.isnan(values[index]) else f"infinite ({values[index]})"
        raise ValueError(f"{describe_cell(name, index, names, first_row)} is {fault}: {advice}")
    return values


def is_finite(values: Array) -> bool:
    """Test C-contiguous `values` quickly. Magnitudes above 1e154 may fail the test too."""
    flat = values.ravel()
    return math.isfinite(dot(flat, flat))


def map_rows(function: Callable[[Array], Any], table: Table) -> NDArray[Any]:
    """Return `function(table.values)`, computed by chunks; for a Dask array, lazily."""
    if not is_dask(table.cells):
        return _map_chunks(function, table.read, table.cells, 0)

    # A copy, since a network may be trained further before the result is computed
    return map_partitions(partial(_map_chunks, copy.deepcopy(function), table.read), table.cells)


def _map_chunks(
    function: Callable[[Array], NDArray[Any]], read: Reader, cells: Any, first_row: int
) -> NDArray[Any]:
    chunk_rows = get_chunk_rows(cells.shape[1])
    first_result = function(read(cells[:chunk_rows], first_row))
    if len(cells) <= chunk_rows:
        return first_result
    result = np.empty((len(cells), *first_result.shape[1:]), first_result.dtype)
    result[:chunk_rows] = first_result
    for start in range(chunk_rows, len(cells), chunk_rows):
        result[start : start + chunk_rows] = function(
            read(cells[start : start + chunk_rows], first_row + start)
        )
    return result


def check_row_counts(x_name: str, x: Table, y_name: str, y: Table) -> None:
    """Require that inputs and targets have the same, nonzero number of rows."""
    rows = x.row_count
    if rows == 0:
        raise ValueError(f"{x_name} has no rows")
    if rows != y.row_count:
        message = f"{x_name} has {rows} rows but {y_name} has {y.row_count}"
        for name, table, other in ((x_name, x, y), (y_name, y, x)):
            if not table.is_flat and table.width == other.row_count:
                raise ValueError(f"{message}. Samples are rows: is {name} transposed?")
        raise ValueError(message)


def read_vector(
    name: str, data: ArrayLike, length: int | None = None, allow_missing: bool = False
) -> Array:
    """Return a validated copy of a vector."""
    if type(data) is np.ndarray and data.shape == (length,) and data.dtype is _FLOAT:
        values = data.copy()
        if is_finite(values):
            return values
    table = read_table(name, data, allow_missing=allow_missing)
    if not table.is_flat or length not in (None, table.row_count):
        expected = "a vector" if length is None else f"a vector of length {length}"
        raise ValueError(f"{name} must be {expected}, but has shape {np.shape(data)}")
    return table.values.flatten()


def get_names(data: Any) -> Names | None:
    """Return the names of a data frame's columns, or that of a series."""
    return frame.names if (frame := wrap_frame(data)) else None


def get_rounding(data: Any) -> Array:
    """Return the epsilon of each column, or one for all, if its type is a narrow float; else 0."""
    frame = wrap_frame(data)
    types = frame.get_float_types() if frame else [getattr(getattr(data, "dtype", 0), "type", 0)]
    return np.array([_NARROW_EPSILONS.get(float_type, 0.0) for float_type in types])


def make_readonly_view(array: Any) -> Any:
    """Return a view of `array` that cannot be written through."""
    view = array.view()
    view.flags.writeable = False
    return view


def find_first_index(invalid_mask: NDArray[np.bool_]) -> tuple[int, int]:
    return divmod(int(invalid_mask.argmax()), len(invalid_mask[0]))


def describe_cell(
    name: str, index: tuple[int, int], names: Names | None, first_row: int = 0
) -> str:
    """Name the cell at `index` of a chunk that starts at `first_row`, counting from 0."""
    row, column = index
    label = "" if names is None else f" ({names[column]!r})"
    return f"{name} at row {first_row + row}, column {column}{label}"


def _select_by_name(name: str, frame: Frame, names: Names) -> Frame:
    if frame.names == names:
        return frame
    counts = Counter(frame.names)
    for expected, repeat_count in Counter(names).items():
        if expected not in counts:
            raise ValueError(f"{name} has no column {expected!r}")
        if counts[expected] > 1 or repeat_count > 1:
            raise ValueError(f"{name} cannot be matched by name: {expected!r} names two columns")
    indices = {column_name: index for index, column_name in enumerate(frame.names or ())}
    return frame.select_columns([indices[expected] for expected in names])


def convert_to_array(name: str, data: Any) -> Any:
    """Return an array of one or two dimensions. A Dask array is not computed."""
    if type(data) is np.ndarray:
        array = data
    elif is_dask(data):
        array = rechunk_by_rows(name, data)
    else:
        try:
            array = np.asarray([data] if isinstance(data, _REAL_TYPES) else data)
        except ValueError as error:
            raise ValueError(
                f"{name} is not a table: {_describe_ragged_row(data) or error}"
            ) from None
    if array.ndim == 0 and isinstance(data, np.ndarray):
        raise TypeError(f"{name} must have 1 or 2 dimensions, but is the single value {data}")
    if array.ndim == 0:
        raise TypeError(f"{name} must be a dense array or a list, not {type(data).__name__}")
    if array.ndim > 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions, but has shape {array.shape}")
    return array


def _describe_ragged_row(data: Any) -> str | None:
    lengths = [len(row) if isinstance(row, Sequence | np.ndarray) else 1 for row in data]
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            return f"row {row} has length {length} but row 0 has length {lengths[0]}"
    return None


def _describe_wrong_width(name: str, shape: tuple[int, ...], columns: int) -> str:
    message = f"{name} must have {columns} column{'s' * (columns > 1)}, but has shape {shape}"
    if shape[0] != columns:
        return message
    if len(shape) == 1:
        return f"{message}. Write a single sample as a table of one row: [sample]"
    return f"{message}. Samples are rows: is {name} transposed?"


def _check_real(name: str, data: Any, table: Any, names: Names | None, first_row: int) -> None:
    """Raise TypeError unless every cell of `table` is a real number."""
    if table.dtype.kind in "mMV" or is_streamed(table):
        raise TypeError(f"{name} must hold real numbers, not {table.dtype}")
    # From `data` again: one string in a list converts all of `table` to strings.
    cells = np.asarray(data, dtype=object).reshape(table.shape)
    if all(issubclass(kind, _REAL_TYPES) for kind in set(map(type, cells.flat))):
        return
    invalid_mask = np.vectorize(lambda value: not isinstance(value, _REAL_TYPES))(cells)
    if table.dtype.kind == "c" and table.imag.any():
        invalid_mask = table.imag != 0
    index = find_first_index(invalid_mask)
    value = cells[index]
    kind = "text" if isinstance(value, str | bytes) else type(value).__name__
    raise TypeError(
        f"{describe_cell(name, index, names, first_row)} is {value!r} ({kind}), not a real number"
    )
