"""Picks the implementation of the matrix interface for validated data."""

import numpy as np

from ..check.data import Stored
from .dense import DenseMatrix
from .matrix import Matrix
from .offset import OffsetMatrix
from .operators import LowRank
from .sparse import SparseMatrix


def as_matrix(values: Stored, centre: LowRank, nonnegative: bool) -> Matrix:
    """values - centre."""
    if isinstance(values, np.ndarray):
        return DenseMatrix(values - centre.to_dense() if centre.rank else values)
    matrix = SparseMatrix.of(values)
    return matrix if nonnegative else OffsetMatrix.of(matrix, centre)
