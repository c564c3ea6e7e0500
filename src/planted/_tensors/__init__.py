"""Tensor PCA, and the decomposition of symmetric 3-tensors."""
