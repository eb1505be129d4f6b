"""The training methods, with one module for each family."""
