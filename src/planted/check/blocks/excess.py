"""The residual of a run that searches above a background, as the checker rebuilds it."""

from dataclasses import dataclass, replace

import numpy as np

from ..both_ways import both_ways
from ..errors import require
from ..fields import Fields
from ..weighting import FORMER_COUNTS, Weighted
from .background import MODELS, Background
from .evidence import Solution, along_sign, max_rank
from .residual import MAX_DRIFT, Residual
from .searched import Searched, agreed

MAX_BATCHES = 256


@dataclass(frozen=True)
class Excess:
    """What the searched matrix has beyond its background and the blocks so far.

    `defect` adds up how far those blocks are from stationary, which their fits assume.
    """

    searched: Searched
    model: str
    batches: np.ndarray | None
    background: Background
    defect: float = 0.0

    @classmethod
    def read(
        cls, weighted: Weighted, weighting: str | None, model: str, stated: Fields
    ) -> "Excess":
        require(weighting != FORMER_COUNTS, "this weighting has no background")
        # The centres are never subtracted, and no other model leaves the same with and without.
        centred = weighted.centres is not None
        require(model == "additive" or not centred, "this weighting's background is additive")
        searched = Searched.of(weighted.chunks, weighting, stated)
        require(searched, "the matrix is zero")
        assert searched
        batches = stated.array("batches", "i", (None,))
        require(batches.size in (0, searched.rows.size), "the batches are not one for each row")
        count = np.unique(batches).size
        require(count <= MAX_BATCHES, "there are too many batches")
        # Tables of this size are about to be made, so the file must hold them first.
        left = stated.floats("left", searched.rows.size, None)
        require(left.shape[1] >= count, "left in background has too few columns")
        tables = {"left": left, "right": stated.floats("right", searched.cols.size, left.shape[1])}
        given = batches if batches.size else None
        members, fit = searched.members(given), Fields(tables, "background")
        background = Background.fit(searched.chunks, searched.largest, model, members, fit)
        stated.finish()
        return cls(searched, model, given, background)

    @property
    def tables(self) -> dict[str, np.ndarray]:
        batches = np.empty(0, np.int64) if self.batches is None else self.batches
        fit = {"left": self.background.left, "right": self.background.right, "batches": batches}
        return self.searched.tables | fit

    def residual(self) -> Residual:
        chunks, fit = self.searched.chunks, self.background
        left, right = map(np.hstack, zip((fit.left, fit.right), fit.refitted(), strict=True))
        least, greatest, count = chunks.survey
        room = max_rank(chunks.shape) + count // sum(chunks.shape) + MAX_BATCHES
        require(left.shape[1] < room, "there are too many factors to hold")
        return Residual(
            chunks, count, left, right, False, self.searched.exponent,
            entry_drift=fit.drift, norm_drift=fit.factors_drift + self.defect,
            least=least, greatest=greatest,
        )  # fmt: skip

    def within(self, solution: Solution) -> Solution:
        """A solution for the data, as one for the searched rows and columns."""
        u, v = solution.u[self.searched.rows], solution.v[self.searched.cols]
        rows, cols = np.flatnonzero(u.any(axis=1)), np.flatnonzero(v.any(axis=1))
        whole = (rows.size, cols.size) == (solution.rows.size, solution.cols.size)
        require(whole, "the block has a row or a column that is empty, or was set aside")
        return replace(solution, rows=rows, cols=cols, u=u, v=v)

    def refitted(self, solution: Solution, evidence: Fields) -> "Excess":
        """The next residual. The solution has rank one, and is for the searched lines."""
        u, v = (side[:, 0] / np.linalg.norm(side) for side in (solution.u, solution.v))
        factor = self.background.factor(self._times, solution.theta, u, v, evidence)
        value, defect = self._stationarity(solution, u, v)
        require(factor.misfit <= MAX_DRIFT * value, "the amplitudes are not the least squares fit")
        # Only readers use these two. w is in the weighted data's units.
        w = factor.w[solution.rows] * 2.0**self.searched.exponent
        stated = evidence.floats("w", w.size, limit=np.finfo(np.float64).max)
        require(np.abs(stated - w).max() <= 1e-6 * np.abs(w).max(), "w is not the block's fit")
        agreed(evidence, "h", factor.h[solution.cols], 100)
        return replace(self, background=self.background.adding(factor), defect=self.defect + defect)

    def _stationarity(
        self, solution: Solution, u: np.ndarray, v: np.ndarray
    ) -> tuple[float, float]:
        """The block's value, and how far R v and Rᵀ u are from those of a stationary block."""
        residual, theta, sign = self.residual(), solution.theta, solution.sign
        products = both_ways(residual.stored, residual.left, residual.right, v[:, None], u[:, None])
        of_rows, of_cols = ((part.of_stored - part.of_factors)[:, 0] for part in products)
        value, defect = float(u @ of_rows / (1 + theta * np.abs(u).sum() * np.abs(v).sum())), 0.0
        for own, other, product, way in ((u, v, of_rows, sign), (v, u, of_cols, abs(sign))):
            cut = value * theta * np.abs(other).sum()
            inside = product - value * own - cut * np.sign(own)
            outside = np.maximum(along_sign(product, way) - cut, 0)
            defect += float(np.linalg.norm(np.where(own != 0, inside, outside)))
        return value, defect

    def _times(self, x: np.ndarray) -> np.ndarray:
        return self.searched.chunks.times(x) - self.background.left @ (self.background.right.T @ x)

    def description(self, shape: tuple[int, int], weighting: str | None) -> str:
        """What was taken off a matrix of this shape, for a verdict."""
        searched, text = self.searched, f"its fitted background ({MODELS[self.model]}"
        if self.batches is not None:
            count = np.unique(self.batches).size
            text += f", apart for {count} batches of rows that the author chose"
        counts = {
            "rows": searched.outlying_rows.size,
            "columns": searched.outlying_cols.size,
            "cells": len(searched.outlying_cells),
        }
        if aside := [f"{name}: {count:,}" for name, count in counts.items() if count]:
            text += f"; set aside as outliers, {', '.join(aside)}"
        if (searched.rows.size + counts["rows"], searched.cols.size + counts["columns"]) != shape:
            text += "; empty lines left out"
        if (searched.col_scales != 1).any():
            text += "; frequent columns capped"
        if (searched.row_scales != 1).any():
            text += "; repeated rows scaled down" if weighting == "tfidf" else "; noisy rows capped"
        return f"{text})"
