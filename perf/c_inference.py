"""Time an exported model's NAME_predict beside plain C for the same model, a row at a time.

The plain C has loops of fixed sizes, and libm's tanh.

    python perf/c_inference.py                       some shapes, at -O2 and at -O3 -march=native
    python perf/c_inference.py 6-40-2 --cc clang     layer sizes and a compiler of your choice
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from problems import parse_sizes

import nbtrain

SHAPES = ["1-5-2", "1-50-1", "8-10-1", "8-50-1", "4-16-16-1", "21-30-7", "30-64-1"]
BUILDS = [(p, flags) for p in ("float32", "float64") for flags in ("-O2", "-O3 -march=native")]

PLAIN_TEMPLATE = """
#include <tgmath.h>
#include "net.h"

static inline const REAL *layer(const REAL *w, int below, int neurons, const REAL *in, REAL *out)
{
    for (int i = 0; i < neurons; i++, w += below + 1) {
        REAL net = w[0];
        for (int j = 0; j < below; j++) net += w[j + 1] * in[j];
        out[i] = net;
    }
    return w;
}

void plain_predict(const REAL *x, REAL *y)
{
    const REAL *w = net_weights, *v0 = x;
%s
}
"""

TIMER_SOURCE = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "net.h"

enum { ROWS = 1000, ROUNDS = 15 };
static REAL x[ROWS][NET_INPUTS], y[2][ROWS][NET_OUTPUTS];
void plain_predict(const REAL *x, REAL *y);

int main(void)
{
    void (*predict[2])(const REAL *, REAL *) = {net_predict, plain_predict};
    double min_time[2] = {INFINITY, INFINITY};
    for (int row = 0; row < ROWS; row++)
        for (int j = 0; j < NET_INPUTS; j++) x[row][j] = 4.0 * rand() / RAND_MAX - 2;
    for (int run = 0; run < 2 * ROUNDS; run++) {
        struct timespec start, stop;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int row = 0; row < ROWS; row++) predict[run % 2](x[row], y[run % 2][row]);
        clock_gettime(CLOCK_MONOTONIC, &stop);
        double elapsed = 1e9 * (stop.tv_sec - start.tv_sec) + (stop.tv_nsec - start.tv_nsec);
        min_time[run % 2] = fmin(min_time[run % 2], elapsed / ROWS);
    }
    printf("%.0f (%.1f)", min_time[0], min_time[1] / min_time[0]);
    for (int row = 0; row < ROWS; row++)
        if (!(fabs(y[0][row][0] - y[1][row][0]) < 1e-4)) return 1;
}
"""


def render_plain_source(sizes):
    lines = []
    for m in range(1, len(sizes) - 1):
        lines += [
            f"REAL v{m}[{sizes[m]}];",
            f"w = layer(w, {sizes[m - 1]}, {sizes[m]}, v{m - 1}, v{m});",
            f"for (int i = 0; i < {sizes[m]}; i++) v{m}[i] = tanh(v{m}[i]);",
        ]
    lines.append(f"layer(w, {sizes[-2]}, {sizes[-1]}, v{len(sizes) - 2}, y);")
    return PLAIN_TEMPLATE % "\n".join(lines)


def time_prediction(sizes, cc, precision, flags):
    with tempfile.TemporaryDirectory() as directory:
        nbtrain.Model([nbtrain.Network(sizes)]).export_c(directory, precision=precision)
        Path(directory, "plain.c").write_text(render_plain_source(sizes))
        Path(directory, "timer.c").write_text(TIMER_SOURCE)
        real = "float" if precision == "float32" else "double"
        build = [cc, *flags.split(), f"-DREAL={real}", "timer.c", "plain.c", "net.c", "-lm"]
        subprocess.run(build, cwd=directory, check=True)
        return subprocess.check_output([Path(directory, "a.out")], text=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="SIZES")
    parser.add_argument("--cc", default="gcc")
    arguments = parser.parse_args()
    print("Nanoseconds a row (plain C's time over ours)")
    print(f"{'':<12}", *(f"{' '.join(build):>26}" for build in BUILDS))
    for shape in arguments.shapes:
        cells = [time_prediction(parse_sizes(shape), arguments.cc, *build) for build in BUILDS]
        print(f"{shape:<12}", *(f"{cell:>26}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
