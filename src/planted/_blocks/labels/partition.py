"""Groups for a sample of rows, in a form that labels any other row too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .embedding import unit_rows
from .graph import communities, indicator, links, nearest, neighbour_graph, renumbered

_NEIGHBOURS = 15
_RUNS = 8
# Modularity cuts more rows into more groups. Above this many, the resolution falls to offset that.
_FEW_ROWS = 100
_PARTS_PER_GROUP = 1.5
_MOST_DOUBLINGS = 12
_CENTROID_STEPS = 20
# Two groups are one unless some block holds this much more of the one than of the other.
_LEAST_CONTRAST = 0.25
# A combination of blocks is no group if it has less than this share of its smallest one's rows.
_RARE = 0.15
_BATCH = 2**15


@dataclass(frozen=True, eq=False)
class Partition:
    """A point takes the label that its nearest `anchors` vote for. An anchor keeps its own."""

    anchors: np.ndarray
    labels: np.ndarray
    voters: int = 1

    def assign(self, points: np.ndarray) -> np.ndarray:
        parts = []
        for start in range(0, len(points), _BATCH):
            places, cosines = nearest(points[start : start + _BATCH], self.anchors, self.voters)
            weights = 1 / np.maximum(1 - cosines, 1e-6)
            votes = links(self.labels[places], weights, self.labels.max() + 1)
            parts.append(votes.toarray().argmax(axis=1))
        return np.concatenate(parts)


def by_membership(signs: np.ndarray, k: int | None) -> Partition | None:
    """A group for each common row of ±1, merged down to k. None if there are fewer than k."""
    packed = np.ascontiguousarray(np.packbits(signs > 0, axis=1))
    _, first, counts = np.unique(packed, axis=0, return_index=True, return_counts=True)
    patterns, sizes = signs[first], np.count_nonzero(signs > 0, axis=0)
    smallest = np.where(patterns > 0, sizes, len(signs)).min(axis=1)
    common = counts >= _RARE * np.where((patterns > 0).any(axis=1), smallest, sizes.min())
    common[counts.argmax()] = True
    patterns, counts = patterns[common], counts[common]
    if k is None:
        return Partition(patterns, np.arange(counts.size))
    if k > counts.size:
        return None
    return Partition(patterns, _merged(patterns * counts[:, None], counts, k, _ward))


def by_neighbours(
    points: np.ndarray, sides: sp.csr_array, k: int | None, diffuse: bool
) -> Partition:
    """Communities among unit vectors: k of them, or as many as blocks tell apart.

    Texts are `diffuse`: a group's centroid says more about one than its nearest neighbours do.
    """
    size, rng = len(points), np.random.default_rng(0)
    if size < 3 or (k is not None and k >= size):
        return Partition(points, np.arange(size) % (k or 1))
    graph = neighbour_graph(points, min(_NEIGHBOURS, size // 3))
    if k is None:
        labels = communities(graph, min(1, (_FEW_ROWS / size) ** 0.5), _RUNS, rng)
        labels = _told_apart(labels, sides)
    else:
        labels = _finer_than(k, graph, rng)
        sums, counts = indicator(labels).T @ points, np.bincount(labels)
        labels = _merged(sums, counts, k, _ward if diffuse else _angle)[labels]
    return (diffuse and _around_centroids(points, labels)) or Partition(points, labels, _NEIGHBOURS)


def _finer_than(k: int, graph: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    for doublings in range(_MOST_DOUBLINGS):
        labels = communities(graph, 2.0**doublings, _RUNS, rng)
        if labels.max() + 1 >= _PARTS_PER_GROUP * k:
            break
    return labels


def _told_apart(labels: np.ndarray, sides: sp.csr_array) -> np.ndarray:
    while labels.max():
        shares = (indicator(labels).T @ sides).toarray() / np.bincount(labels)[:, None]
        contrasts = np.array([np.abs(shares - own).max(axis=1, initial=0) for own in shares])
        np.fill_diagonal(contrasts, np.inf)
        kept, lost = np.unravel_index(contrasts.argmin(), contrasts.shape)
        if contrasts[kept, lost] >= _LEAST_CONTRAST:
            break
        labels = renumbered(np.where(labels == lost, kept, labels))
    return labels


def _merged(
    sums: np.ndarray, counts: np.ndarray, k: int, cost: Callable[..., np.ndarray]
) -> np.ndarray:
    """For parts with these sums of points, their groups once the cheapest pairs have merged."""
    gram, counts = sums.astype(float) @ sums.T, counts.astype(float)
    groups, live = np.arange(counts.size), np.arange(counts.size)
    while live.size > k:
        costs = cost(gram[np.ix_(live, live)], counts[live])
        np.fill_diagonal(costs, np.inf)
        kept, lost = live[list(np.unravel_index(costs.argmin(), costs.shape))]
        gram[kept] += gram[lost]
        gram[:, kept] += gram[:, lost]
        counts[kept] += counts[lost]
        groups[groups == lost], live = kept, live[live != lost]
    return renumbered(groups)


def _ward(gram: np.ndarray, counts: np.ndarray) -> np.ndarray:
    products = gram / np.outer(counts, counts)
    distances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    return distances / np.add.outer(1 / counts, 1 / counts)


def _angle(gram: np.ndarray, counts: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(gram.diagonal()) + 1e-30
    return (1 - gram / np.outer(lengths, lengths)) / np.add.outer(1 / counts, 1 / counts) ** 0.25


def _around_centroids(points: np.ndarray, labels: np.ndarray) -> Partition | None:
    """Steps of spherical k-means, for as long as every group keeps a point."""
    partition, groups = None, np.arange(labels.max() + 1)
    for _ in range(_CENTROID_STEPS):
        moved = Partition(unit_rows(indicator(labels).T @ points).astype(np.float32), groups)
        before, labels = labels, moved.assign(points)
        if np.unique(labels).size < groups.size:
            break
        partition = moved
        if np.array_equal(before, labels):
            break
    return partition
