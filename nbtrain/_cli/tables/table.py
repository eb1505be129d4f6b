"""The columns of a table, by name and by number."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

import polars as pl

from .body import Body
from .cells import normalize_name
from .text import Dialect

_MAX_LISTED = 20


class Table:
    """Columns count from 0 here, and from 1 for users, without those that are wholly empty."""

    def __init__(self, body: Body, dialect: Dialect, codes: Collection[str] = ()) -> None:
        self.body, self.dialect, self.codes = body, dialect, [code.strip() for code in codes]
        self.lines, names = body.frame["line"].to_numpy(), dict(enumerate(body.names or ()))
        self.keys = [  # in `body.frame`
            key
            for index, key in enumerate(filter(str.isdigit, body.frame.columns))
            if names.get(index) or index in body.marks or body.frame[key].str.contains(r"\S").any()
        ]
        self.names, self.width = [names.get(int(key), "") for key in self.keys], len(self.keys)
        self._columns_by_name = defaultdict[str, list[int]](list)
        for column, name in enumerate(self.names):
            self._columns_by_name[normalize_name(name)].append(column)

    def get_name(self, column: int) -> str:
        """Return a name by which `find_columns` gives this column alone."""
        name = self.names[column]
        return name if name and len(self._match_name(name)) == 1 else f"column {column + 1}"

    def is_numeric(self, column: int) -> bool:
        return int(self.keys[column]) in self.body.marks

    def find_by_name(self, name: str) -> int | None:
        """Ignore case and spaces, unless only they tell two columns apart."""
        if len(found := self._match_name(name)) > 1:
            numbers = f"{found[0] + 1} and {found[1] + 1}"
            raise ValueError(f"{name!r} names columns {numbers}: give the number of one")
        if not found and (number := re.fullmatch("column ([0-9]+)", name)):
            return int(number[1]) - 1 if 0 < int(number[1]) <= self.width else None
        return found[0] if found else None

    def _match_name(self, name: str) -> list[int]:
        similar = self._columns_by_name[normalize_name(name)]
        return [column for column in similar if self.names[column] == name.strip()] or similar

    def find_columns(self, choices: Sequence[str]) -> list[int]:
        """Each choice is a name, a number, or a range of numbers such as 2-5."""
        return [column for choice in choices for column in self._find_choice(choice)]

    def _find_choice(self, choice: str) -> Sequence[int]:
        named, ends = self.find_by_name(choice), re.fullmatch("([0-9]+)(?:-([0-9]+))?", choice)
        numbered = range(int(ends[1]) - 1, int(ends[2] or ends[1])) if ends else range(0)
        is_valid = 0 <= numbered.start < numbered.stop <= self.width
        if named is not None and is_valid and len(numbered) == 1 and named not in numbered:
            advice = f"give 'column {named + 1}' or 'column {choice}' to --inputs or --target"
            raise ValueError(f"{choice} is both a name and a number: {advice}")
        if named is None and not is_valid:
            raise ValueError(f"it has no column {choice!r}. {self.describe_columns()}")
        return numbered if named is None else [named]

    def get_cells(self, columns: Sequence[int]) -> pl.Series:
        """Return the stripped text of each of `columns` in turn."""
        frame = self.body.frame[[self.keys[column] for column in columns]]
        frame = self.body.read_text()[frame.columns] if pl.Float64 in frame.dtypes else frame
        return pl.concat(frame.get_columns()).fill_null("").str.strip_chars()

    def describe_columns(self) -> str:
        if self.body.names is None:
            return (
                f"It has columns up to {self.width}, and no header unless --header gives its line"
            )
        names = ", ".join(repr(self.get_name(c)) for c in range(min(self.width, _MAX_LISTED)))
        return f"Its columns are {names}" + ", ..." * (self.width > _MAX_LISTED)

    def describe_column(self, column: int) -> str:
        return f"column {column + 1}" + f" ({self.names[column]!r})" * bool(self.names[column])

    def describe_cell(self, row: int, column: int) -> str:
        text = self.get_cells([column])[int(row)]
        return f"line {self.lines[row]}, {self.describe_column(column)} is {text!r}"
