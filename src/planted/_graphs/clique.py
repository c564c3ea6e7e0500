"""`find_clique`: search, peel by core number, and prove or bound what remains."""

import numpy as np
import scipy.sparse as sp

from .._core.effort import Effort
from .._core.inputs import Seed, as_generator, names_at
from .._core.progress import ProgressCallback, as_callback
from ..check.graphs.clique import judge_clique
from ..check.graphs.graph import undirected_edges
from . import clique_kernels as kernels
from .clique_search import Peeling, growing_cliques, maximal
from .completion import MOST_STORED, Completions
from .inputs import Graph, GraphLike
from .referee import Referee, size_claim
from .results import Clique
from .witness import SUGGESTIONS, WitnessSearch, located


def find_clique(
    G: GraphLike,
    *,
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> Clique:
    """Find a large clique, and prove that none is larger or bound how much larger one could be.

    The answer is always a maximal clique. It is `proved` where peeling, a colouring or Lovász's
    relaxation shows that it is a maximum; there may be others of its size. A graph without edges
    gives `nothing`.

    Args:
        G: A symmetric adjacency matrix, in which any nonzero is an edge; a NetworkX graph; or a
            list of tuples (u, v). Self-loops, repeated edges and weights are ignored.
        prove: False skips the proof, and a number is a budget in seconds.
        rng: The seed of the local search.
        progress: Called with a `Progress` between steps.
    """
    effort, generator, report = Effort.of(prove), as_generator(rng), as_callback(progress)
    graph = Graph.of(G, weighted=False)
    edges = undirected_edges(graph.table.values)
    referee = Referee("clique", edges, judge_clique)
    nodes = np.empty(0, np.int64)
    if edges.nnz:
        peeling, search = Peeling.of(edges), None
        for nodes in growing_cliques(edges, peeling, generator, report):
            search = _begin_proof(edges, peeling, nodes, referee) if prove else None
            if referee.proved:
                break
        while search and not referee.proved and (obstacle := search.run(effort, report)):
            core = np.sort(peeling.core(nodes.size))
            rival = _suggested(edges, core, obstacle.vectors[:, -SUGGESTIONS:])
            if rival.size <= nodes.size:
                break
            nodes, search = rival, _begin_proof(edges, peeling, rival, referee)
    return Clique(
        nodes=graph.nodes_at(nodes),
        indices=nodes,
        names=names_at(graph.table.row_names, nodes),
        **referee.outcome(found=bool(nodes.size)),
    )


def _begin_proof(
    edges: sp.csr_array, peeling: Peeling, nodes: np.ndarray, referee: Referee
) -> WitnessSearch | None:
    """Submit the cheap witnesses. Returns the search for a better one, if there could be one."""
    count, core = edges.shape[0], peeling.core(nodes.size)
    kept = np.sort(core)
    ranks = peeling.ranks.astype(np.float64)
    ranks[kept] = count
    shared = {"nodes": nodes, "ranks": ranks}

    colours, seen_by = np.zeros(count, np.int32), np.zeros(core.size + 2, np.int32)
    kernels.colour(edges.indptr, edges.indices, core[::-1].copy(), colours, seen_by)
    referee.reset()
    referee.submit(
        size_claim(nodes.size, int(colours.max())) | {"witness": "colouring"},
        shared | {"colours": colours[kept].astype(np.float64)},
    )
    if referee.proved or kept.size**2 > MOST_STORED:
        return None

    free = edges[kept][:, kept].toarray() == 0
    np.fill_diagonal(free, False)

    def submit(matrix: np.ndarray, bound: int) -> bool:
        entries = matrix[np.tri(kept.size, k=-1, dtype=bool) & free]
        claim = size_claim(nodes.size, bound) | {"witness": "matrix"}
        return referee.submit(claim, shared | {"entries": entries})

    completions = Completions(free, True, located([(nodes, nodes)], kept, kept))
    search = WitnessSearch(completions, nodes.size, submit)
    search.try_start()
    return search


def _suggested(edges: sp.csr_array, core: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    cliques = []
    for vector in vectors.T:
        priorities = np.full(edges.shape[0], -np.inf)
        priorities[core] = vector * np.sign(vector[np.abs(vector).argmax()])
        cliques.append(maximal(edges, np.array([priorities.argmax()]), priorities))
    return max(cliques, key=len)
