"""scikit-learn estimators."""

from .block_nmf import BlockNMF
from .sparse_basis import ExactDictionary, SparseRotationPCA

__all__ = ["BlockNMF", "ExactDictionary", "SparseRotationPCA"]
