"""Restarts, their splits, and ending them early."""

import itertools
import signal
import sys
import threading
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from nbtrain import Interrupted, Network, Status, fit, train
from nbtrain._data.dataset import InMemoryDataset
from nbtrain._data.samples import Samples
from nbtrain._data.splitters import RandomSplitter
from nbtrain._fitting import draft, recipe, restarts, stages
from nbtrain._fitting import fit as fit_module
from nbtrain._training import runner
from nbtrain.kernels import UNWEIGHTED
from perf.problems import make_synthetic_data

X, Y = make_synthetic_data((3, 1), 300)


def test_restarts_differ_and_are_averaged():
    model = fit(X, Y, restarts=3, bypass=False)
    predictions = [net.predict(model.input_scaling.apply(X)) for net in model.networks]
    assert len(predictions) == len(model.results) == 3
    assert np.ptp(predictions, axis=0).mean() > 0.01
    np.testing.assert_allclose(
        model.predict(X), model.output_scaling.invert(np.mean(predictions, axis=0))
    )


def test_fit_is_independent_of_thread_count(backend):
    predictions = [fit(X, Y, max_iter=9, threads=threads).predict(X) for threads in (1, 2, 13)]
    np.testing.assert_array_equal(predictions, predictions[:1] * 3)


def test_combine_best_selects_minimum_validation_loss():
    options = {"restarts": 4, "hidden": 3, "validation": (X[200:], Y[200:])}
    losses = [r.validation_loss for r in fit(X[:200], Y[:200], **options).results]
    [best] = fit(X[:200], Y[:200], combine="best", **options).results
    assert best.validation_loss == min(losses) < max(losses)


@pytest.mark.parametrize(("combine", "distinct"), [("mean", 4), ("best", 1)])
def test_restarts_share_split_only_for_combine_best(combine, distinct, monkeypatch):
    validation_sets = set()

    def execute_run(run, net, training, validation):
        validation_sets.add(validation.samples.x.tobytes())
        return runner.execute_run(run, net, training, validation)

    monkeypatch.setattr(restarts, "execute_run", execute_run)
    fit(X, Y, restarts=4, combine=combine, max_iter=1)
    assert len(validation_sets) == distinct


def test_splits_are_disjoint_and_stratified():
    y = np.eye(3)[np.repeat([0, 1, 2], [980, 19, 1])]
    samples = Samples(np.arange(1000.0)[:, None], y, UNWEIGHTED)
    for seed in range(20):
        random_splits = RandomSplitter(np.random.default_rng(seed), True).make_splits(
            InMemoryDataset.from_samples(samples), 150, 6
        )
        splits = [split.is_validation(samples) for split in random_splits]
        assert np.sum(splits, axis=0).max() == 1
        for validation in splits:
            assert y[validation].sum(axis=0)[1:].tolist() in ([2, 0], [3, 0], [4, 0])


def test_last_split_detects_drift_and_random_split_does_not():
    y = Y[:, 0] + 2 * (np.arange(300) >= 255)
    x_with_time = np.c_[X, np.arange(300)]
    last = fit(x_with_time, y, split="last")
    assert last.validation_error[0] == pytest.approx(2, rel=0.1)
    assert fit(x_with_time, y).validation_error[0] < 0.6


def test_refit_uses_validation_fraction_but_not_explicit_validation_data():
    assert all(result.refit.iterations > 0 for result in fit(X, Y).results)
    models = [
        fit(X[:200], Y[:200], validation=(X[rows], Y[rows]), max_iter=2)
        for rows in (slice(200), slice(200, 300))
    ]
    np.testing.assert_array_equal(*(model.predict(X) for model in models))


@pytest.mark.parametrize("options", [{"hidden": ()}, {}, {"combine": "best"}], ids=str)
def test_linear_fit_includes_last_rows_after_refit(options):
    x = np.linspace(0, 1, 100)
    y = 5 * x + np.random.default_rng(2).normal(0, 0.1, 100)
    expected = np.polyval(np.polyfit(x, y, 1), x)
    assert np.abs(np.polyval(np.polyfit(x[:85], y[:85], 1), x) - expected).max() > 0.004
    np.testing.assert_allclose(fit(x, y, split="last", **options).predict(x), expected, atol=0.001)


def test_last_split_is_rejected_if_training_rows_lack_a_class():
    is_late = np.arange(300) >= 240
    assert fit(np.c_[X, is_late], Y, split="last", max_iter=1).validation_error is not None
    with pytest.raises(ValueError, match="no row can be held out"):
        fit(X, is_late, split="last", validation=0.2)


