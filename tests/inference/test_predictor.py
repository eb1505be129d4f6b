"""Neither the fast path for plain arrays nor the cached plan may change a prediction."""

import copy

import joblib
import numpy as np
import pytest

from nbtrain import Model, Network, Scaling
from tests import oracle

X = np.random.default_rng(0).normal(size=(211, 3))


def make_mixed_model():
    nets = [Network((3, 5, 2)), Network((3, 30, 4, 2), "softplus", "tanh"), Network((3, 2))]
    scalings = Scaling([1, 0, 5], [2, 1, 0]), Scaling([10, -10], [3, 0.5])
    return Model(nets, *scalings, bypass=Network((3, 2), seed=1))


def predict_with_oracle(model):
    center, scale = model.input_scaling.center, model.input_scaling.scale
    x = (X - center) / np.where(scale == 0, np.inf, scale)
    total = np.mean([oracle.compute_outputs(net, net.weights, x) for net in model.networks], axis=0)
    if model.bypass is not None:
        total += oracle.compute_outputs(model.bypass, model.bypass.weights, x)
    return model.output_scaling.center + model.output_scaling.scale * total


@pytest.mark.parametrize("rows", [1, 2, 9, 96, 97])
def test_prediction_is_independent_of_batch_size(rows):
    model = make_mixed_model()
    full_batch = model.predict(X)
    oracle.assert_close(full_batch, predict_with_oracle(model), 1e-14)
    parts = [model.predict(X[first : first + rows]) for first in range(0, len(X), rows)]
    np.testing.assert_array_equal(np.vstack(parts), full_batch)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x, 2, axis=0)[::2],
        lambda x: np.frombuffer(b"-" + x.tobytes(), offset=1).reshape(x.shape),
    ],
)
def test_prediction_is_independent_of_array_layout(convert):
    for predictor in make_mixed_model(), Network((3, 4, 1)):
        np.testing.assert_array_equal(predictor.predict(convert(X)), predictor.predict(X))


@pytest.mark.parametrize(("value", "description"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_non_finite_input_is_reported_in_constant_column(value, description):
    x = X.copy()
    x[200, 2] = value
    for predictor in make_mixed_model(), Network((3, 4, 1)):
        with pytest.raises(ValueError, match=f"row 200, column 2 is {description}"):
            predictor.predict(x)


def test_huge_inputs_are_finite():
    assert Network((1, 1), weights=[0, 1]).predict([1e300]).tolist() == [[1e300]]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("networks", [Network((2, 2))], "input_scaling has 3 columns, but the networks 2"),
        ("networks", [], "one or more"),
        ("output_scaling", Scaling([0] * 9, [1] * 9), "output_scaling has 9 columns"),
        ("bypass", Network((3, 1)), "bypass must be a linear Network"),
    ],
)
def test_assigned_attribute_of_wrong_size_is_rejected(name, value, message):
    model = make_mixed_model()
    model.predict(X)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.predict(X)


def test_scaling_attributes_are_read_only():
    with pytest.raises(AttributeError, match="make a new Scaling"):
        make_mixed_model().input_scaling.center = np.zeros(2)


def reload_with_joblib(model, directory):
    joblib.dump(model, directory / "model")
    return joblib.load(directory / "model")


@pytest.mark.parametrize(
    "copy_model", [lambda m, _: m, lambda m, _: copy.deepcopy(m), reload_with_joblib]
)
@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.networks[1].layer(2).fill(0.1),
        lambda model: setattr(model.bypass, "weights", np.ones(8)),
        lambda model: setattr(model, "bypass", None),
        lambda model: setattr(model, "networks", [model.networks[0]]),
        lambda model: setattr(model, "input_scaling", Scaling([3, 3, 3], [1, 2, 3])),
        lambda model: model.output_scaling.scale.fill(7),
    ],
)
def test_model_mutation_invalidates_cached_plan(change, copy_model, tmp_path):
    model = make_mixed_model()
    before = model.predict(X)
    model = copy_model(model, tmp_path)
    change(model)
    oracle.assert_close(model.predict(X), predict_with_oracle(model), 1e-14)
    assert (model.predict(X) != before).any()
