"""Moves of single nodes between clusters, and random perturbations: iterated local search.

The moves are those of Hartigan's (1975) k-means.

A partition is held as its `labels`, and two tables that each move keeps up to date: `links`, the
weight from each node to each cluster; and `totals`, with the rows that are named below.
"""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._core.progress import Progress, ProgressCallback
from ..._linalg.jit import inlined, kernel
from ...check.exports import Stored, entries, unit_exponent
from ...check.graphs import as_csr

# A cluster that is joined by a node with the weight w gains SLOPE * w - LOSS.
_SIZE, _SUM, _SLOPE, _LOSS = range(4)
_LEAST_DENSE = 0.1
_MOST_SWEEPS = 100
# Work is counted in entries touched by one sweep. A call takes well under a second.
_CALL_WORK = 2**27
_PERTURBATION_WORK = 2**25
_LEAST_PERTURBATIONS, _PERTURBATIONS_PER_CLUSTER, _MOST_PERTURBATIONS = 4, 60, 2000


class Partitions:
    """Partitions of one graph into k nonempty clusters.

    Attributes:
        weights: The graph's, over `unit`, which is their largest size.
        single: Those in float32, and dense where that makes products faster.
    """

    def __init__(self, matrix: Stored, k: int) -> None:
        self.weights, self.k = as_csr(matrix), k
        self.unit = float(np.abs(entries(self.weights)).max(initial=0))
        unit_exponent(self.unit)  # Refuses sizes whose sums could overflow.
        self.weights.data = self.weights.data / (self.unit or 1)
        parts = self.weights.data.astype(np.float32), self.weights.indices, self.weights.indptr
        single = sp.csr_array(parts, shape=matrix.shape)
        is_dense = single.nnz > _LEAST_DENSE * matrix.shape[0] ** 2
        self.single = single.toarray() if is_dense else single
        self._loops = self.weights.diagonal()
        self._graph = self.weights.indptr, self.weights.indices, self.weights.data, self._loops
        self._sweep_work = self.weights.nnz + self._loops.size * k
        self._sweeps_per_call = min(_CALL_WORK // self._sweep_work + 1, _MOST_SWEEPS)

    def are_alike(self) -> bool:
        """Whether there is no weight, or a choice of partitions that the weights leave open."""
        count, joined = self._loops.size, self.weights.nnz - np.count_nonzero(self._loops)
        if not (self.weights.nnz and 1 < self.k < count):
            return not self.weights.nnz
        if joined not in (0, count * (count - 1)) or np.ptp(self._loops):
            return False
        return not (joined and np.ptp(sp.tril(self.weights, -1).data))

    def densities(self, labels: np.ndarray) -> np.ndarray:
        totals = self._tables(labels)[1]
        return totals[_SUM] / totals[_SIZE]

    def polished(self, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        """The partition once no node gains by moving, and its objective."""
        labels = labels.astype(np.int64)
        sizes = np.bincount(labels, minlength=self.k)
        for empty in np.flatnonzero(sizes == 0):
            node = rng.choice(np.flatnonzero(labels == sizes.argmax()))
            sizes[labels[node]] -= 1
            labels[node] = empty
        links, totals = self._tables(labels)
        for _ in range(0, _MOST_SWEEPS, self._sweeps_per_call):
            if _settle(*self._graph, labels, links, totals, self._sweeps_per_call):
                break
        return labels, float((totals[_SUM] / totals[_SIZE]).sum())

    def perturbed(
        self, labels: np.ndarray, share: float, rng: np.random.Generator, progress: ProgressCallback
    ) -> tuple[np.ndarray, float]:
        """Dissolve a cluster and grow it again around a random node, keeping what is no worse.

        `share` scales the usual number of tries.
        """
        affordable = max(_PERTURBATION_WORK // self._sweep_work, _LEAST_PERTURBATIONS)
        total = math.ceil(
            share * min(affordable, _PERTURBATIONS_PER_CLUSTER * self.k, _MOST_PERTURBATIONS)
        )
        batch = _CALL_WORK // (self._sweep_work * _MOST_SWEEPS) + 1
        best = labels.copy(), *self._tables(labels)
        trial = best[0].copy(), best[1].copy(), best[2].copy()
        for done in range(0, total, batch):
            progress(Progress("regrouping", done, total))
            draws = rng.random((min(batch, total - done), 5))
            _perturb(*self._graph, *trial, *best, draws, self._sweeps_per_call)
        return self.polished(best[0], rng)

    def _tables(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        links, totals = np.zeros((labels.size, self.k)), np.zeros((4, self.k))
        _tabulate(*self._graph[:3], labels, links, totals)
        return links, totals


@kernel
def _tabulate(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
) -> None:
    for node in range(labels.size):
        for at in range(pointers[node], pointers[node + 1]):
            links[node, labels[neighbours[at]]] += weights[at]
        _add(totals, labels[node], 1.0, links[node, labels[node]])


@inlined
def _add(totals: np.ndarray, cluster: int, nodes: float, weight: float) -> None:
    totals[_SIZE, cluster] += nodes
    totals[_SUM, cluster] += weight
    totals[_SLOPE, cluster] = 1 / (totals[_SIZE, cluster] + 1)
    totals[_LOSS, cluster] = (
        totals[_SUM, cluster] * totals[_SLOPE, cluster] / totals[_SIZE, cluster]
    )


@kernel
def _move(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    loops: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
    node: int,
    target: int,
) -> None:
    """Move a node, unless it is the last of its cluster."""
    home = labels[node]
    if home == target or totals[_SIZE, home] == 1:
        return
    _add(totals, home, -1.0, loops[node] - 2 * links[node, home])
    _add(totals, target, 1.0, loops[node] + 2 * links[node, target])
    labels[node] = target
    # Unsigned indices spare Numba's test for negative ones.
    for at in range(np.uint64(pointers[node]), np.uint64(pointers[node + 1])):
        other, weight = np.uint32(neighbours[at]), weights[at]
        links[other, np.uint64(home)] -= weight
        links[other, np.uint64(target)] += weight


@kernel
def _settle(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    loops: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
    sweeps: int,
) -> bool:
    """Move each node in turn to where the objective gains most. Returns whether none now gains."""
    quiet = 0
    for _ in range(sweeps):
        for node in range(labels.size):
            home = target = labels[node]
            size, quiet = totals[_SIZE, home], quiet + 1
            if size > 1:
                # The small term stops rounding from moving a node back and forth.
                own = 2 * links[node, home] - loops[node]
                best = (own - totals[_SUM, home] / size) / (size - 1) + 1e-11
                for cluster in range(links.shape[1]):
                    weight = 2 * links[node, cluster] + loops[node]
                    gain = totals[_SLOPE, cluster] * weight - totals[_LOSS, cluster]
                    if gain > best and cluster != home:
                        best, target = gain, cluster
            if target != home:
                _move(pointers, neighbours, weights, loops, labels, links, totals, node, target)
                quiet = 0
            elif quiet >= labels.size:
                return True
    return False


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for at in range(source.size):
        target.flat[at] = source.flat[at]


@kernel
def _perturb(
    pointers: np.ndarray,
    neighbours: np.ndarray,
    weights: np.ndarray,
    loops: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
    best_labels: np.ndarray,
    best_links: np.ndarray,
    best_totals: np.ndarray,
    draws: np.ndarray,
    sweeps: int,
) -> None:
    """A perturbation for each row of five uniform draws. Both partitions begin and end the same."""
    count, k = links.shape
    for draw in draws:
        dissolved, receiver, centre = int(draw[0] * k), int(draw[1] * k), int(draw[2] * count)
        for node in range(count):
            if labels[node] == dissolved:
                _move(pointers, neighbours, weights, loops, labels, links, totals, node, receiver)
        _move(pointers, neighbours, weights, loops, labels, links, totals, centre, dissolved)
        # Up to an average cluster's worth of heavy neighbours follow. A sample says what is heavy.
        first, degree = pointers[centre], pointers[centre + 1] - pointers[centre]
        wanted, offset, heavy = int(draw[3] * (count // k + 1)), int(draw[4] * degree), -1.0
        for i in range(degree // (wanted + 1)):
            heavy = max(heavy, weights[first + (offset + i) % degree])
        for i in range(degree):
            at = first + (offset + i) % degree
            if wanted and weights[at] >= heavy:
                other: Any = np.int64(neighbours[at])
                _move(pointers, neighbours, weights, loops, labels, links, totals, other, dissolved)
                wanted -= 1
        _settle(pointers, neighbours, weights, loops, labels, links, totals, sweeps)
        gain = 0.0
        for cluster in range(k):
            gain += totals[_SUM, cluster] / totals[_SIZE, cluster]
            gain -= best_totals[_SUM, cluster] / best_totals[_SIZE, cluster]
        if gain > -1e-11:
            _copy(labels, best_labels)
            _copy(links, best_links)
            _copy(totals, best_totals)
        else:
            _copy(best_labels, labels)
            _copy(best_links, links)
            _copy(best_totals, totals)
