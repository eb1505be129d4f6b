"""From arrays, frames, memory maps and Dask arrays to validated datasets, and their splits."""
