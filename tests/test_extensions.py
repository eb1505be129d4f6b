"""Each file under extensions/ is added to its package, and no other source is changed."""

import importlib
import sys

import numpy as np
import pytest

import nbtrain
from nbtrain._cli import main
from nbtrain._export import EXPORTERS
from nbtrain._export.kernel_source import make_kernel_unit
from nbtrain._preprocessing.scaling import make_scaling
from nbtrain._preprocessing.transforms import TRANSFORMS
from nbtrain._training.methods.base import METHODS
from tests import oracle
from tests.export.c_model.test_export import CompiledModel
from tests.export.tools import require_programs
from tests.processes import ROOT

EXTENSIONS = ROOT / "tests/extensions"
PACKAGES = {
    "solvers": "nbtrain.kernels.solvers",
    "methods": "nbtrain._training.methods",
    "transforms": "nbtrain._preprocessing.transforms",
    "exporters": "nbtrain._export",
}
X = np.random.default_rng(0).uniform(0.5, 4, (200, 2))


@pytest.fixture(scope="module", autouse=True)
def install_extensions():
    with pytest.MonkeyPatch.context() as monkeypatch:
        for directory, name in PACKAGES.items():
            package = importlib.import_module(name)
            monkeypatch.setattr(
                package, "__path__", [*package.__path__, str(EXTENSIONS / directory)]
            )
        yield
    for registry, name in (
        (METHODS, "barzilai-borwein"),
        (TRANSFORMS, "decibels"),
        (EXPORTERS, "listing"),
    ):
        registry._values.pop(name, None)
    for path in EXTENSIONS.glob("*/*.py"):
        sys.modules.pop(f"{PACKAGES[path.parent.name]}.{path.stem}", None)


@pytest.mark.usefixtures("backend")
def test_new_method_reaches_least_squares_solution():
    net, y = nbtrain.Network((2, 1)), np.sin(X).sum(axis=1)
    nbtrain.train(net, X, y, "barzilai-borwein")
    oracle.assert_close(net.weights, np.linalg.lstsq(np.c_[np.ones(200), X], y)[0], 1e-7)


def test_new_method_fits_a_model_and_transpiles():
    y = np.sin(X).sum(axis=1)
    model = nbtrain.fit(X, y, method="barzilai-borwein", restarts=1)
    assert np.std(model.predict(X) - y) < 0.1 * np.std(y)
    assert make_kernel_unit().resolve_symbol("secant_train").role == "function"


def make_transformed_model():
    fitted = nbtrain.fit(X, np.c_[X.prod(axis=1), X[:, 0]], max_iter=5)
    return nbtrain.Model(
        fitted.networks[:1],
        make_scaling([2, 3], [1, 2], [None, "decibels"]),
        make_scaling([5, 1], [3, 2], ["decibels", None]),
        uncertainty=fitted.uncertainty,
    )


def predict_with_oracle(model, x):
    [net] = model.networks
    z = (np.c_[x[:, 0], 10 * np.log10(x[:, 1])] - [2, 3]) / [1, 2]
    y = [5, 1] + [3, 2] * oracle.compute_outputs(net, net.weights, z)
    return np.c_[10 ** (y[:, 0] / 10), y[:, 1]]


def differentiate_with_oracle(model, x):
    return np.stack([predict_with_oracle(model, x + 1e-30j * s).imag / 1e-30 for s in np.eye(2)], 2)


def test_new_transform_is_applied_differentiated_and_saved(tmp_path):
    model = make_transformed_model()
    expected = predict_with_oracle(model, X)
    oracle.assert_close(model.predict(X), expected, 1e-13)
    oracle.assert_close(model.jacobian(X), differentiate_with_oracle(model, X), 1e-12)
    oracle.assert_close(model.input_scaling.invert(model.input_scaling.apply(X)), X, 1e-14)
    low, high = model.interval(X)
    assert (low < high)[:, 0].all()
    oracle.assert_close(np.sqrt(low * high)[:, 0], expected[:, 0], 1e-12)
    model.save(tmp_path / "model.json")
    assert (nbtrain.load(tmp_path / "model.json").predict(X) == model.predict(X)).all()
    with pytest.raises(ValueError, match=r"column 1 has the value -2\.0, outside .* decibels"):
        model.predict([[1, -2]])


@require_programs("gcc")
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
def test_new_transform_is_exported_to_c(precision, tolerance, tmp_path):
    model = make_transformed_model()
    call = CompiledModel(model, tmp_path, precision)
    oracle.assert_close(call("predict", X, 2), predict_with_oracle(model, X), tolerance)
    oracle.assert_close(call("jacobian", X, 2, 2), differentiate_with_oracle(model, X), tolerance)
    oracle.assert_close(call("scale_outputs", X, 2), model.output_scaling.apply(X), tolerance)


def test_new_exporter_is_available_on_the_command_line(tmp_path):
    model_path, out = tmp_path / "model.json", tmp_path / "listing.txt"
    make_transformed_model().save(model_path)
    assert main(["export", str(model_path), "--format", "listing", "--out", str(out)]) == 0
    expected = "ApplyTransform Normalize NetworkSum Denormalize InvertTransform"
    assert out.read_text("utf-8") == expected
