"""The line to the checker for clusters: it writes duals up, in the checker's units."""

import math
from typing import Any

import numpy as np

from ..._core.referee import Ruling
from ...check.exports import Stored
from ...check.graphs import judge_clusters, symmetric_part, total_density
from ..referee import Claims
from .relaxation import Relaxed


class ClustersClaims(Claims):
    """Duals must be for `weights`, which are the checker's own."""

    def __init__(self, matrix: Stored, k: int) -> None:
        super().__init__("clusters", matrix, judge_clusters)
        self._k = k
        self.weights, self._unit = symmetric_part(matrix)

    def exact_dual(self, labels: np.ndarray, cross: np.ndarray, level: float) -> Ruling | None:
        claim, arrays = self._written(labels, cross, level)
        return self._submit(claim, arrays)

    def relaxed_dual(self, labels: np.ndarray, dual: Relaxed) -> Ruling | None:
        y, multipliers = dual.y, dual.multipliers
        size = float(
            np.abs(self.weights).max() + multipliers.max() + np.abs(y).max() + abs(dual.level)
        )
        # Room for the checker's own rounding, and for another machine's.
        level = dual.level + size * (1e-12 + 4e-15 * y.size**2)
        bound = (math.fsum(y) + self._k * level + 1e-13 * y.size * size) * self._unit
        claim, arrays = self._written(labels, multipliers, level)
        return self._submit(claim | {"status": "bounded", "upper_bound": bound}, arrays | {"y": y})

    def _written(
        self, labels: np.ndarray, matrix: np.ndarray, level: float
    ) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The claim of a proof, and its arrays."""
        value, error = total_density(self.weights, labels)
        claim = {
            "status": "proved",
            "k": self._k,
            "level": level,
            "objective": (value - 4 * error) * self._unit,
            "upper_bound": (value + 4 * error) * self._unit,
        }
        lower = matrix[np.tri(labels.size, k=-1, dtype=bool)]
        return claim, {"labels": labels.astype(np.float64), "entries": lower}
