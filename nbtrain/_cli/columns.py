"""Which columns of its table a command uses."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from nbtrain._cli.tables.cells import normalize_name
from nbtrain._cli.tables.formats import read_file
from nbtrain._cli.tables.table import Table
from nbtrain._cli.tables.text import Dialect
from nbtrain._model.model import Model


@contextmanager
def open_table(arguments: Namespace, model: Model | None, others: Sequence[str]) -> Iterator[Table]:
    """Yield the table for the inputs of `model` and the `others`. Errors within name its file."""
    dialect = Dialect(*(getattr(arguments, name) for name in Dialect._fields))
    inputs = arguments.inputs or [str(name) for name in (model and model.input_names) or ()]
    allow_one = model is not None and model.networks[0].sizes[0] == 1 and not others
    try:
        body = read_file(arguments.file, dialect, [*inputs, *others], allow_one)
        yield Table(body, dialect, arguments.missing)
    except ValueError as error:
        advice = ". Give its --encoding, such as cp1252 or utf-16" * isinstance(error, UnicodeError)
        raise ValueError(f"{arguments.file}: {error}{advice}") from None


def find_default_inputs(table: Table, taken: Sequence[int]) -> tuple[list[int], list[str]]:
    """Return the columns that are not `taken` and can be inputs, and a note on each that cannot."""
    columns, notes = [], []
    for column in sorted(set(range(table.width)) - set(taken)):
        is_unnamed = table.body.names is not None and not table.names[column]
        if is_unnamed and (column == 0 or not table.is_numeric(column)):
            notes.append(f"Left out {table.describe_column(column)}, which has no name.")
        elif not table.is_numeric(column) and (table.get_cells([column]) == "").all():
            notes.append(f"Left out {table.describe_column(column)}, which has no values.")
        else:
            columns.append(column)
    return columns, notes


def find_model_inputs(
    model: Model, table: Table, chosen: Sequence[str] | None, taken: Sequence[int] = ()
) -> tuple[list[int], list[str]]:
    """Return the columns of the model's inputs, by name or else in order; and notes."""
    count, names = model.networks[0].sizes[0], [str(name) for name in model.input_names or ()]
    key_counts = Counter(keys := list(map(normalize_name, names)))
    indices = {key: j for j, key in enumerate(keys) if key and key_counts[key] == 1}
    for column in (c for c in taken if normalize_name(table.names[c]) in indices):
        raise ValueError(
            f"{table.describe_column(column)} is an input of the model, so it can be nothing else"
        )
    if chosen:
        if len(columns := table.find_columns(chosen)) != count:
            raise ValueError(f"the model has {count} inputs, but --inputs gives {len(columns)}")
        named = {indices.get(normalize_name(table.names[c])): c for c in columns}
        named.pop(None, None)
        others = (c for c in columns if c not in named.values())
        return [named[j] if j in named else next(others, columns[j]) for j in range(count)], []

    # Under a header, a model's column numbers could select a row index or an ID.
    has_header, found = table.body.names is not None, [table.find_by_name(name) for name in names]
    has_names = not all(name.startswith("column ") for name in names)
    if names and None not in found and (has_names or not has_header):
        notes = [] if has_header else [f"Took as inputs {', '.join(names)}, as in the fit."]
        return [column for column in found if column is not None], notes
    if has_header and has_names:
        raise ValueError(
            f"it has no column {names[found.index(None)]!r}, an input of the model. "
            f"{table.describe_columns()}. Choose the inputs with --inputs"
        )
    columns, notes = find_default_inputs(table, taken)
    if len(columns) != count:
        raise ValueError(
            f"the model has {count} inputs, which cannot be told by name among {len(columns)} "
            "columns: choose them with --inputs"
        )
    described = ", ".join(map(table.describe_column, columns))
    return columns, [*notes, f"Took the model's inputs, in its order, from {described}."]
