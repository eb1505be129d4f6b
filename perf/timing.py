"""Time nbtrain and its baselines alternately, so that system load affects both equally."""

import math
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

DEFAULT_TARGET = 2  # the ratio that nbtrain aims for against the best alternative
MIN_SECONDS = 0.03  # of one timing: a quicker call is repeated
LONG_SECONDS = 1.0  # a call that takes this long needs no warming up, and fewer rounds


class Comparison(NamedTuple):
    """Each call returns the loss that it reached, or None; and the units of work that it did.

    The benchmark's target applies to `baselines`, and DEFAULT_TARGET to the `stronger` ones.
    """

    problem: str
    run_nbtrain: Callable
    baselines: dict[str, Callable]
    stronger: dict[str, Callable] | None = None


class Outcome(NamedTuple):
    problem: str
    baseline: str
    our_seconds: float  # for each unit of work
    baseline_seconds: float
    ratio: float  # the median of the rounds' ratios
    target: float
    our_loss: float | None
    baseline_loss: float | None

    @property
    def is_missed(self):
        return not self.ratio >= self.target


def measure_call(call):
    """Return the seconds per unit and the loss. Zero units is a failure: infinite time."""
    start, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < MIN_SECONDS or calls == 0:
        for _ in range(max(calls, 1)):
            loss, units = call()
        calls += max(calls, 1)
    return (seconds / calls / units if units else math.inf), loss


def run_comparison(comparison, target, rounds):
    comparison.run_nbtrain()  # compiles
    for name, baseline in (comparison.baselines | (comparison.stronger or {})).items():
        start = time.perf_counter()
        timings = [(measure_call(comparison.run_nbtrain), measure_call(baseline))]
        is_long = time.perf_counter() - start > LONG_SECONDS
        round_count = rounds // 2 if is_long else rounds
        timings = timings * is_long + [
            (measure_call(comparison.run_nbtrain), measure_call(baseline))
            for _ in range(round_count)
        ]
        (_, our_loss), (_, baseline_loss) = timings[-1]
        times = [(nbtrain_time, baseline_time) for (nbtrain_time, _), (baseline_time, _) in timings]
        ratio = statistics.median(
            baseline_time / nbtrain_time for nbtrain_time, baseline_time in times
        )
        medians = map(statistics.median, zip(*times, strict=True))
        own_target = target if name in comparison.baselines else DEFAULT_TARGET
        yield Outcome(
            comparison.problem, name, *medians, ratio, own_target, our_loss, baseline_loss
        )
