"""Vector operations, matrix products, the Cholesky factorisation and elementary functions."""
