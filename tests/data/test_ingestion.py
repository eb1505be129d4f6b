from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nbtrain

X = np.random.default_rng(0).integers(0, 100, (30, 3)).astype(float)
Y = X @ [1, 2, 3] % 17


def replace_value(array, index, value, dtype=float):
    array = array.astype(dtype)
    array[index] = value
    return array


def make_frame(array):
    return pd.DataFrame(array, columns=["a", "b", "c"])


@pytest.mark.parametrize(
    ("x", "y", "error", "message"),
    [
        (replace_value(X, (7, 2), np.nan), Y, ValueError, "X at row 7, column 2 is NaN"),
        (replace_value(X, (7, 2), -np.inf), Y, ValueError, "X at row 7, column 2 is infinite"),
        (X, replace_value(Y, 4, np.inf), ValueError, "y at row 4, column 0 is infinite"),
        (
            make_frame(replace_value(X, (7, 1), np.nan)),
            Y,
            ValueError,
            r"row 7, column 1 \('b'\) is NaN",
        ),
        (
            make_frame(replace_value(X, (7, 1), np.nan)).convert_dtypes(),
            Y,
            ValueError,
            "row 7, .* is NaN",
        ),
        (
            np.ma.masked_equal(replace_value(X, (5, 0), -9), -9),
            Y,
            ValueError,
            "row 5, .* is masked",
        ),
        (
            replace_value(X, (3, 1), "n/a", object).tolist(),
            Y,
            TypeError,
            r"row 3, column 1 .*\(text",
        ),
        (X.astype(str), Y, TypeError, r"row 0, column 0 .*\(text"),
        (replace_value(X, (3, 1), None, object), Y, TypeError, "row 3, column 1 is None"),
        (replace_value(X, (9, 2), 1j, complex), Y, TypeError, r"row 9, column 2 .*\(complex"),
        (np.arange(30).astype("datetime64[ns]"), Y, TypeError, "not datetime64"),
        (scipy.sparse.csr_array(X), Y, TypeError, "dense .* not csr_array"),
        (None, Y, TypeError, "X must be a dense array"),
        ([[1, 2], [3, 4], [5]], Y[:3], ValueError, "row 2 has length 1"),
        (X[:0], Y[:0], ValueError, "X has no rows"),
        ([], [], ValueError, "X has no rows"),
        (X[:, :0], Y, ValueError, "X has no columns"),
        (X[:, :, None], Y, ValueError, "1 or 2 dimensions"),
        (X, Y[1:], ValueError, "X has 30 rows but y has 29$"),
        (X.T, Y, ValueError, "is X transposed"),
        (X, Y[None], ValueError, "is y transposed"),
    ],
)
def test_invalid_data_error_names_row_and_column(x, y, error, message):
    with pytest.raises(error, match=message):
        nbtrain.fit(x, y)


def make_read_only(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


def make_unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        make_read_only,
        make_unaligned,
        pd.DataFrame,
        np.vectorize(Decimal),
        lambda array: pd.DataFrame(array).convert_dtypes(),
        lambda array: pd.DataFrame(array).astype("Sparse[float]"),
        lambda array: np.repeat(array, 2, axis=0)[::2],
        lambda array: array.astype(np.float32),
        lambda array: array.astype(np.uint8),
        lambda array: array.astype(">f8"),
    ],
)
def test_result_is_independent_of_container_and_dtype(convert):
    y = Y[:, None]
    expected = nbtrain.fit(X, y, max_iter=3).predict(X)
    np.testing.assert_array_equal(
        nbtrain.fit(convert(X), convert(y), max_iter=3).predict(X), expected
    )
    nets = nbtrain.Network((3, 2, 1)), nbtrain.Network((3, 2, 1))
    nbtrain.train(nets[0], X, y, max_iter=3)
    nbtrain.train(nets[1], convert(X), convert(y), max_iter=3)
    np.testing.assert_array_equal(nets[1].predict(convert(X)), nets[0].predict(X))


def test_columns_are_matched_by_name():
    table = make_frame(X)
    shuffled = table.assign(note="text")[["c", "note", "a", "b"]]
    model = nbtrain.fit(table, Y, validation=(shuffled, Y), max_iter=3)
    assert model.results[0].validation_loss == pytest.approx(model.results[0].loss)
    np.testing.assert_array_equal(model.predict(shuffled), model.predict(X))
    with pytest.raises(ValueError, match="X has no column 'b'"):
        model.predict(table[["a", "c"]])
    with pytest.raises(ValueError, match="'a' names two columns"):
        model.predict(table[["a", "b", "c", "a"]])
