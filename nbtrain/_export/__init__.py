"""Exporters. `c_model` writes an `InferenceGraph` as C, and `c_library` the training kernels.

Both take their arithmetic from the kernels, through `transpiler`, and the rest from c/.
"""

from collections.abc import Callable

from nbtrain._utils.registry import Registry

# Each takes an InferenceGraph, a path and keyword options, and returns a printable report.
EXPORTERS: Registry[Callable[..., object]] = Registry(__name__)
