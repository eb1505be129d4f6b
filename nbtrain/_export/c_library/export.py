"""The training kernels as a C library: all of them, with checks and examples, or a selection."""

import os
from collections.abc import Iterable
from pathlib import Path

from nbtrain._export.kernel_source import find_public_kernels, make_kernel_unit
from nbtrain._export.output_directory import OutputDirectory
from nbtrain._export.templates import TEMPLATE_DIRECTORY
from nbtrain._utils.validation import validate_choice

from .sources import render_library, render_selection
from .vectors import render_test_vectors

_STATIC_FILES = TEMPLATE_DIRECTORY / "library"


def export_kernels(folder: str | os.PathLike[str], names: Iterable[str] | None = None) -> Path:
    """Write the training kernels as C99, and return the directory. docs/porting.md is the manual.

    Args:
        folder: The output directory, which is created if needed.
        names: Export only these kernels and what they call, as nbtrain.h and nbtrain.c. By default,
            all are exported, with examples and the test vectors of `make check`. Those come from
            the Python kernels, so the first such export compiles them all.

    Raises:
        FileExistsError: It would replace a file that it did not write, or that has been edited;
            or `names` is given for a directory that has a full export.
    """
    if names is not None:
        files = render_selection(_validate_names(names))
        directory = OutputDirectory(folder, files, "export_kernels")
        if (directory.path / "vectors.h").exists():
            raise FileExistsError(
                f"{directory.path} has a full export, whose other files need all the kernels. "
                "Choose another directory for a selection."
            )
        directory.write_files(files)
        return directory.path
    unit = make_kernel_unit()
    files = render_library(unit) | {
        path.relative_to(_STATIC_FILES).as_posix(): path.read_text("utf-8")
        for path in sorted(_STATIC_FILES.rglob("*"))
        if path.is_file()
    }
    directory = OutputDirectory(folder, [*files, "vectors.h"], "export_kernels")  # before compiling
    directory.write_files(files | {"vectors.h": render_test_vectors(unit)})
    return directory.path


def _validate_names(names: Iterable[str]) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"names must be a list of kernel names, not {names!r}")
    choices = {name: name for name in find_public_kernels()}
    if not (selected := [validate_choice("each of names", name, choices) for name in names]):
        raise ValueError("names is empty")
    return selected
