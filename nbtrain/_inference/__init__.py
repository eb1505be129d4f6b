"""Networks, compiled prediction, prediction intervals and the inference graph."""
