"""Atomic file writes: a failure leaves the existing files intact."""

import errno
import os
import shutil
from collections.abc import Mapping
from pathlib import Path


def check_replaceable(path: Path) -> None:
    """Raise OSError if `path` is a directory, a FIFO, a device or a socket."""
    if path.is_dir():
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    if path.exists() and not path.is_file():
        raise OSError(errno.EEXIST, "Exists, and is not a regular file", os.fspath(path))


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """Write all `contents` or none. Symbolic links and permissions are preserved."""
    temporary_paths: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            check_replaceable(path)
            target = path.resolve()
            temporary_paths[target] = temporary = target.with_name(f".{os.urandom(8).hex()}.tmp")
            with temporary.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, temporary)
        for path, temporary in temporary_paths.items():
            temporary.replace(path)
    except OSError as error:  # which would name the temporary file
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        for temporary in filter(Path.exists, temporary_paths.values()):
            temporary.unlink()
