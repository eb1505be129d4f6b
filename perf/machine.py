"""CPU and library configuration. Import this first: libraries read their settings on load.

With --avx2 on the command line, every library is limited to AVX2, as on a CPU without AVX-512.
"""

import ctypes
import os
import platform
import sys
from pathlib import Path

# These would restrict OpenBLAS to a slower kernel than its default.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
os.environ["NPROC"] = "1"  # XLA's threads
if "--avx2" in sys.argv:
    os.environ["XLA_FLAGS"] += " --xla_cpu_max_isa=AVX2"
    os.environ |= {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    }


# By default, glibc may map NumPy's temporaries on each call, which can double a baseline's time.
if platform.libc_ver()[0] == "glibc":
    M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**25)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**30)


def add_avx2_option(parser):
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")


def describe_machine():
    import numba
    import numpy
    import scipy.linalg
    from threadpoolctl import threadpool_info

    from nbtrain.kernels._jit.lanes import LANES

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    return {
        "processor": names[0] if names else platform.processor(),
        "cores": os.cpu_count(),
        "lanes": LANES,
        "BLAS": ", ".join(
            f"{library['internal_api']} {library['version']} "
            f"({library.get('architecture', 'unknown kernel')})"
            for library in libraries
        ),
        "Python": platform.python_version(),
        "Numba": numba.__version__,
        "NumPy": numpy.__version__,
        "SciPy": scipy.__version__,
    }
