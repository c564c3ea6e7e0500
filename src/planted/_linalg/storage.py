"""Picks the implementation of the matrix interface for validated data."""

import numpy as np

from ..check.data import Stored
from .dense import DenseMatrix
from .matrix import Matrix
from .sparse import SparseMatrix


def as_matrix(values: Stored) -> Matrix:
    return DenseMatrix(values) if isinstance(values, np.ndarray) else SparseMatrix.of(values)
