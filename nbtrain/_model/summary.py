"""The text that a model prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nbtrain._inference.network import Network

from .parts import ModelParts

_MAX_LIST_ITEMS = 12


def summarize_model(model: ModelParts) -> str:
    inputs, *_, outputs = model.networks[0].sizes
    result = _format_count(outputs, "output") if model.classes is None else f"{outputs} classes"
    lines = [f"  {label:<22}{text}" for label, text in _list_fields(model)]
    return "\n".join([f"nbtrain.Model: {_format_count(inputs, 'input')} -> {result}", *lines])


def _list_fields(model: ModelParts) -> Iterator[tuple[str, str]]:
    if model.input_names is not None:
        yield "inputs", _format_list(model.input_names)
    if model.classes is not None:
        yield "classes", _format_list(model.classes.tolist())
    elif model.output_names is not None:
        yield "outputs", _format_list(model.output_names)

    names = model.input_names or range(len(model.input_scaling.scale))
    if constant := [n for n, s in zip(names, model.input_scaling.scale, strict=True) if s == 0]:
        yield "ignored as constant", _format_list([f"input {name}" for name in constant])

    descriptions = Counter(map(_describe_network, model.networks))
    networks = " and ".join(
        f"{count} x {description}" for description, count in descriptions.items()
    )
    yield "networks", networks + ("" if model.bypass is None else ", and a linear bypass")
    drift = [] if model.uncertainty is None else model.uncertainty.drift.tolist()
    if any(drift):
        yield "recalibrated", f"from an RMSE of {_format_list([f'{size:.3g}' for size in drift])}"
    elif model.effective_parameters is not None:  # which exclude a recalibration's first stage
        weights = len(model.networks[0].weights)
        yield "effective parameters", f"{model.effective_parameters:.1f} of a network's {weights}"
    if model.validation_error is not None and model.classes is not None:
        yield "validation error", f"{model.validation_error[0]:.1%} of rows misclassified"
    elif model.validation_error is not None:
        yield "validation RMSE", _format_list([f"{error:.3g}" for error in model.validation_error])
    if model.noise is not None:
        yield "noise", _format_list([f"{noise:.3g}" for noise in model.noise])
    if model.results:
        statuses = Counter(result.status.name for result in model.results)
        endings = ", ".join(f"{name} ({count})" for name, count in statuses.items())
        iterations = sorted(result.iterations for result in model.results)
        span = " to ".join(map(str, dict.fromkeys([iterations[0], iterations[-1]])))
        yield "training", f"{span} iterations, ended by {endings}"


def _describe_network(net: Network) -> str:
    activations = "/".join(dict.fromkeys(net.activation or ["linear"]))
    return f"{'-'.join(map(str, net.sizes))} {activations}"


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _format_list(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:_MAX_LIST_ITEMS])) + ", ..." * (len(items) > _MAX_LIST_ITEMS)
