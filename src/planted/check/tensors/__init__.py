"""The theorem for tensor PCA. See docs/graph-theorems.md."""

from .pca import check_tensor_pca

__all__ = ["check_tensor_pca"]
