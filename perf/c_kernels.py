"""Time the exported C beside the Numba kernels, on one thread and the same arguments.

    python perf/c_kernels.py                   the standard shapes
    python perf/c_kernels.py 6-40-2:5000       layer sizes and rows of your choice
    python perf/c_kernels.py --cc clang        another compiler, or other --flags

Each cell is Numba's time over C's, so above 1 means that C is faster.
"""

import argparse
import tempfile

from c_library import CKernels
from kernel_calls import make_kernel_calls, time_call
from problems import STANDARD_SHAPES, make_synthetic_data, parse_sizes

import nbtrain

FLAGS = "-O3 -march=native -ffp-contract=fast -fno-trapping-math -fno-math-errno"


def measure_ratios(problem, library):
    sizes, rows = problem.split(":")
    net = nbtrain.Network(parse_sizes(sizes))
    x, y = make_synthetic_data(net.sizes, int(rows))
    tiling = nbtrain.kernels.make_tiling(net.shape, len(x))
    in_numba, in_c = (make_kernel_calls(net, x, y, tiling, k) for k in (nbtrain.kernels, library))
    return {name: time_call(in_numba[name]) / time_call(in_c[name]) for name in in_numba}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("problems", nargs="*", default=STANDARD_SHAPES, metavar="SIZES:ROWS")
    parser.add_argument("--cc", default="gcc")
    parser.add_argument("--flags", default=FLAGS, help="write --flags='...'")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        command = [arguments.cc, "-std=c99", *arguments.flags.split()]
        library = CKernels(nbtrain.export_kernels(directory), command)
    print(*command)
    columns = [measure_ratios(problem, library) for problem in arguments.problems]
    print(f"{'':<18}", *(f"{problem:>15}" for problem in arguments.problems))
    for name in columns[0]:
        print(f"{name:<18}", *(f"{column[name]:>15.2f}" for column in columns))


if __name__ == "__main__":
    main()
