"""Shows that the data has no vector on only part of the stated support: Lemma 3.

The move that makes the stated vector's zeros exact could otherwise destroy a sparser one nearby.
For a span, only the kept columns are covered.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import Rejected, require
from ..rounding import above, gamma, norm_above, norms_above
from .frame import Frame
from .rows import HELD_ENTRIES, pieces

_SPARSER = "the data may have a sparser vector on part of the support"


@dataclass(frozen=True)
class SpanEntries:
    """The entries of M x, before any is made zero.

    Attributes:
        sizes: Over each row's length: a lower bound on the support, and an upper bound off it.
        rows: Gives rows of M's kept columns, and in one more column their whole lengths.
    """

    sizes: np.ndarray
    support: np.ndarray
    pivot: int
    rows: Callable[[np.ndarray], np.ndarray]

    def require_minimal(self, frame: Frame, indices: np.ndarray, weights: np.ndarray) -> None:
        """Given a group off the support: no change to x that zeroes it can cancel an entry."""
        reach = _reach(frame, weights * self.sizes[indices] * self.rows(indices)[:, -1])
        width, stretch = len(frame.whitener), norm_above(frame.whitener)
        # Unless the basis is ill-conditioned, this spares reading the support's rows.
        doubtful = self.support[~(self.sizes[self.support] > reach * stretch)]
        for piece in pieces((doubtful.size, width), HELD_ENTRIES):
            rows = self.rows(doubtful[piece])
            images = np.delete(rows[:, :-1], self.pivot, axis=1) @ frame.whitener
            changes = norms_above(images, 1) / rows[:, -1] + gamma(width) * stretch
            require((self.sizes[doubtful[piece]] > reach * changes).all(), _SPARSER)


def require_minimal_relation(columns: np.ndarray, vector: np.ndarray) -> None:
    """No null vector of these columns, which `vector` nearly is, has an entry of zero."""
    if vector.size == 1:
        return
    count, held = len(columns), int(np.abs(vector).argmax())
    residuals = np.abs(columns @ vector) + gamma(vector.size) * (np.abs(columns) @ np.abs(vector))
    try:
        frame = Frame.of(np.delete(columns, held, axis=1), np.zeros(count), np.ones(count))
    except Rejected:
        raise Rejected(_SPARSER) from None
    changes = _reach(frame, residuals) * norms_above(frame.whitener, 1)
    require((np.abs(np.delete(vector, held)) > changes).all(), _SPARSER)


def _reach(frame: Frame, residuals: np.ndarray) -> float:
    """No longer z has an image as short as the residuals. The 2 leaves 0.2% for rounding."""
    return above(2 * norm_above(residuals) / frame.floor)
