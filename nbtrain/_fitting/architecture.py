"""The template network of `fit`, which has the sizes and activations of all its networks."""

from nbtrain._inference.network import Network, validate_shape
from nbtrain._model.model import Model
from nbtrain._training.methods.base import make_solver
from nbtrain._utils.validation import is_auto

from . import recipe
from .config import FitConfig
from .problem import Problem


def make_template_network(problem: Problem, config: FitConfig) -> Network:
    if config.start is not None:
        return _get_start_network(config.start, config)
    input_count, output_count = problem.dataset.input_count, problem.dataset.output_count
    hidden, activation = config.hidden, config.activation
    if hidden == "auto":
        hidden = (recipe.choose_width(problem.point_count, input_count, output_count),)
    if not hidden and activation not in ("auto", "tanh", "linear", (), []):
        raise ValueError(f"activation={activation!r} needs a hidden layer, but hidden is ()")
    sizes, output = (input_count, *hidden, output_count), problem.task.output_activation
    activation = "tanh" if is_auto(activation) else activation
    shape = validate_shape(sizes, activation, output)
    make_solver(config.method, shape)  # refuses a network that is too large, before it is allocated
    return Network(sizes, activation, output)


def _get_start_network(start: Model, config: FitConfig) -> Network:
    """Raise ValueError if another option contradicts `start`."""
    net = start.networks[0]
    if len({(n.sizes, n.activation, n.output, n.gain) for n in start.networks}) > 1:
        raise ValueError("the networks of start must all have the same sizes and activations")
    names = config.activation
    names = (names,) * len(net.activation) if isinstance(names, str) else names
    matches = {
        "hidden": config.hidden == net.sizes[1:-1],
        "activation": names in (net.activation, list(net.activation)),
        "restarts": config.restarts == len(start.networks),
        "bypass": config.bypass == (start.bypass is not None),
    }
    for name, is_match in matches.items():
        if not (is_match or is_auto(value := getattr(config, name))):
            raise ValueError(f"{name}={value!r} differs from start, whose networks are kept")
    return net
