"""`nbtrain export`."""

from argparse import Namespace

from nbtrain._export import EXPORTERS
from nbtrain._model.model import load


def run_command(arguments: Namespace) -> None:
    export = EXPORTERS.resolve("--format", arguments.format)
    options = {
        name: value for name, value in vars(arguments).items() if name in ("name", "precision")
    }
    print(export(load(arguments.model)._make_graph(), arguments.out, **options))
