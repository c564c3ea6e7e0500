"""The matrix interface on a sparse matrix less a low-rank one, which signed data becomes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._linalg.operators import LowRank, Operator
from .sparse import SparseMatrix


@dataclass(frozen=True)
class OffsetMatrix:
    """base - centre - factors: what a weighting took off, and what deflation has.

    `base` is sparse, in memory or in chunks, unless only a search is to use it.
    `on_pattern` is base - factors at base's stored entries. It stands in for the whole where an
    exact answer would take a dense pass, and only steers searches.
    """

    base: Any
    centre: LowRank
    factors: LowRank
    on_pattern: Any

    batch_width = SparseMatrix.batch_width

    @classmethod
    def of(cls, base: Any, centre: LowRank) -> "OffsetMatrix":
        return cls(base, centre, LowRank.zero(base.shape, np.float64), base)

    @cached_property
    def offset(self) -> LowRank:
        return self.centre + self.factors

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    @property
    def stored_entries(self) -> int:
        return self.base.stored_entries + sum(self.shape) * self.offset.rank

    @cached_property
    def T(self) -> "OffsetMatrix":
        return OffsetMatrix(self.base.T, self.centre.T, self.factors.T, self.on_pattern.T)

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.base.times(x) - self.offset.astype(x.dtype).times(x)

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        return self.base.transposed_times(x) - self.offset.astype(x.dtype).transposed_times(x)

    def restrict(self, rows: np.ndarray, cols: np.ndarray) -> "OffsetMatrix":
        base = self.base.restrict(rows, cols)
        return OffsetMatrix(
            base,
            self.centre.restrict(rows, cols),
            self.factors.restrict(rows, cols),
            self.on_pattern.restrict(rows, cols) if self.factors.rank else base,
        )

    def window(self, rows: np.ndarray, cols: np.ndarray) -> Operator:
        return self.restrict(rows, cols)

    def to_dense(self) -> np.ndarray:
        return self.base.to_dense() - self.offset.to_dense()

    def largest(self) -> float:
        peaks = np.abs(self.offset.left).max(axis=0) @ np.abs(self.offset.right).max(axis=0)
        return self.base.largest() + float(peaks)

    def shuffler(self, keep_scales: bool) -> Callable[[np.random.Generator], "OffsetMatrix"]:
        draw = self.on_pattern.shuffler(keep_scales)
        return lambda rng: OffsetMatrix.of(draw(rng), self.centre.T)

    def energies(self, tau: float) -> tuple[np.ndarray, np.ndarray]:
        return self.on_pattern.energies(tau)

    def deflated(self, w: np.ndarray, h: np.ndarray, nonnegative: bool) -> "OffsetMatrix":
        factors = self.factors + LowRank(w[:, None], h[:, None])
        on_pattern = self.on_pattern.less_on_pattern(w, h, -np.inf)
        return replace(self, factors=factors, on_pattern=on_pattern)

    def overflow(
        self, guess: LowRank, tau: float, skip_rows: np.ndarray, skip_cols: np.ndarray
    ) -> Operator:
        return self.base.overflow(guess + self.offset.astype(np.float32), tau, skip_rows, skip_cols)

    def balance(
        self, guess: LowRank, tau: float, v: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        shifted = guess + self.offset.astype(guess.left.dtype)
        return self.base.balance(shifted, tau, v, targets + self.offset.times(v), start)
