"""A method that is set up for one network shape: its kernels, and their time and memory costs.

A *step* is the least work after which a kernel can return. Costs count multiply-adds at the speed
of a matrix product: about 5 · 10^10 a second on one core.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nbtrain import kernels
from nbtrain.kernels import Tiling
from nbtrain.kernels._jit.types import copy_record
from nbtrain.kernels.network.layout import Shape

MAX_WORK_BYTES = 2 * 2**30

NEURON_COST = 35  # of one sample's gradient, for each neuron; each weight costs 1
UPDATE_COST = 20  # of a scalar update of one weight, or of one entry of H


class Solver(NamedTuple):
    settings: Any  # a record that runs share: change it with `replace_settings`
    train: Callable[..., int]  # the compiled trainer, for rows in memory
    run: Callable[..., int] | None  # its main loop, to interpret over shards; None if it cannot be
    get_work_size: Callable[[Tiling], int]
    get_table_size: Callable[[Shape, Tiling], int]  # the part of the work that each thread needs
    row_cost: float  # of a step, for each row
    fixed_cost: float  # of a step
    history_columns: tuple[str, ...] = ()  # in addition to those of all methods
    memory_advice: str = ""  # continues the error message for a network that is too large
    is_dual: Callable[[int, Tiling], bool] = lambda _rows, _tiling: False  # then it is not sharded

    def replace_settings(self, **fields: float) -> Solver:
        return self._replace(settings=copy_record(self.settings, **fields))


def estimate_gradient_cost(shape: Shape) -> int:
    """Return the cost of one sample's forward and backward passes."""
    return NEURON_COST * int(np.asarray(shape)["neurons"].sum()) + kernels.weight_count(shape)
