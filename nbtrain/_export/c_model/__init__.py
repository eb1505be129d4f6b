"""An `InferenceGraph` as a C99 header and source file."""
