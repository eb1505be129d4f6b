"""The command line. Each command is the function `run_command` of the module with its name."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

lazy from .arguments import make_parser

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # for names that the locale cannot encode
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        previous_handler = signal.signal(signal.SIGINT, _exit_on_interrupt)
        try:
            arguments = make_parser().parse_args(argv)
            command = importlib.import_module(f".{arguments.command}", __name__)
        finally:
            signal.signal(signal.SIGINT, previous_handler)
        command.run_command(arguments)
    except KeyboardInterrupt as interrupt:
        print(
            " ".join(["nbtrain: interrupted.", *getattr(interrupt, "__notes__", [])]),
            file=sys.stderr,
        )
        return INTERRUPTED
    except BrokenPipeError:
        # Otherwise the flush at exit would fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print("nbtrain: error:", " ".join(_describe_error(error).splitlines()), file=sys.stderr)
        return FAILED
    return 0


def _exit_on_interrupt(*_: object) -> None:
    """During imports, libraries would log a KeyboardInterrupt, or convert it to an ImportError."""
    print("nbtrain: interrupted.", file=sys.stderr, flush=True)
    os._exit(INTERRUPTED)


def _describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
