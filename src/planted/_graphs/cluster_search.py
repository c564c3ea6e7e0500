"""The search for clusters: spectral starts, moves of single nodes, and then random upheavals."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import ArpackError, eigsh

from .._core.progress import Progress, ProgressCallback
from .._linalg.jit import kernel
from .._linalg.spectral import orthonormal

_MOST_DENSE_NODES = 400
_SPARE_DIRECTIONS = 4
_MOST_SWEEPS = 100
# Work is counted in entries touched by one sweep.
_UPHEAVAL_WORK = 2**25
_LEAST_UPHEAVALS, _UPHEAVALS_PER_CLUSTER, _MOST_UPHEAVALS = 4, 60, 2000


class Partitions:
    """Partitions of one graph into k nonempty clusters. Its weights are at most 1 in size."""

    def __init__(self, weights: sp.csr_array, k: int, rng: np.random.Generator) -> None:
        self.weights, self.k, self.rng = weights, k, rng
        self._loops = weights.diagonal()

    def densities(self, labels: np.ndarray) -> np.ndarray:
        return self._sweep(labels, 0)

    def improved(self, labels: np.ndarray) -> tuple[np.ndarray, float]:
        """The partition once no node gains by moving, and its objective."""
        labels = labels.astype(np.int64)
        sizes = np.bincount(labels, minlength=self.k)
        for empty in np.flatnonzero(sizes == 0):
            node = self.rng.choice(np.flatnonzero(labels == sizes.argmax()))
            sizes[labels[node]] -= 1
            labels[node] = empty
        objective = float(self._sweep(labels, _MOST_SWEEPS).sum())
        return labels, objective

    def rounded(self, vectors: np.ndarray) -> tuple[np.ndarray, float]:
        """From k orthonormal columns, by pivoted QR (Damle, Minden and Ying, 2019)."""
        pivots = scipy.linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1]
        left, _, right = np.linalg.svd(vectors[pivots[: self.k]].T)
        return self.improved(np.abs(vectors @ (left @ right)).argmax(axis=1))

    def rough_start(self) -> tuple[np.ndarray, float]:
        """A few steps of subspace iteration, which are enough where the clusters are clear."""
        count = self.weights.shape[0]
        basis = self.rng.standard_normal((count, self.k + _SPARE_DIRECTIONS))
        for _ in range(2):
            basis = orthonormal(self.weights @ (self.weights @ basis))
        if basis.shape[1] < self.k:
            return self.spectral_start()
        leading = np.linalg.eigh(basis.T @ (self.weights @ basis))[1][:, -self.k :]
        return self.rounded(basis @ leading)

    def spectral_start(self) -> tuple[np.ndarray, float]:
        count, weights = self.weights.shape[0], self.weights.astype(np.float32)
        if count <= max(_MOST_DENSE_NODES, 2 * self.k + 1):
            top = count - self.k, count - 1
            return self.rounded(scipy.linalg.eigh(weights.toarray(), subset_by_index=top)[1])
        start = self.rng.standard_normal(count, np.float32)
        try:
            vectors = eigsh(weights, self.k, which="LA", v0=start, tol=1e-3, maxiter=100)[1]
        except ArpackError:
            return self.improved(self.rng.integers(self.k, size=count))
        return self.rounded(vectors)

    def upheaved(
        self, labels: np.ndarray, objective: float, progress: ProgressCallback
    ) -> tuple[np.ndarray, float]:
        """Dissolve a cluster and grow it again around a random node, keeping what is no worse."""
        weights, count = self.weights, labels.size
        affordable = max(_UPHEAVAL_WORK // (weights.nnz + count * self.k), _LEAST_UPHEAVALS)
        total = min(affordable, _UPHEAVALS_PER_CLUSTER * self.k, _MOST_UPHEAVALS)
        for done in range(total):
            progress(Progress("regrouping", done, total))
            (dissolved, heir), node = self.rng.integers(self.k, size=2), self.rng.integers(count)
            trial = np.where(labels == dissolved, heir, labels)
            row = slice(weights.indptr[node], weights.indptr[node + 1])
            # The node's heaviest neighbours, up to the size of an average cluster.
            ranked = np.lexsort((self.rng.random(row.stop - row.start), -weights.data[row]))
            followers = weights.indices[row][ranked[: self.rng.integers(count // self.k + 1)]]
            trial[followers] = trial[node] = dissolved
            trial, value = self.improved(trial)
            if value >= objective:
                labels, objective = trial, value
        return labels, objective

    def _sweep(self, labels: np.ndarray, most: int) -> np.ndarray:
        sums, links = np.zeros((2, self.k))
        sizes = np.bincount(labels, minlength=self.k).astype(np.float64)
        graph = self.weights.indptr, self.weights.indices, self.weights.data, self._loops
        _move_nodes(*graph, labels, sizes, sums, links, most)
        return sums / sizes


@kernel
def _move_nodes(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    loops: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    sums: np.ndarray,
    links: np.ndarray,
    most_sweeps: int,
) -> None:
    """Move each node to the cluster where the objective gains most, as in Hartigan's k-means."""
    for node in range(labels.size):
        for at in range(pointers[node], pointers[node + 1]):
            sums[labels[node]] += weights[at] * (labels[neighbours[at]] == labels[node])
    for _ in range(most_sweeps):
        moved = False
        for node in range(labels.size):
            home = labels[node]
            if sizes[home] == 1:
                continue
            for cluster in range(sizes.size):
                links[cluster] = 0
            for at in range(pointers[node], pointers[node + 1]):
                links[labels[neighbours[at]]] += weights[at]
            left = sums[home] - 2 * links[home] + loops[node]
            # The small term stops rounding from moving a node back and forth.
            best, target = sums[home] / sizes[home] - left / (sizes[home] - 1) + 1e-11, home
            for cluster in range(sizes.size):
                joined = sums[cluster] + 2 * links[cluster] + loops[node]
                gain = joined / (sizes[cluster] + 1) - sums[cluster] / sizes[cluster]
                if gain > best and cluster != home:
                    best, target = gain, cluster
            if target != home:
                sums[home] = left
                sums[target] += 2 * links[target] + loops[node]
                sizes[home] -= 1
                sizes[target] += 1
                labels[node], moved = target, True
        if not moved:
            break
