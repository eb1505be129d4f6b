import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from nbtrain import fit
from nbtrain.estimators import EXPECTED_FAILED_CHECKS, Classifier, Regressor
from tests.processes import run_python

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["a", "b"])
Y = X["a"] * X["b"]


CHECKS = [
    pair
    for estimator in (Regressor(), Classifier())
    for pair in estimator_checks_generator(estimator)
    if pair[1].func.__name__ not in EXPECTED_FAILED_CHECKS
]


@pytest.mark.parametrize(
    ("estimator", "check"), CHECKS, ids=lambda v: getattr(v, "func", type(v)).__name__
)
def test_scikit_learn_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "y"), [(Regressor(), Y), (Classifier(), np.where(Y > 0, "+", "-"))]
)
def test_grid_search_over_pipeline_selects_hidden_layer(estimator, y):
    grid = {f"{type(estimator).__name__.lower()}__hidden": [(), 6]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid, cv=3).fit(X, y)
    assert list(search.best_params_.values()) == [6]
    assert search.best_score_ > 0.85


def test_estimator_parameters_match_fit_options():
    options = set(inspect.signature(fit).parameters) - {"X", "y", "task", "start", "sample_weight"}
    assert set(Regressor().get_params()) == options | {"random_state"}
    model = Regressor(4, seed=3, max_iter=9).fit(X, Y, X["a"] ** 2).model_
    expected = fit(X, Y, hidden=4, seed=3, max_iter=9, sample_weight=X["a"] ** 2).predict(X)
    np.testing.assert_array_equal(model.predict(X[["b", "a"]]), expected)


def test_random_state_is_alias_of_seed():
    def fit_and_predict(**options):
        return Regressor(2, max_iter=3, **options).fit(X, Y).predict(X).tolist()

    assert fit_and_predict(random_state=3) == fit_and_predict(seed=3) != fit_and_predict()
    assert fit_and_predict(random_state=np.random.RandomState(1)) != fit_and_predict()
    with pytest.raises(ValueError, match="not both"):
        fit_and_predict(seed=1, random_state=2)


def test_a_sparse_table_is_made_dense_unless_it_is_huge():
    codes = np.arange(120)[:, None] % 8
    pipeline = make_pipeline(OneHotEncoder(), Regressor()).fit(codes, np.sin(codes[:, 0]))
    np.testing.assert_allclose(pipeline.predict(codes), np.sin(codes[:, 0]), atol=1e-4)
    with pytest.raises(ValueError, match="limit of 2 GiB"):
        Regressor().fit(sparse.csr_array((120, 10**8)), Y)


def test_names_and_intervals_match_underlying_model():
    regressor = Regressor(2, max_iter=3).fit(X, Y.rename("ab"), sample_weight=2.0)
    assert regressor.model_.output_names == ("ab",)
    np.testing.assert_array_equal(regressor.interval(X, 0.5), regressor.model_.interval(X, 0.5))


def test_validation_data_must_pass_through_the_pipeline():
    raw = X.to_numpy() + 1000
    with pytest.raises(ValueError, match="transformed alike"):
        make_pipeline(StandardScaler(), Regressor(validation=(raw[:20], Y[:20]))).fit(raw, Y)
    with config_context(enable_metadata_routing=True):
        last = Regressor().set_fit_request(X_val=True, y_val=True)
        pipeline = Pipeline([("scale", StandardScaler()), ("net", last)], transform_input=["X_val"])
        pipeline.fit(raw[20:], Y[20:], X_val=raw[:20], y_val=Y[:20])
    assert last.model_.validation_error < 0.1 * Y.std()


def test_validation_columns_are_checked_as_at_predict():
    with pytest.raises(ValueError, match="same order"):
        Regressor(validation=(X[["b", "a"]], Y)).fit(X, Y)


def test_without_scikit_learn_the_error_names_the_extra():
    script = "import sys; sys.modules['sklearn'] = None; import nbtrain\n"
    script += "try: nbtrain.estimators\nexcept ImportError as error: print(error)"
    assert "nbtrain[sklearn]" in run_python("-c", script)


def test_unknown_parameter_names_the_estimator():
    with pytest.raises(TypeError, match=r"Regressor\(\): .* 'width'"):
        Regressor(width=3)


def test_subclass_with_fewer_parameters_fits():
    class LinearRegressor(Regressor):
        def __init__(self):
            super().__init__(hidden=())

    x = np.arange(9.0)[:, None]
    assert LinearRegressor().fit(x, 2 * x[:, 0]).predict([[10]]) == pytest.approx(20)
