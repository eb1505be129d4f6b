"""Measure what each of Numba's private hooks gains, by removing one at a time.

    python perf/numba_hooks.py [HOOK ...] [--rounds 5]

Each variant runs in new processes with its own cache. "compile" is the CPU time of the first `fit`
and `predict`; the other columns are times for one later call. Each is the median over the rounds,
relative to that with all hooks. A round takes about half a minute for each hook.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit

from numba.core import compiler, lowering, typed_passes
from problems import make_synthetic_data

import nbtrain
from nbtrain.kernels._jit import numba_hooks as hooks

TIMING_ROUNDS = 2  # after each compilation


def use_default_pipeline():
    typed_passes.NativeLowering.lowering_class = hooks._Lowering.lowering_class
    hooks._SubsetCompiler.define_pipelines = compiler.Compiler.define_pipelines


def use_default_pass_builder():
    hooks._Library._make_pass_builder = lambda library: library._codegen._pass_builder()


def compile_helpers_separately():
    def compile_extra(pipeline, function):
        codegen = pipeline.state.targetctx.codegen()
        pipeline.state.library = hooks._KernelLibrary(codegen, function.__name__)
        return compiler.CompilerBase.compile_extra(pipeline, function)

    hooks._HelperCompiler.compile_extra = compile_extra


def enable_runtime():
    """Kernels are declared at import, so their flags are replaced when they compile."""
    compile_function = hooks._LazyDispatcher.compile

    def compile_with_runtime(dispatcher, signature=None):
        dispatcher.targetoptions["_nrt"] = True
        dispatcher.targetctx.refresh()  # loads the runtime, which cached code needs
        return compile_function(dispatcher, signature)

    hooks._LazyDispatcher.compile = compile_with_runtime


def skip_step(_library, _function):
    pass


REMOVALS = {
    "none": lambda: None,
    "_nrt": enable_runtime,
    "_PlainIndexing": lambda: setattr(hooks._Lowering, "lowering_class", lowering.Lower),
    "define_pipelines": use_default_pipeline,
    "_optimize_functions": lambda: delattr(hooks._Library, "_optimize_functions"),
    "_make_pass_builder": use_default_pass_builder,
    "_optimize_final_module": lambda: delattr(hooks._KernelLibrary, "_optimize_final_module"),
    "_internalize_function": lambda: setattr(
        hooks._KernelLibrary, "_internalize_function", skip_step
    ),
    "_limit_inlining": lambda: setattr(hooks._KernelLibrary, "_limit_inlining", skip_step),
    "_HelperLibrary": compile_helpers_separately,
    "Record.data": lambda: delattr(nbtrain.kernels._jit.types.Record, "data"),
}


def make_training_call(method, sizes, row_count, max_iter):
    x, y = make_synthetic_data(sizes, row_count)
    weights = nbtrain.Network(sizes).weights
    options = {"max_iter": max_iter, "threads": 1}
    return lambda: nbtrain.train(nbtrain.Network(sizes, weights=weights), x, y, method, **options)


def measure_variant(hook):
    """Return the seconds of each column, in this process."""
    REMOVALS[hook]()
    x, y = make_synthetic_data((8, 1), 10_000)
    start = time.process_time()
    model = nbtrain.fit(x[:200], y[:200], max_iter=1, threads=1)
    model.predict(x[:1])
    seconds = {"compile": time.process_time() - start}
    calls = {
        "XOR-size": make_training_call("lm", (2, 2, 1), 4, 10),
        "small LM": make_training_call("lm", (1, 5, 2), 63, 100),
        "large LM": make_training_call("lm", (8, 50, 1), 2000, 1),
        "BFGS": make_training_call("bfgs", (8, 10, 1), 1000, 50),
        "Backprop": make_training_call("backprop", (4, 16, 16, 1), 1000, 3),
        "predict": lambda: model.predict(x),
    }
    return seconds | {
        name: min(timeit.repeat(call, number=1, repeat=40)) for name, call in calls.items()
    }


def run_variant(hook, cache_directory):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
    command = [sys.executable, __file__, "--measure", hook]
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("hooks", nargs="*", choices=list(REMOVALS)[1:], metavar="HOOK")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure_variant(arguments.measure)))
        return

    results = {hook: [] for hook in ["none", *(arguments.hooks or REMOVALS)]}
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as directory:
            for repeat in range(TIMING_ROUNDS):
                for hook, runs in results.items():
                    runs.append(run_variant(hook, os.path.join(directory, hook)))
                    if repeat > 0:  # loaded from the cache
                        del runs[-1]["compile"]
    medians = {
        hook: {
            column: statistics.median(run[column] for run in runs if column in run)
            for column in runs[0]
        }
        for hook, runs in results.items()
    }
    baseline = medians.pop("none")
    print(f"{'':<24}", *(f"{column:>10}" for column in baseline))
    print(f"{'all hooks, ms':<24}", *(f"{1e3 * seconds:>10.5g}" for seconds in baseline.values()))
    for hook, row in medians.items():
        print(f"{hook:<24}", *(f"{row[column] / baseline[column]:>10.2f}" for column in row))


if __name__ == "__main__":
    main()
