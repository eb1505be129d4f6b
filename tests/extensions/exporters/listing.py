"""A text file with the type of each operation."""

from pathlib import Path

from nbtrain._export import EXPORTERS


@EXPORTERS.register("listing")
def export_listing(graph, path):
    Path(path).write_text(" ".join(type(item).__name__ for item in graph.operations), "utf-8")
    return f"Wrote {path}."
