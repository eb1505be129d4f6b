"""The benchmarks of compare.py. Each yields the comparisons for a problem."""

import re
import statistics
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import numpy_lm
import numpy_methods
import peak
import peers
from kernel_calls import count_gram_flops, make_kernel_calls
from problems import (
    FUNCTIONS,
    LM_SHAPES,
    MORE_FUNCTIONS,
    STANDARD_SHAPES,
    make_synthetic_data,
    parse_sizes,
    sample_function,
)
from time_to_error import compare_time_to_error
from timing import Comparison

import nbtrain

TEXTBOOK_LM = nbtrain.LM(damping="marquardt", geodesic=False, mu=1e-3)
GOALS = FUNCTIONS | MORE_FUNCTIONS
START_COUNT = 7  # of a run to a goal
MAX_STEPS = 5000  # per run to a goal
XOR_RUNS = 1000


def make_problem(problem):
    """Return the sizes, initial weights, inputs and targets for `problem`, 'SIZES:ROWS'."""
    if not re.fullmatch(r"[1-9]\d*(-[1-9]\d*)+:[1-9]\d*", problem):
        raise SystemExit(f"{problem!r} is not layer sizes and rows, such as 6-40-2:5000")
    name, rows = problem.split(":")
    sizes = parse_sizes(name)
    return sizes, nbtrain.Network(sizes).weights, *make_synthetic_data(sizes, int(rows))


def train_network(method, sizes, weights, x, y, steps, threads=1, **rules):
    net = nbtrain.Network(sizes, weights=weights)
    result = nbtrain.train(net, x, y, method, max_iter=steps, threads=threads, **rules)
    return result.loss, result.iterations


def train_baseline(*arguments, **rules):
    return numpy_lm.train(*arguments, **rules)[1:]


def count_dense_flops(data):
    """Return the flops of a dense JᵀJ."""
    _, weights, _, y = data
    return y.size * len(weights) ** 2


def choose_step_count(flop_budget, data, max_steps):
    return min(max(int(flop_budget / count_dense_flops(data)), 5), max_steps)


def wrap_loss_only(baseline, data):
    """Wrap a baseline that always runs every step and returns only its loss."""
    return lambda: (baseline(*data), data[-1])


def compare_textbook_lm(problem):
    data = make_problem(problem)
    data = *data, choose_step_count(2e10, data, 100)
    yield Comparison(
        problem,
        partial(train_network, TEXTBOOK_LM, *data),
        {"NumPy": partial(train_baseline, *data)},
    )


def compare_dual_lm(problem):
    data = *make_problem(problem), 6
    stronger_baselines = {
        "NumPy, in the dual form": wrap_loss_only(numpy_methods.train_dual_lm, data)
    }
    run_nbtrain = partial(train_network, TEXTBOOK_LM, *data)
    yield Comparison(
        problem, run_nbtrain, {"NumPy": partial(train_baseline, *data)}, stronger_baselines
    )


def compare_packaged_lm(problem):
    """Skip SciPy and Optimistix on the largest problems, where a step takes seconds."""
    data = make_problem(problem)
    trainers = peers.find_installed_trainers()
    if count_dense_flops(data) > 5e9:
        trainers = {name: f for name, f in trainers.items() if f is peers.prepare_torch_lm}
    data = *data, choose_step_count(1e9, data, 100)
    baselines = {name: trainer(*data) for name, trainer in trainers.items()}
    yield Comparison(problem, partial(train_network, TEXTBOOK_LM, *data), baselines)


def compare_time_to_goal(name):
    """An nbtrain run that misses the goal has infinite time; a NumPy run always counts."""
    if name not in GOALS:
        raise SystemExit(f"{name!r} is not one of the functions {list(GOALS)}")
    sizes, rows, half_range, function, goal = GOALS[name]
    x, y = sample_function(sizes, rows, half_range, function)
    starts = [nbtrain.Network(sizes, seed=seed).weights for seed in range(START_COUNT)]

    def run_all(trainer, requires_goal):
        losses = [
            trainer(sizes, w, x, y.reshape(rows, -1), MAX_STEPS, goal=goal)[0] for w in starts
        ]
        return max(losses), 0 if requires_goal and max(losses) > goal else START_COUNT

    run_nbtrain = partial(run_all, partial(train_network, "lm"), True)
    yield Comparison(name, run_nbtrain, {"NumPy": partial(run_all, train_baseline, False)})


