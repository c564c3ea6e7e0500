"""The proof of one block: its matrix and θ, and the tools that its steps share."""

from dataclasses import dataclass

import numpy as np

from ..._core.effort import Effort
from ..matrix.interface import Matrix
from ..polish import Pair, polished
from ..search import TIE, Search
from .dual_search import DualSearch
from .referee import Referee, Ruling
from .witness import Dual

_LARGE_ENTRIES = 2**18
_USUAL_RANK = 16
_DEAR_ENTRIES = 2**20


@dataclass(frozen=True)
class Problem:
    """The matrix has entries of ordinary size. The searches and `rng` are this proof's own."""

    matrix: Matrix
    theta: float
    search: Search
    dual_search: DualSearch
    referee: Referee
    effort: Effort
    rng: np.random.Generator

    @property
    def sign(self) -> int:
        return self.search.sign

    @property
    def is_large(self) -> bool:
        """Whether rounds take long enough to be weighed against what they gain."""
        return self.matrix.stored_entries + _USUAL_RANK * sum(self.matrix.shape) > _LARGE_ENTRIES

    def is_dear(self, rank: int) -> bool:
        """Whether factors of this rank are so large that a long shot is not worth its rounds."""
        return rank > _USUAL_RANK and rank * sum(self.matrix.shape) >= _DEAR_ENTRIES

    def judge(self, pair: Pair, dual: Dual) -> Ruling | None:
        return self.referee.judge(self.theta, pair.factors, pair.value, dual, pair.sign)

    def least_room(self, pair: Pair) -> float:
        """The share of the block's value that a witness must be shown to stay under it by."""
        return self.referee.least_room(self.theta, pair.factors, pair.value, pair.sign)

    def improve(self, pair: Pair, directions: np.ndarray) -> Pair:
        """A strictly better block climbed to from these right vectors, or else `pair` itself."""
        other = self.search.improve(self.matrix, self.theta, pair, directions)
        other = polished(self.matrix, self.theta, other) if other is not pair else pair
        return other if other.value > pair.value * (1 + TIE) else pair
