"""From a clique, or scores for the nodes, to a maximal clique."""

import numpy as np
import scipy.sparse as sp

from ..witness import upright


def maximal(edges: sp.csr_array, clique: np.ndarray, priorities: np.ndarray) -> np.ndarray:
    """The clique, grown by the joined node of highest priority for as long as there is one."""

    def neighbours(node: int) -> np.ndarray:
        return edges.indices[edges.indptr[node] : edges.indptr[node + 1]]

    nodes = clique.tolist()
    links = np.bincount(np.concatenate([neighbours(node) for node in nodes]))
    candidates = np.flatnonzero(links == len(nodes))
    while candidates.size:
        nodes.append(candidates[priorities[candidates].argmax()])
        candidates = np.intersect1d(candidates, neighbours(nodes[-1]), assume_unique=True)
    return np.sort(np.array(nodes, np.int64))


def suggested(edges: sp.csr_array, nodes: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """The clique that an eigenvector on these nodes points at."""
    priorities = np.full(edges.shape[0], -np.inf)
    priorities[nodes] = upright(vector)
    return maximal(edges, np.array([priorities.argmax()]), priorities)
