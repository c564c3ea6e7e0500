"""The theorem for tensor PCA. See docs/graph-theorems.md."""

from .pca import check_tensor_pca, cubic_form, judge_tensor_pca
from .tensor import as_array, in_units, unfolding

__all__ = [
    "as_array",
    "check_tensor_pca",
    "cubic_form",
    "in_units",
    "judge_tensor_pca",
    "unfolding",
]
