"""`nbtrain predict`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbtrain._cli.tables.output import escape_formula, write_csv
from nbtrain._cli.tables.rows import read_rows
from nbtrain._data.types import Array
from nbtrain._model.model import Model, load

from .columns import find_model_inputs, open_table


def run_command(arguments: Namespace) -> None:
    model = load(arguments.model)
    if arguments.proba and model.classes is None:
        raise ValueError("--proba needs a classifier; for numbers, there is --interval")
    if arguments.interval is not None and model.classes is not None:
        raise ValueError("a classifier has no --interval, but --proba")
    with open_table(arguments, model, []) as table:
        inputs, notes = find_model_inputs(model, table, arguments.inputs)
        rows = read_rows(table, inputs, arguments.drop_missing)
    if model.input_range is not None and (outside := ~model.in_range(rows.x)).any():
        line = table.lines[rows.kept][outside][0]
        notes.append(
            f"Warning: in {outside.sum():,} of {len(outside):,} rows, first on line {line}, an "
            "input is outside the range that the model was fitted on."
        )
    names, columns = zip(*_generate_columns(model, rows.x, arguments), strict=True)
    for note in [*rows.notes, *notes]:
        print(note, file=sys.stderr)
    is_predicted = np.insert(rows.kept, table.lines.searchsorted(table.body.empty_lines), False)
    write_csv(names, columns, is_predicted)


def _generate_columns(
    model: Model, x: Array, arguments: Namespace
) -> Iterator[tuple[str, NDArray[Any]]]:
    if model.classes is not None:
        probabilities, labels = model.predict_proba(x), model.classes.tolist()
        name = str(model.output_names[0]) if model.output_names else "class"
        yield (
            name,
            np.array(list(map(escape_formula, labels)), object)[probabilities.argmax(axis=1)],
        )
        if arguments.proba:
            yield from zip([f"P({label})" for label in labels], probabilities.T, strict=True)
        return
    outputs = model.networks[0].sizes[-1]
    tables = {"": model.predict(x)}
    if arguments.interval is not None:
        tables[" low"], tables[" high"] = model.interval(x, arguments.interval)
    numbered = [f"prediction {c + 1}" for c in range(outputs)] if outputs > 1 else ["prediction"]
    for c, target in enumerate(model.output_names or numbered):
        for suffix, table in tables.items():
            yield f"{target}{suffix}", table.reshape(len(x), outputs)[:, c]
