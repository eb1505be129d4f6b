import time
import tracemalloc

import numpy as np
import pytest

from nbtrain import BFGS, DFP, LM, MLM, Backprop, Descent, Network, Status, fit, train
from nbtrain.kernels._jit.decorators import kernel
from perf import numpy_lm
from perf.problems import make_synthetic_data
from tests.processes import run_python

TEXTBOOK_LM = LM(damping="marquardt", geodesic=False, mu=1e-3)


@pytest.mark.parametrize(
    ("sizes", "rows"),
    [((1, 5, 2), 63), ((8, 10, 1), 1030), ((4, 6, 5, 3), 500), ((8, 30, 1), 2100)],
)
def test_textbook_lm_follows_the_numpy_baseline(sizes, rows):
    x, y = make_synthetic_data(sizes, rows)
    net = Network(sizes)
    expected = [numpy_lm.train(sizes, net.weights, x, y, steps)[1] for steps in range(9)]
    result = train(net, x, y, TEXTBOOK_LM, max_iter=8)
    np.testing.assert_allclose(result.history["loss"], expected, rtol=1e-6)


def test_lm_step_matches_manual_calculation():
    # J = [[1, 1], [1, 2]] and e = [-1, -3], so [[3, 3], [3, 6]] w = [4, 7].
    net = Network((1, 1), weights=[0, 0])
    result = train(net, [1, 2], [1, 3], LM(damping="marquardt", mu=1, mu_down=0.25), max_iter=1)
    assert net.weights == pytest.approx([1 / 3, 1])
    assert result.history["mu"] == pytest.approx([1, 0.25])
    assert result.history["sse"] == pytest.approx([10, 5 / 9])
    assert result.history["gradient"][0] == pytest.approx(np.hypot(4, 7))


def test_mu_changes_by_the_given_factors():
    method = LM(damping="marquardt", geodesic=False, mu=1e-9, mu_up=3, mu_down=0.5)
    mus = train(Network((2, 5, 1)), *make_synthetic_data((2, 1), 100), method, max_iter=20).history[
        "mu"
    ]
    rejections = np.log(mus[1:] / mus[:-1] / 0.5) / np.log(3)
    np.testing.assert_allclose(rejections, rejections.round(), atol=1e-9)
    assert rejections.max() > 0.5


def test_each_refinement_needs_fewer_iterations():
    x = np.linspace(-1, 1, 200)

    def count_iterations(method):
        nets = [Network((1, 20, 1), seed=seed) for seed in range(7)]
        runs = [train(net, x, np.sinc(10 * x / np.pi), method, goal=1e-9) for net in nets]
        return np.median([run.iterations for run in runs])

    assert (
        count_iterations(LM())
        < count_iterations(LM(geodesic=False))
        < count_iterations(TEXTBOOK_LM)
    )


@pytest.mark.parametrize("damping", ["gain", "marquardt"])
def test_a_failed_factorisation_is_a_rejected_step(damping):
    x = np.linspace(-2, 2, 100)
    net = Network((2, 30, 1))
    result = train(net, np.c_[x, x], np.sin(x), LM(damping=damping, mu=1e-20), goal=1e-7)
    assert result.status == Status.GOAL
    assert result.history["mu"][1] > 1e-18


