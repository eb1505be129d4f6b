"""Building and running C."""

import shutil
import subprocess
from pathlib import Path

import pytest

STRICT_FLAGS = "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
STRICTER_FLAGS = *STRICT_FLAGS, "-Wvla", "-Wconversion", "-Wshadow", "-Wdouble-promotion"
SANITIZER_FLAGS = (
    "-g",
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
)
CORTEX_M4_FLAGS = "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-Os"


def require_programs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"{', '.join(missing)} not installed")


def has_newlib():
    command = "arm-none-eabi-gcc", "-print-file-name=rdimon.specs"
    return (
        shutil.which(command[0]) and Path(run_command(".", *command).stdout.strip()).is_absolute()
    )


def run_command(directory, *command):
    arguments = list(map(str, command))
    return subprocess.run(
        arguments, cwd=directory, capture_output=True, timeout=300, encoding="utf-8"
    )


def run_checked(directory, *command):
    """Run `command`, assert that it succeeds, and return its standard output."""
    process = run_command(directory, *command)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def read_symbols(directory, file, nm="nm"):
    """Return the symbol names of object `file`, grouped by nm's type letter."""
    symbols = {}
    for line in run_checked(directory, nm, file).splitlines():
        kind, name = line.split()[-2:]
        symbols.setdefault(kind, set()).add(name)
    return symbols


def assert_only_code_and_constants(symbols):
    """Allow undefined symbols only from libm, or for compiler-generated calls and guards."""
    assert symbols.keys() <= {*"TtRrU"}, symbols
    libm = {"atanh", "ceil", "copysign", "fabs", "log", "sqrt"}
    libm |= {f"{name}f" for name in libm}
    compiler_symbols = {"memset", "memcpy", "memmove", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_"}
    assert symbols.get("U", set()) <= libm | compiler_symbols, symbols["U"]


def measure_flash_and_ram(directory, file):
    """Return the flash and RAM bytes of `file` on a Cortex-M4."""
    text, data, bss = map(
        int, run_checked(directory, "arm-none-eabi-size", file).splitlines()[1].split()[:3]
    )
    return text + data, data + bss
