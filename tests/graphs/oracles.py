"""Answers by brute force, and a way to alter a certificate."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import networkx as nx
import numpy as np


def clique_number(adjacency):
    return nx.max_weight_clique(nx.from_numpy_array(adjacency), weight=None)[1]


def biclique_edges(adjacency):
    subsets = np.array(list(product((0, 1), repeat=len(adjacency))))
    heights = subsets.sum(axis=1)
    return int((heights * (subsets @ adjacency == heights[:, None]).sum(axis=1)).max())


def partitions(count, k):
    """Every partition into k clusters, numbered in the order of their first nodes."""
    found = [(0,)]
    for _ in range(count - 1):
        found = [(*p, label) for p in found for label in range(min(max(p) + 2, k))]
    return [np.array(p) for p in found if max(p) == k - 1]


def total_density(weights, labels):
    """Exact, for weights whose sums are."""
    groups = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    return sum(Fraction(weights[np.ix_(nodes, nodes)].sum()) / nodes.size for nodes in groups)


def altered(certificate, **changes):
    claim = certificate.claim | {k: v for k, v in changes.items() if k in certificate.claim}
    arrays = certificate.arrays | {k: v for k, v in changes.items() if k not in certificate.claim}
    return replace(certificate, claim=claim, arrays=arrays)
