"""The training kernels as a C99 library."""
