"""A mutated model file raises ValueError or loads as a working model."""

import json
from pathlib import Path

import numpy as np
import pytest

from nbtrain import load

FILES = sorted((Path(__file__).parent / "saved").glob("*-?.json"))
VALUES = [
    *(None, True, 0, -1, 1, 2, 10**30, 10**400, 0.5, -1e308, 1e308, 5e-324, np.nan, np.inf),
    *("", "nan", "1", "tanh", "softmax", "\ud800", [], [[]], [None], [1], [[1, 2]], {}, {"a": 1}),
]


def iterate_entries(node):
    """Yield each (container, key) recursively; for a list, only the first and last index."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else sorted({0, len(node) - 1}) * bool(node):
            yield node, key
            yield from iterate_entries(node[key])


def mutate_document(document, random):
    entries = list(iterate_entries(document))
    (node, key), (other, other_key) = (entries[n] for n in random.choice(len(entries), 2))
    match random.integers(8):
        case 0:
            del node[key]
        case 1:
            node[key] = json.loads(json.dumps(other[other_key]))
        case 2:
            node[key] = [node[key]] * random.integers(1, 3)
        case _:
            node[key] = VALUES[random.integers(len(VALUES))]
    return json.dumps(document).encode()


def mutate_bytes(content, random):
    start = random.integers(len(content))
    stop = start + random.integers(9)
    return (
        content[:start]
        + bytes(random.choice(list(b'09.e-[]{},:" \xff'), 1).tolist())
        + content[stop:]
    )


@pytest.mark.parametrize("seed", range(40))
def test_mutated_file_loads_or_raises_value_error(seed, tmp_path):
    random, path = np.random.default_rng(seed), tmp_path / "model.json"
    for saved in FILES * 4:
        content = saved.read_bytes()
        is_json = random.random() < 0.8
        path.write_bytes(
            mutate_document(json.loads(content), random)
            if is_json
            else mutate_bytes(content, random)
        )
        try:
            model = load(path)
        except ValueError as error:
            assert str(error).startswith(f"cannot load {path}: ")  # noqa: PT017
        else:
            assert_model_works(model, path)


@np.errstate(all="ignore")  # a weight may now be 1e308
def assert_model_works(model, path):
    x = np.ones((2, model.networks[0].sizes[0]))
    results = [model.predict(x), model.jacobian(x)]
    results += model.interval(x) if model.uncertainty else []
    results += [model.in_range(x)] if model.input_range else []
    assert {len(result) for result in results} == {2}
    model.save(path)
    assert repr(load(path)) == repr(model)
