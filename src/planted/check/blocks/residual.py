"""The matrix that a block's claim is about: the data, less the earlier blocks' factors."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..both_ways import both_ways
from ..chunks import ByRow, Chunks, unchanged
from ..data import Stored, padded, times_power_of_two, unit_exponent
from ..errors import Rejected, require
from ..norms import FAILURE_BUDGET, MatrixBall, require_norm_below
from ..rounding import HUGE, TINY, above, below, gamma
from .evidence import max_rank

MAX_DRIFT = 1e-3
"""The most that the room left for rounding may change a block's value by, relatively."""

_PAIR_TOLERANCE = 1e-6
_LEADING_TOLERANCE = 1e-3
# The randomised test cannot tell a norm from a limit within this many of its rounding errors.
_ROUNDING_ROOM = 2**14
_TILE_ENTRIES = 2**15

Bounded = tuple[np.ndarray, np.ndarray]
"""Values, and a bound on the error of each."""


@dataclass(frozen=True)
class Residual:
    """Exactly stored - left rightᵀ, in units of 2**exponent.

    Nonnegative data is deflated in `stored`, and signed data by adding a column to each factor.

    Attributes:
        failure_probability: The chance that a factor so far was wrongly taken for a leading pair.
        entry_drift, norm_drift: What the stated tables and factors add to the residual that their
            definitions give: one part's largest entry, and the other's norm.
        least, greatest: Bounds on zero and the entries of `stored`.
    """

    stored: Chunks
    stored_entries: int
    left: np.ndarray
    right: np.ndarray
    nonnegative: bool
    exponent: int
    failure_probability: float = 0.0
    entry_drift: float = 0.0
    norm_drift: float = 0.0
    least: float = -math.inf
    greatest: float = math.inf

    @classmethod
    def of(cls, matrix: Stored | Chunks, centres: np.ndarray | None = None) -> "Residual":
        """The matrix, less a centre in each column if there are any."""
        chunks = matrix if isinstance(matrix, Chunks) else Chunks.whole(matrix)
        least, greatest, count = chunks.survey
        exponent = unit_exponent(max(greatest, -least))
        stored = chunks.derived(times_power_of_two, -exponent)
        if centres is None:
            left, right = (np.empty((side, 0)) for side in chunks.shape)
        else:
            left, right = np.ones((chunks.shape[0], 1)), centres[:, None] * 2.0**-exponent
        return cls(
            stored, count, left, right, least >= 0 and centres is None, exponent,
            least=least * 2.0**-exponent, greatest=greatest * 2.0**-exponent,
        )  # fmt: skip

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def drift(self, theta: float) -> float:
        """How much of a block's value at this θ can be its author's doing."""
        return self.entry_drift * min(1 / theta, math.sqrt(math.prod(self.shape))) + self.norm_drift

    @property
    def largest(self) -> float:
        """An upper bound on the size of an entry."""
        of_factors = np.abs(self.left) @ np.abs(self.right).max(axis=0)
        rounding = 1 + gamma(self.left.shape[1])
        return above(max(-self.least, self.greatest) + float(of_factors.max()) * rounding)

    def products(self, u: np.ndarray, v: np.ndarray) -> tuple[Bounded, Bounded]:
        """R v and Rᵀ u, each with a bound on the error of each entry."""
        left, right = self.left, self.right
        products = both_ways(self.stored, left, right, v, u)
        if self.least >= 0 and all(x.min() >= 0 or x.max() <= 0 for x in (u, v)):
            sizes = [np.abs(product.of_stored) for product in products]
        else:
            stored = self.stored if self.least >= 0 else self.stored.then(abs)
            of_sizes = both_ways(stored, left[:, :0], right[:, :0], np.abs(v), np.abs(u))
            sizes = [product.of_stored for product in of_sizes]
        left, right = np.abs(left), np.abs(right)
        factor_sizes = left @ (right.T @ np.abs(v)), right @ (left.T @ np.abs(u))
        of_rows, of_cols = (
            (
                product.of_stored - product.of_factors,
                gamma(product.terms + 1) * size
                + gamma(product.terms + left.shape[1]) * other
                + TINY,
            )
            for product, size, other in zip(products, sizes, factor_sizes, strict=True)
        )
        return of_rows, of_cols

    def deflated(
        self, rows: np.ndarray, cols: np.ndarray, w: np.ndarray, h: np.ndarray, cleared: bool
    ) -> "Residual":
        """The next residual, given the leading singular pair w hᵀ of rows x cols, full length.

        The pair is subtracted, or else the block is `cleared`: set to zero.
        """
        risk, defect = self._require_leading_pair(rows, cols, w, h)
        after = replace(
            self,
            failure_probability=max(self.failure_probability, risk),
            norm_drift=self.norm_drift + (0 if cleared else defect),
        )
        require(self.nonnegative or not cleared, "only nonnegative data can be cleared")
        if not self.nonnegative:
            room = max_rank(self.shape) + self.stored_entries // sum(self.shape)
            require(self.left.shape[1] < room, "there are too many factors to hold")
            left, right = np.column_stack([self.left, w]), np.column_stack([self.right, h])
            return replace(after, left=left, right=right)
        require(w.min() >= 0 and h.min() >= 0, "a factor of nonnegative data is negative")
        if cleared:
            w, h = (
                padded(np.full(rows.size, HUGE), rows, w.size),
                padded(np.ones(cols.size), cols, h.size),
            )
        stored = self.stored.derived(_subtract_outer, ByRow(w), h, overwrites=True)
        return replace(after, stored=stored)

    def _require_leading_pair(
        self, rows: np.ndarray, cols: np.ndarray, w: np.ndarray, h: np.ndarray
    ) -> tuple[float, float]:
        """Returns the chance of accepting another factor, and how far this is from a pair."""
        ratios, defect = [], 0.0
        of_rows, of_cols = self.products(w[:, None], h[:, None])
        for x, y, support, bounded in ((h, w, rows, of_rows), (w, h, cols, of_cols)):
            product, error = (values[support, 0] for values in bounded)
            expected = float(x @ x) * y[support]
            allowed = _PAIR_TOLERANCE * np.linalg.norm(expected) + np.linalg.norm(error)
            distance = np.linalg.norm(product - expected)
            require(
                expected.any() and distance <= allowed < np.inf,
                "the factor is not a singular pair of the block",
            )
            defect += float(distance / np.linalg.norm(x))
            if self.nonnegative and y[support].min() >= 1 / HUGE:
                ratios.append(float(np.max((product + error) / y[support])))

        limit = float(np.linalg.norm(w) * np.linalg.norm(h)) * (1 + _LEADING_TOLERANCE)
        # Schur's test bounds a nonnegative block's norm, given positive vectors on both sides.
        if len(ratios) == 2 and above(ratios[0] * ratios[1]) <= below(limit * limit):
            return 0.0, defect
        left, right = np.column_stack([self.left, w]), np.column_stack([self.right, h])
        block = self.stored.restricted(rows, cols).derived(unchanged).split()
        rest = MatrixBall(block, -left[rows], right[cols], TINY)
        limit += _ROUNDING_ROOM * rest.product_error
        try:
            return require_norm_below(rest, limit, FAILURE_BUDGET / 2), defect
        except Rejected:
            raise Rejected("the factor is not the block's leading singular pair") from None


def _subtract_outer(chunk: Stored, w: np.ndarray, h: np.ndarray) -> Stored:
    """Overwrite a nonnegative chunk with max(chunk - w hᵀ, 0), for nonnegative w and h."""
    if isinstance(chunk, np.ndarray):
        rows = np.flatnonzero(w)
        for part in np.array_split(rows, 1 + rows.size * h.size // _TILE_ENTRIES):
            chunk[part] = np.maximum(chunk[part] - w[part, None] * h, 0)
    else:
        counts = np.diff(chunk.indptr)
        touched = np.flatnonzero(np.repeat(w != 0, counts))
        products = np.repeat(w[w != 0], counts[w != 0]) * h[chunk.indices[touched]]
        chunk.data[touched] = np.maximum(chunk.data[touched] - products, 0)
    return chunk
