"""What the default rule searches: the data less its background and the blocks found so far."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...._linalg.operators import LowRank, Operator
from ....check.blocks import Background
from ...deflate import Deflation, Residual
from ...matrix.chunked import gathered
from ...matrix.dense import DenseMatrix
from ...matrix.interface import Matrix
from ...matrix.offset import OffsetMatrix
from ...matrix.vectorwise import Vectorwise
from ...polish import Pair
from .fits import ExactFits, Fits


@dataclass(kw_only=True)
class ExcessResidual(Residual):
    """`matrix` is `base` less `centre` less the blocks' factors.

    Attributes:
        base: Dense data less its background, or sparse data as it is.
        centre: What `base` still holds of the background.
        model, members: What the background was fitted with.
        sparse: Sparse data on the host, whose pattern the null must keep; otherwise None.
        gaps: Which entries were filled, unless none was or the gaps count as low values.
    """

    base: Matrix
    centre: LowRank
    sparse: Any
    model: str
    members: np.ndarray
    background: Background
    gaps: np.ndarray | None = None

    @cached_property
    def single(self) -> Vectorwise:
        """`matrix`, for climbs."""
        return self._fits.less(self.base, self.background)

    @cached_property
    def _fits(self) -> Fits:
        return Fits(self.centre, self.background)

    def take_out(self, deflations: list[Deflation]) -> None:
        if fresh := deflations[len(self.deflations) :]:
            for deflation in fresh:
                assert deflation.factor
                self.background = self.background.adding(deflation.factor)
            self.deflations += fresh
            self.matrix = OffsetMatrix.of(self.base, self._offset())
            for stale in ("single", "to_shuffle"):
                vars(self).pop(stale, None)

    def deflation(self, theta: float, pair: Pair) -> Deflation:
        excess = OffsetMatrix.of(self.base, self.centre)
        factor = self.background.factor(excess.times, theta, pair.u, pair.v)
        return Deflation(factor.w, factor.h, factor=factor)

    def without(self, theta: float, pair: Pair) -> "ExcessResidual":
        """What would be left if this block were taken out."""
        rest = replace(self, deflations=list(self.deflations))
        rest.take_out([*self.deflations, self.deflation(theta, pair)])
        return rest

    def subtracted_from(self, u: np.ndarray, v: np.ndarray) -> float:
        """uᵀ (W H) v, for the earlier blocks."""
        rows, cols = np.flatnonzero(u), np.flatnonzero(v)
        u, v = u[rows], v[cols]
        overlaps = ((v @ done.h[cols], done) for done in self.deflations)
        return float(sum(part * (u @ done.w[rows]) for part, done in overlaps if part))

    def column_energies(self) -> np.ndarray:
        return column_energies(self.base, self.base.energies(0.0)[1], self._offset())

    @cached_property
    def to_shuffle(self) -> Matrix:
        """The residual; or for sparse data, whose residual is dense, the data less the blocks."""
        if self.sparse is None and isinstance(self.base, DenseMatrix):
            return DenseMatrix(OffsetMatrix.of(self.base, self._offset()).to_dense())
        if self.sparse is None:
            matrix, fits = copy(self.base), self._offset()
            for w, h in zip(fits.left.T.copy(), fits.right.T.copy(), strict=True):
                matrix = matrix.deflated(w, h, False) if w.any() else matrix
            return matrix
        pattern = copy(self.sparse)
        for done in self.deflations:
            pattern = pattern.less_on_pattern(done.w, done.h, 0.0 if self.nonnegative else -np.inf)
        return pattern

    def _offset(self) -> LowRank:
        return self._exact_fits.offset(self.background)

    @cached_property
    def _exact_fits(self) -> ExactFits:
        return ExactFits(self.centre)


@dataclass(frozen=True)
class Sample:
    """Some rows of a residual's data, held in memory."""

    rows: np.ndarray
    base: Matrix
    sparse: Any
    model: str

    @classmethod
    def of(cls, whole: ExcessResidual, rows: np.ndarray, model: str) -> "Sample":
        cols = np.arange(whole.base.shape[1])
        base = sparse = gathered(whole.base.restrict(rows, cols))
        if whole.sparse is not whole.base:
            sparse = whole.sparse and whole.sparse.restrict(rows, cols)
        return cls(rows, base, sparse, model)

    def residual(self, whole: ExcessResidual, blocks: int | None = None) -> ExcessResidual:
        """These rows of the residual, now or after so many `blocks`, centred among themselves."""
        rows, done, fit = self.rows, whole.deflations[:blocks], whole.background
        later = len(whole.deflations) - len(done)
        fit = replace(fit, factors=fit.factors[: len(fit.factors) - later])
        offset = whole.centre + LowRank(*fit.refitted())
        offset, members = LowRank(offset.left[rows], offset.right), whole.members[rows]
        members = members[:, members.any(axis=0)]
        # The totals of a residual are rounding, so nothing is in proportion to them.
        model = "level" if self.model == "level" else "additive"
        fit = Background.fit(OffsetMatrix.of(self.base, offset), fit.size, model, members)
        offset += LowRank(fit.left, fit.right)
        return replace(
            whole, matrix=OffsetMatrix.of(self.base, offset), base=self.base, centre=offset,
            deflations=[Deflation(part.w[rows], part.h) for part in done], sparse=self.sparse,
            model=self.model, members=members, background=fit,
        )  # fmt: skip


def column_energies(base: Operator, of_base: np.ndarray, offset: LowRank) -> np.ndarray:
    """Each column's sum of squares in base - offset, given those in base."""
    if not offset.rank:
        return of_base.astype(np.float64)
    left, right = np.ascontiguousarray(offset.left), offset.right
    changes = right @ (left.T @ left) - 2 * base.transposed_times(left)
    return np.maximum(of_base + np.einsum("ij,ij->i", changes, right), 0)
