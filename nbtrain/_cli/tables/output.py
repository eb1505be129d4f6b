"""CSV that a spreadsheet opens as it was written."""

import re
import sys
from collections.abc import Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray

from nbtrain._data.types import Mask

# A formula; or what would become a date, or another number: 3/4, 1-2, 007, 1E5
_NOT_TEXT = re.compile(
    r"\s*[-=+@].*|[\t\r].*|(?![1-9][0-9]{0,10}$|0$)[0-9][-+0-9.,/:%eE ]*", re.DOTALL
)


def escape_formula(label: object) -> str:
    """Text with an apostrophe before it, where a spreadsheet would take it for something else."""
    return f"'{label}" if isinstance(label, str) and _NOT_TEXT.fullmatch(label) else str(label)


def write_csv(names: Sequence[str], columns: Sequence[NDArray[Any]], kept: Mask) -> None:
    """To standard output, in UTF-8. The rows that were not `kept` are blank."""
    indices = pl.Series(kept.cumsum() - 1).set(pl.Series(~kept), None)
    series = [pl.Series(str(n), column).gather(indices) for n, column in enumerate(columns)]
    if len(series) == 1 and not kept.all():  # readers would skip an empty line
        series = [series[0].cast(pl.String).fill_null("")]
    for frame in pl.DataFrame([[escape_formula(name)] for name in names]), pl.DataFrame(series):
        sys.stdout.buffer.write(frame.write_csv(include_header=False).encode())
    sys.stdout.buffer.flush()
