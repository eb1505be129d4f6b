"""The types of kernel arguments: arrays, which are C-contiguous, and records, which are structs."""

import inspect
import operator
from functools import partial
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Self,
    cast,
    dataclass_transform,
)

import numba
import numpy as np
from numpy.typing import NDArray

from .numba_hooks import get_record_buffer

Int64 = Annotated[int, numba.int64]  # in C too, where other integers are as wide as a pointer
Vector = Annotated[NDArray[np.float64], numba.types.Array(numba.float64, 1, "C")]
Matrix = Annotated[NDArray[np.float64], numba.types.Array(numba.float64, 2, "C")]
Indices = Annotated[NDArray[np.int64], numba.types.Array(numba.int64, 1, "C")]
ConstVector = Annotated[NDArray[np.float64], numba.types.Array(numba.float64, 1, "C", True)]
ConstMatrix = Annotated[NDArray[np.float64], numba.types.Array(numba.float64, 2, "C", True)]


if TYPE_CHECKING:  # NumPy lets a record's type be a subclass, though its stubs do not
    _Struct = object
else:
    _Struct = np.void


class _Field:
    """A descriptor: on a record, the field's value; on the record's class, its default."""

    def __init__(self, name: str, field_type: type, default: float) -> None:
        self.name, self.is_integer, self.default = name, field_type is int, default

    def __get__(self, record: Any, _class: type) -> Any:
        if record is None:
            return self.default
        # A real stays NumPy's, so that interpreted code divides by 0 as compiled code does.
        return operator.index(record[self.name]) if self.is_integer else record[self.name]


@dataclass_transform(kw_only_default=True)
class Record(_Struct):
    """Declares a struct. Its instances are NumPy records, which kernels get by reference."""

    dtype: ClassVar[np.dtype[Any]]
    _field_types: ClassVar[dict[str, type]]
    _defaults: ClassVar[bytes]

    def __init_subclass__(cls) -> None:
        cls._field_types = inspect.get_annotations(cls)
        formats = [
            (name, "f8" if field_type is float else "i8")
            for name, field_type in cls._field_types.items()
        ]
        cls.dtype = np.dtype((cls, formats), align=True)
        cls._defaults = np.array(
            tuple(getattr(cls, n) for n in cls._field_types), cls.dtype
        ).tobytes()
        for name, field_type in cls._field_types.items():
            setattr(cls, name, _Field(name, field_type, getattr(cls, name)))

    def __new__(cls, **fields: float) -> Self:
        record = np.ndarray(1, cls.dtype, bytearray(cls._defaults))[0]
        for name, value in fields.items():
            if name not in cls._field_types:
                raise TypeError(f"{cls.__name__} has no field {name}")
            if cls._field_types[name] is int and not isinstance(value, (int, np.integer)):
                raise TypeError(f"{cls.__name__}: {name} must be an integer, not {value!r}")
            record[name] = value
        return cast(Self, record)

    def __setattr__(self, name: str, value: float) -> None:
        if name not in self._field_types:
            raise AttributeError(f"{type(self).__name__} has no field {name}")
        cast(Any, self)[name] = value

    data = property(get_record_buffer)

    def __reduce__(self) -> tuple[Any, ...]:
        """NumPy would unpickle a scalar that ignores assignments to its fields."""
        return partial(type(self), **{name: getattr(self, name) for name in self._field_types}), ()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)}" for name in self._field_types)
        return f"{type(self).__name__}({fields})"

    __str__ = __repr__


def copy_record[R: Record](record: R, **fields: float) -> R:
    """Return a copy of `record` with new values for `fields`."""
    copy = np.ndarray(1, record.dtype, bytearray(cast(Any, record).tobytes()))[0]
    for name, value in fields.items():
        copy[name] = value
    return cast(R, copy)


def make_array_type(record: type[Record], readonly: bool = False) -> Any:
    """Return the Numba type of a 1-D array of records."""
    return numba.types.Array(numba.from_dtype(record.dtype), 1, "C", readonly)
