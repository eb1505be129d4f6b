"""Nonlinear maps of one column, which `Scaling` applies before its affine map."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from nbtrain._utils.registry import Registry


class Transform(ABC):
    """A monotonic function. Write its methods with NumPy's ufuncs, which exporters can trace."""

    name: ClassVar[str]  # in model files

    def __init_subclass__(cls) -> None:
        TRANSFORMS.register(cls.name)(cls)

    @abstractmethod
    def apply(self, raw: Any) -> Any:
        """Return the transformed values, which are not finite outside the domain."""

    @abstractmethod
    def invert(self, transformed: Any) -> Any: ...

    @abstractmethod
    def differentiate(self, raw: Any) -> Any:
        """Return the derivative of `apply`."""


TRANSFORMS: Registry[type[Transform]] = Registry(__name__)
