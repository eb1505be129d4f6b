"""Memory maps and Dask arrays give the same results as in-memory arrays."""

import tracemalloc
from functools import partial
from itertools import count

import dask
import dask.array as da
import dask.bag
import numpy as np
import pandas as pd
import pytest

from nbtrain import BFGS, DFP, Network, fit, train, train_decoupled
from nbtrain._data import chunks, splitters
from nbtrain._data.dataset import InMemoryDataset
from nbtrain._data.samples import Samples
from nbtrain._training.backends import selection
from nbtrain.kernels import UNWEIGHTED
from perf.problems import make_synthetic_data

SIZES = (3, 4, 2)
X, Y = (table.astype(np.float32) for table in make_synthetic_data(SIZES, 500))
Y_WITH_MISSING = np.where((np.arange(500)[:, None] % [3, 5] == 0) | (X[:, :1] > 1), np.nan, Y)
Y_WITH_MISSING[:70] = np.nan  # a whole chunk
LABELS = np.array(["a", "b", "c"])[(Y[:, 0] > 0).astype(int) + (Y[:, 1] > 0.3)]
LABELS[444] = "d"
WEIGHTS = np.arange(500.0) % 4


@pytest.fixture
def make_memory_map(tmp_path):
    def save(array):
        np.save(path := tmp_path / f"{next(numbers)}.npy", array)
        return np.load(path, mmap_mode="r")

    numbers = count()
    return save


def make_dask_array(array):
    """Return a Dask array with uneven and empty row partitions, and split columns."""
    rows = (0, 7, 0, len(array) - 71, *[8] * 8, 0)
    return da.from_array(array, (rows, *[2] * (array.ndim - 1)))


