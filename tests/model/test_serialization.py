import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nbtrain import Model, Network, Scaling, fit, load
from tests.processes import run_python

SAVED = Path(__file__).parent / "saved"
X = np.random.default_rng(0).normal(size=(40, 2))
TABLE = pd.DataFrame(X, columns=['µm "a"\n', 7])
MODEL_FACTORIES = {
    "regression": lambda: fit(
        TABLE, pd.DataFrame({"p": np.sin(2 * X[:, 0]), ("q", 1): X[:, 1] ** 2}), hidden=3
    ),
    "bfgs": lambda: fit(X, X[:, 0] ** 2, method="bfgs", hidden=(3, 2), max_iter=5),
    "labels": lambda: fit(X, np.where(X[:, 0] > 0, "nan", "é"), hidden=2, max_iter=5),
    "bools": lambda: fit(X, X[:, 0] > 0, hidden=(), max_iter=5),
    "parts": lambda: Model(
        [Network((2, 2, 1), "bipolar", gain=0.3)], Scaling([1e-310, -0.0], [1e300, 0])
    ),
}


def dump_state(value):
    """Return the complete state of a model, with each number's exact representation."""
    if isinstance(value, np.ndarray | list | tuple):
        return [
            dump_state(item)
            for item in (value.tolist() if isinstance(value, np.ndarray) else value)
        ]
    if isinstance(value, Network):
        return repr(value), dump_state(value.weights)
    if hasattr(value, "__dict__") and not isinstance(value, int):
        value = value.__getstate__()
    if isinstance(value, dict):
        return {name: dump_state(item) for name, item in value.items()}
    return repr(value)


@pytest.fixture
def model_path(tmp_path):
    MODEL_FACTORIES["regression"]().save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("kind", MODEL_FACTORIES)
def test_round_trip_preserves_all_state(kind, tmp_path):
    model = MODEL_FACTORIES[kind]()
    model.save(tmp_path / "model.json")
    json.loads((tmp_path / "model.json").read_text(), parse_constant=pytest.fail)
    for restored in load(str(tmp_path / "model.json")), pickle.loads(pickle.dumps(model)):
        assert dump_state(restored) == dump_state(model)
        np.testing.assert_array_equal(restored.predict(X), model.predict(X), strict=True)


def test_a_new_process_predicts_the_same(model_path):
    script = (
        "import nbtrain; "
        f"print(nbtrain.load({str(model_path)!r}).interval({X.tolist()})[1].tolist())"
    )
    assert run_python("-c", script).strip() == str(
        MODEL_FACTORIES["regression"]().interval(X)[1].tolist()
    )


@pytest.mark.parametrize("name", ["regression", "classifier"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_format_version_loads_without_loss(name, version, tmp_path):
    """These files are never rewritten. Their expected predictions were saved with them."""
    saved = SAVED / f"{name}-{version}.json"
    model = load(saved)
    expected = json.loads((SAVED / "expected.json").read_text())
    for member, values in expected[name].items():
        np.testing.assert_allclose(getattr(model, member)(expected["inputs"]), values, rtol=1e-12)
    model.save(tmp_path / "again.json")
    old, new = (json.loads(p.read_text()) for p in (saved, tmp_path / "again.json"))
    assert select_common_keys(new, old) == old | {"version": new["version"]}


def select_common_keys(new, old):
    """Return `new` without the keys that are absent from `old`."""
    return (
        {key: select_common_keys(new[key], old[key]) for key in old}
        if isinstance(old, dict)
        else new
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reformatted_and_reencoded_file_loads(model_path, encoding):
    expected = dump_state(load(model_path))
    text = json.dumps(
        json.loads(model_path.read_text()), indent=1, ensure_ascii=False, sort_keys=True
    )
    model_path.write_text(text, encoding, newline="\r\n")
    assert dump_state(load(model_path)) == expected


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda d: d.update(version=4), "format version 4.*Install a newer nbtrain"),
        (lambda d: d.pop("format"), "not an nbtrain model"),
        (lambda d: d.pop("bypass"), "the key 'bypass' is missing"),
        (lambda d: d.update(extra=1), "the key 'extra' is unknown"),
        (lambda d: d.update(output_scaling=None), "in output_scaling: expected an object"),
        (lambda d: d.update(networks=[]), "networks must be one or more"),
        (lambda d: d.update(input_names=["a"]), "1 names for 2 inputs"),
        (
            lambda d: d["networks"][0]["weights"].pop(),
            "in networks: weights must be a vector of length 17",
        ),
        (lambda d: d["networks"][0].update(weights=None), "in networks: expected a list"),
        (
            lambda d: d["networks"][0].update(weights=[np.nan] * 17),
            "weights at row 0, column 0 is NaN",
        ),
        (lambda d: d["networks"][0].update(sizes=[2, 10**12, 2]), "exceed the limit"),
        (lambda d: d["networks"][0].update(output="__import__('os')"), "output must be one of"),
        (lambda d: d["uncertainty"].update(noise=[-1, 1]), "noise must be at least 0"),
        (lambda d: d["results"][0].update(status=3), "in results: status must be one of"),
    ],
)
def test_corrupt_file_error_names_cause(model_path, corrupt, message):
    document = json.loads(model_path.read_text())
    corrupt(document)
    model_path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"cannot load .*model.json: .*{message}"):
        load(model_path)


def test_truncated_or_non_json_file_is_rejected(model_path):
    file_content = model_path.read_bytes()
    for content in b"", file_content[:100], file_content[:-3], pickle.dumps(load(model_path)):
        model_path.write_bytes(content)
        with pytest.raises(ValueError, match="truncated, or is not JSON"):
            load(model_path)


def test_full_disk_keeps_existing_file(model_path):
    before = model_path.read_bytes()
    script = f"""
import nbtrain, resource
model = nbtrain.load({str(model_path)!r})
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
try: model.save({str(model_path)!r})
except OSError as error: print(error)"""
    assert str(model_path) in run_python("-c", script)
    assert (model_path.read_bytes(), os.listdir(model_path.parent)) == (before, ["model.json"])


def test_saving_keeps_a_link_and_the_permissions(model_path):
    model_path.chmod(0o640)
    (link := model_path.with_name("link.json")).symlink_to(model_path)
    MODEL_FACTORIES["parts"]().save(link)
    assert (link.is_symlink(), model_path.stat().st_mode & 0o777, load(model_path).results) == (
        True,
        0o640,
        [],
    )


def test_non_json_labels_are_rejected(model_path):
    before = model_path.read_bytes()
    model = fit(X, (X[:, 0] > 0).astype("datetime64[D]"), task="classify", max_iter=1)
    with pytest.raises(TypeError, match=r"cannot save classes: .* Use pickle"):
        model.save(model_path)
    assert model_path.read_bytes() == before