def compare_bfgs(problem):
    data = *make_problem(problem), 100
    baselines = {"scikit-learn's L-BFGS": peers.prepare_sklearn_lbfgs(*data)}
    stronger_baselines = {"SciPy's L-BFGS": wrap_loss_only(numpy_methods.train_scipy_lbfgs, data)}
    yield Comparison(problem, partial(train_network, "bfgs", *data), baselines, stronger_baselines)


def compare_same_steps(method, baseline, get_step_count, problem):
    data = make_problem(problem)
    data = *data, get_step_count(len(data[-1]))
    yield Comparison(
        problem, partial(train_network, method, *data), {"NumPy": wrap_loss_only(baseline, data)}
    )


def wrap_without_loss(call, *arguments, units=1):
    """Wrap a call that has no loss."""

    def run():
        call(*arguments)
        return None, units

    return run


def compare_predict(problem):
    sizes, weights, x, _ = make_problem(problem)
    net, layers = nbtrain.Network(sizes, weights=weights), numpy_lm.split_layers(sizes, weights)
    in_numpy = wrap_without_loss(partial(numpy_lm.forward, layers), x)
    yield Comparison(f"{problem} Network", wrap_without_loss(net.predict, x), {"NumPy": in_numpy})
    model = nbtrain.Model([net], nbtrain.Scaling(x.mean(axis=0), x.std(axis=0)))
    yield Comparison(f"{problem} Model", wrap_without_loss(model.predict, x), {"NumPy": in_numpy})


def compare_one_row(problem):
    """A model from `fit`, with its scalings, against one bare MLP of the same sizes."""
    sizes, _, x, y = make_problem(problem)
    baseline = {
        "scikit-learn": wrap_without_loss(peers.make_sklearn_mlp(sizes, x, y).predict, x[:1])
    }
    for restarts in 1, 5:
        model = nbtrain.fit(
            x, peers.flatten_targets(y), hidden=sizes[1:-1], restarts=restarts, max_iter=2
        )
        yield Comparison(
            f"{problem.split(':')[0]} x{restarts}",
            wrap_without_loss(model.predict, x[:1]),
            baseline,
        )


def compare_xor(name):
    if not re.fullmatch(r"2(-[1-9]\d*)+-1", name):
        raise SystemExit(f"{name!r} is not the layer sizes of XOR, such as 2-3-1")
    sizes = parse_sizes(name)
    x, y = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]]), np.array([[-1.0], [1], [1], [-1]])
    starts = [nbtrain.Network(sizes, seed=seed).weights for seed in range(XOR_RUNS)]

    def run_all(trainer):
        return statistics.median(
            trainer(sizes, w, x, y, 200, goal=1e-10)[0] for w in starts
        ), XOR_RUNS

    baselines = {"NumPy": partial(run_all, train_baseline)}
    yield Comparison(f"{name} default", partial(run_all, partial(train_network, "lm")), baselines)
    yield Comparison(
        f"{name} textbook", partial(run_all, partial(train_network, TEXTBOOK_LM)), baselines
    )


def compare_threads(problem):
    sizes, _, x, y = data = make_problem(problem)

    def fit(threads):
        model = nbtrain.fit(x, y, hidden=sizes[1:-1], max_iter=10, threads=threads)
        return model.results[0].loss, 1

    for name, run in ("train", partial(train_network, "lm", *data, 10)), ("fit", fit):
        yield Comparison(f"{problem} {name}", partial(run, 2), {"one thread": partial(run, 1)})


def compare_gram(problem):
    """Time all of `normal_equations`, counting only the flops of distinct pairs."""
    sizes, weights, x, y = make_problem(problem)
    net = nbtrain.Network(sizes, weights=weights)
    call = make_kernel_calls(net, x, y, nbtrain.kernels.make_tiling(net.shape, len(x)))
    flops = count_gram_flops(net, len(x))
    at_peak = {"the peak": wrap_without_loss(peak.run_at_peak, units=peak.FLOPS / flops)}
    yield Comparison(problem, wrap_without_loss(call["normal_equations"]), at_peak)


