"""The progress bar."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

from nbtrain._utils.validation import validate_bool
from nbtrain.kernels import State

ProgressReporter = Callable[[int, State], None]  # takes the index of a run, and its state

DELAY_SECONDS = 2.0
_FORMAT = "{desc} {percentage:3.0f}% |{bar}| {elapsed}{postfix}"


def ignore_progress(_run: int, _state: State) -> None:
    pass


@contextmanager
def open_progress_bar(
    progress: bool | None, run_count: int, max_iter: int
) -> Iterator[ProgressReporter]:
    """One bar for all runs. If `progress` is None, it appears only for a long interactive wait."""
    interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (interactive if progress is None else validate_bool("progress", progress)):
        yield ignore_progress
        return

    fractions, lock = [0.0] * run_count, threading.Lock()
    delay = 0.0 if progress else DELAY_SECONDS
    options = {"desc": "training", "bar_format": _FORMAT, "leave": bool(progress), "miniters": 0}
    with tqdm(total=100 * run_count, delay=delay, **options) as bar:  # type: ignore[call-overload]

        def report_progress(run: int, state: State) -> None:
            with lock:
                fractions[run] = max(
                    1.0 if state.status else state.iterations / max_iter, fractions[run]
                )
                loss = state.sse / state.targets
                bar.set_postfix_str(f"iteration {state.iterations}, loss {loss:.3g}", refresh=False)
                bar.update(int(100 * sum(fractions)) - bar.n)

        yield report_progress
        bar.update(100 * run_count - bar.n)  # some runs may not have been needed
