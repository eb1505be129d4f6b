"""The output files of `nbtrain fit`: checks of their paths, and the plot."""

import errno
import io
import os
from argparse import Namespace
from pathlib import Path

import numpy as np
lazy from matplotlib.figure import Figure

from nbtrain._cli.tables.rows import Rows
from nbtrain._model.model import Model
from nbtrain._model.serialization import check_model_suffix, is_model_file
from nbtrain._utils.atomic_write import check_replaceable, replace_files
lazy from nbtrain.plots._report import PAGE_SIZE, report

_MAX_PAGES = 6
_MAX_PLOTTED_ROWS = 5000
_SIGNATURE_SIZE = 4  # leading bytes that identify an image format


def get_plot_path(arguments: Namespace) -> Path | None:
    if arguments.plot is None:
        return None
    is_default = arguments.plot is True
    path = Path(arguments.out).with_suffix(".png") if is_default else Path(arguments.plot)
    formats = Figure().canvas.get_supported_filetypes().keys() - {"pgf"}  # which needs LaTeX
    if path.suffix[1:].lower() not in formats:
        raise ValueError(f"--plot needs a name that ends in .png, .pdf or .svg, not {path.name!r}")
    return path


def check_output_paths(table_path: str, model_path: Path, plot_path: Path | None) -> None:
    """Raise before the fit if an output is unwritable, or would replace a file of another kind."""
    outputs = [("--out", model_path, is_model_file, "an nbtrain model")]
    if plot_path is not None:
        outputs.append(("--plot", plot_path, _is_image_file, f"a {plot_path.suffix} image"))
    paths = [Path(table_path), *(path for _, path, _, _ in outputs)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("the table, --out and --plot must be different files")
    check_model_suffix(model_path)
    for option, path, is_same_kind, kind in outputs:
        check_replaceable(path)
        if not os.access(directory := path.resolve().parent, os.W_OK) or not directory.is_dir():
            code = errno.EACCES if directory.is_dir() else errno.ENOENT
            raise OSError(code, os.strerror(code), str(path))
        if path.exists() and path.stat().st_size and not is_same_kind(path):
            raise ValueError(f"{option} would replace {path}, which is not {kind}")


def write_plot(model: Model, rows: Rows, path: Path) -> None:
    """Write a report page for each target, side by side."""
    page_count = 1 if rows.classifies else min(rows.y.shape[1], _MAX_PAGES)
    figure = Figure((page_count * PAGE_SIZE[0], PAGE_SIZE[1]), layout="constrained")
    figure.suptitle("The model on rows that it was fitted to")
    indices = np.random.default_rng(0).permutation(len(rows.x))[:_MAX_PLOTTED_ROWS]
    for output, page in enumerate(figure.subfigures(1, page_count, squeeze=False)[0]):
        report(model, rows.x[indices], rows.y[indices], output=output, figure=page)
    replace_files({path: _render_figure(figure, path.suffix)})


def _is_image_file(path: Path) -> bool:
    """Check that the file has the signature of the format that its suffix names."""
    with path.open("rb") as file:
        head = file.read(1024)
    if path.suffix.lower() == ".svg":  # whose first bytes are those of any XML
        return b"<svg" in head
    return head.startswith(_render_figure(Figure(), path.suffix)[:_SIGNATURE_SIZE])


def _render_figure(figure: Figure, suffix: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=suffix[1:].lower())
    return buffer.getvalue()
