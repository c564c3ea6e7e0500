"""The matrix interface on a stored matrix less a low-rank one, which is never multiplied out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._linalg.operators import LowRank, Operator
from .box import Box


@dataclass(frozen=True)
class OffsetMatrix:
    """base - centre - factors: what a weighting took off, and what deflation has.

    `base` is dense or sparse, in memory, in chunks or on a device.
    `on_pattern` is base - factors at base's stored entries. It stands in for the whole where an
    exact answer would take a dense pass, and only steers searches.
    """

    base: Any
    centre: LowRank
    factors: LowRank
    on_pattern: Any

    @classmethod
    def of(cls, base: Any, centre: LowRank) -> "OffsetMatrix":
        return cls(base, centre, LowRank.zero(base.shape, np.float64), base)

    @cached_property
    def offset(self) -> LowRank:
        return self.centre + self.factors if self.factors.rank else self.centre

    @cached_property
    def _single(self) -> LowRank:
        return self.offset.astype(np.float32)

    def _like(self, x: np.ndarray) -> LowRank:
        return self._single if x.dtype == np.float32 else self.offset

    @property
    def batch_width(self) -> int:
        return self.base.batch_width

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
        product = self.base.times(x)
        return product - self._like(x).times(x) if self.offset.rank else product

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        product = self.base.transposed_times(x)
        return product - self._like(x).transposed_times(x) if self.offset.rank else product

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
        self, guess: LowRank, box: Box, skip_rows: np.ndarray, skip_cols: np.ndarray
    ) -> Operator:
        return self.base.overflow(guess + self._single, box, skip_rows, skip_cols)

    def balance(
        self, guess: LowRank, box: Box, v: np.ndarray, targets: np.ndarray, start: np.ndarray
    ) -> np.ndarray:
        shifted = guess + self._like(guess.left)
        return self.base.balance(shifted, box, v, targets + self.offset.times(v), start)
