"""Incremental back-propagation."""

from dataclasses import dataclass
from functools import partial

from nbtrain import kernels
from nbtrain._training.solver import UPDATE_COST, Solver, estimate_gradient_cost
from nbtrain._utils.validation import validate_bool, validate_fraction, validate_open_interval
from nbtrain.kernels import BackpropSettings
from nbtrain.kernels.network.backprop import get_gradient_table_size
from nbtrain.kernels.network.layout import Shape

from .base import METHODS, Capabilities, Method


@METHODS.register("backprop")
@dataclass(frozen=True, kw_only=True)
class Backprop(Method):
    """Incremental back-propagation. One iteration is an epoch: an update for each sample.

    Args:
        rate: The factor of the gradient of half a sample's squared error.
        momentum: The fraction of each update that is added to the next.
        shuffle: Take the samples in a new random order each epoch, and not first to last.
    """

    _capabilities = Capabilities(is_stochastic=True)

    rate: float = BackpropSettings.rate
    momentum: float = BackpropSettings.momentum
    shuffle: bool = True

    def _make_settings(self) -> BackpropSettings:
        return BackpropSettings(
            rate=validate_open_interval("rate", self.rate, 0),
            momentum=validate_fraction("momentum", self.momentum),
            shuffle=validate_bool("shuffle", self.shuffle),
        )

    def _make_solver(self, settings: BackpropSettings, shape: Shape) -> Solver:
        return Solver(
            settings,
            kernels.backprop_train,
            None,
            partial(kernels.backprop_work_size, shape),
            get_gradient_table_size,
            row_cost=0,
            fixed_cost=UPDATE_COST * estimate_gradient_cost(shape),
        )
