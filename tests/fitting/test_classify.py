import numpy as np
import pandas as pd
import pytest
from scipy.optimize import root
from scipy.special import softmax

from nbtrain import LM, Network, fit, train

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1200, 2))
CODES = np.digitize(np.hypot(*X.T), [0.8, 1.5])  # rings
NAMES = np.array(["inner", "middle", "outer"])[CODES]


def test_concentric_rings_are_classified():
    model = fit(X[:300], NAMES[:300], hidden=8)
    probabilities = model.predict_proba(X[300:])
    assert np.mean(model.predict(X[300:]) == NAMES[300:]) > 0.95
    assert model.classes[probabilities.argmax(axis=1)].tolist() == model.predict(X[300:]).tolist()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert 0 < model.validation_error[0] < 0.1


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (NAMES.tolist(), "auto"),
        (NAMES[:, None], "auto"),
        (NAMES.astype(bytes), "auto"),
        (CODES.astype(str), "auto"),
        (CODES > 0, "auto"),
        (pd.Series(NAMES), "auto"),
        (pd.Series(CODES > 0, dtype="boolean"), "auto"),
        (pd.Categorical(CODES * 7), "auto"),
        (pd.DataFrame({"ring": pd.Categorical(NAMES)}), "auto"),
        (CODES - 1, "classify"),
        (CODES / 2, "classify"),
        (CODES.astype("datetime64[D]"), "classify"),
        (np.array([1, "a", 2.5], object)[CODES], "classify"),
    ],
)
def test_predicted_labels_keep_type_and_shape(y, task):
    predicted = fit(X, y, task=task, hidden=6, restarts=1, max_iter=15).predict(X)
    assert predicted.shape == np.shape(y)
    assert np.mean(predicted == np.asarray(y)) > 0.9


def test_numeric_targets_default_to_regression_and_task_overrides_bools():
    assert fit(X, CODES, max_iter=0).classes is None
    assert fit(X, CODES > 0, task="regress", max_iter=0).classes is None


@pytest.mark.parametrize("missing_value", [None, np.nan, pd.NA])
def test_row_with_missing_label_is_dropped(missing_value):
    y = pd.Series([missing_value] * 10 + NAMES[10:100].tolist(), dtype=object)
    expected = fit(X[10:100], NAMES[10:100], max_iter=5).predict_proba(X)
    for labels in y, y.tolist(), np.ma.array(y.fillna("masked").to_numpy(), mask=y.isna()):
        np.testing.assert_array_equal(fit(X[:100], labels, max_iter=5).predict_proba(X), expected)


def test_classifier_without_hidden_layer_matches_logistic_regression():
    y, weights = np.digitize(X @ [1, 2] + RANDOM.normal(size=1200), [-1, 1]), 1 + X[:, 0] ** 2
    design = np.c_[X, np.ones(len(X))]

    def compute_probabilities(w):
        return softmax(design @ np.c_[np.zeros(3), w.reshape(3, 2)], axis=1)

    def compute_score(w):
        return (design.T * weights @ (compute_probabilities(w) - np.eye(3)[y]))[:, 1:].ravel()

    expected = compute_probabilities(root(compute_score, np.zeros(6), method="lm", tol=1e-12).x)
    model = fit(X, y, task="classify", hidden=(), regularize=None, sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_rare_classes_are_learned():
    y = np.repeat(["common", "rare", "single"], [990, 10, 1])
    x = X[:1001] + np.repeat([[0, 0], [8, 0], [0, -20]], [990, 10, 1], axis=0)
    model = fit(x, y, hidden=5)
    assert model.predict(x).tolist() == y.tolist()
    assert all(np.isfinite(result.history["validation_loss"]).all() for result in model.results)


@pytest.mark.parametrize("seed", range(5))
def test_classifier_learns_xor(seed):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [False, True, True, False]
    assert fit(x, y, seed=seed).predict_proba(x)[:, 1] == pytest.approx(np.float64(y), abs=0.05)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 1200, {}, "needs two classes, but y has 1 class"),
        (np.c_[NAMES, NAMES], {}, "must be one column of labels"),
        (["?", *X[1:, 0].round(1).astype(str)], {}, "y is text, but looks like numbers"),
        ([*X[1:, 0], "?"], {}, r"y at row 1199, column 0 is '\?' \(text\)"),
        (X[:, 0], {"task": "classify"}, "1200 classes in 1200 rows"),
        (NAMES, {"task": "regress"}, r"y at row 0, column 0 is .* \(text\)"),
        (NAMES, {"validation": (X[:2], ["inner", "new"])}, "validation y at row 1 is 'new'"),
        (NAMES, {"bypass": True}, "bypass=True needs"),
        (NAMES, {"method": LM(geodesic=True)}, "geodesic=True needs squared errors"),
        (NAMES, {"sample_weight": [[1, 2, 3]]}, "one weight for each row"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(X, y, **options)


def test_a_softmax_needs_rows_of_probabilities():
    net = Network((2, 2), output="softmax")
    with pytest.raises(ValueError, match=r"Y at row 1 sums to 2\.0"):
        train(net, X[:2], [[0, 1], [1, 1]])
    with pytest.raises(ValueError, match="two or more classes"):
        Network((2, 1), output="softmax")
    with pytest.raises(ValueError, match="activation must be one of"):
        Network((2, 2, 2), "softmax")
