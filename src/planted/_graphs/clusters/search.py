"""Spectral starts for a partition, from weights in float32. They may leave clusters empty."""

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import ArpackError, eigsh

from ..._linalg.spectral import orthonormal
from ...check.exports import Stored

_MOST_DENSE_NODES = 300
_SPARE_DIRECTIONS = 4


def rounded(vectors: np.ndarray) -> np.ndarray:
    """Labels from k orthonormal columns, by pivoted QR (Damle, Minden and Ying, 2019)."""
    pivots = scipy.linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1]
    left, _, right = np.linalg.svd(vectors[pivots[: vectors.shape[1]]].T)
    return np.abs(vectors @ (left @ right)).argmax(axis=1)


def rough_start(weights: Stored, k: int, rng: np.random.Generator) -> np.ndarray:
    """A few steps of subspace iteration, which are enough where the clusters are clear."""
    basis = rng.standard_normal((weights.shape[0], k + _SPARE_DIRECTIONS), np.float32)
    for _ in range(4):
        basis = orthonormal(weights @ basis)
    if basis.shape[1] < k:
        return spectral_start(weights, k, rng)
    return rounded(basis @ np.linalg.eigh(basis.T @ (weights @ basis))[1][:, -k:])


def spectral_start(weights: Stored, k: int, rng: np.random.Generator) -> np.ndarray:
    count = weights.shape[0]
    if count <= max(_MOST_DENSE_NODES, 8 * k):
        dense = weights if isinstance(weights, np.ndarray) else weights.toarray()
        return rounded(scipy.linalg.eigh(dense, subset_by_index=(count - k, count - 1))[1])
    start = rng.standard_normal(count, np.float32)
    try:
        return rounded(eigsh(weights, k, which="LA", v0=start, tol=1e-2, maxiter=100)[1])
    except ArpackError:
        return rng.permutation(np.arange(count) % k)
