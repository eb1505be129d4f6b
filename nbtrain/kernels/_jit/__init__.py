"""What compiles the kernels: decorators, argument types, SIMD vectors and intrinsics."""
