"""A text file: its delimiter, and the sample of records from which its layout is inferred."""

import io
import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, takewhile
from typing import BinaryIO, NamedTuple

from .cells import classify_cell
from .records import make_record, split_line, split_quoted

type Opener = Callable[[], BinaryIO]

_DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}  # best first
_SAMPLE_LINES, _SAMPLE_SIZE, _MIN_SAMPLE_LINES, _SCORED_LINES = 1100, 2**17, 16, 100
_UNSPLIT = re.compile(r"(?=.*[0-9])(?=.*[,;|\s])[-+0-9.,;|\seE%]+")  # several numbers in a cell


class Dialect(NamedTuple):
    """The reading options that the user gave. The others are inferred from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None  # its line, or 0 if there is none
    lines: range | None = None  # of the rows
    sheet: str | None = None


class Text:
    """`open_bytes` gives UTF-8. `allow_one` says that a single column would suffice."""

    def __init__(self, open_bytes: Opener, dialect: Dialect, allow_one: bool, form: str) -> None:
        self.open_bytes, head, size = open_bytes, [], 0
        start = max(dialect.header or 0, dialect.lines.start if dialect.lines else 0)
        with self.open_lines() as file:
            for count, line in enumerate(file, 1 - start):
                head.append(line)
                size += min(len(line), _SAMPLE_SIZE // _MIN_SAMPLE_LINES) * (count > 0)
                if count >= _SAMPLE_LINES or size >= _SAMPLE_SIZE:
                    break
            self.delimiter = dialect.delimiter or _infer_delimiter(head, dialect, allow_one)
            rows = split_quoted(chain(head, file), self.delimiter)  # a quote may end past the head
            rows = takewhile(lambda row: row[0] <= len(head), rows)
            records = [make_record(cells, line, head[line - 1]) for line, cells in rows]
        self.sample = [record for record in records if record.extent]
        self.form = form or f"{_DELIMITERS.get(self.delimiter, repr(self.delimiter))}-separated"

    def open_lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open_bytes(), "utf-8-sig")


def _infer_delimiter(head: list[str], dialect: Dialect, allow_one_column: bool) -> str:
    """Return that which splits the most of the last lines into equally many cells with numbers."""
    lines = [line.strip(" \n") for line in head if line.strip(",;| \t\n")][-_SCORED_LINES:]

    def score_delimiter(delimiter: str) -> int:
        scores = Counter[int]()  # by length, and by negated extent
        for _, cells, kinds, extent, _ in (split_line(line, delimiter) for line in lines):
            if len(cells) > 1 and "n" in kinds:
                texts = (cell for cell, kind in zip(cells, kinds, strict=True) if kind != "n")
                score = 1 if any(map(_UNSPLIT.fullmatch, texts)) else 2
                scores.update({len(cells): score, -extent: score})
        return max(scores.values(), default=0)

    best = max(_DELIMITERS, key=score_delimiter)
    if best != "," or not allow_one_column or dialect.decimal == ".":
        return best
    if any(classify_cell(line) != "n" and "n" in split_line(line, ",").kinds for line in lines):
        return best
    titles = [line for line in head if classify_cell(line.strip()) == "w"]
    if not titles and dialect.decimal is None:
        advice = "give --decimal comma or --delimiter comma"
        raise ValueError(f"{lines[-1]!r} may be one number or two: {advice}")
    return best if titles and "," in titles[-1] else "\t"
