"""Kernels use only the subset of Python that the transpiler supports."""

import importlib
import pkgutil

import numba

from nbtrain import kernels
from nbtrain._export.kernel_source import make_kernel_unit


def test_every_jitted_function_is_transpiled():
    compiled = set()
    for info in pkgutil.walk_packages(kernels.__path__, "nbtrain.kernels."):
        for name, value in vars(importlib.import_module(info.name)).items():
            if numba.extending.is_jitted(getattr(value, "dispatcher", value)):
                compiled.add(name)
    unit = make_kernel_unit()
    transpiled = {name for name in unit.definitions if unit.resolve_symbol(name).role == "function"}
    assert "run_lm" in transpiled
    assert transpiled == compiled - {"round_to_integer"}
