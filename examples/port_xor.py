"""Export a few kernels as C, and train XOR with them by textbook LM and by scalar modified LM.

    python examples/port_xor.py [--out DIR]

It needs a C compiler. The export is nbtrain.h and nbtrain.c in DIR, and the program is xor.c.
"""

import argparse
import subprocess
from pathlib import Path

import nbtrain

KERNELS = ["forward_sample", "backprop_sample", "solve_unblocked", "mlm_scalar_step"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("out/xor"), metavar="DIR")
    directory = nbtrain.export_kernels(parser.parse_args().out, KERNELS)
    sources = directory / "nbtrain.h", directory / "nbtrain.c"
    line_count = sum(len(path.read_text("utf-8").splitlines()) for path in sources)
    print(f"{line_count} lines of C in {directory}", flush=True)

    program, source = directory.resolve() / "xor", Path(__file__).with_name("xor.c")
    command = "cc", "-std=c99", "-O2", "-I", directory, source, sources[1], "-lm", "-o", program
    subprocess.run(command, check=True)
    subprocess.run([program], check=True)


if __name__ == "__main__":
    main()
