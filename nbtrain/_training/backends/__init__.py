"""Where a solver's passes over the data run: in compiled code, on threads, or on Dask."""
