"""What the defaults of `fit` stand for. docs/recipe.md gives the reasons."""

import math

import numpy as np

from nbtrain._data.dataset import Dataset
from nbtrain._data.types import Mask
from nbtrain._inference.network import Network

VALIDATION_FRACTION = 0.15  # of the rows, held out
FEW_ROWS = 20  # distinct ones: fewer cannot spare any, and would stop a run by chance
MIN_RESIDUAL = 1e-6  # relative to the targets' deviation: less is not scaled up to unit size
MAX_LINEAR_INPUTS = 1000  # of a ridge regression that no one has asked for

WEIGHTS_PER_ROOT_ROW = 12
SPARE_NEURONS = 5  # beyond one for each output, unless that takes more than
WIDE_WEIGHTS = 2000
MAX_WIDTH = 50

SPAN = math.sqrt(12)  # of an evenly spread input, once it is standardised
STEEP = 1.5  # from which steep starts are tried beside gentle ones
CLEARLY_BETTER = 0.9  # the share of their loss at which the steep ones win

LIKELIHOOD_GAIN_THRESHOLD = (
    2  # and 1 for each split: the gain in twice the log-likelihood that chance could give
)
GCV_PENALTY_FACTOR = (
    1.4  # times the effective parameters, since cross-validation by formula flatters few rows
)
MAX_REFIT = 16  # iterations
BEHIND = 10.0  # times the loss that is known to be within reach
CLEAN = 1e-5  # such a loss, below which the data is nearly free of noise

# LM
MU_PER_TARGET = 1.0  # short first steps, among which validation can choose
FIRST_DECAY = 1.0  # of the Bayesian warm-up, for a gentle start
FEW_ROWS_LM_DECAY = 0.01
LM_PATIENCE = 20
MIN_IMPROVEMENT = 0.005
MIN_PROGRESS = 1e-6
EXACT = 1e-13  # the loss, as a share of the targets' variance, at which a fit is as good as exact

# The methods that cannot choose a decay
FEW_ROWS_DECAY = 1e-3
START_DECAY = 1.0


def choose_width(rows: int, inputs: int, outputs: int) -> int:
    per_neuron = inputs + outputs + 1
    least = min(outputs + SPARE_NEURONS, max(WIDE_WEIGHTS // per_neuron, 2))
    return min(max(round(WEIGHTS_PER_ROOT_ROW * math.sqrt(rows) / per_neuron), least), MAX_WIDTH)


def choose_restart_count(rows: int) -> int:
    """Averaging gains less, and costs more, as the rows grow. Even numbers suit two cores."""
    return 6 if rows <= 2000 else 4 if rows <= 5000 else 2


def choose_steepnesses(template_network: Network, varying: Mask) -> list[float]:
    """The lengths of the first neurons' weights to try.

    Beside 1, that of Nguyen and Widrow, at which the neurons' linear regions just tile the inputs.
    """
    if not template_network.activation or template_network.activation[0] not in (
        "tanh",
        "logistic",
        "bipolar",
    ):
        return [1.0]
    steep = template_network.sizes[1] ** (1 / max(int(varying.sum()), 1)) / SPAN
    return [1.0, steep] if steep > STEEP else [1.0]


def initialise_network(
    template_network: Network,
    steepness: float,
    samples: Dataset,
    varying: Mask,
    random: np.random.Generator,
) -> Network:
    """A network that predicts the mean, and whose first neurons each turn at one of the rows."""
    net = Network(
        template_network.sizes,
        template_network.activation,
        template_network.output,
        seed=int(random.integers(2**63)),
    )
    last = net.layer(len(net.sizes) - 1)
    last[:] = 0.0
    if net.output == "softmax":
        shares = np.log1p(
            samples.sum_chunks(lambda chunk: (chunk.error_weights * chunk.y).sum(axis=0))
        )
        last[:, 0] = shares - shares.mean()
    if net.activation:
        biases, slopes = net.layer(1)[:, 0], net.layer(1)[:, 1:]
        slopes *= varying
        slopes *= steepness / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-300)
        rows = random.choice(
            samples.row_count, len(biases), replace=len(biases) > samples.row_count
        )
        biases[:] = -(slopes * samples.take_rows(rows).x).sum(axis=1)
    return net