def compare_jacobian(problem):
    sizes, weights, x, y = make_problem(problem)
    shape, kernels = nbtrain.Network(sizes).shape, nbtrain.kernels
    tiling = kernels.make_tiling(shape, len(x))
    work = kernels.workspace(kernels.gradient_work_size(shape, tiling))
    jacobian, layers = np.empty((y.size, len(weights))), numpy_lm.split_layers(sizes, weights)
    ours = wrap_without_loss(kernels.compute_jacobian, shape, weights, x, y, jacobian, tiling, work)
    transposed = jacobian.reshape(sizes[-1], len(weights), len(x))
    baseline = wrap_without_loss(numpy_methods.compute_jacobian, layers, x, transposed)
    yield Comparison(problem, ours, {"NumPy": baseline})


class Benchmark(NamedTuple):
    title: str
    comparisons: Callable
    problems: list[str]
    target: float  # for each ratio


PREDICT_SHAPES = ["8-10-1:10000", "1-20-1:10000", *STANDARD_SHAPES[2:]]
BENCHMARKS = {
    "lm": Benchmark("A textbook LM iteration", compare_textbook_lm, LM_SHAPES, 2),
    "packaged": Benchmark("The same, against packaged trainers", compare_packaged_lm, LM_SHAPES, 5),
    "goal": Benchmark("Default LM, to a tight goal", compare_time_to_goal, list(GOALS), 10),
    "dual": Benchmark(
        "An LM iteration with fewer residuals than weights",
        compare_dual_lm,
        ["30-64-1:200", "10-40-36-1:200", "50-36-4:200"],
        20,
    ),
    "bfgs": Benchmark(
        "A BFGS iteration",
        compare_bfgs,
        [*STANDARD_SHAPES[:4], "1-20-1:300", "12-25-3:3000", "20-22-1:500"],
        3,
    ),
    "error": Benchmark("To the test error of scikit-learn's MLP", compare_time_to_error, [], 5),
    "predict": Benchmark("predict", compare_predict, PREDICT_SHAPES, 2),
    "row": Benchmark("Model.predict, one row", compare_one_row, ["1-5-2:63", "8-50-1:1000"], 15),
    "xor": Benchmark("One of 1,000 XOR trainings", compare_xor, ["2-2-1", "2-4-1"], 10),
    "threads": Benchmark("Two threads", compare_threads, ["8-50-1:50000", "4-10-1:1000000"], 1.7),
    "jacobian": Benchmark(
        "compute_jacobian",
        compare_jacobian,
        ["1-5-2:63", "2-4-1:5000", "8-10-1:1030", "4-16-16-1:2000", "21-30-7:500", "30-64-1:1000"],
        2,
    ),
    "gram": Benchmark(
        "JᵀJ, as a share of the peak",
        compare_gram,
        ["8-50-1:8192", "21-30-7:10000", "30-64-1:10000", "6-20-20-1:5000"],
        0.7,
    ),
}
# No package has the papers' methods, so these baselines are NumPy and BLAS, making the same steps.
for name, method, baseline, steps_for in [
    ("mlm", nbtrain.MLM(), numpy_methods.train_mlm, lambda rows: 30),
    ("dfp", nbtrain.DFP(layerwise=True), numpy_methods.train_layerwise_dfp, lambda rows: 1),
    (
        "descent",
        nbtrain.Descent(line_search="doubling"),
        numpy_methods.train_descent,
        lambda rows: 20,
    ),
    (
        "backprop",
        nbtrain.Backprop(rate=0.001, shuffle=False),
        numpy_methods.train_backprop,
        lambda rows: max(10_000 // rows, 1),
    ),
]:
    comparisons = partial(compare_same_steps, method, baseline, steps_for)
    BENCHMARKS[name] = Benchmark(
        f"An iteration of {type(method).__name__}", comparisons, STANDARD_SHAPES, 2
    )
