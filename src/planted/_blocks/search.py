"""Finds the best rank-one block by climbing from many starts at once, in float32.

A climb alternates u = soft(A v) and v = soft(Aᵀ u), which never lowers its value. All the starts
share each product, and those that merge or cannot win leave the batch.
"""

from dataclasses import dataclass

import numpy as np

from .._linalg.matrix import Matrix
from .polish import Pair, polish
from .shrink import shrink

_BATCH = 16
_MAX_STEPS = 60
_SAME_DIRECTION = 0.98
_KEPT_RIVALS = 32
TIE = 1e-10
"""Values this close, relatively, count as equal."""


@dataclass(frozen=True)
class Candidates:
    """Unit right vectors as columns, and the values that they reached."""

    v: np.ndarray
    values: np.ndarray

    def __getitem__(self, which: np.ndarray | slice) -> "Candidates":
        return Candidates(self.v[:, which], self.values[which])

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def joined(cls, *groups: "Candidates") -> "Candidates":
        v = np.concatenate([group.v for group in groups], axis=1)
        return cls(v, np.concatenate([group.values for group in groups]))

    def distinct(self) -> np.ndarray:
        """The positions, best first, of those that no better candidate resembles."""
        order = np.argsort(-self.values, kind="stable")
        alike = np.abs(self.v.T @ self.v)[order][:, order] > _SAME_DIRECTION
        return order[(alike.argmax(axis=0) == np.arange(len(order))) & (self.values[order] > 0)]


def climb(matrix: Matrix, theta: float, starts: np.ndarray, to_beat: float = 0) -> Candidates:
    """Climb from unit right vectors until it is clear which one wins."""
    v, values = starts, np.zeros(starts.shape[1])
    totals = np.abs(v).sum(axis=0, dtype=np.float64)
    finished = []
    for step in range(1, _MAX_STEPS + 1):
        before = values.copy()
        u = matrix.times(v)
        totals = shrink(u, theta * totals, values)
        v = matrix.transposed_times(u)
        totals = shrink(v, theta * totals, values)
        if step % 2:
            continue
        batch, gains = Candidates(v, values), values - before
        order = batch.distinct()
        to_beat = max(to_beat, values.max())
        # Gains usually shrink geometrically, so a climb that this many would not save is lost.
        hopeful = (values + 20 * gains >= to_beat) & (gains > 1e-6 * values)
        moving = order[hopeful[order]]
        if step == _MAX_STEPS or not (values[moving] < to_beat).any():
            finished.append(batch[order])
            break
        finished.append(batch[order[~hopeful[order]]])
        v, values, totals = v.take(moving, axis=1), values[moving], totals[moving]
    return Candidates.joined(*finished)


class Search:
    """The search for one block after another.

    Deflation changes the losing candidates little, so they start the next search.
    """

    def __init__(self, shape: tuple[int, int], theta: float, rng: np.random.Generator) -> None:
        self.theta, self.rng = theta, rng
        self.rivals = Candidates(np.empty((shape[1], 0), np.float32), np.empty(0))
        self.last_value: float | None = None

    def best(self, matrix: Matrix) -> Pair | None:
        """The best block found, or None if the matrix is zero."""
        carried, self.rivals = self.rivals[:_BATCH], self.rivals[:0]
        fresh = self._fresh_starts(matrix, 2 * _BATCH - len(carried) if len(carried) else _BATCH)
        found = climb(matrix, self.theta, np.concatenate([carried.v, fresh], axis=1))
        return self._choose(matrix, found, None)

    def improve(self, matrix: Matrix, pair: Pair, directions: np.ndarray) -> Pair:
        """A better block climbed to from these right vectors, or else `pair` itself."""
        leading = directions[:, :_BATCH].astype(np.float32)
        # A singular vector often mixes two blocks with opposite signs.
        starts = np.concatenate([np.maximum(leading, 0), np.minimum(leading, 0), leading], axis=1)
        found = climb(matrix, self.theta, _unit_columns(starts), pair.value)
        return self._choose(matrix, found, pair) or pair

    def runner_up(self) -> float:
        """The best value reached by another block."""
        return float(self.rivals.values.max(initial=0))

    def _choose(self, matrix: Matrix, found: Candidates, best: Pair | None) -> Pair | None:
        found = found[found.distinct()] if len(found) else found
        top = max(found.values.max(initial=0), best.value if best else 0)
        incumbent = [] if best is None else [_as_candidate(best)]
        # Float32 values cannot rank close contenders.
        for index in np.flatnonzero(found.values >= top * (1 - 1e-4))[:_BATCH]:
            if best and abs(found.v[:, index] @ best.v) > 1 - 1e-4:
                continue
            pair = polish(matrix, self.theta, found.v[:, index])
            found.values[index], found.v[:, index] = pair.value, pair.v
            if pair.value > 0 and (best is None or _precedes(pair, best)):
                best = pair
        if best is not None:
            pool = Candidates.joined(found, self.rivals, *incumbent)
            pool = pool[pool.distinct()]
            self.rivals = pool[np.abs(best.v @ pool.v) <= _SAME_DIRECTION][:_KEPT_RIVALS]
            self.last_value = best.value
        return best

    def _fresh_starts(self, matrix: Matrix, count: int) -> np.ndarray:
        """Everything at once; the heaviest rows and columns; and others drawn by weight."""
        value = self.last_value or matrix.largest() / (1 + self.theta)
        of_rows, of_cols = matrix.energies(0.9 * self.theta * value)
        if not of_rows.any():
            of_rows, of_cols = matrix.energies(0.0)
        from_rows = matrix.transposed_times(self._line_starts(of_rows, count // 2))
        costs = np.full(count // 2, self.theta)
        costs[0] = 0
        shrink(from_rows, costs, np.zeros(count // 2))
        return np.concatenate([from_rows, self._line_starts(of_cols, count - count // 2)], axis=1)

    def _line_starts(self, energies: np.ndarray, count: int) -> np.ndarray:
        """The energies themselves, then single lines."""
        starts = np.zeros((len(energies), count), np.float32)
        shares = np.cumsum(energies, dtype=np.float64)
        if shares[-1] > 0:
            weights = energies / shares[-1]
            heaviest = np.argsort(-weights.astype(np.float16), kind="stable")[: (count - 1) // 2]
            draws = self.rng.random(count - 1 - len(heaviest)) * shares[-1]
            starts[np.append(heaviest, np.searchsorted(shares, draws)), np.arange(1, count)] = 1
            starts[:, 0] = np.sqrt(weights)
        return starts


def _unit_columns(block: np.ndarray) -> np.ndarray:
    return block / np.sqrt(np.einsum("ij,ij->j", block, block) + np.float32(1e-30))


def _as_candidate(pair: Pair) -> Candidates:
    return Candidates(pair.v[:, None].astype(np.float32), np.array([pair.value]))


def _precedes(pair: Pair, other: Pair) -> bool:
    """Whether `pair` is better. Among equals the earlier support wins, whatever the rounding."""
    if abs(pair.value - other.value) > TIE * other.value:
        return pair.value > other.value
    return (pair.rows.tolist(), pair.cols.tolist()) < (other.rows.tolist(), other.cols.tolist())
