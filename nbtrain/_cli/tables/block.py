"""The block of data rows in a sample of records, and the kinds of its columns."""

import re
import statistics
from collections import Counter
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from .cells import ERROR_VALUE
from .records import Record

_MIN_RUN = 3  # consecutive rows; fewer may be numbers in a preamble


class Block:
    """Among the `records` from `first_line`, the run with the most numbers defines a row."""

    def __init__(self, records: list[Record], first_line: int) -> None:
        self.records = records = [record for record in records if record.line >= first_line]
        runs = [[*run] for is_data, run in groupby(records, lambda r: "n" in r.kinds) if is_data]
        if not runs:
            raise ValueError("it has no rows with numbers")
        run = max(reversed(runs), key=lambda run: sum(r.kinds.count("n") for r in run))
        number_counts = Counter[int]()
        for record in reversed(run):
            number_counts[len(record.kinds)] += record.kinds.count("n")
        [(width, _)] = number_counts.most_common(1)
        self.rows = [record for record in run if len(record.kinds) == width]
        # A character for each column, as from `classify_cell`
        self.kinds = "".join(map(_infer_kind, zip(*(row.kinds for row in self.rows), strict=True)))
        self.numeric = [column for column, kind in enumerate(self.kinds) if kind == "n"]
        self.label_column = len(self.kinds) - len(self.kinds.lstrip())  # the first that is filled
        if not self.numeric:
            raise ValueError("none of its columns is mostly numbers")
        self.extent = max(statistics.mode(row.extent for row in self.rows), self.numeric[-1] + 1)
        flags = "".join(str(int(self.is_regular(record))) for record in records)
        starts = (flags.find("1" * length) for length in range(_MIN_RUN, 0, -1))
        # The rows are regular from here on. The records above it may be a header.
        self.first = next((records[start] for start in starts if start >= 0), self.rows[0])

    def count_cells(self, record: Record) -> tuple[int, int]:
        """Count the numbers in numeric columns, and the texts in columns of another kind."""
        if record.kinds == self.kinds:
            return len(self.numeric), 0
        pairs = Counter(map(str.__add__, self.kinds, record.kinds, strict=False))
        return pairs["nn"], pairs["nw"] + pairs["nd"] + pairs["dw"]

    def has_label(self, record: Record) -> bool:
        """Check whether `record` opens with a word, and the rows with a number or a date."""
        column = self.label_column
        if self.kinds[column] == "w" or not record.kinds.startswith("w", column):
            return False
        label = record.cells[column]
        return not (label[0].isdigit() or ERROR_VALUE.fullmatch(label))  # a damaged value

    def has_row_names(self) -> bool:
        """Check for a first column of distinct labels: words, quoted numbers, or a count."""
        labels, text = [row.cells[0] for row in self.rows], self.first.text
        is_quoted = (
            text[0] == '"' and text.count('"') < 2 * len(self.kinds) and self.kinds[0] != "d"
        )
        is_count = labels == [str(number) for number in range(1, len(labels) + 1)]
        return len(set(labels)) == len(labels) and (self.kinds[0] == "w" or is_quoted or is_count)

    def is_regular(self, record: Record) -> bool:
        number_count, text_count = self.count_cells(record)
        fits = self.numeric[-1] < len(record.kinds) and record.extent <= len(self.kinds)
        return fits and 2 * number_count > len(self.numeric) and not text_count

    def split_aligned(self, text: str) -> list[str]:
        """Split `text` at its widest spaces within each gutter. Return [] if it is not aligned."""
        text, cuts = text.ljust(len(self.rows[-1].text.expandtabs())), [0]
        widths = [len(run) * run.isspace() for run in re.findall(r"\s+|\S+", text) for _ in run]
        for start, stop in self._blank_columns:
            if not (widest := max(widths[start:stop], default=0)):
                return []
            cuts.append(widths.index(widest, start))
        names = [text[start:stop].strip() for start, stop in pairwise([*cuts, None])]
        is_aligned = 2 * sum(map(bool, names)) > len(names) == len(self.kinds)
        return names if is_aligned and not any("  " in name for name in names) else []

    @cached_property
    def _blank_columns(self) -> list[tuple[int, int]]:
        """The character ranges that are blank in every row."""
        texts = [row.text.expandtabs().rstrip() for row in self.rows if self.is_regular(row)]
        is_filled = np.zeros(max(map(len, texts), default=0), bool)
        for text in texts:
            is_filled[: len(text)] |= np.frombuffer(text.encode("ascii", "replace"), "S1") != b" "
        return [gutter.span() for gutter in re.finditer(b"(?<=\1)\0+", is_filled.tobytes())]


def _infer_kind(kinds: tuple[str, ...]) -> str:
    """Return the commonest kind of a column's cells that are not missing."""
    return max("nwd", key=kinds.count) if {*kinds} & {*"nwd"} else " "