def test_high_loss_restart_is_dropped_unless_restarts_is_explicit(monkeypatch):
    def initialise_network(*arguments):
        net = original(*arguments)
        net.weights[:] *= next(calls) % 6 > 0  # zero weights are a stationary point
        return net

    original, calls = recipe.initialise_network, itertools.count()
    monkeypatch.setattr(recipe, "initialise_network", initialise_network)
    y = np.sin(X[:, 0]) * X[:, 1]
    assert len(fit(X, y, max_iter=60).networks) == 5
    assert len(fit(X, y, max_iter=60, restarts=6).networks) == 6


def test_max_seconds_is_shared_among_the_restarts(monkeypatch):
    ticks = itertools.count()
    for module in stages, restarts, runner:
        monkeypatch.setattr(module, "read_clock", lambda: next(ticks))
    monkeypatch.setattr(runner, "SLICE_COST", 1)
    model = fit(X, Y, restarts=4, max_seconds=60, threads=1, validation=None, bypass=False)
    assert {result.status for result in model.results} == {Status.TIME_LIMIT}
    assert min(result.iterations for result in model.results) >= 9
    assert next(ticks) < 70


@pytest.fixture(params=[True, False], ids=["waits end", "waits go on"])
def sigint_interrupts_waits(request):
    """Set whether SIGINT interrupts blocking calls. Importing Polars disables that."""
    signal.siginterrupt(signal.SIGINT, request.param)
    yield
    signal.siginterrupt(signal.SIGINT, True)


@pytest.mark.usefixtures("sigint_interrupts_waits")
@pytest.mark.parametrize("threads", [1, 2])
def test_interrupt_returns_best_model(threads, backend, monkeypatch):
    @contextmanager
    def open_progress_bar(*_):
        def report_progress(run, state):
            if run == 0 and state.iterations == 15 and not state.status:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                assert cancel_events[0].wait(60)

        yield report_progress

    def execute_run(run, *arguments):
        cancel_events.append(run.cancel)
        return runner.execute_run(run, *arguments)

    cancel_events = []
    monkeypatch.setattr(fit_module, "open_progress_bar", open_progress_bar)
    monkeypatch.setattr(restarts, "execute_run", execute_run)
    monkeypatch.setattr(runner, "SLICE_COST", 1)
    with pytest.raises(KeyboardInterrupt) as raised:
        fit(X, Y, threads=threads)
    model = raised.value.model
    assert isinstance(raised.value, Interrupted)
    assert len(model.networks) == len(model.results) < 6
    assert np.std(model.predict(X) - Y) < 0.5 * Y.std()
    assert np.all(np.less(*model.interval(X)))
    assert not [thread for thread in threading.enumerate() if "nbtrain" in thread.name]


def test_interrupt_keeps_large_init_networks_with_lower_loss(monkeypatch):
    def execute_run(*arguments):
        if next(runs) == 9:
            raise KeyboardInterrupt
        return runner.execute_run(*arguments)

    runs, x = itertools.count(), np.linspace(0, 6, 200)
    monkeypatch.setattr(restarts, "execute_run", execute_run)
    with pytest.raises(Interrupted) as raised:
        fit(x, np.sin(10 * x), max_iter=50, threads=1)
    assert np.std(raised.value.model.predict(x) - np.sin(10 * x)) < 0.1


def test_interrupt_before_training_returns_mean_model(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(draft, "thorough_ridge", raise_interrupt)
    with pytest.raises(Interrupted) as raised:
        fit(X, Y + 5)
    assert raised.value.model.predict(X) == pytest.approx(np.mean(Y + 5))


@pytest.mark.parametrize(
    ("progress", "terminal", "delay_seconds", "shown"),
    [
        (True, False, 1e9, True),
        (False, True, 0, False),
        (None, False, 0, False),
        (None, True, 1e9, False),
        (None, True, 0, True),
    ],
)
def test_progress_bar_shows_if_requested_or_slow_on_terminal(
    progress, terminal, delay_seconds, shown, capsys, monkeypatch
):
    monkeypatch.setattr("nbtrain._training.progress.DELAY_SECONDS", delay_seconds)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    for call in partial(fit, X, Y), partial(train, Network((3, 2, 1)), X, Y):
        call(max_iter=3, progress=progress)
        printed = capsys.readouterr()
        assert ("training" in printed.err, printed.out) == (shown, "")
        assert bool(printed.err) == shown


def test_split_with_rare_row_does_not_depend_on_units():
    x = np.c_[np.arange(20.0), np.arange(20) == 7]
    raw = Samples(x, x[:, :1].copy(), UNWEIGHTED)
    splitter = RandomSplitter(np.random.default_rng(0), False)
    splits = splitter.make_splits(InMemoryDataset.from_samples(raw), 5, 4)
    masks = [split.is_validation(raw._replace(x=x + 1)) for split in splits]
    assert np.sum(masks, axis=0).tolist() == [int(row != 7) for row in range(20)]
    assert [split.validation_rows for split in splits] == np.sum(masks, axis=1).tolist()