@pytest.fixture(params=["mapped", "dask"])
def make_streamed(request, make_memory_map, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CHUNK_ROWS", 64)
    with dask.config.set(scheduler="synchronous"):
        yield make_memory_map if request.param == "mapped" else make_dask_array


@pytest.mark.parametrize(
    "method", ["lm", "mlm", "bfgs", "dfp", "descent", DFP(layerwise=True)], ids=str
)
def test_streamed_training_matches_in_memory(method, make_streamed):
    def compute_history(convert):
        result = train(
            Network(SIZES),
            *map(convert, (X, Y_WITH_MISSING)),
            method,
            sample_weight=convert(WEIGHTS),
            validation=(convert(X[:200]), convert(Y[:200])),
            regularize=0.1,
            max_iter=1 if method == DFP(layerwise=True) else 4,
        )
        return result.history["loss"], result.history["validation_loss"]

    expected = compute_history(np.asarray)
    assert expected[0][-1] < expected[0][0]
    np.testing.assert_allclose(compute_history(make_streamed), expected, rtol=1e-8)


CASES = {
    "defaults": (Y, {}),
    "gaps": (Y_WITH_MISSING, {"sample_weight": [[1, 3]], "goal": 1e-3}),
    "weights": (Y[:, 0], {"sample_weight": WEIGHTS, "method": BFGS()}),
    "last": (Y_WITH_MISSING, {"split": "last"}),
    "given": (Y, {"validation": (X[:50], Y[:50])}),
    "labels": (LABELS, {}),
    "codes": (np.unique(LABELS, return_inverse=True)[1], {"task": "classify", "combine": "best"}),
}


@pytest.mark.parametrize("max_permuted_rows", [500, 0], ids=["drawn", "hashed"])
@pytest.mark.parametrize(("y", "options"), CASES.values(), ids=CASES)
def test_streamed_fit_matches_in_memory(y, options, max_permuted_rows, make_streamed, monkeypatch):
    monkeypatch.setattr(splitters, "MAX_PERMUTED_ROWS", max_permuted_rows)
    options = options | {"hidden": 3, "restarts": 2, "max_iter": 3}
    assert_models_close(fit(make_streamed(X), make_streamed(y), **options), fit(X, y, **options))


def test_converged_weights_do_not_depend_on_summation_order():
    """The last steps lower the objective by less than the rounding error of its sum."""
    random = np.random.default_rng(0)
    for _ in range(300):
        x = random.normal(size=(100, 3))
        y = np.sin(x @ random.normal(size=3))
        forward, backward = Network((3, 1)), Network((3, 1))
        train(forward, x, y, regularize="bayes")
        train(backward, x[::-1], y[::-1], regularize="bayes")
        np.testing.assert_allclose(forward.weights, backward.weights, rtol=0, atol=1e-12)


def assert_models_close(model, expected):
    def collect_outputs(m):
        if m.classes is not None:
            return [m.predict_proba(X), m.validation_error, *m.input_range]
        return [*m.interval(3 * X), m.validation_error, *m.input_range, *m.output_range]

    np.testing.assert_array_equal(model.classes, expected.classes)
    for actual, reference in zip(collect_outputs(model), collect_outputs(expected), strict=True):
        np.testing.assert_allclose(actual, reference, rtol=1e-7, atol=1e-8)


def test_streamed_recalibration_matches_in_memory(make_streamed):
    options = {"start": fit(X, Y, hidden=3, restarts=1, max_iter=9), "max_iter": 2}
    assert_models_close(
        fit(make_streamed(X), make_streamed(1.1 * Y), **options), fit(X, 1.1 * Y, **options)
    )


def test_discrete_and_constant_columns_are_detected_across_chunks(make_streamed):
    x = np.c_[np.repeat(np.arange(5.0), 100), np.full(500, 0.1)]
    model = fit(make_streamed(x), make_streamed(x[:, 0] ** 2), hidden=2, restarts=1, max_iter=2)
    assert model.validation_error is None
    assert model.input_scaling.scale.tolist() == [pytest.approx(2**0.5), 0]


@pytest.mark.parametrize(
    "y",
    [pd.Series(LABELS, dtype="category"), Y.tolist(), np.ma.array(Y, mask=Y > 1)],
    ids=["labels", "list", "masked"],
)
def test_in_memory_targets_work_with_streamed_inputs(y, make_streamed):
    options = {"hidden": 2, "restarts": 1, "max_iter": 2}
    assert_models_close(fit(make_streamed(X), y, **options), fit(X, y, **options))


def test_streamed_validation_works_with_in_memory_training(make_streamed):
    results = [
        train(Network(SIZES), X[:9], Y[:9], validation=(convert(X), Y), max_iter=3)
        for convert in (make_streamed, np.asarray)
    ]
    np.testing.assert_allclose(*(result.history["validation_loss"] for result in results))


def test_streamed_decoupled_training_matches_in_memory(make_streamed):
    actual, reference = (
        train_decoupled(
            Network(SIZES), convert(X), convert(Y_WITH_MISSING), max_iter=2
        ).network.weights
        for convert in (make_streamed, np.asarray)
    )
    np.testing.assert_allclose(actual, reference, atol=1e-9)


def test_prediction_methods_accept_streamed_inputs(make_streamed):
    curve, classifier = (fit(X, y, hidden=2, max_iter=2) for y in (Y[:, 0], LABELS))
    for predict in [
        curve.predict,
        curve.jacobian,
        curve.in_range,
        curve.networks[0].predict,
        lambda x: curve.interval(x)[1],
        classifier.predict,
        classifier.predict_proba,
    ]:
        x, expected = make_streamed(2 * X), predict(2 * X)
        actual = predict(x)
        assert isinstance(actual, da.Array) == isinstance(x, da.Array)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(actual, expected)


def test_lazy_prediction_uses_weights_at_call_time():
    net = Network(SIZES)
    lazy, expected = net.predict(make_dask_array(X)), net.predict(X)
    net.weights[:] = 0
    np.testing.assert_array_equal(lazy, expected)


def test_partitions_need_not_match_or_have_known_lengths():
    keep = X[:, 0] > 0
    x, y = da.from_array(X, (90, 3)), da.from_array(Y, (200, 2))
    x, y = x[x[:, 0] > 0], y[da.from_array(keep, 200)]
    losses = [
        train(Network(SIZES), *data, max_iter=2).loss for data in [(x, y), (X[keep], Y[keep])]
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-9)
    assert np.isnan(x.shape[0])


def test_invalid_cell_error_names_global_row_index(make_streamed):
    def make_invalid(array, value):
        array = array.copy()
        array[450] = value
        return make_streamed(array)

    net, bounded = Network(SIZES), Network(SIZES, output="tanh")
    for call, message in [
        (lambda: fit(make_invalid(X, np.nan), Y), "X at row 450, column 0 is NaN"),
        (lambda: fit(X, make_invalid(Y, np.inf)), "y at row 450, column 0 is infinite"),
        (
            lambda: fit(X, Y, sample_weight=make_invalid(WEIGHTS, -1)),
            "row 450, column 0 is negative",
        ),
        (lambda: fit(X, LABELS, validation=(X, make_invalid(LABELS, "e"))), "row 450 is 'e'"),
        (lambda: train(bounded, X, make_invalid(0 * Y, 2)), "Y at row 450, column 0 is 2"),
        (lambda: np.asarray(net.predict(make_invalid(X, np.nan))), "X at row 450, column 0 is NaN"),
        (
            lambda: train(net, make_streamed(X), make_streamed(Y[:400])),
            "X has 500 rows but Y has 400",
        ),
        (lambda: train(net, make_streamed(Y), Y), r"3 columns, but has shape \(500, 2\)"),
        (lambda: train(net, make_streamed(X), Y * np.nan), "no target to use"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="real numbers, not complex"):
        fit(make_streamed(X.astype(complex)), Y)


def test_backprop_loads_small_memory_map_and_rejects_other_streams(make_memory_map, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CHUNK_ROWS", 64)
    losses = [
        train(Network(SIZES), x, Y, "backprop", max_iter=2).loss for x in (X, make_memory_map(X))
    ]
    assert losses[0] == losses[1]
    for x, limit in (make_dask_array(X), 10**9), (make_memory_map(X), 1000):
        monkeypatch.setattr(selection, "MAX_LOADED_BYTES", limit)
        for call in fit, partial(train, Network(SIZES)):
            with pytest.raises(ValueError, match=r"one row at a time, so it cannot stream"):
                call(x, Y, method="backprop")


@pytest.mark.parametrize("y", [Y[:, 0].round(), LABELS], ids=["numbers", "labels"])
def test_object_partitions_are_validated_by_cell(y):
    options = {"hidden": 2, "restarts": 1, "max_iter": 2}
    x, y = X.astype(object), y.astype(object)
    assert_models_close(
        fit(make_dask_array(x), make_dask_array(y), **options), fit(x, y, **options)
    )
    x[450, 1] = "a"
    with pytest.raises(TypeError, match="row 450, column 1 is 'a'"):
        fit(make_dask_array(x), y)
    with pytest.raises(ValueError, match=r"no rows|two classes"):
        fit(make_dask_array(X)[:0], make_dask_array(y)[:0])


def test_memory_map_with_dask_targets_is_not_copied(make_memory_map):
    x, y = make_memory_map(np.ones((1_000_000, 3))), da.ones((1_000_000, 2), chunks=(20_000, 2))
    train(Network(SIZES), x[:9], y[:9], max_iter=1)  # loads the kernels
    tracemalloc.start()
    with dask.config.set(scheduler="synchronous"):
        train(Network(SIZES), x, y, max_iter=1)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < x.nbytes / 2


def test_object_without_dask_graph_is_treated_as_array():
    class Labelled:
        def __array__(self, *_, **__):
            return X

        def __dask_graph__(self):
            return None

    np.testing.assert_array_equal(Network(SIZES).predict(Labelled()), Network(SIZES).predict(X))


def test_non_array_dask_collection_is_rejected_without_computing():
    with pytest.raises(TypeError, match="must be a Dask array"):
        fit(bag := dask.bag.from_sequence(["computed"]).map(pytest.fail), Y)
    with pytest.raises(TypeError, match="y must be a Dask array"):
        fit(X, bag)


def test_memory_mapped_fit_is_independent_of_thread_count(make_memory_map, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CHUNK_ROWS", 64)
    fits = [
        fit(make_memory_map(X), make_memory_map(Y), restarts=1, max_iter=3, threads=n)
        for n in (1, 3)
    ]
    np.testing.assert_array_equal(*(model.predict(X) for model in fits))


def test_memory_does_not_grow_with_the_rows_of_a_map(make_memory_map, monkeypatch):
    def measure_peak_bytes(rows):
        x, y = (
            make_memory_map(table.astype(np.float32)) for table in make_synthetic_data((3, 1), rows)
        )
        tracemalloc.start()
        model = fit(x, y, hidden=2, max_iter=2, threads=1)
        train(Network((3, 2, 1)), x, y, validation=(x, y), max_iter=1, threads=1)
        model.in_range(x)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    monkeypatch.setattr(chunks, "MAX_CHUNK_ROWS", 8192)
    measure_peak_bytes(20_000)  # loads the kernels
    assert measure_peak_bytes(600_000) - measure_peak_bytes(100_000) < 500_000, (
        "a byte for each row is too much"
    )


def test_hashed_splits_are_disjoint_even_and_keep_a_rare_class():
    rows = 4 * splitters.MAX_PERMUTED_ROWS
    y = np.eye(3)[np.arange(rows) % 2]
    y[12345] = [0, 0, 1]
    samples = Samples(np.arange(float(rows))[:, None], y, UNWEIGHTED)
    splits = splitters.RandomSplitter(np.random.default_rng(0), True).make_splits(
        InMemoryDataset.from_samples(samples), rows // 4, 4
    )
    masks = np.array([split.is_validation(samples) for split in splits])
    assert masks.sum(axis=0).tolist() == [row != 12345 for row in range(rows)]
    assert masks.sum(axis=1).tolist() == [split.validation_rows for split in splits]
    for groups in masks.reshape(4, 16, -1), masks.reshape(4, -1, 16).swapaxes(1, 2):
        np.testing.assert_allclose(groups.mean(axis=2), 0.25, atol=0.03)
    assert np.mean(masks[:, 1:] & masks[:, :-1]) == pytest.approx(1 / 16, abs=0.003)
