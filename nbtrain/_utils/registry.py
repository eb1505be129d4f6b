"""Named implementations of an interface, each of which is defined in one module of a package."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, cast

from .validation import validate_choice


class Registry[T]:
    """The values that modules under `package` register when they are imported."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._values: dict[str, T] = {}

    def register[U](self, name: str) -> Callable[[U], U]:
        """Return a decorator that registers its argument under `name`."""

        def add_value(value: U) -> U:
            self._values[name] = cast(T, value)
            return value

        return add_value

    def resolve(self, option: str, name: Any) -> T:
        """Return the value for `name`, or raise a ValueError that names `option`."""
        if isinstance(name, str) and name in self._values:
            return self._values[name]
        path = importlib.import_module(self._package).__path__
        for module in pkgutil.walk_packages(path, f"{self._package}."):
            importlib.import_module(module.name)
        return validate_choice(option, name, dict(sorted(self._values.items())))
