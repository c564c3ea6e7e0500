"""One block problem, with what its steps share."""

from dataclasses import dataclass

import numpy as np

from .._core.effort import Effort
from .._core.progress import ProgressCallback
from .dual_search import DualSearch
from .matrix.interface import Matrix
from .polish import Pair, polish_block
from .referee import Referee, Ruling
from .search import Search
from .witness import Dual


@dataclass(frozen=True)
class Problem:
    """The matrix has entries of ordinary size. The searches stay warm from one block to the next.

    `referee` is None when no proof is wanted.
    """

    matrix: Matrix
    theta: float
    search: Search
    dual_search: DualSearch
    referee: Referee | None
    effort: Effort
    rng: np.random.Generator
    progress: ProgressCallback

    def judge(self, pair: Pair, dual: Dual) -> Ruling | None:
        return (
            self.referee.judge(self.theta, pair.factors, pair.value, dual) if self.referee else None
        )

    def improve(self, pair: Pair, directions: np.ndarray) -> Pair:
        better = self.search.improve(self.matrix, self.theta, pair, directions)
        return pair if better is pair else self.polished(better)

    def polished(self, pair: Pair) -> Pair:
        tolerance = 0 if self.referee else 1e-7
        if pair.change <= tolerance:
            return pair
        return polish_block(self.matrix, self.theta, pair.v, tolerance)
