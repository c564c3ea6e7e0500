"""scikit-learn estimators."""

from .block_clustering import BlockClustering
from .block_nmf import BlockNMF
from .recovery import CompletionImputer, RobustPCA
from .regression import SparseRegressor
from .sparse_basis import ExactDictionary, SparseRotationPCA

__all__ = [
    "BlockClustering",
    "BlockNMF",
    "CompletionImputer",
    "ExactDictionary",
    "RobustPCA",
    "SparseRegressor",
    "SparseRotationPCA",
]
