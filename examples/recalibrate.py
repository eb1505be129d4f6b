"""Fit an 8-input sensor model in Python; then, after it drifts, recalibrate it in C.

    python examples/recalibrate.py [--folder recalibration] [--board cortex-m4]

recalibrate.c, one of the exported kernels, retrains the output layer on a few new samples,
in float and in static buffers. It needs make and a C compiler; the board is emulated, and needs the
tools in docs/porting.md.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np

import nbtrain

NEW_ROWS, TEST_ROWS = 40, 100


def simulate_sensor(row_count, random, drifted):
    """Return the inputs (six gas cells, kelvin, pascal) and the target concentration."""
    cells = random.uniform(0, 1, (row_count, 6))
    temperature, pressure = random.uniform(-1, 1, (2, row_count))
    first, second = np.tanh(2 * cells[:, :3].sum(axis=1) - 3), np.exp(cells[:, 3:].mean(axis=1))
    gains, offset = ((34, 27), 6) if drifted else ((40, 25), 0)
    y = gains[0] * first * (1 + 0.2 * temperature) + gains[1] * second + 3 * pressure + offset
    x = np.column_stack([cells, 295 + 15 * temperature, 101325 + 50 * pressure])
    return x, y + random.normal(0, 0.1, row_count)


def format_c_array(name, values):
    return f"static const float {name}[] = {{{', '.join(map(str, values.ravel().tolist()))}}};\n"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--folder", type=Path, default="recalibration")
    parser.add_argument("--board", choices=["host", "cortex-m4"], default="host")
    arguments = parser.parse_args()
    output_directory, random = arguments.folder, np.random.default_rng(0)

    print("Fitting and exporting. The first run compiles the kernels.", flush=True)
    model = nbtrain.fit(
        *simulate_sensor(1000, random, False), hidden=12, combine="best", bypass=False
    )
    print(model.export_c(output_directory, name="sensor"), flush=True)
    nbtrain.export_kernels(output_directory)

    samples = *simulate_sensor(NEW_ROWS, random, True), *simulate_sensor(TEST_ROWS, random, True)
    arrays = map(format_c_array, ["new_x", "new_y", "test_x", "test_y"], samples, strict=True)
    (output_directory / "samples.h").write_text("".join(arrays))
    make_variables = (
        "PROGRAM=recalibrate",
        "SOURCES=sensor.c",
        "REAL=float",
        f"BOARD={arguments.board}",
    )
    raise SystemExit(subprocess.call(["make", "-s", "run", *make_variables], cwd=output_directory))


if __name__ == "__main__":
    main()
