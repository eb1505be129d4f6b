import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run_process(*arguments, **environment):
    """Run Python in a new process."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def run_python(*arguments, **environment):
    """Return the standard output of a new Python process, which must succeed."""
    process = run_process(*arguments, **environment)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout
