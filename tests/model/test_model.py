import pickle
import re

import numpy as np
import pandas as pd
import pytest

from nbtrain import Model, Network, Scaling, fit
from tests import oracle
from tests.processes import ROOT

X = np.linspace(0, 1, 9)


@pytest.mark.parametrize("y", [X, X[:, None], np.c_[X, X]])
def test_predictions_are_shaped_like_y(y):
    model = fit(X, y, max_iter=2)
    assert model.predict(X).shape == y.shape
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_scalar_input_is_one_sample():
    assert Model([Network((1, 1), weights=[1, 2])]).predict(1.5).tolist() == [[4]]


def test_a_scaling_takes_data_as_fit_does():
    scaling = fit(X, X, max_iter=0).input_scaling
    scaled = scaling.apply(X.tolist())
    np.testing.assert_allclose(scaled, (X - X.mean()) / X.std(), atol=1e-15)
    np.testing.assert_allclose(scaling.invert(scaled), X, atol=1e-15)
    with pytest.raises(ValueError, match="raw must have 2 columns"):
        Scaling([0, 0], [1, 1]).apply(X[:, None])


def test_constructed_model_scales_and_averages():
    lines = [Network((1, 1), weights=[1, 2]), Network((1, 1), weights=[3, 6])]
    assert Model(lines).predict([5]).tolist() == [[22]]
    model = Model(lines, input_scaling=Scaling([1], [2]), output_scaling=Scaling([100], [10]))
    assert model.predict([5]).tolist() == [[200]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: Model(net), "must be a list of Network"),
        (lambda net: Model([]), "one or more"),
        (lambda net: Model([net, Network((3, 2))]), "the same inputs and outputs"),
        (lambda net: Model([net], input_scaling=(0, 1)), "must be a Scaling"),
        (lambda net: Model([net], output_scaling=Scaling([0], [1])), "output_scaling has 1 col"),
        (lambda net: Model([net], input_names=["a"]), "1 names for 2 inputs"),
        (lambda net: Model([net], flat_output=True), "needs one output"),
        (lambda net: Model([net]).predict([[1, np.nan]]), "X at row 0, column 1 is NaN"),
        (lambda net: Model([net]).predict(np.ones((4, 3))), "X must have 2 columns"),
        (lambda net: Model([net], bypass=Network((2, 3, 2))), "bypass must be a linear Network"),
        (
            lambda net: Model([net], classes=["a", "b"]),
            "classes need networks with output='softmax'",
        ),
        (
            lambda net: Model([Network((2, 2), output="softmax")], classes=[1, 1]),
            "2 distinct labels",
        ),
        (lambda net: Model([net], input_range=([0, 1], [1, 0])), "input 1 has low above high"),
        (lambda net: Model([net]).predict_proba([[1, 2]]), "needs a classifier"),
        (lambda net: Model([net]).interval([[1, 2]]), "has no uncertainty"),
        (lambda net: Model([net]).interval([[1, 2]], 95), "level must be above 0 and below 1"),
        (lambda net: Model([net]).in_range([[1, 2]]), "has no input_range"),
        (lambda net: Scaling([0, 0], [1]), "scale must be a vector of length 2"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(Network((2, 2)))


@pytest.mark.parametrize("is_classifier", [False, True])
def test_the_jacobian_is_in_raw_units(is_classifier):
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 3)) * [1, 100, 0] + [0, 5000, 7]
    y = np.c_[np.sin(x[:, 0]) * x[:, 1], 1e-3 * x[:, 0] ** 2]
    model = fit(x, x[:, 0] > 0 if is_classifier else y, max_iter=10)
    function = model.predict_proba if is_classifier else model.predict
    expected = oracle.compute_central_differences(
        lambda step: function(x + step * [1, 100, 1]).T, np.zeros(3)
    )
    np.testing.assert_allclose(
        model.jacobian(x) * [1, 100, 1], expected, rtol=1e-4, atol=1e-7 * np.abs(expected).max()
    )
    assert not model.jacobian(x)[:, :, 2].any()


