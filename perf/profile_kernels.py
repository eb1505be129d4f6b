"""Where a method's time goes, on one problem and one thread.

    python perf/profile_kernels.py 8-50-1 8192
    python perf/profile_kernels.py 16-30-10 5000 --method bfgs --output softmax
    python perf/profile_kernels.py 8-50-1 8192 --block 32 --panel 16

The method's own loop is interpreted, so that each kernel it calls can be timed. Times are
medians of repeated runs. GFLOP/s counts only the useful operations of matrix products.
"""

import machine  # isort: split

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from unittest import mock

import numba
import numpy as np
from kernel_calls import count_gram_flops
from peak import measure_peak_flops
from problems import make_synthetic_data, parse_sizes

import nbtrain
from nbtrain import kernels as k
from nbtrain._data.samples import Samples
from nbtrain._training.backends.shards import make_kernel_rows
from nbtrain._training.methods.base import make_solver, resolve_method
from nbtrain.kernels.solvers.lm_workspace import prefers_dual

COMPILE_SCRIPT = """
import time, nbtrain.kernels as k
start = time.perf_counter()
k.{name}.compile()
print(time.perf_counter() - start)
"""


def count_flops(name, arguments, net, rows):
    """Return the flops of one call of kernel `name`, or 0 if they are negligible."""
    count, first = len(net.weights), net.layer(1).size
    forward, backward = 2 * rows * count, 2 * rows * (count - first)
    gradient = 2 * forward + backward
    match name:
        case "sum_squared_errors":
            return forward
        case "sum_gradient":
            return gradient
        case "sum_output_gradients":
            top = net.layer(len(net.sizes) - 1).size
            repeated = 2 * rows * (2 * (count - top) - first)
            return gradient + (net.sizes[-1] - 1) * max(repeated, 0)
        case "sum_curvature":
            return gradient + forward + 3 * backward
        case "sum_normal_equations":
            return gradient + count_gram_flops(net, rows) * (len(arguments[-1]) > count)
        case "factorise_matrix" | "compute_inverse_trace":
            return len(arguments[0]) ** 3 / 3
        case "cholesky_solve":
            return 2 * len(arguments[0]) ** 2
        case "update_and_multiply":
            return 4.5 * len(arguments[3]) ** 2
    return 0


class TimingBackend:
    """Replaces the rows, as a backend does, and wraps the other kernels."""

    def __init__(self, net, rows, totals):
        self.shape, self.tiling, self._net, self._rows = rows.shape, rows.tiling, net, rows
        self._totals = totals

    def sum_shards(self, shard_kernel, *arguments):
        self.wrap_kernel(shard_kernel)(self._rows, *arguments)

    def wrap_kernel(self, kernel):
        def run_timed(*arguments):
            start = time.perf_counter()
            result = kernel(*arguments)
            seconds = time.perf_counter() - start
            flops = count_flops(kernel.__name__, arguments, self._net, len(self._rows.x))
            self._totals[kernel.__name__] += 1, seconds, flops
            return result

        return run_timed


def make_run_arguments(solver, iterations):
    rules = k.StopRules(max_iter=iterations)
    return k.UNANCHORED, solver.settings, rules, k.State(), k.make_history(iterations + 1)


def time_compiled_run(solver, net, samples, tiling, iterations, repeats):
    """Return the seconds of each repeat, and the number of iterations."""
    work, seconds = k.workspace(solver.get_work_size(tiling)), []
    for _ in range(1 + repeats):  # the first compiles, and touches the workspace
        weights, arguments = net.weights.copy(), make_run_arguments(solver, iterations)
        start = time.perf_counter()
        status = solver.train(net.shape, weights, *samples.tables, *arguments, tiling, work)
        seconds.append(time.perf_counter() - start)
    if status < 0:
        raise SystemExit(k.Status(status).message)
    return np.array(seconds[1:]), max(arguments[3].iterations, 1)


