"""`find_clusters`: search, then an exact dual as the proof, or else the relaxation's as a bound."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.effort import Effort
from .._core.inputs import Seed, as_count, as_generator
from .._core.progress import Progress, ProgressCallback, as_callback
from .._linalg.threads import serial_blas
from ..check import InputError
from ..check.data import Stored, entries, normalise
from ..check.graphs import clusters as theorem
from ..check.graphs.graph import as_csr, require_symmetric_weights
from .cluster_search import Partitions
from .cluster_witness import ExactDuals, solve_relaxation
from .completion import MOST_STORED, usual_steps
from .inputs import Graph, GraphLike
from .referee import Referee
from .results import Clusters

# Below this size, waking the BLAS threads costs more than they save.
_MOST_SERIAL_NODES = 500


def find_clusters(
    G: GraphLike,
    k: int,
    *,
    prove: bool | float = True,
    rng: Seed = 0,
    progress: ProgressCallback | None = None,
) -> Clusters:
    """Split the nodes into k clusters with the greatest sum of densities.

    A cluster's density is the sum of its block of the matrix, diagonal included, over its size. The
    partition is `proved` where it is the only optimum of the semidefinite relaxation, and otherwise
    `bounded` by that relaxation's dual. Beyond 2,048 nodes it is `proved` or `unproved`, and beyond
    5,000 it is `unproved`. If all partitions are alike, the status is `nothing`.

    Args:
        G: A symmetric matrix of weights of either sign, a NetworkX graph with the optional edge
            attribute `weight`, or a list of tuples (u, v) or (u, v, weight).
        k: The number of clusters. Every node is in one, and none is empty.
        prove: False skips the proof, and a number is a budget in seconds.
        rng: The seed of the search.
        progress: Called with a `Progress` between steps.
    """
    effort, generator, report = Effort.of(prove), as_generator(rng), as_callback(progress)
    graph, k = Graph.of(G, weighted=True), as_count("k", k)
    matrix = graph.table.values
    require_symmetric_weights(matrix)
    if k > (count := matrix.shape[0]):
        raise InputError(f"k is {k:,}, but the graph has {count:,} nodes; ask for fewer clusters")

    referee = Referee("clusters", matrix, theorem.judge_clusters)
    weights, largest = _scaled(matrix)
    labels, densities = np.full(count, -1), np.empty(0)
    if weights.nnz and not (1 < k < count and _is_constant(weights)):
        partitions = Partitions(weights, k, generator)
        proof = _Proof(referee, k) if prove and count**2 <= MOST_STORED else None
        with serial_blas() if count <= _MOST_SERIAL_NODES else nullcontext():
            labels = _solve(partitions, proof, effort, report)
        densities = partitions.densities(labels) * largest
    return Clusters(
        labels=labels,
        nodes=graph.nodes_at(np.arange(count)),
        names=graph.table.row_names,
        densities=densities,
        objective=float(densities.sum()),
        **referee.outcome(found=bool(densities.size)),
    )


def _solve(
    partitions: Partitions, proof: "_Proof | None", effort: Effort, progress: ProgressCallback
) -> np.ndarray:
    usual = usual_steps(partitions.weights.shape)

    def steps(stage: str, most: int) -> Iterator[int]:
        for step in effort.steps(most):
            progress(Progress(stage, step, None))
            yield step

    def proved(labels: np.ndarray) -> bool:
        return proof is not None and proof.prove(labels, steps("proving", usual) if usual else None)

    def gains(value: float) -> bool:
        return value > objective + 1e-9 * abs(objective)

    def rivals() -> Iterator[tuple[np.ndarray, float]]:
        yield partitions.spectral_start()
        yield partitions.upheaved(labels, objective, progress)

    labels, objective = partitions.rough_start()
    if proved(labels := _in_order(labels)):
        return labels
    for rival, value in rivals():
        if gains(value):
            labels, objective = _in_order(rival), value
            if proved(labels):
                return labels
    if proof and usual:
        relaxed = solve_relaxation(proof.weights, partitions.k, steps("bounding", 2 * usual))
        rival, value = partitions.rounded(relaxed.vectors)
        if not (gains(value) and proved(labels := _in_order(rival))):
            proof.bound(labels, relaxed.y, relaxed.multipliers, relaxed.level)
    return labels


class _Proof:
    """Writes duals up as certificates, in the checker's units."""

    def __init__(self, referee: Referee, k: int) -> None:
        self._referee, self._k = referee, k
        self.weights, self._unit = theorem.symmetric_part(referee.data)

    def prove(self, labels: np.ndarray, steps: Iterator[int] | None) -> bool:
        duals = ExactDuals(self.weights, labels)
        if self._submit(labels, *duals.start()):
            return True
        if steps is None or not duals.could_exist():
            return False
        return self._submit(labels, *duals.search(steps))

    def bound(self, labels: np.ndarray, y: np.ndarray, cross: np.ndarray, level: float) -> bool:
        size = np.abs(self.weights).max() + cross.max() + np.abs(y).max() + abs(level)
        # Room for the checker's own rounding, and for another machine's.
        level += float(size) * (1e-12 + 4e-15 * y.size**2)
        bound = (math.fsum(y) + self._k * level + 1e-13 * y.size * float(size)) * self._unit
        return self._submit(labels, cross, level, {"y": y}, status="bounded", upper_bound=bound)

    def _submit(
        self,
        labels: np.ndarray,
        cross: np.ndarray,
        level: float,
        more: dict[str, np.ndarray] | None = None,
        **changes: Any,
    ) -> bool:
        value, error = theorem.total_density(self.weights, labels)
        objective, bound = (value - 4 * error) * self._unit, (value + 4 * error) * self._unit
        claim = {"status": "proved", "k": self._k, "level": level, "objective": objective}
        lower = cross[np.tri(labels.size, k=-1, dtype=bool)]
        arrays = {"labels": labels.astype(np.float64), "entries": lower, **(more or {})}
        return self._referee.submit(claim | {"upper_bound": bound} | changes, arrays)


def _scaled(matrix: Stored) -> tuple[sp.csr_array, float]:
    """The weights over their largest size, and that size."""
    largest = float(np.abs(entries(matrix)).max(initial=0))
    normalise(matrix, largest)  # Refuses sizes whose sums could overflow.
    weights = as_csr(matrix)
    weights.data = weights.data / (largest or 1)
    return weights, largest


def _is_constant(weights: sp.csr_array) -> bool:
    """Whether all pairs have one weight. The loops could still tell partitions apart."""
    loops, pairs = weights.diagonal(), weights.shape[0] * (weights.shape[0] - 1)
    if weights.nnz - np.count_nonzero(loops) not in (0, pairs) or np.ptp(loops):
        return False
    return np.unique(sp.tril(weights, -1).data).size <= 1


def _in_order(labels: np.ndarray) -> np.ndarray:
    """Clusters numbered in the order of their first nodes."""
    return np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))[labels]
