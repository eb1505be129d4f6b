"""Argument validation, atomic file writes, and the registry of named implementations."""