@pytest.mark.parametrize(
    ("method_class", "options", "message"),
    [
        (LM, {"damping": "nielsen"}, "damping must be one of 'gain', 'marquardt'"),
        (LM, {"geodesic": "no"}, "geodesic must be True or False"),
        (LM, {"mu": 0}, "mu must be above 0"),
        (LM, {"mu": np.nan}, "mu must be above 0"),
        (LM, {"mu": "big"}, "mu must be a number"),
        (LM, {"mu_up": 1}, "mu_up must be above 1"),
        (LM, {"mu_down": 10}, "mu_down must be above 0 and below 1"),
        (LM, {"mu": 2, "mu_max": 1}, "above mu_max"),
        (MLM, {"mu": 2, "mu_max": 1}, "above mu_max"),
        (MLM, {"slope": "secant"}, "slope must be True or False"),
        (BFGS, {"line_search": "exact"}, "line_search must be one of 'wolfe', 'doubling'"),
        (DFP, {"layerwise": 2}, "layerwise must be True or False"),
        (DFP, {"self_scaled": True}, "self_scaled"),
        (Descent, {"steps_per_layer": 1}, "applies only with layerwise=True"),
        (Descent, {"layerwise": True, "steps_per_layer": 0}, "steps_per_layer must be at least 1"),
        (Backprop, {"rate": 0}, "rate must be above 0"),
        (Backprop, {"momentum": 1}, "momentum must be .*below 1"),
    ],
)
def test_invalid_method_settings_raise(method_class, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        method_class(**options)


@pytest.mark.parametrize("method", ["lm", "bfgs", DFP(layerwise=True)])
def test_too_many_weights_are_refused_with_the_bytes_and_advice(method):
    x, y = np.zeros((2, 45120)), np.zeros((2, 3))
    message = r"13,537,203 weights needs [\d,]{20,} bytes.*Use fewer.*'mlm'"
    with pytest.raises(ValueError, match=message):
        train(Network((45120, 300, 3)), x, y, method)
    with pytest.raises(ValueError, match=message):
        fit(x, y, hidden=300, method=method)


@pytest.mark.parametrize("method_class", [LM, MLM])
def test_the_slope_is_refused_where_it_cannot_apply(method_class):
    with pytest.raises(ValueError, match="slope needs a bounded output"):
        train(Network((1, 2, 1)), [0, 1], [0, 1], method_class(slope=True))
    with pytest.raises(ValueError, match="slope needs a bounded output"):
        fit([0, 1], [0, 1], method=method_class(slope=True))


@pytest.mark.parametrize(("rows", "threads"), [(500, 1), (8200, 1), (8200, 2)])
def test_mlm_trains_102_001_weights_in_10_mb_a_thread(rows, threads):
    net, (x, y) = Network((100, 1000, 1)), make_synthetic_data((100, 1), rows)
    train(net, x, y, "mlm", max_iter=0, threads=threads)  # loads the kernels
    tracemalloc.start()
    result = train(net, x, y, "mlm", max_iter=3, threads=threads)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 3 * net.weights.nbytes < peak < threads * 10e6
    assert result.loss < 0.9 * result.history["loss"][0]


def test_the_seed_sets_the_order_of_back_propagation():
    def compute_loss(seed, shuffle):
        data = make_synthetic_data((2, 1), 50)
        return train(
            Network((2, 3, 1)), *data, Backprop(shuffle=shuffle), max_iter=2, seed=seed
        ).loss

    assert (
        compute_loss(1, True)
        == compute_loss(1, True)
        != compute_loss(2, True)
        != compute_loss(1, False)
        == compute_loss(2, False)
    )


@pytest.mark.parametrize("rate", [0.3, 5, 1e200])
def test_diverged_backprop_reports_status_and_restores_weights(rate):
    x, y = make_synthetic_data((8, 1), 20)
    net = Network((8, 1))
    result = train(net, x, y, Backprop(rate=rate))
    assert (result.status, result.best_iteration) == (Status.DIVERGED, 0)
    assert result.loss == result.history["loss"][0]
    np.testing.assert_array_equal(net.weights, Network((8, 1)).weights)


@pytest.mark.parametrize("validation", [None, 0.15])
@pytest.mark.parametrize("inputs", [20, 36, 37, 38, 42])
def test_fit_never_returns_diverged_backprop_model(inputs, validation):
    random = np.random.default_rng(0)
    x = random.normal(size=(300, inputs))
    y = x.sum(axis=1) + random.normal(size=300)
    try:
        model = fit(x, y, hidden=(), method="backprop", validation=validation)
    except ValueError as error:
        message = str(error)
    else:
        assert np.std(model.predict(x) - y) < y.std()
        return
    assert "lower rate" in message


def test_max_seconds_excludes_compilation(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    @kernel
    def lazy_kernel(n: int) -> int:
        return n

    def compile_for_an_hour(real=lazy_kernel.compile):
        now[0] += 3600
        real()

    monkeypatch.setattr(lazy_kernel, "compile", compile_for_an_hour)
    options = {"max_iter": 3, "max_seconds": 1, "callback": lambda progress: lazy_kernel(1)}
    assert (
        train(Network((2, 3, 1)), *make_synthetic_data((2, 1), 50), **options).status
        == Status.MAX_ITER
    )
    assert now == [3600]


LIST_COMPILED_SCRIPT = """
import nbtrain, numba.core.event as event
with event.install_recorder("numba:compile") as recorder:
    nbtrain.train(nbtrain.Network((1, 2, 1)), [0, 1, 2], [0, 1, 0], {!r})
print(*{{e.data["dispatcher"].py_func.__module__.split(".")[-1] for _, e in recorder.buffer}})
"""


@pytest.mark.parametrize(
    ("method", "expected_modules"),
    [
        ("lm", {"lm", "normal_equations", "cholesky"}),
        ("mlm", {"mlm", "cholesky"}),
        ("bfgs", {"quasi_newton", "line_search"}),
        ("backprop", {"sgd"}),
    ],
)
def test_method_compiles_only_its_own_solver(method, expected_modules, tmp_path):
    compiled = run_python(
        "-c", LIST_COMPILED_SCRIPT.format(method), NUMBA_CACHE_DIR=str(tmp_path)
    ).split()
    solver_modules = {
        "lm",
        "normal_equations",
        "cholesky",
        "mlm",
        "quasi_newton",
        "line_search",
        "sgd",
    }
    assert solver_modules.intersection(compiled) == expected_modules
