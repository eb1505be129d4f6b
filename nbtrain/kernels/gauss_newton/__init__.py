"""Sums over the Jacobian that are computed without forming it."""
