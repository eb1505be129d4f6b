"""Final error of the exported kernels in float and double, from the same initial weights.

Each cell is the median mean squared error of standardised targets, after training to a stop.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from problems import FUNCTIONS, make_synthetic_data, sample_function

import nbtrain

START_COUNT = 7
METHODS = {"lm": "lm", "bfgs": "search"}  # and the name of their settings

PROGRAM = """
#include "nbtrain.h"
#include <stdio.h>

static const nb_Layer layers[] = {%(layers)s};
static const nb_real x[] = {%(x)s}, y[] = {%(y)s};
static nb_real starts[] = {%(starts)s}, work[1 << 20];
static nb_Iteration history[1001];

int main(void)
{
    nb_Shape shape = {layers, NB_LEN(layers)};
    nb_int count = nb_weight_count(shape), rows = NB_LEN(x) / layers[0].neurons;
    for (nb_real *w = starts; w < starts + NB_LEN(starts); w += count) {
        nb_State state = nb_default_state;
        nb_Status status = nb_%(method)s_train(shape, (nb_Vector){w, count},
            (nb_ConstMatrix){x, rows, NB_LEN(x) / rows},
            (nb_ConstMatrix){y, rows, NB_LEN(y) / rows}, nb_unweighted, nb_unanchored,
            &nb_default_%(settings)s_settings, &nb_default_stop_rules, &state,
            (nb_History){history, NB_LEN(history)}, &nb_default_tiling,
            (nb_Vector){work, NB_LEN(work)});
        if (status <= NB_OK) return 1;
        for (nb_int n = 0; n < count; n++) printf("%%.17g ", (double)w[n]);
    }
}
"""


def measure_median_error(directory, sizes, x, y, method, real):
    """Train in C, and return the median mean squared error, computed in Python."""
    starts = [nbtrain.Network(sizes, seed=seed).weights for seed in range(START_COUNT)]
    layers = [f"{{{n}, NB_TANH, 1}}" for n in sizes[:-1]] + [f"{{{sizes[-1]}, NB_LINEAR, 1}}"]
    arrays = {"x": x, "y": y, "starts": starts, "layers": layers}
    parts = {name: ", ".join(map(str, np.ravel(array))) for name, array in arrays.items()}
    parts |= {"method": method, "settings": METHODS[method]}
    Path(directory, "reach.c").write_text(PROGRAM % parts)
    command = (
        "make",
        "-s",
        "-C",
        directory,
        "run",
        "PROGRAM=reach",
        f"REAL={real}",
        "CFLAGS=-O3 -march=native",
    )
    trained = np.array(subprocess.check_output(command).split(), float).reshape(START_COUNT, -1)
    nets = [nbtrain.Network(sizes, weights=weights) for weights in trained]
    return np.median([np.mean((net.predict(x) - y.reshape(len(x), -1)) ** 2) for net in nets])


def main():
    problems = {name: (entry[0], *sample_function(*entry[:4])) for name, entry in FUNCTIONS.items()}
    problems["noisy, 1,000 rows"] = (8, 10, 1), *make_synthetic_data((8, 1), 1000)
    problems["noisy, 30,000 rows"] = (4, 6, 1), *make_synthetic_data((4, 1), 30_000)
    builds = [(method, real) for method in METHODS for real in ("double", "float")]
    print(f"{'':<20}", *(f"{' '.join(build):>12}" for build in builds))
    with tempfile.TemporaryDirectory() as directory:
        nbtrain.export_kernels(directory)
        for name, problem in problems.items():
            errors = [measure_median_error(directory, *problem, *build) for build in builds]
            print(f"{name:<20}", *(f"{error:>12.3g}" for error in errors), flush=True)


if __name__ == "__main__":
    main()
