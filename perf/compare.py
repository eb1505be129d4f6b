"""Time nbtrain and its baselines alternately, in one process, from equal weights, on one thread.

    python perf/compare.py --data DIR          every benchmark; "error" needs the tables in DIR
    python perf/compare.py lm bfgs             some of them
    python perf/compare.py lm --on 6-40-2:5000 on layer sizes and rows of your choice

It prints a table, and writes it as compare.json and compare.png. A ratio is the baseline's time
over nbtrain's. Install torch-levenberg-marquardt and optimistix to include them.
The exit status is 1 if a ratio misses its target.
"""

import machine  # isort: split

import argparse
import json
import math
import statistics
from pathlib import Path

from benchmarks import BENCHMARKS
from matplotlib.figure import Figure
from problems import find_tables
from threadpoolctl import threadpool_limits
from timing import run_comparison

HEADER = f"{'':<27}{'against':<28}ours, ms theirs, ms   ratio   our loss     theirs"


def format_outcome(outcome):
    losses = ("" if loss is None else f"{loss:.4g}" for loss in outcome[-2:])
    return (
        f"{outcome.problem:<26} {outcome.baseline:<25} {1e3 * outcome.our_seconds:>10.4g}"
        f" {1e3 * outcome.baseline_seconds:>10.4g} {outcome.ratio:>7.2f}"
        + "".join(f" {loss:>10}" for loss in losses)
        + "  missed" * outcome.is_missed
    ).rstrip()


def find_minimum_ratios(outcomes, target):
    """Return each problem's minimum ratio over the baselines that have `target`."""
    outcomes = [outcome for outcome in outcomes if outcome.target == target]
    problems = dict.fromkeys(outcome.problem for outcome in outcomes)
    return [min(o.ratio for o in outcomes if o.problem == problem) for problem in problems]


def run_benchmark(benchmark, problems, rounds):
    print(f"\n{benchmark.title}\n{HEADER}")
    outcomes = []
    for comparison in (
        comparison for problem in problems for comparison in benchmark.comparisons(problem)
    ):
        for outcome in run_comparison(comparison, benchmark.target, rounds):
            print(format_outcome(outcome), flush=True)
            outcomes.append(outcome)
    for target in dict.fromkeys(outcome.target for outcome in outcomes):
        ratios = find_minimum_ratios(outcomes, target)
        mean = statistics.geometric_mean(ratios) if min(ratios) > 0 else 0  # nbtrain has failed
        print(f"target {target:g}: geometric mean {mean:.2f}, least {min(ratios):.2f}")
    return outcomes


def draw_chart(results, title):
    figure = Figure((9, 1.3 + 0.36 * len(results)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="the baseline's time over nbtrain's")
    for row, (name, outcomes) in enumerate(results.items()):
        ratios = find_minimum_ratios(outcomes, BENCHMARKS[name].target)
        [dots] = axes.plot(ratios, [row] * len(ratios), "o", color="C0", alpha=0.6)
        [mark] = axes.plot(BENCHMARKS[name].target, row, "|", color="C3", markersize=16)
    axes.axvline(1, color="0.6", linewidth=1)
    axes.set_yticks(range(len(results)), [BENCHMARKS[name].title for name in results])
    axes.set_ylim(len(results) - 0.5, -0.5)
    axes.xaxis.set_major_formatter("{x:g}×")
    figure.legend([dots, mark], ["a problem", "the target"], loc="outside lower left", ncols=2)
    figure.suptitle(title)
    return figure


def convert_to_json(outcome):
    """JSON has no infinity, which is the time of a run that failed."""
    return {key: None if value == math.inf else value for key, value in outcome._asdict().items()}


def write_results(results, description, output_directory):
    output_directory.mkdir(parents=True, exist_ok=True)
    record = {name: list(map(convert_to_json, outcomes)) for name, outcomes in results.items()}
    (output_directory / "compare.json").write_text(
        json.dumps({"machine": description, "benchmarks": record}, indent=1)
    )
    title = f"{description['processor']}, {64 * description['lanes']}-bit vectors"
    draw_chart(results, title).savefig(output_directory / "compare.png")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("benchmarks", nargs="*", metavar="BENCHMARK", help=", ".join(BENCHMARKS))
    parser.add_argument(
        "--on",
        nargs="+",
        metavar="PROBLEM",
        help="SIZES:ROWS; but a function's name for goal, SIZES for xor, a CSV file for error",
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="of CSV files: see problems.py")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR")
    machine.add_avx2_option(parser)
    arguments = parser.parse_args()
    if unknown := set(arguments.benchmarks) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    if arguments.on and not arguments.benchmarks:
        parser.error("--on needs the name of a benchmark before it")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    tables = find_tables(arguments.data) if arguments.data else []

    description, results = machine.describe_machine(), {}
    print(*(f"{key}: {value}" for key, value in description.items()), sep="\n")
    with threadpool_limits(1):
        for name in arguments.benchmarks or BENCHMARKS:
            problems = arguments.on or BENCHMARKS[name].problems or tables
            if not problems:
                print(f"\n{BENCHMARKS[name].title}: left out, as it needs --data")
            elif outcomes := run_benchmark(BENCHMARKS[name], problems, arguments.rounds):
                results[name] = outcomes
                write_results(
                    results, description, arguments.out
                )  # after each benchmark, so that partial results survive an interrupt
    if results:
        print(f"\nWrote compare.json and compare.png in {arguments.out}")
    if missed := [outcome for rows in results.values() for outcome in rows if outcome.is_missed]:
        raise SystemExit(f"{len(missed)} of the ratios missed their target")


if __name__ == "__main__":
    main()
