"""The grammar of a cell: numbers in their notations, missing values, dates and names."""

import re
import unicodedata

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nbtrain._data.types import Array

# In lower case. Among labels, "none" or "-" may be a class.
MISSING_LABELS = ["", "?", "na", "n/a", "#n/a", "nan", "<na>", "null"]
MISSING_NUMBERS = [*MISSING_LABELS, "none", "missing", "-nan", "-", "--", "–", "—", "."]
ERROR_VALUE = re.compile(r"(?i)#[a-z/0]+[!?]|#n/a|err(or)?|over(load|flow|range)?|[-+]?inf")
PLAIN, PERCENT, BOOLEAN = range(3)  # the notations of a number

_SPELLINGS = {"−": "-", "+ ": "+", "- ": "-", "d+": "e+", "d-": "e-"}  # d: Fortran
_SEPARATORS = " \u00a0\u202f'’"  # of thousands, beside the point and the comma
_GROUPED = "[1-9][0-9]{0,2}(?:[%s][0-9]{3})+"
_NUMBER = re.compile(
    r"(?:[-+] ?|−)?"
    rf"(?:(?:[0-9]+|{_GROUPED % (_SEPARATORS + '.,')})(?:\.[0-9]*|,[0-9]+)?|[.,][0-9]+)"
    r"(?:(?:[eE][-+−]?|[dD][-+])[0-9]+)?(?:\s?%)?"
)
_DATE = re.compile(r"[0-9]+[-/.]\w+[-/.][0-9]|[0-9]+:[0-9]{2}")


def classify_cell(cell: str) -> str:
    """Return "n" for a number, "d" for a date or time, "w" for words, "?" if missing, or " "."""
    if _NUMBER.fullmatch(cell):
        return "n"
    if cell.lower() in MISSING_NUMBERS:
        return "?" if cell else " "
    return "d" if _DATE.match(cell) else "w"


def normalize_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("# ").split())


def swap_marks(cells: pl.Series) -> pl.Series:
    return cells.str.replace_many([",", "."], [".", ","])


def parse_cells(cells: pl.Series) -> tuple[Array, NDArray[np.int8]]:
    """Return each cell's finite value with a decimal point, or NaN; and its notation."""
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    notations = np.full(len(cells), PLAIN, np.int8)
    if len(failed := np.flatnonzero(np.isnan(values))):
        rest = cells.gather(failed).str.to_lowercase()
        is_boolean = rest.is_in(["true", "false"])
        notations[failed] = np.select([rest.str.ends_with("%"), is_boolean], [PERCENT, BOOLEAN])
        rest = rest.replace({"true": "1", "false": "0"}).str.replace_many(_SPELLINGS)
        rest = rest.str.strip_suffix("%").str.strip_chars_end()
        is_grouped = rest.str.contains(rf"^[-+]?{_GROUPED % (_SEPARATORS + ',')}(\.[0-9]*)?$")
        rest = rest.str.replace_all(f"[{_SEPARATORS},]", "").zip_with(is_grouped, rest)
        values[failed] = rest.cast(pl.Float64, strict=False).to_numpy()
    values[np.isinf(values)] = np.nan
    return values, notations


def infer_marks(cells: pl.Series, column_count: int) -> tuple[list[str], Array, Array]:
    """Return the decimal mark that parses more of each column, or ""; and both sets of values."""
    point, comma = (parse_cells(c)[0].reshape(column_count, -1) for c in (cells, swap_marks(cells)))
    excess = np.isfinite(point).sum(axis=1) - np.isfinite(comma).sum(axis=1)
    return ["." if count > 0 else "," if count < 0 else "" for count in excess], point, comma
