"""Second-order training of small feed-forward networks.

`fit` takes raw data to a `Model`. `train` runs one algorithm on one `Network`, with no
preprocessing. `nbtrain.kernels` is the arithmetic under both, and `nbtrain.plots` draws results.
"""

import importlib
from types import ModuleType

# Lazy, so that the command line can handle Ctrl-C and --help before Numba is imported.
lazy from . import kernels
lazy from ._export.c_library.export import export_kernels
lazy from ._export.c_model.export import Export
lazy from ._fitting.fit import Interrupted, fit
lazy from ._inference.intervals import Uncertainty
lazy from ._inference.network import Network
lazy from ._model.model import Model, load
lazy from ._preprocessing.scaling import Scaling
lazy from ._training.decoupled import Decoupled, train_decoupled
lazy from ._training.methods.backprop import Backprop
lazy from ._training.methods.levenberg_marquardt import LM, MLM
lazy from ._training.methods.quasi_newton import BFGS, DFP, Descent
lazy from ._training.result import Progress, Result
lazy from ._training.train import train
lazy from .kernels import Status

__all__ = [
    "BFGS",
    "DFP",
    "LM",
    "MLM",
    "Backprop",
    "Decoupled",
    "Descent",
    "Export",
    "Interrupted",
    "Model",
    "Network",
    "Progress",
    "Result",
    "Scaling",
    "Status",
    "Uncertainty",
    "export_kernels",
    "fit",
    "kernels",
    "load",
    "train",
    "train_decoupled",
]


def __getattr__(name: str) -> ModuleType:
    """Unlike lazy imports, these stay hidden from `help`, which would import scikit-learn."""
    if name in ("plots", "estimators"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
