"""The search for a large clique, in stages of rising cost, so that a proof can end it early."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
import scipy.sparse as sp

from .._core.progress import Progress, ProgressCallback
from ..check.graphs.graph import only, row_of_each
from . import clique_kernels as kernels

# Work is counted in entries touched. A chunk takes a few hundredths of a second.
_CHUNK_WORK = 2**25
_PEEL_WORK = 2**29
_WANDER_WORK = 2**29
_WANDER_CHUNKS = 8
# Short delays suit most graphs, and long ones those whose best clique has nodes of low degree.
_DELAYS = (2, 16, 1, 16)


@dataclass(frozen=True)
class Peeling:
    """Nodes in their order of removal by least degree, and each one's degree at that time."""

    order: np.ndarray
    ranks: np.ndarray
    degrees: np.ndarray

    @classmethod
    def of(cls, edges: sp.csr_array) -> "Peeling":
        degrees = np.diff(edges.indptr).astype(np.int32)
        order = np.argsort(degrees, kind="stable").astype(np.int32)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(order.size)
        starts = np.searchsorted(degrees[order], np.arange(degrees.max() + 1)).astype(np.int32)
        kernels.smallest_last(edges.indptr, edges.indices, order, ranks, degrees, starts)
        return cls(order, ranks, degrees[order])

    def core(self, size: int) -> np.ndarray:
        """The nodes that a clique of more than `size` could use, in their order of removal."""
        enough = self.degrees >= size
        return self.order[enough.argmax() :] if enough.any() else self.order[:0]

    def last_clique(self) -> np.ndarray:
        remaining = np.arange(self.order.size, 0, -1)
        return self.order[(self.degrees == remaining - 1).argmax() :]


def maximal(edges: sp.csr_array, clique: np.ndarray, priorities: np.ndarray) -> np.ndarray:
    """The clique, grown by the joined node of highest priority for as long as there is one."""
    links = np.bincount(edges[clique].indices, minlength=edges.shape[0])
    candidates, nodes = np.flatnonzero(links == clique.size), clique.tolist()
    while candidates.size:
        node = candidates[priorities[candidates].argmax()]
        nodes.append(node)
        neighbours = edges.indices[edges.indptr[node] : edges.indptr[node + 1]]
        candidates = np.intersect1d(candidates, neighbours, assume_unique=True)
    return np.sort(np.array(nodes, np.int64))


def growing_cliques(
    edges: sp.csr_array, peeling: Peeling, rng: np.random.Generator, progress: ProgressCallback
) -> Iterator[np.ndarray]:
    """Maximal cliques, each larger than the last."""
    best = maximal(edges, peeling.last_clique(), peeling.ranks)
    yield best
    for stage in (_peel_neighbourhoods, _wander):
        if not peeling.core(best.size).size:
            return
        found = stage(edges, peeling, best.size, rng, progress)
        if found.size:
            best = maximal(edges, found, peeling.ranks)
            yield best


def _peel_neighbourhoods(
    edges: sp.csr_array,
    peeling: Peeling,
    size: int,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> np.ndarray:
    """Among one member's neighbours, a clique keeps its size while the noise is thinned."""
    ranks = peeling.ranks
    later = only(edges, ranks[edges.indices] > ranks[row_of_each(edges)])
    counts = np.diff(later.indptr).astype(np.int64)
    seeds = peeling.order[peeling.degrees >= size][::-1].copy()
    work = np.cumsum((counts * counts + later @ counts.astype(np.float64))[seeds])
    cuts = np.searchsorted(work, np.arange(_CHUNK_WORK, _PEEL_WORK + 1, _CHUNK_WORK))
    chunks = [chunk for chunk in np.split(seeds, cuts)[:-1] if chunk.size]

    most, found = int(counts.max()) + 1, size
    best, degrees = np.empty(most, np.int32), np.empty(most, np.int32)
    places, local = np.zeros(ranks.size, np.int32), np.empty(most * most, np.uint8)
    for done, chunk in enumerate(chunks):
        progress(Progress("peeling neighbourhoods", done, len(chunks)))
        found = kernels.peel_neighbourhoods(
            later.indptr, later.indices, chunk, best, found, places, local, degrees
        )
    return best[: found if found > size else 0]


def _wander(
    edges: sp.csr_array,
    peeling: Peeling,
    size: int,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> np.ndarray:
    core = peeling.core(size)[-kernels.MOST_WANDERED :]
    count, found = core.size, size
    apart = (~edges[core][:, core].astype(bool).toarray()).view(np.uint8)
    np.fill_diagonal(apart, 0)
    steps = min(_WANDER_WORK // count, 8 * count * count) // _WANDER_CHUNKS + 1
    best, members = np.empty(count, np.int32), np.empty(count, np.int32)
    for done, delay in enumerate(islice(cycle(_DELAYS), _WANDER_CHUNKS)):
        progress(Progress("local search", done, _WANDER_CHUNKS))
        draws = rng.integers(4096, size=steps, dtype=np.int32)
        keys, penalties = np.arange(count, dtype=np.int32), np.zeros(count, np.int32)
        found = kernels.wander(apart, draws, delay, best, found, members, keys, penalties)
    return core[best[: found if found > size else 0]]
