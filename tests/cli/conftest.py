from typing import NamedTuple

import pytest

from nbtrain._cli import main


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def nbtrain(capsys, tmp_path, monkeypatch):
    """Run a command in an empty directory. Only the first argument is split at spaces."""

    def run(command, *extra_arguments):
        try:
            status = main([*command.split(), *map(str, extra_arguments)])
        except SystemExit as stop:
            status = stop.code
        return CommandResult(status, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def run_failing(nbtrain):
    """Run a command that must fail, and return its one-line error message."""

    def run(*command):
        result = nbtrain(*command)
        *progress, line = result.err.splitlines()
        assert result.status in (1, 2)
        assert line.startswith("nbtrain: error: ")
        assert all(earlier.startswith("Fitting") for earlier in progress)
        return line

    return run
