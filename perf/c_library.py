"""The exported kernels, compiled, and called through ctypes just as `nbtrain.kernels` is."""

import ctypes
import inspect
import subprocess
from pathlib import Path

import numpy as np

from nbtrain import kernels


class Vector(ctypes.Structure):
    _fields_ = (("at", ctypes.c_void_p), ("len", ctypes.c_ssize_t))


class Matrix(ctypes.Structure):
    _fields_ = (*Vector._fields_, ("columns", ctypes.c_ssize_t))


class CKernels:
    """Requires double and a 64-bit little-endian CPU, where structs match NumPy's records."""

    def __init__(self, directory, command):
        """Build the export in `directory` with `command`, a compiler and its flags."""
        target = Path(directory, "".join(filter(str.isalnum, "".join(command))) + ".so")
        linking = "-shared", "-fPIC", "-fno-semantic-interposition", "-o", target
        subprocess.run([*command, *linking, Path(directory, "nbtrain.c"), "-lm"], check=True)
        self._library = ctypes.CDLL(str(target))

    def __getattr__(self, name):
        annotations = inspect.get_annotations(getattr(kernels, name).py_func)
        function = getattr(self._library, f"nb_{name}")
        is_size = name.endswith(("_size", "_count", "_index"))
        integer_type = ctypes.c_ssize_t if is_size else ctypes.c_int  # or else a status
        function.restype = ctypes.c_double if annotations.pop("return") is float else integer_type

        cached_values, arguments = [None] * len(annotations), [None] * len(annotations)
        types = list(annotations.values())
        state_index = types.index(kernels.State) if kernels.State in types else None

        def call(*values):
            for n, value in enumerate(values):
                if value is not cached_values[n]:  # converting takes longer than a small kernel
                    cached_values[n], arguments[n] = value, convert_argument(types[n], value)
            result = function(*arguments)
            if (
                result < 0 and state_index is not None
            ):  # an enum fills only the low half of its field
                values[state_index].status = ctypes.c_int(values[state_index].status).value
            return result

        setattr(self, name, call)
        return call


def convert_argument(annotation, value):
    if annotation in (int, float):
        return (ctypes.c_double if annotation is float else ctypes.c_ssize_t)(value)
    if isinstance(value, np.void):
        return ctypes.c_void_p(value.base.ctypes.data)
    return (Vector if value.ndim == 1 else Matrix)(value.ctypes.data, *value.shape)
