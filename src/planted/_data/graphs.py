"""Turns a NetworkX graph or a list of edges into an adjacency matrix."""

import numbers
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..check import InputError

# Rows, columns, and weights where they matter.
_Entries = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def has_same_nodes(data: Any) -> bool:
    """Whether this is a file's table that names its rows and its columns alike."""
    if getattr(data, "two_sided", False):
        return False
    rows, cols = getattr(data, "row_names", None), getattr(data, "col_names", None)
    return rows is not None and cols is not None and list(map(str, rows)) == list(map(str, cols))


def is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_directed") and hasattr(graph, "adj")


def as_adjacency(graph: Any, weighted: bool) -> tuple[Any, list[Any] | None]:
    """The matrix and the nodes of a NetworkX graph or a list of edges. A matrix passes through."""
    if is_networkx(graph):
        nodes, (rows, cols, values) = list(graph), _networkx_entries(graph, weighted)
    elif type(graph).__module__.startswith("networkx."):
        # NumPy would read `G.edges` as a matrix with two columns.
        raise InputError(f"this is NetworkX's {type(graph).__name__}; give the graph itself")
    elif isinstance(graph, list | set) and graph and all(isinstance(e, tuple) for e in graph):
        nodes, edges = _listed(graph, weighted)
        rows, cols, values = _mirrored_entries(nodes, edges, weighted)
    else:
        return graph, None
    if not nodes:
        raise InputError("the graph has no nodes; add some")
    if values is None:
        values = (rows != cols).astype(np.float64)
    return sp.coo_array((values, (rows, cols)), shape=(len(nodes), len(nodes))), nodes


def _networkx_entries(graph: Any, weighted: bool) -> _Entries:
    """NetworkX lists an undirected edge under both its ends, and a self-loop once."""
    nodes, adjacency = list(graph), dict(graph.adjacency())
    lists = [adjacency[node] for node in nodes]
    # In a view of a multigraph, `len` also counts the neighbours whose edges are all hidden.
    degrees = [len(each) if type(each) is dict else sum(1 for _ in each) for each in lists]
    rows = np.repeat(np.arange(len(nodes)), degrees)
    cols = _places(nodes, chain.from_iterable(lists))
    if not weighted:
        return rows, cols, None
    attributes = [each for neighbours in lists for each in neighbours.values()]
    if graph.is_multigraph():
        repeats = [len(parallel) for parallel in attributes]
        rows, cols = np.repeat(rows, repeats), np.repeat(cols, repeats)
        attributes = [each for parallel in attributes for each in parallel.values()]
    return rows, cols, _weights([each.get("weight", 1) for each in attributes])


def _mirrored_entries(nodes: list[Any], edges: list[tuple[Any, ...]], weighted: bool) -> _Entries:
    first, second = _places(nodes, (node for edge in edges for node in edge[:2])).reshape(-1, 2).T
    rows, cols = np.concatenate([first, second]), np.concatenate([second, first])
    if not weighted:
        return rows, cols, None
    values = _weights([edge[2] for edge in edges])
    return rows, cols, np.concatenate([values, np.where(first == second, 0, values)])


def _places(nodes: list[Any], wanted: Iterable[Any]) -> np.ndarray:
    places = {node: place for place, node in enumerate(nodes)}
    return np.fromiter(map(places.__getitem__, wanted), np.int64)


def _weights(weights: list[Any]) -> np.ndarray:
    if not all(issubclass(kind, numbers.Real | np.bool_) for kind in set(map(type, weights))):
        raise InputError("an edge's weight is not a real number; correct it, or remove the weights")
    try:
        return np.array(weights, np.float64)
    except OverflowError as cause:
        raise InputError("an edge's weight is too large for a float; rescale them all") from cause


def _listed(edges: Any, weighted: bool) -> tuple[list[Any], list[tuple[Any, ...]]]:
    # A set's order changes from one process to the next, and a certificate must not.
    edges = sorted(edges, key=repr) if isinstance(edges, set) else edges
    is_symmetric_matrix = len(edges) <= 3 and edges == list(zip(*edges, strict=False))
    if is_symmetric_matrix or any(len(edge) not in (2, 3) for edge in edges):
        raise InputError(
            "a list of tuples is read as edges, each (u, v) or (u, v, weight), but this could be a "
            "matrix; give a NumPy array or a NetworkX graph"
        )
    distinct: dict[frozenset[Any], tuple[Any, ...]] = {}
    for edge in edges:
        full = (*edge, 1)[:3]
        try:
            first = distinct.setdefault(frozenset(edge[:2]), full)
        except TypeError as cause:
            raise InputError(f"an edge's ends must be names or numbers: {cause}") from cause
        if weighted and first is not full and first[2] != full[2]:
            raise InputError(f"the edge {edge[:2]} is listed with two weights; give it once")
    nodes = list(dict.fromkeys(node for edge in edges for node in edge[:2]))
    if all(isinstance(node, numbers.Integral) for node in nodes):
        nodes.sort()
    return nodes, list(distinct.values())
