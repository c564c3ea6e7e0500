"""The graph of nearest neighbours, and its communities.

Communities come from the Louvain method (Blondel et al., 2008). One run depends on the order of its
moves, so several vote on each edge and a last one decides (Lancichinetti and Fortunato, 2012).
"""

import numpy as np
import scipy.sparse as sp

from ..._data.threads import over_rows
from .kernels import largest_in_rows, move_nodes

_BATCH, _SHARES = 64, 4  # Each share's thread holds a batch's products with all the anchors.
_TIE = 1e-5  # Cosines in float32 that differ by less are equal.


def nearest(points: np.ndarray, anchors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the anchors with the largest inner products, and those, largest first."""
    shape = len(points), min(count, len(anchors))
    places, products = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    firsts = range(0, len(points), _BATCH)

    def fill(start: int, stop: int) -> None:
        for first in firsts[len(firsts) * start // _SHARES : len(firsts) * stop // _SHARES]:
            batch = slice(first, first + _BATCH)
            largest_in_rows(
                np.ascontiguousarray(points[batch] @ anchors.T), places[batch], products[batch]
            )

    over_rows(_SHARES, len(points) * len(anchors), fill)
    return places, products


def neighbour_graph(points: np.ndarray, count: int) -> sp.csr_array:
    """A symmetric graph. Each point shares out a weight of one among its nearest neighbours.

    Each gets more as it is nearer than the last, so it matters little which are just left out.
    """
    places, cosines = nearest(points, points, count + 1)
    weights = (cosines[:, 1:] - cosines[:, -1:]).astype(float) + _TIE
    graph = links(places[:, 1:], weights / weights.sum(axis=1, keepdims=True), len(points))
    return sp.csr_array(graph + graph.T)


def links(targets: np.ndarray, weights: np.ndarray, size: int) -> sp.csr_array:
    """A matrix of `size` columns, with these weights in each row's `targets`."""
    rows, count = targets.shape
    values = np.broadcast_to(weights, targets.shape).flatten()
    return sp.csr_array((values, targets.flatten(), np.arange(rows + 1) * count), (rows, size))


def indicator(labels: np.ndarray) -> sp.csr_array:
    """Rows x labels, with a one at each row's label."""
    return links(labels[:, None], np.ones(1), labels.max() + 1)


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def communities(
    graph: sp.csr_array, resolution: float, runs: int, rng: np.random.Generator
) -> np.ndarray:
    """A label for each node of a symmetric graph."""
    edges = graph.tocoo()
    votes = np.ones(graph.nnz)
    for _ in range(runs):
        labels = louvain(graph, resolution, rng)
        votes += labels[edges.row] == labels[edges.col]
    agreed = sp.csr_array((edges.data * (votes / (runs + 1)) ** 2, edges.coords), graph.shape)
    return louvain(agreed, resolution, rng)


def louvain(graph: sp.csr_array, resolution: float, rng: np.random.Generator) -> np.ndarray:
    """Move nodes, treat each community as a node, and repeat; then move nodes again, outwards."""
    size = graph.shape[0]
    labels = _moved(graph, resolution, np.arange(size), rng)
    if labels.max() + 1 == size:
        return labels
    members = indicator(labels)
    coarse = louvain(sp.csr_array(members.T @ graph @ members), resolution, rng)
    return _moved(graph, resolution, coarse[labels], rng)


def _moved(
    graph: sp.csr_array, resolution: float, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    degrees, size = graph.sum(axis=1), len(labels)
    move_nodes(
        graph.indptr.astype(np.uint64), graph.indices.astype(np.uint32), graph.data, degrees,
        resolution / degrees.sum(), rng.permutation(size), labels,
        np.bincount(labels, degrees, size),
    )  # fmt: skip
    return renumbered(labels)
