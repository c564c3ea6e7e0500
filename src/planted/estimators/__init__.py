"""scikit-learn estimators."""

from .block_nmf import BlockNMF
from .recovery import CompletionImputer, RobustPCA
from .sparse_basis import ExactDictionary, SparseRotationPCA

__all__ = ["BlockNMF", "CompletionImputer", "ExactDictionary", "RobustPCA", "SparseRotationPCA"]
