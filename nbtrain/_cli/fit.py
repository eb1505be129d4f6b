"""`nbtrain fit`. The model comes first, so that Ctrl-C during its checks loses nothing."""

import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from nbtrain._cli.tables.rows import Rows, read_rows
from nbtrain._fitting.config import FIT_FLAGS
from nbtrain._fitting.fit import Interrupted, fit
from nbtrain._model.model import Model, load
from nbtrain._utils.validation import validate_fraction

from .checks import FEW_ROWS, make_holdouts, score_holdout
from .columns import find_default_inputs, find_model_inputs, open_table
from .outputs import check_output_paths, get_plot_path, write_plot
from .report import describe_rows, format_scores


def run_command(arguments: Namespace) -> None:
    fraction, plot_path = (
        validate_fraction("--holdout", arguments.holdout),
        get_plot_path(arguments),
    )
    check_output_paths(arguments.file, Path(arguments.out), plot_path)
    start = None if arguments.start is None else load(arguments.start)
    rows, input_names, target_names = _read_training_rows(arguments, start)
    options = _collect_options(arguments, rows, start)
    holdouts = make_holdouts(len(rows.x), fraction, options.get("seed", 0))
    if "max_seconds" in options:
        options["max_seconds"] /= 1 + len(holdouts)

    def save_model(model: Model) -> None:
        if start is None:
            model.input_names, model.output_names = input_names, target_names
        model.save(arguments.out)

    print(f"Fitting all {len(rows.x):,} rows...", file=sys.stderr)
    try:
        model = fit(rows.x, rows.y, sample_weight=rows.weights, **options)
    except Interrupted as interrupt:
        has_learned = any(result.iterations for result in interrupt.model.results)
        if has_learned or not Path(arguments.out).exists():
            save_model(interrupt.model)
            interrupt.add_note(f"Saved the best model so far to {arguments.out}.")
        else:
            interrupt.add_note(f"No network was trained yet, so {arguments.out} is as it was.")
        raise
    save_model(model)
    print(f"\n{model}\nSaved it to {arguments.out}.")
    try:
        if plot_path is not None:
            write_plot(model, rows, plot_path)
            print(f"Drew {plot_path}.")
        if scores := [score_holdout(rows, holdout, options) for holdout in holdouts]:
            print("", format_scores(scores, target_names, rows.classifies), sep="\n")
        elif fraction:
            print(f"With under {FEW_ROWS} rows, none can be spared to check it.")
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"The model in {arguments.out} is complete.")
        raise


def _read_training_rows(
    arguments: Namespace, start: Model | None
) -> tuple[Rows, tuple[str, ...], tuple[str, ...]]:
    """Print what was read, and return it with the names of the inputs and of the targets."""
    weighted = [arguments.weights] if arguments.weights else []
    with open_table(arguments, start, [*arguments.target, *weighted]) as table:
        targets, weights = table.find_columns(arguments.target), table.find_columns(weighted)
        taken, task = [*targets, *weights], arguments.task
        if start is not None:
            inputs, notes = find_model_inputs(start, table, arguments.inputs, taken)
            task = "classify" if task == "auto" and start.classes is not None else task
            order = [table.find_by_name(str(name)) for name in start.output_names or ()]
            targets = sorted(targets, key=order.index) if set(order) == set(targets) else targets
        elif arguments.inputs:
            inputs, notes = table.find_columns(arguments.inputs), []
        else:
            inputs, notes = find_default_inputs(table, taken)
        if duplicates := [c for c, count in Counter([*inputs, *taken]).items() if count > 1]:
            raise ValueError(f"{table.describe_column(duplicates[0])} is chosen twice")
        if not inputs:
            raise ValueError("no column is left as an input")
        if len(weights) > 1:
            raise ValueError("--weights must be one column")
        rows = read_rows(table, inputs, arguments.drop_missing, targets, weights, task)
    names = tuple(map(table.get_name, inputs)), tuple(map(table.get_name, targets))
    print(describe_rows(arguments.file, table, rows._replace(notes=[*notes, *rows.notes]), *names))
    return rows, *names


def _collect_options(arguments: Namespace, rows: Rows, start: Model | None) -> dict[str, Any]:
    options = {name: value for name, value in vars(arguments).items() if name in FIT_FLAGS}
    if arguments.hidden is not None:
        options["hidden"] = () if arguments.hidden == [0] else tuple(arguments.hidden)
    if arguments.bypass is not None:
        options["bypass"] = arguments.bypass
    return options | {"start": start, "task": "classify" if rows.classifies else "regress"}
