"""The line to the checker for cliques: it writes up each of the three witnesses."""

import numpy as np
import scipy.sparse as sp

from ..._core.referee import UNPROVED, Ruling
from ...check.graphs import judge_clique
from ..referee import Claims, size_claim


class CliqueClaims(Claims):
    def __init__(self, edges: sp.csr_array) -> None:
        super().__init__("clique", edges, judge_clique)

    def begin(self, clique: np.ndarray, depths: np.ndarray, core: np.ndarray) -> None:
        """Turn to a new answer, given the order of peeling and the nodes that it keeps."""
        ranks = depths.size - 1.0 - depths
        ranks[core] += depths.size
        self._answer, self._core, self.ruling = {"nodes": clique, "ranks": ranks}, core, UNPROVED

    def colouring(self, colours: np.ndarray) -> Ruling | None:
        """Colours from 1, in the core's order."""
        by_node = colours[np.argsort(self._core)].astype(np.float64)
        return self._witness("colouring", int(colours.max(initial=0)), {"colours": by_node})

    def exhaustion(self) -> Ruling | None:
        return self._witness("exhaustion", 0, {})

    def matrix(self, free: np.ndarray, matrix: np.ndarray, bound: int) -> Ruling | None:
        """A matrix on the sorted core, whose non-edges are `free`."""
        entries = matrix[np.tri(len(free), k=-1, dtype=bool) & free]
        return self._witness("matrix", bound, {"entries": entries})

    def _witness(self, kind: str, bound: int, arrays: dict[str, np.ndarray]) -> Ruling | None:
        claim = size_claim(self._answer["nodes"].size, bound) | {"witness": kind}
        return self._submit(claim, self._answer | arrays)
