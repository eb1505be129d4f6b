"""Writes an export without overwriting users' changes.

Each file ends in a digest of its content. A later export replaces a file only if that matches.
"""

import errno
import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from nbtrain._utils.atomic_write import check_replaceable, replace_files

_COMMENTS = {".md": "<!-- {} -->", "": "# {}"}


class OutputDirectory:
    """A directory in which `writer`, the name of a function, may write `files`."""

    def __init__(self, path: str | os.PathLike[str], files: Iterable[str], writer: str) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"folder must be a path, not {path!r}")
        self.path, self._writer = Path(path), writer
        if self.path.is_file():
            raise NotADirectoryError(errno.ENOTDIR, "a file, and not a directory", os.fspath(path))
        if conflicts := [file for file in files if not self._is_replaceable(self.path / file)]:
            raise FileExistsError(
                f"{writer} would overwrite what it did not write, or what has been edited. "
                f"Choose another directory, or move these out of {self.path}: "
                + ", ".join(conflicts)
            )

    def write_files(self, files: Mapping[str, str]) -> None:
        """Write all `files`, or leave the existing ones intact."""
        texts = {self.path / file: text.rstrip() for file, text in files.items()}
        for path in texts:
            path.parent.mkdir(parents=True, exist_ok=True)
        replace_files(
            {path: self._append_digest(path, text).encode() for path, text in texts.items()}
        )

    def _is_replaceable(self, path: Path) -> bool:
        check_replaceable(path)
        if not path.exists():
            return True
        text = path.read_text("utf-8", "replace")
        return text == self._append_digest(path, text.rpartition("\n\n")[0])

    def _append_digest(self, path: Path, text: str) -> str:
        digest = hashlib.sha256(text.encode()).hexdigest()[:12]
        stamp = f"From nbtrain's {self._writer}, which replaces it only while unedited: {digest}"
        return f"{text}\n\n{_COMMENTS.get(path.suffix, '/* {} */').format(stamp)}\n"