def time_interpreted_run(solver, net, samples, tiling, iterations, repeats):
    """Return each kernel's calls, seconds and flops, as medians over the repeats."""
    totals = defaultdict(lambda: np.zeros(3))
    work, size = k.workspace(solver.get_work_size(tiling)), solver.get_table_size(net.shape, tiling)
    training, validation = (
        TimingBackend(net, make_kernel_rows(net.shape, part, tiling, work[:size]), totals)
        for part in (samples, samples.take_rows(slice(0)))
    )
    modules = [module for name, module in sys.modules.items() if name.startswith(f"{k.__name__}.")]
    runs = []
    for repeat in range(1 + repeats):  # the first compiles, which needs the unpatched kernels
        patches = [
            mock.patch.object(module, name, training.wrap_kernel(value))
            for module in (modules if repeat > 0 else [])
            for name, value in vars(module).items()
            if numba.extending.is_jitted(value)
        ]
        totals.clear()
        for patch in patches:
            patch.start()
        arguments = make_run_arguments(solver, iterations)
        solver.run(training, validation, net.weights.copy(), *arguments, work[size:])
        mock.patch.stopall()
        runs.append(dict(totals))
    return {name: np.median([run[name] for run in runs[1:]], axis=0) for name in totals}


def time_compilation(kernel):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-c", COMPILE_SCRIPT.format(name=kernel.__name__)]
        return float(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}))


def print_kernels(totals, peak):
    print(f"\n{'kernel':<28}{'calls':>7}{'ms a call':>12}{'share':>8}{'GFLOP/s':>9}{'of peak':>9}")
    total_seconds = sum(seconds for _, seconds, _ in totals.values())
    for name, (calls, seconds, flops) in sorted(totals.items(), key=lambda item: -item[1][1]):
        rate = f"{flops / seconds / 1e9:>9.1f}{flops / seconds / peak:>9.0%}" if flops else ""
        if (fraction := seconds / total_seconds) > 0.001:
            print(f"{name:<28}{calls:>7.0f}{1e3 * seconds / calls:>12.4f}{fraction:>8.1%}{rate}")


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("sizes", type=parse_sizes, help="layer sizes, such as 8-50-1")
    parser.add_argument("rows", type=int)
    parser.add_argument("--method", default="lm", help="lm, mlm, bfgs, dfp, descent or backprop")
    parser.add_argument("--bayes", action="store_true", help="regularise LM, as fit does")
    parser.add_argument("--activation", default="tanh")
    parser.add_argument("--output", choices=["linear", "softmax"], default="linear")
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("--repeats", type=int, choices=range(1, 1001), default=7, metavar="N")
    for field in k.Tiling.dtype.names:
        parser.add_argument(f"--{field}", type=int, help="of the tiling")
    parser.add_argument("--no-compile-time", action="store_true", help="do not measure it")
    machine.add_avx2_option(parser)
    return parser.parse_args()


def main():
    options = parse_arguments()
    try:
        net = nbtrain.Network(options.sizes, options.activation, options.output)
        regularize = "bayes" if options.bayes else None
        solver = make_solver(resolve_method(options.method), net.shape, regularize)
    except ValueError as error:
        raise SystemExit(error) from None
    x, y = make_synthetic_data(net.sizes, options.rows)
    if net.output == "softmax":
        y = np.eye(net.sizes[-1])[y.argmax(axis=1)]
    tiling = k.make_tiling(net.shape, options.rows)
    for field in k.Tiling.dtype.names:
        if getattr(options, field) is not None:
            tiling[field] = getattr(options, field)

    job = solver, net, Samples(x, y, k.UNWEIGHTED), tiling, options.iterations, options.repeats
    seconds, iterations = time_compiled_run(*job)
    peak, name = measure_peak_flops(), solver.train.__name__
    print(f"{len(net.weights):,} weights, {tiling}")
    print(f"workspace: {8 * solver.get_work_size(tiling):,} bytes")
    print(f"peak of one core: {peak / 1e9:.1f} GFLOP/s")
    if not options.no_compile_time:
        print(f"compiling {name}: {time_compilation(solver.train):.1f} s")
    low, median, high = np.percentile(1e3 * seconds / iterations, [0, 50, 100])
    print(
        f"{name}: {median:.4g} ms for each of {iterations} iterations "
        f"(median of {len(seconds)} runs, from {low:.4g} to {high:.4g})"
    )
    if solver.run is None:
        print("It runs only compiled, so its time cannot be divided among kernels.")
        return
    if options.method == "lm" and prefers_dual(net.shape, len(x), tiling):
        print("That is in the dual form, which runs only compiled. Below is the usual form.")
    print_kernels(time_interpreted_run(*job), peak)


if __name__ == "__main__":
    main()
