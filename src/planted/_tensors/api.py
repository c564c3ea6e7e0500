"""The public tensor functions."""

from .decompose import decompose_tensor
from .pca import tensor_pca

__all__ = ["decompose_tensor", "tensor_pca"]
