"""`find_biclique`: search, drop the edges that no larger biclique uses, and bound what remains."""

import math

import numpy as np
import scipy.sparse as sp

from .._core.effort import Effort
from .._core.inputs import Seed, as_generator, names_at
from .._core.progress import ProgressCallback, as_callback
from ..check.data import padded
from ..check.graphs import biclique as theorem
from ..check.graphs.graph import bipartite_edges, has_same_nodes, is_symmetric
from .biclique_search import Sides, area, growing_bicliques
from .completion import MOST_STORED, Block, Completions, Spectrum
from .inputs import Graph, GraphLike
from .referee import Referee, size_claim
from .results import Biclique
from .witness import SUGGESTIONS, WitnessSearch, located

_PEELING_BISECTIONS = 8


def find_biclique(
    G: GraphLike,
    *,
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> Biclique:
    """Find a biclique with many edges, and prove that none has more or bound how many one could.

    The answer is always a maximal biclique, and may be a star: one node with all its neighbours.
    A graph without edges gives `nothing`.

    Args:
        G: A matrix of any shape, in which a nonzero joins its row to its column; a NetworkX graph;
            or a list of tuples (u, v), as an undirected graph. Where NetworkX nodes have the
            attribute `bipartite`, those with 0 are the rows. Weights are ignored. In a graph, a
            list, or a file's symmetric table with the same names on both sides, row i and column i
            are one node, so the diagonal is ignored. An array or a DataFrame keeps its diagonal.
        prove: False skips the proof, and a number is a budget in seconds.
        rng: The seed that orders starts of equal degree.
        progress: Called with a `Progress` between steps.
    """
    effort, generator, report = Effort.of(prove), as_generator(rng), as_callback(progress)
    graph = Graph.of(G, weighted=False)
    edges = bipartite_edges(graph.table.values, has_same_nodes(G))
    referee = Referee("biclique", edges, theorem.judge_biclique)
    block: Block = np.empty(0, np.int64), np.empty(0, np.int64)
    if edges.nnz:
        sides, proof = Sides.of(edges), _Proof(edges, referee)
        for block in growing_bicliques(sides, generator, report):
            block = _oriented(G, graph, block)
            if prove:
                proof.begin(block)
            if referee.proved:
                break
        while (
            proof.search and not referee.proved and (obstacle := proof.search.run(effort, report))
        ):
            rival = max(map(sides.suggested, proof.right_vectors(obstacle)), key=area)
            if area(rival) <= area(block):
                break
            proof.begin(block := _oriented(G, graph, rival))
        if prove and not referee.proved:
            proof.bound_by_peeling(block)
    rows, cols = block
    return Biclique(
        rows=graph.nodes_at(rows),
        cols=graph.nodes_at(cols),
        row_indices=rows,
        col_indices=cols,
        row_names=names_at(graph.table.row_names, rows),
        col_names=names_at(graph.table.col_names, cols),
        **referee.outcome(found=bool(rows.size)),
    )


def _oriented(G: GraphLike, graph: Graph, block: Block) -> Block:
    if graph.nodes is None or not hasattr(G, "adj") or G.is_directed():
        return block
    return (block[1], block[0]) if G.nodes[graph.nodes[block[0][0]]].get("bipartite") else block


class _Proof:
    """The witnesses for one graph, as its best known biclique grows."""

    def __init__(self, edges: sp.csr_array, referee: Referee) -> None:
        self._edges, self._mirrored = theorem.folded(edges), is_symmetric(edges)
        self._referee = referee
        self.search: WitnessSearch | None = None

    def begin(self, block: Block) -> None:
        """Submit the cheap witness, and prepare the search for a better one."""
        self._referee.reset()
        self.search, size = None, area(block)
        core, rows, self._cols = theorem.occupied(theorem.peeled(self._edges, size))
        if not core.nnz:
            self._submit(block, size, np.empty(0))
        elif rows.size * self._cols.size <= MOST_STORED:
            free = core.toarray() == 0

            def submit(matrix: np.ndarray, bound: int) -> bool:
                # A higher bound drops more edges, and the checker wants entries for those too.
                rest, *kept = theorem.occupied(theorem.peeled(self._edges, max(size, bound)))
                part = matrix[np.ix_(*located([(kept[0], kept[1])], rows, self._cols)[0])]
                return self._submit(block, bound, part[rest.toarray() == 0])

            copies = [block, (block[1], block[0])] if self._mirrored else [block]
            if np.intersect1d(*block).size:
                copies = copies[:1]
            pins = [
                pin for pin in located(copies, rows, self._cols) if not free[np.ix_(*pin)].any()
            ]
            self.search = WitnessSearch(Completions(free, False, pins), size, submit)
            self.search.try_start()

    def right_vectors(self, obstacle: Spectrum) -> np.ndarray:
        vectors = obstacle.vectors[:, -SUGGESTIONS:]
        if len(obstacle.matrix) <= self._cols.size:
            vectors = obstacle.matrix.T @ vectors
        return padded(vectors, self._cols, self._edges.shape[1]).T

    def bound_by_peeling(self, block: Block) -> None:
        """Submit nearly the least bound that leaves no edge, if that beats the witness's."""
        low = area(block)
        high = int(min(theorem.degree_products(self._edges).max(), self._referee.upper_bound - 1))
        if theorem.peeled(self._edges, high).nnz:
            return
        for _ in range(_PEELING_BISECTIONS):
            middle = math.isqrt(low * high)
            low, high = (middle, high) if theorem.peeled(self._edges, middle).nnz else (low, middle)
        self._submit(block, high, np.empty(0))

    def _submit(self, block: Block, bound: int, entries: np.ndarray) -> bool:
        arrays = {"rows": block[0], "cols": block[1], "entries": entries}
        return self._referee.submit(size_claim(area(block), bound), arrays)
