"""pandas, Polars and PyArrow give the model that the equivalent NumPy arrays give."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from nbtrain import fit
from nbtrain.estimators import Classifier, Regressor

A, B = np.random.default_rng(0).random((2, 60))
Y = A + B**2
OPTIONS = {"hidden": 2, "restarts": 1, "max_iter": 3}
DAYS = np.arange(60) * 7 % 60
MILLISECONDS = 1_700_000_000_000 + 1250 * DAYS
CODES = (3 * A).astype(int) * 10

NULLABLE_DTYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint8(): pd.UInt8Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.float32(): pd.Float32Dtype(),
    pa.float64(): pd.Float64Dtype(),
    pa.string(): pd.StringDtype(),
}
LIBRARIES = {
    "pyarrow": lambda table: table,
    "pyarrow batch": lambda table: table.to_batches()[0],
    "polars": pl.DataFrame,
    "pandas": lambda table: table.to_pandas(),
    "pandas nullable": lambda table: table.to_pandas(types_mapper=NULLABLE_DTYPES.get),
    "pandas arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}
TIMESTAMPS = pa.array(MILLISECONDS, pa.timestamp("ms"))
# Each column, and the numbers that it stands for
COLUMNS = {
    "float32": (pa.array(DAYS / 4, pa.float32()), DAYS / 4),
    "uint8": (pa.array(DAYS, pa.uint8()), DAYS),
    "large int64": (pa.array(DAYS * 2**55 + 1), (DAYS * 2**55 + 1).astype(float)),
    "boolean": (pa.array(A > 0.5), 1.0 * (A > 0.5)),
    "decimal": (pa.array([Decimal(int(day)) / 4 for day in DAYS]), DAYS / 4),
    "date": (
        pa.array([datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in DAYS]),
        DAYS * 86400,
    ),
    "time of day": (pa.array([datetime.time(1, int(day)) for day in DAYS]), 3600 + 60 * DAYS),
    "timestamp s": (pa.array(DAYS, pa.timestamp("s")), DAYS),
    "timestamp ms": (TIMESTAMPS, MILLISECONDS / 1000),
    "timestamp ns": (TIMESTAMPS.cast(pa.timestamp("ns")), MILLISECONDS / 1000),
    "time zone": (TIMESTAMPS.cast(pa.timestamp("us", "Asia/Tokyo")), MILLISECONDS / 1000),
    "duration ms": (pa.array(DAYS * 1250 - 5000, pa.duration("ms")), DAYS * 1.25 - 5),
    "duration ns": (pa.array(DAYS * 125 * 10**7, pa.duration("ns")), DAYS * 1.25),
}


@pytest.fixture(params=LIBRARIES.values(), ids=LIBRARIES)
def make_frame(request):
    return lambda **columns: request.param(pa.table(columns))


def replace_first_with_null(column):
    return pa.concat_arrays([pa.nulls(1, column.type), column[1:]])


@pytest.mark.parametrize(("column", "numbers"), COLUMNS.values(), ids=COLUMNS)
def test_input_column_is_converted_to_numbers(column, numbers, make_frame):
    x, frame = np.c_[numbers, B], make_frame(a=column, b=B)
    expected = fit(x, Y, **OPTIONS).predict(x)
    model = fit(frame, make_frame(y=Y)["y"], **OPTIONS)
    assert model.input_names == ("a", "b")
    np.testing.assert_array_equal(
        model.predict(make_frame(b=B, c=["text"] * 60, a=column)), expected
    )
    np.testing.assert_array_equal(Regressor(**OPTIONS).fit(frame, Y).predict(frame), expected)


@pytest.mark.parametrize(("column", "numbers"), COLUMNS.values(), ids=COLUMNS)
def test_null_is_missing_target_and_invalid_input(column, numbers, make_frame):
    frame = make_frame(u=Y, v=replace_first_with_null(column))
    expected = fit(A, np.c_[Y, np.r_[np.nan, numbers[1:]]], **OPTIONS).predict(A)
    np.testing.assert_array_equal(fit(A, frame, **OPTIONS).predict(A), expected)
    with pytest.raises(ValueError, match=r"X at row 0, column 1 \('v'\) is NaN"):
        fit(frame, Y)


def test_text_input_is_refused_with_its_column(make_frame):
    with pytest.raises(TypeError, match=r"row 0, column 1 \('b'\) is '1' \(text\)"):
        fit(make_frame(a=A, b=["1"] * 60), Y)


def test_float32_rounding_noise_is_constant_column(make_frame):
    noise = np.where(A < 0.5, np.float32(20.1), np.nextafter(np.float32(20.1), np.float32(30)))
    frame = make_frame(a=A, b=B, c=noise)
    for model in fit(frame, Y, **OPTIONS), Regressor(**OPTIONS).fit(frame, Y).model_:
        assert model.input_scaling.scale[2] == 0


@pytest.mark.parametrize("labels", [CODES.astype(str), A > 0.5], ids=["text", "boolean"])
def test_text_and_booleans_are_classes(labels, make_frame):
    y = make_frame(y=replace_first_with_null(pa.array(labels.tolist())))["y"]
    model, expected = fit(A, y, **OPTIONS), fit(A[1:], labels[1:], **OPTIONS)
    assert model.classes.tolist() == expected.classes.tolist()
    np.testing.assert_array_equal(model.predict_proba(A), expected.predict_proba(A))
    y = make_frame(y=labels.tolist())["y"]
    assert Classifier(**OPTIONS).fit(A[:, None], y).classes_.tolist() == model.classes.tolist()


@pytest.mark.parametrize("library", [name for name in LIBRARIES if name != "polars"])
def test_dictionary_encoded_integers_are_classes(library):
    """Polars has no categorical type for integers."""
    column = replace_first_with_null(pa.array(CODES)).dictionary_encode()
    frame = LIBRARIES[library](pa.table({"y": column}))
    for y in frame, frame["y"]:
        assert repr(fit(A, y, **OPTIONS).classes.tolist()) == "[0, 10, 20]"


def test_polars_enum_is_classes():
    y = pl.Series(CODES.astype(str), dtype=pl.Enum(["20", "10", "0"]))
    assert fit(A, y, **OPTIONS).classes.tolist() == ["0", "10", "20"]


@pytest.mark.parametrize("make_series", [pl.Series, pd.Series, pd.array, pd.Index, pa.array])
def test_unnamed_series_gives_no_name(make_series):
    model = fit(make_series(A), make_series(Y), sample_weight=make_series(B), **OPTIONS)
    assert (model.input_names, model.output_names) == (None, None)
    expected = fit(A, Y, sample_weight=B, **OPTIONS).predict(A)
    np.testing.assert_array_equal(model.predict(pl.DataFrame({"a": A})), expected)


def test_pandas_names_may_be_integers_or_repeated():
    frame = pd.DataFrame(np.c_[A, B], columns=[1, 0])
    model = fit(frame, Y, **OPTIONS)
    np.testing.assert_array_equal(model.predict(frame[[0, 1]]), model.predict(np.c_[A, B]))
    assert fit(frame.set_axis(["a", "a"], axis=1), Y, **OPTIONS).input_names == ("a", "a")


def test_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="not LazyFrame"):
        fit(pl.LazyFrame({"a": A}), Y)


def test_none_in_numpy_strings_is_missing_label():
    labels = [None, *np.where(Y[1:] > 0.8, "high", "low")]
    y = np.array(labels, np.dtypes.StringDType(na_object=None))
    assert fit(A, y, **OPTIONS).classes.tolist() == ["high", "low"]


def test_estimator_matches_validation_targets_and_weights_by_name(make_frame):
    x, u, v = np.c_[A, B], Y, A - B
    weights, validation = np.c_[A, B][:40], (x[40:], np.c_[u, v][40:])
    expected = fit(
        x[:40], np.c_[u, v][:40], sample_weight=weights, validation=validation, **OPTIONS
    )
    regressor = Regressor(**OPTIONS).fit(
        x[:40],
        make_frame(u=u[:40], v=v[:40]),
        make_frame(v=B[:40], u=A[:40]),
        X_val=x[40:],
        y_val=make_frame(v=v[40:], u=u[40:]),
    )
    np.testing.assert_array_equal(regressor.model_.validation_error, expected.validation_error)


def test_estimator_matches_object_columns_by_name():
    x, y = np.c_[A, B], pd.DataFrame({"u": Y, "v": A - B}, dtype=object)
    ordered, swapped = (
        Regressor(**OPTIONS).fit(x[:40], y[:40], X_val=x[40:], y_val=y[40:][names]).model_
        for names in (["u", "v"], ["v", "u"])
    )
    np.testing.assert_array_equal(swapped.validation_error, ordered.validation_error)
