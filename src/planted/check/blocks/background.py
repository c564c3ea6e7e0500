"""The fitted background, and the residual that it and the earlier blocks leave.

With P and Q the projections that remove the background from the rows' and the columns' side, the
residual is P (A - Σ c w hᵀ) Q, where the amplitudes c are fitted together by least squares. So a
large block neither shifts the background nor leaves a ghost beside itself. Every factor is a
function of the data and of the blocks. A certificate states them only because rounding differs
between machines, and its claim is about the matrix that the stated ones give.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..errors import require
from ..fields import Fields
from .searched import AGREEMENT, agreed

MODELS = {
    "level": "a constant level",
    "additive": "row and column effects",
    "proportional": "row and column effects, and effects in proportion to the totals",
}
"""The backgrounds that a claim may name, and what a verdict calls them."""

# Totals that vary less than this, relatively, give no direction that two machines would agree on.
_LEAST_VARIATION = 1e-4
_SHAPE_RIDGE, _AMPLITUDE_RIDGE = 1e-4, 1e-9


class Products(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...

    def times(self, x: np.ndarray) -> np.ndarray: ...

    def transposed_times(self, x: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Factor:
    """A block's fit w hᵀ, with h of unit length, and what it adds to the residual's factors.

    Attributes:
        left, right: P w and Q h, at unit length.
        correlation: leftᵀ (A less the background) right.
        overlaps: Its inner product, as a matrix, with each factor so far, itself last.
        amplitudes: The least squares weights of all the factors so far, this one last.
        turn: How far a stated left and right are from their definitions.
        misfit: The norm of what stated amplitudes add to the least squares fit.
    """

    w: np.ndarray
    h: np.ndarray
    left: np.ndarray
    right: np.ndarray
    correlation: float
    overlaps: np.ndarray
    amplitudes: np.ndarray
    turn: float = 0.0
    misfit: float = 0.0


@dataclass(frozen=True)
class Background:
    """A - left rightᵀ is what the background leaves. `size` is the largest size of an entry of A.

    P and Q project away from the orthonormal columns of `row_basis` and `col_basis`. A level has
    none: it is the first of the `factors`, and is refitted with the blocks. `drift` bounds each
    entry of what a stated left and right add to their definitions' product.
    """

    row_basis: np.ndarray
    col_basis: np.ndarray
    left: np.ndarray
    right: np.ndarray
    size: float
    drift: float
    factors: tuple[Factor, ...] = ()

    @classmethod
    def fit(
        cls,
        matrix: Products,
        size: float,
        model: str,
        members: np.ndarray,
        stated: Fields | None = None,
    ) -> "Background":
        """Each column of `members` is a batch of rows, which gets column effects of its own."""
        rows, cols = matrix.shape
        require(model != "level" or np.all(members == 1), "a level is the same for all rows")
        row_basis = members / np.linalg.norm(members, axis=0)
        col_basis = np.ones((cols, 1)) / cols**0.5
        of_rows, of_cols = matrix.times(col_basis), matrix.transposed_times(row_basis)
        if model == "proportional":
            totals = of_cols @ row_basis.sum(axis=0)[:, None]
            row_basis, col_basis = _extended(row_basis, of_rows), _extended(col_basis, totals)
            of_rows, of_cols = matrix.times(col_basis), matrix.transposed_times(row_basis)
        if model == "level":
            left, right = row_basis, col_basis * (row_basis.T @ of_rows)
            scales = [1.0], [size * rows**0.5]
        else:
            left = np.hstack([row_basis, _projected(of_rows, row_basis)])
            right = np.hstack([of_cols, col_basis])
            counts = row_basis.shape[1], col_basis.shape[1]
            scales = (
                [1.0] * counts[0] + [size * cols**0.5] * counts[1],
                [size * rows**0.5] * counts[0] + [1.0] * counts[1],
            )
        drift = 0.0
        if stated is not None:
            own = left, right
            left = agreed(stated, "left", left, scales[0])
            right = agreed(stated, "right", right, scales[1])
            drift = _largest_entry(left - own[0], right) + _largest_entry(own[0], right - own[1])
        if model != "level":
            return cls(row_basis, col_basis, left, right, size, drift)
        # Both are exactly the same on every machine.
        g, f = np.ones(rows) / np.sqrt(rows), np.ones(cols) / np.sqrt(cols)
        level = Factor(0 * g, f, g, f, 0.0, np.array([(g @ g) * (f @ f)]), np.zeros(1))
        return cls(row_basis[:, :0], col_basis[:, :0], left, right, size, drift, (level,))

    def factor(
        self,
        times: Callable[[np.ndarray], np.ndarray],
        theta: float,
        u: np.ndarray,
        v: np.ndarray,
        stated: Fields | None = None,
    ) -> Factor:
        """The fit to the block with unit vectors u and v, which was found in the residual.

        `times` multiplies by A - left rightᵀ.
        """
        # At a stationary block these are R v and Rᵀ u: the weights, with their thresholds put back.
        of_rows = u + theta * np.abs(v).sum() * np.sign(u)
        of_cols = v + theta * np.abs(u).sum() * np.sign(v)
        bases = self.row_basis, self.col_basis
        if not self.row_basis.size:
            # A level takes from one side as much as the other side has of a constant.
            g, f = self.factors[0].left[:, None], self.factors[0].right[:, None]
            bases = g * (_unit(of_cols) @ f), f * (_unit(of_rows) @ g)
        w, h = _shape(of_rows, bases[0]), _shape(of_cols, bases[1])
        left, right = _projected(w, self.row_basis), _projected(h, self.col_basis)
        lengths = float(np.linalg.norm(left)), float(np.linalg.norm(right))
        require(min(lengths) > 1e-3, "the block is part of the background")
        own = left / lengths[0], right / lengths[1]
        left, right = agreed(stated, "left", own[0], 1), agreed(stated, "right", own[1], 1)
        turn = float(np.linalg.norm(left - own[0]) + np.linalg.norm(right - own[1]))

        # That matrix is unchanged by Q, so only the block's columns are read.
        correlation = float(left @ times(h[:, None])[:, 0]) / lengths[1]
        sides = [*((factor.left, factor.right) for factor in self.factors), (left, right)]
        overlaps = np.array([(x @ left) * (y @ right) for x, y in sides])
        gram = _symmetric([*(factor.overlaps for factor in self.factors), overlaps])
        gram += _AMPLITUDE_RIDGE * np.eye(len(gram))
        targets = np.array([*(factor.correlation for factor in self.factors), correlation])
        amplitudes = best = np.linalg.solve(gram, targets)
        if stated is not None:
            # Like factors leave their weights ill-determined, but not the sum that they give.
            amplitudes = stated.floats("amplitudes", targets.size)
            allowed = 100 * AGREEMENT * np.abs(targets).max() + AGREEMENT * self.size
            fits = np.abs(gram @ amplitudes - targets) <= allowed
            require(fits.all(), "the amplitudes are not the least squares fit")
        w *= amplitudes[-1] / (lengths[0] * lengths[1])
        misfit = float(np.sqrt((amplitudes - best) @ gram @ (amplitudes - best)))
        return Factor(w, h, left, right, correlation, overlaps, amplitudes, turn, misfit)

    @property
    def factors_drift(self) -> float:
        """A bound on the norm of what the stated factors add to their definitions' sum."""
        if not self.factors:
            return 0.0
        last = self.factors[-1]
        return last.misfit + float(np.abs(last.amplitudes) @ [part.turn for part in self.factors])

    def adding(self, factor: Factor) -> "Background":
        return replace(self, factors=(*self.factors, factor))

    def refitted(self) -> tuple[np.ndarray, np.ndarray]:
        """The residual is A less left rightᵀ, less the product of these two."""
        lefts = np.column_stack([self.left[:, :0], *(factor.left for factor in self.factors)])
        rights = np.column_stack([self.right[:, :0], *(factor.right for factor in self.factors)])
        return lefts * self.factors[-1].amplitudes if self.factors else lefts, rights


def _symmetric(rows: list[np.ndarray]) -> np.ndarray:
    """The matrix whose lower triangle has these rows."""
    matrix = np.empty((len(rows), len(rows)))
    for index, row in enumerate(rows):
        matrix[index, : index + 1] = matrix[: index + 1, index] = row
    return matrix


def _largest_entry(left: np.ndarray, right: np.ndarray) -> float:
    """A bound on the size of each entry of left rightᵀ."""
    return float((np.abs(left) @ np.abs(right).max(axis=0)).max())


def _projected(x: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return x - basis @ (basis.T @ x)


def _extended(basis: np.ndarray, totals: np.ndarray) -> np.ndarray:
    rest = _projected(totals, basis)
    length = np.linalg.norm(rest)
    varies = length > _LEAST_VARIATION * np.linalg.norm(totals)
    return np.hstack([basis, rest / length]) if varies else basis


def _shape(product: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The unit vector on the product's support whose projection best fits the product there."""
    inside = basis * (product != 0)[:, None]
    outside = (1 + _SHAPE_RIDGE) * np.eye(basis.shape[1]) - inside.T @ inside
    return _unit(product + inside @ np.linalg.solve(outside, inside.T @ product))


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
