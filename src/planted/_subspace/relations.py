"""The shortest relation that nearly holds among a matrix's columns.

For each size, this finds the columns whose least singular value is lowest. A true relation shows as
a fall in that value at its size, after which further columns gain little. Columns that are merely
alike, such as powers of one variable, lower it steadily.
"""

import math
from itertools import combinations

import numpy as np
import scipy.linalg as la

from .._linalg.arrays import triangle

MOST_COLUMNS = 1000
_LISTED = 6000
_ELIMINATION_WORK = 3e8
_MOST_EXCHANGED, _EXCHANGE_WORK = 12, 2e7
_STEADY, _PLATEAU = 0.5, math.log(4)
"""By how much a relation's fall, as a logarithm, exceeds the one before it and the one after."""
_LOOSEST, _TINY = 0.01, 1e-15


class NearNull:
    """A tall matrix with its columns at unit length, which `scales` gives up to a factor."""

    def __init__(self, rows: np.ndarray) -> None:
        peaks = np.abs(rows).max(axis=0)
        peaks[peaks == 0] = 1
        rows = rows / peaks
        lengths = np.maximum(np.linalg.norm(rows, axis=0), 1)
        self.scales = peaks.min() / peaks / lengths
        self._triangle, self._count = triangle(rows / lengths), len(rows)
        _, self._values, self._axes = np.linalg.svd(self._triangle)

    def basis(self) -> np.ndarray:
        """The singular vectors below a gap that stands out, as columns; or none."""
        falls = np.append(-np.diff(np.log(self._values + _TINY)), 0)
        at = int(falls.argmax())
        is_gap = falls[at] > 2 * _PLATEAU + np.delete(falls, at).max()
        return self._axes[at + 1 if is_gap and self._values[at + 1] < _LOOSEST else falls.size :].T

    def relation(self) -> tuple[np.ndarray, int] | None:
        """Its weights, and how many independent relations hold about as closely."""
        width = self._values.size
        if self._values[-1] > _LOOSEST:
            return None
        best = _lowest_values(self._triangle)
        # falls[k] is what the k-th column gains.
        falls = np.append([0, 0], -np.diff(np.log(best.values[1:] + _TINY)))
        sizes = np.arange(2, min(width - 1, self._count // 2) + 1)
        for size in sizes[np.argsort(-falls[sizes], kind="stable")[:2]]:
            stands_out = falls[size] > max(falls[size - 1] + _STEADY, falls[size + 1] + _PLATEAU)
            if stands_out and best.values[size] < _LOOSEST:
                weights, subset = np.zeros(width), best.subsets[size]
                weights[subset] = np.linalg.svd(self._triangle[:, subset])[2][-1]
                return weights, int(np.count_nonzero(self._values < 10 * best.values[size]))
            if size > 2:  # Two columns that are merely alike may fall furthest.
                break
        return None


class _Best:
    """The lowest singular value met for each size, and its columns."""

    def __init__(self, factor: np.ndarray) -> None:
        self.factor, self.width = factor, factor.shape[1]
        self.values = np.append([1.0, 1.0], np.full(self.width - 1, np.inf))
        self.subsets = [np.arange(size) for size in range(self.width + 1)]

    def offer(self, subset: np.ndarray, value: float) -> bool:
        if better := bool(value < 0.999 * self.values[subset.size]):
            self.values[subset.size], self.subsets[subset.size] = value, np.sort(subset)
        return better

    def try_all(self, subsets: np.ndarray) -> bool:
        values = np.linalg.svd(self.factor.T[subsets], compute_uv=False)[:, -1]
        return self.offer(subsets[values.argmin()], float(values.min()))

    def eliminate(self, inverse: np.ndarray, target: int) -> None:
        """Regress one column on the others, and drop the least useful in turn.

        Dropping a column projects its row out of the other rows of R's inverse.
        """
        subset = np.append(target, np.delete(np.arange(self.width), target))
        rows = inverse[subset]
        while subset.size > 1:
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) + 1e-300
            parts = rows @ rows[0] / lengths[0]
            self.offer(subset, 1 / (float(np.linalg.norm(parts)) + 1e-300))
            at = 1 + int(np.abs(parts / lengths)[1:].argmin())
            axis, subset, rows = (
                rows[at] / lengths[at],
                np.delete(subset, at),
                np.delete(rows, at, 0),
            )
            rows -= np.outer(rows @ axis, axis)

    def exchange(self, size: int) -> None:
        """Try all that are within one column of the best of this size, and of its neighbours."""

        def grown(subset: np.ndarray) -> list[np.ndarray]:
            return [np.append(subset, at) for at in np.setdiff1d(np.arange(self.width), subset)]

        def shrunk(subset: np.ndarray) -> list[np.ndarray]:
            return [np.delete(subset, at) for at in range(subset.size)]

        self.try_all(np.array(grown(self.subsets[size - 1]) + shrunk(self.subsets[size + 1])))
        while self.try_all(
            np.array([s for part in shrunk(self.subsets[size]) for s in grown(part)])
        ):
            pass


def _lowest_values(factor: np.ndarray) -> _Best:
    best, width = _Best(factor), factor.shape[1]
    ridged = triangle(np.vstack([factor, 1e-13 * np.eye(width)]))
    inverse = la.solve_triangular(ridged, np.eye(width))
    targets = np.argsort(-np.linalg.norm(inverse, axis=1))
    for target in targets[: max(1, int(_ELIMINATION_WORK / width**3))]:
        best.eliminate(inverse, int(target))
    for size in range(2, width):
        if math.comb(width, size) <= _LISTED and size <= _MOST_EXCHANGED:
            best.try_all(np.array(list(combinations(range(width), size))))
        elif size <= _MOST_EXCHANGED and width**2 * size**3 <= _EXCHANGE_WORK:
            best.exchange(size)
    return best
