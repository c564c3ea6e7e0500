"""The matrix interface through which the block solvers see data, and its implementations."""
