"""Data frames and series of pandas, Polars, PyArrow and other libraries, through Narwhals."""

import datetime
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Frame(NamedTuple):
    """An eager data frame, or a series as a frame of one column."""

    table: nw.DataFrame[Any]
    names: tuple[Hashable, ...] | None  # None for an unnamed series
    is_series: bool

    def select_columns(self, indices: Sequence[int]) -> Self:
        names = self.names and tuple(self.names[index] for index in indices)
        return self._replace(table=self.table[:, indices], names=names)

    def has_categories(self) -> bool:
        return any(dtype in (nw.Categorical, nw.Enum) for dtype in self.table.schema.dtypes())

    def get_float_types(self) -> list[type[np.floating[Any]]]:
        """Return the type to which each column's values were rounded."""
        narrow_types: dict[type, Any] = {nw.Float16: np.float16, nw.Float32: np.float32}
        return [narrow_types.get(type(dtype), np.float64) for dtype in self.table.schema.dtypes()]

    def convert_to_numbers(self) -> NDArray[Any]:
        """Return an array with NaN for null, 0 and 1 for booleans, and seconds for times.

        Its dtype is object if a column may hold other values, which the caller must check.
        """
        dtypes = set(self.table.collect_schema().values())
        is_plain = all(dtype.is_float() or dtype.is_integer() for dtype in dtypes)
        # One call converts most tables; a column at a time is over ten times slower.
        if dtypes and is_plain and (values := self.table.to_numpy()).dtype != object:
            return values[:, 0] if self.is_series else values
        return self._stack_columns(list(map(_convert_to_numbers, self.table.iter_columns())))

    def convert_to_labels(self) -> NDArray[Any]:
        """Return an array of the unchanged values, with None for null."""
        return self._stack_columns(list(map(_convert_to_labels, self.table.iter_columns())))

    def _stack_columns(self, columns: list[NDArray[Any]]) -> NDArray[Any]:
        if self.is_series:
            return columns[0]
        return np.array(columns).T if columns else np.empty((len(self.table), 0))


def wrap_frame(data: Any) -> Frame | None:
    """Return None unless `data` is an eager data frame or a series."""
    if data is None or isinstance(data, np.ndarray | list | tuple):  # without importing Narwhals
        return None
    pandas, arrow = nw.dependencies.get_pandas(), nw.dependencies.get_pyarrow()
    if pandas and isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data if getattr(data, "nlevels", 1) == 1 else data.tolist())
    elif arrow and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    elif arrow and isinstance(data, arrow.RecordBatch):
        data = arrow.table(data)
    elif nw.dependencies.is_pandas_like_dataframe(data):
        names = tuple(data.columns.tolist())
        if len({name for name in names if isinstance(name, str)}) < len(names):
            # Narwhals needs distinct names, and may read one that is an integer as an index.
            renamed = data.set_axis(list(map(str, range(len(names)))), axis=1)
            return Frame(nw.from_native(renamed, eager_only=True), names, False)

    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.Series):
        is_named = wrapped.name not in (None, "")
        return Frame(wrapped.alias("0").to_frame(), (wrapped.name,) if is_named else None, True)
    if isinstance(wrapped, nw.DataFrame):
        return Frame(wrapped, tuple(wrapped.columns), False)
    return None


def _convert_to_numbers(column: nw.Series[Any]) -> NDArray[Any]:
    dtype = column.dtype
    if dtype.is_float() or dtype.is_integer():
        return np.asarray(column.to_numpy(), float)
    if dtype.is_boolean():
        return _convert_to_numbers(column.cast(nw.Float64))
    if isinstance(dtype, nw.Date):
        return _convert_to_numbers(column.cast(nw.Datetime("ms")))
    if not isinstance(dtype, nw.Datetime | nw.Duration):
        return np.fromiter(map(_convert_object, _convert_to_labels(column)), object, len(column))
    # The integer part and the fraction are converted separately, so every unit rounds alike.
    ticks_per_second, is_null = _TICKS_PER_SECOND[dtype.time_unit], column.is_null().to_numpy()
    integer_part, fraction = np.divmod(
        column.drop_nulls().cast(nw.Int64).to_numpy(), ticks_per_second
    )
    seconds = np.full(len(column), np.nan)
    seconds[~is_null] = integer_part + fraction / ticks_per_second
    return seconds


def _convert_object(value: Any) -> Any:
    """Convert a null or a time, which pandas may hold in an object or a categorical column."""
    match value:
        case None:
            return np.nan
        case datetime.datetime():
            return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
        case datetime.date():
            return _convert_object(datetime.datetime.combine(value, datetime.time()))
        case datetime.time():
            return _convert_object(datetime.datetime.combine(datetime.date(1970, 1, 1), value))
        case datetime.timedelta():
            return value.total_seconds()
    return value


def _convert_to_labels(column: nw.Series[Any]) -> NDArray[Any]:
    is_null, dtype = column.is_null().to_numpy(), column.dtype
    if (dtype.is_float() or dtype.is_integer() or dtype.is_boolean()) and not is_null.any():
        return column.to_numpy()
    labels = np.fromiter(column.to_list(), object, len(column))
    labels[is_null] = None
    return labels