def test_in_range_uses_bounds_of_rows_with_nonzero_weight():
    model = fit(np.c_[X, -X], X, sample_weight=X < 1, max_iter=0)
    rows = [[0, 0], [0.875, -0.875], [0.9, -0.5], [0.5, 1e-9]]
    assert model.in_range(rows).tolist() == [True, True, False, False]


@pytest.mark.parametrize("member", ["predict", "jacobian", "in_range", "interval"])
def test_columns_are_matched_by_name(member):
    table = pd.DataFrame({"a": X, "b": X**2})
    call = getattr(fit(table, np.sin(3 * X), max_iter=3), member)
    np.testing.assert_array_equal(call(table.assign(note="x")[["note", "b", "a"]]), call(table))
    with pytest.raises(ValueError, match="X has no column 'b'"):
        call(table[["a"]])
    assert np.size(call(table[:0])) == 0


def test_a_bypass_is_added_to_the_mean():
    nets = [Network((1, 1), weights=[1, 2]), Network((1, 1), weights=[3, 6])]
    model = Model(nets, bypass=Network((1, 1), weights=[0, 100]))
    assert (model.predict([5]).item(), model.jacobian([5]).item()) == (522, 104)


def test_a_classifier_averages_probabilities():
    nets = [Network((1, 2), output="softmax", weights=[0, 0, z, 0]) for z in (-1000, 1, 1, 1)]
    model = Model(nets, classes=["no", "yes"])
    assert model.predict_proba([0])[0, 1] == pytest.approx(0.75 / (1 + np.exp(-1)))
    assert model.predict([0]).tolist() == ["yes"]


def test_a_model_prints_a_summary():
    x = pd.DataFrame({"load": np.linspace(0, 3, 50)})
    model = fit(x, np.sin(3 * x["load"]).rename("strain"), hidden=4, restarts=2)
    for fragment in "1 input -> 1 output", "load", "strain", "2 x 1-4-1 tanh", "bypass", "noise":
        assert fragment in str(model)
    assert f"validation RMSE       {model.validation_error[0]:.3g}" in repr(model)


def test_documented_matlab_import_matches_fitnet():
    """fitnet's arithmetic, written out: mapminmax to [-1, 1], tansig, and the reverse mapping."""
    random, page = np.random.default_rng(0), (ROOT / "docs/matlab.md").read_text("utf-8")
    IW, b1, LW, b2 = (random.normal(size=shape) for shape in [(4, 3), (4, 1), (2, 4), (2, 1)])
    xmin, tmin = random.normal(size=(3, 1)), random.normal(size=(2, 1))
    xmax, tmax = xmin + random.uniform(1, 99, (3, 1)), tmin + random.uniform(1, 99, (2, 1))
    x = random.uniform(xmin, xmax, (3, 20))  # a column for each sample
    hidden = 2 / (1 + np.exp(-2 * (IW @ (2 * (x - xmin) / (xmax - xmin) - 1) + b1))) - 1
    expected = (LW @ hidden + b2 + 1) * (tmax - tmin) / 2 + tmin

    saved = {"IW": IW, "b1": b1, "LW": LW, "b2": b2}
    saved |= {"xoffset": xmin, "xgain": 2 / (xmax - xmin), "xymin": np.array([[-1]])}
    saved |= {"toffset": tmin, "tgain": 2 / (tmax - tmin), "tymin": np.array([[-1]])}
    names = {}
    exec(re.search(r"```python\n(import[^`]*def from_matlab.*?)```", page, re.DOTALL)[1], names)
    model = names["from_matlab"](saved)
    np.testing.assert_allclose(model.predict(x.T), expected.T, rtol=1e-12)
    getwb = np.concatenate([part.ravel("F") for part in (b1, IW, b2, LW)])
    assert sorted(getwb) == sorted(model.networks[0].weights)
    assert (getwb != model.networks[0].weights).any()
