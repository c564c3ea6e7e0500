"""Which rows and columns a chain of observations connects."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from ..check.recovery import Entries, Measurements


def connected_groups(data: Measurements) -> tuple[np.ndarray, np.ndarray]:
    """A label for each row, and for each column."""
    rows, cols = data.shape
    if isinstance(data, Entries):
        pattern = data.pattern
    elif data.known is not None and not _is_plainly_connected(data.known.reshape(data.shape)):
        pattern = sp.csr_array(data.known.reshape(data.shape))
    else:
        return np.zeros(rows, np.int32), np.zeros(cols, np.int32)
    pointers = np.concatenate([pattern.indptr, np.full(cols, pattern.nnz)])
    links = np.ones(pattern.nnz), pattern.indices + rows, pointers
    labels = connected_components(sp.csr_array(links, shape=(rows + cols,) * 2), directed=False)[1]
    return labels[:rows], labels[rows:]


def unconnected_count(row_groups: np.ndarray, col_groups: np.ndarray) -> int:
    """How many entries have their row and their column in different groups."""
    groups = row_groups.size + col_groups.size
    sizes = (np.bincount(side, minlength=groups) for side in (row_groups, col_groups))
    return row_groups.size * col_groups.size - int(np.dot(*sizes))


def _is_plainly_connected(known: np.ndarray) -> bool:
    """Whether every row shares a column with the first, and every column is observed."""
    return bool((known & known[0]).any(axis=1).all() and known.any(axis=0).all())
