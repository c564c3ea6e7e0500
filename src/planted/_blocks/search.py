"""Finds the best rank-one block by climbing from many starts at once, in float32.

A climb alternates u = soft(A v) and v = soft(Aᵀ u), which never lowers its value. All the starts
share each product, and those that merge or cannot win leave the batch. The alternation is that of
the penalised matrix decomposition (Witten, Tibshirani and Hastie, 2009), with other thresholds.
"""

from dataclasses import dataclass

import numpy as np

from .._linalg.operators import side_by_side
from .matrix.interface import Matrix
from .polish import LARGE_ENTRIES, ROUGH, Pair, polish_block
from .shrink import shrink

_BATCH = 16
_CARRIED = 8
_HEAVIEST = 3
_LOOKAHEAD_STEPS = 6
_CLOSE = 0.9
_FLOAT32_TIE = 1 - 1e-4
SAME_DIRECTION = 0.98
# Blocks that truly tie settle in fewer steps than this. Noise takes hundreds.
_RANKING_STEPS = 24

TIE = 1e-10
"""Values that are this close, relatively, are equal."""


@dataclass(frozen=True)
class Candidates:
    """Unit right vectors as columns, and the values that they reached."""

    v: np.ndarray
    values: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Candidates":
        return Candidates(self.v.T[which].T, self.values[which])

    @classmethod
    def none(cls, length: int) -> "Candidates":
        return cls(np.empty((length, 0), np.float32), np.empty(0))

    @classmethod
    def joined(cls, *groups: "Candidates") -> "Candidates":
        v = side_by_side(*(group.v for group in groups))
        return cls(v, np.concatenate([group.values for group in groups]))

    def distinct(self) -> np.ndarray:
        """The positions, best first, of those that no better candidate resembles."""
        order = np.argsort(-self.values, kind="stable")
        alike = np.abs(self.v.T @ self.v)[order][:, order] > SAME_DIRECTION
        return order[~np.triu(alike, 1).any(axis=0) & (self.values[order] > 0)]


def climb(
    matrix: Matrix,
    theta: float,
    starts: np.ndarray,
    to_beat: float = 0,
    max_steps: int = 60,
    sign: int = 0,
) -> Candidates:
    """Climb from unit right vectors until it is clear which one wins. `sign` is as in `Pair`."""
    v, values = starts, np.zeros(starts.shape[1])
    totals = (np.ones(len(v), v.dtype) @ np.abs(v)).astype(np.float64)
    finished = []
    for step in range(1, max_steps + 1):
        before = values.copy()
        u = matrix.times(v)
        totals = shrink(u, theta * totals, values, sign)
        v = matrix.transposed_times(u)
        totals = shrink(v, theta * totals, values, abs(sign))
        # A wide batch is mostly repeats, which the first step already shows.
        if step % 2 and not (step == 1 and len(values) > 3 * _BATCH):
            continue
        batch, gains = Candidates(v, values), values - before
        order = batch.distinct()
        to_beat = max(to_beat, values.max())
        # Gains usually shrink geometrically, so a climb that this many would not save is lost.
        can_win = (values + _LOOKAHEAD_STEPS * gains >= to_beat) & (gains > 1e-6 * values)
        moving = order[can_win[order]]
        if step == max_steps or not (values[moving] < to_beat).any():
            finished.append(batch[order])
            break
        if matrix.batch_width < len(values) and len(moving) <= max(
            matrix.batch_width, len(values) // 2
        ):
            finished.append(batch[order[~can_win[order]]])
            v, values, totals = v.take(moving, axis=1), values[moving], totals[moving]
    found = Candidates.joined(*finished)
    return found[found.distinct()] if len(finished) > 1 else found


@dataclass
class Search:
    """The search for one block after another. The pairs that it returns are polished roughly.

    Attributes:
        runners_up: The losing candidates, best first. Deflation changes them little, so they start
            the next search. They are replaced and never changed, so they may be shared.
        last: The θ and the value of the latest winner.
        ranked: Whether the runners-up's values rank them. A first climb leaves losers unfinished.
        sign: Which blocks to look for, as in `Pair`.
    """

    rng: np.random.Generator
    runners_up: Candidates
    last: tuple[float, float] | None = None
    ranked: bool = False
    sign: int = 0

    @classmethod
    def cold(cls, shape: tuple[int, int], rng: np.random.Generator, sign: int = 0) -> "Search":
        return cls(rng, Candidates.none(shape[1]), sign=sign)

    def best(self, matrix: Matrix, theta: float) -> Pair | None:
        """The best block found, or None if no entry is nonzero and of the sign."""
        is_large = matrix.stored_entries > LARGE_ENTRIES
        if is_large and (pair := self._next_runner_up(matrix, theta)):
            return pair
        carried = self.runners_up.v[:, :_CARRIED]
        starts = [carried, self.fresh_starts(matrix, theta, _BATCH - carried.shape[1])]
        if is_large and not self.last:
            # Columns with high peaks lead to many of the later blocks, which then need few passes.
            starts.append(self._line_starts(matrix.energies(matrix.largest() / 2)[1], 3 * _BATCH))
        found = climb(matrix, theta, np.concatenate(starts, axis=1), sign=self.sign)
        self.ranked = False
        return self._choose(matrix, theta, found, None)

    def improve(self, matrix: Matrix, theta: float, pair: Pair, directions: np.ndarray) -> Pair:
        """A better block climbed to from these right vectors, or else `pair` itself."""
        if not directions.size:
            return pair
        leading = directions[:, :_BATCH].astype(np.float32)
        # A singular vector often mixes two blocks with opposite signs.
        halves = np.concatenate([np.maximum(leading, 0), np.minimum(leading, 0)], axis=1)
        starts = np.abs(halves) if self.sign else np.concatenate([halves, leading], axis=1)
        starts /= np.sqrt(np.einsum("ij,ij->j", starts, starts) + np.float32(1e-30))
        climbed = climb(matrix, theta, starts, pair.value, sign=self.sign)
        found = Candidates.joined(climbed, self.runners_up)
        self.ranked = False
        return self._choose(matrix, theta, found[found.distinct()], pair) or pair

    def best_of(self, matrix: Matrix, theta: float, known: Candidates) -> Pair | None:
        """The best of these, which have been climbed already."""
        if np.count_nonzero(known.values >= known.values.max(initial=0) * _FLOAT32_TIE) == 1:
            start = known.v[:, known.values.argmax()]
            pair = polish_block(matrix, theta, start, 0, sign=self.sign, is_near=True)
            return pair if pair.value > 0 else None
        return self._choose(matrix, theta, known[np.arange(known.values.size)], None)

    def runner_up(self) -> float:
        """The best value reached by another block."""
        return float(self.runners_up.values.max(initial=0))

    def close_runners_up(self, value: float) -> np.ndarray:
        """The right vectors of the blocks known to come near this value."""
        return self.runners_up.v[:, self.runners_up.values > 0.8 * value]

    def _next_runner_up(self, matrix: Matrix, theta: float) -> Pair | None:
        """The best runner-up, if it holds up. That spares fresh starts their full passes."""
        expected = self.runner_up()
        if not self.last or expected < _CLOSE * self.last[1]:
            return None
        # Deflation seldom helps a block, so a clear leader that is unharmed needs no new climb.
        to_beat = max(_CLOSE * expected, self.runners_up.values[1:].max(initial=0) * (1 + 1e-5))
        if self.ranked and theta == self.last[0] and self.runners_up.values[0] > to_beat:
            pair = polish_block(matrix, theta, self.runners_up.v[:, 0], ROUGH, sign=self.sign)
            if pair.value > to_beat:
                return self._note(
                    theta, pair, self.runners_up[np.arange(1, len(self.runners_up.values))]
                )
        known = self.runners_up[np.flatnonzero(self.runners_up.values > expected / 2)]
        found, self.ranked = climb(matrix, theta, known.v, sign=self.sign), True
        holds = found.values.max(initial=0) > _CLOSE * expected * min(1, self.last[0] / theta)
        return self._choose(matrix, theta, found, None) if holds else None

    def _choose(
        self, matrix: Matrix, theta: float, found: Candidates, best: Pair | None
    ) -> Pair | None:
        if best:
            found = Candidates.joined(
                found[np.flatnonzero(np.abs(best.v @ found.v) < 1 - 1e-4)], _as_candidate(best)
            )
        # Float32 values cannot rank close contenders, so those are polished in full.
        close = np.flatnonzero(found.values >= found.values.max(initial=0) * _FLOAT32_TIE)[:_BATCH]
        for index in close:
            if best and found.values[index] == best.value:
                continue
            tolerance = ROUGH if len(close) == 1 else 0
            pair = polish_block(
                matrix, theta, found.v[:, index], tolerance, _RANKING_STEPS, self.sign
            )
            found.values[index] = pair.value
            found.v[:, index] = pair.v
            if pair.value > 0 and (best is None or _precedes(pair, best)):
                best = pair
        return best and self._note(theta, best, found)

    def _note(self, theta: float, best: Pair, found: Candidates) -> Pair:
        """Keep the other candidates as runners-up, best first."""
        others = np.flatnonzero(np.abs(best.v.astype(np.float32) @ found.v) <= SAME_DIRECTION)
        self.runners_up = found[others[np.argsort(-found.values[others], kind="stable")[:_BATCH]]]
        self.last = theta, best.value
        return best

    def fresh_starts(self, matrix: Matrix, theta: float, count: int) -> np.ndarray:
        """Everything at once; the heaviest rows and columns; and others drawn by weight."""
        last_theta, value = self.last or (theta, matrix.largest() / (1 + theta))
        of_rows, of_cols = matrix.energies(0.9 * min(theta, last_theta) * value)
        if not of_rows.any():
            of_rows, of_cols = matrix.energies(0.0)
        from_rows = matrix.transposed_times(
            (self.sign or 1) * self._line_starts(of_rows, count // 2)
        )
        costs = np.full(count // 2, theta)
        costs[0] = 0
        shrink(from_rows, costs, np.zeros(count // 2), abs(self.sign))
        return np.concatenate([from_rows, self._line_starts(of_cols, count - count // 2)], axis=1)

    def _line_starts(self, energies: np.ndarray, count: int) -> np.ndarray:
        """The energies themselves, then single lines."""
        starts = np.zeros((len(energies), count), np.float32)
        shares = np.cumsum(energies, dtype=np.float64)
        if shares[-1] > 0:
            weights = energies / energies.max()
            # Ranked coarsely, so that rounding does not decide among equals.
            heaviest = np.argsort((-1000 * weights - 0.5).astype(np.int16), kind="stable")[
                : min((count - 1) // 2, _HEAVIEST)
            ]
            draws = self.rng.random(count - 1 - len(heaviest)) * shares[-1]
            starts[np.append(heaviest, np.searchsorted(shares, draws)), np.arange(1, count)] = 1
            starts[:, 0] = np.sqrt(energies / shares[-1])
        return starts


def _as_candidate(pair: Pair) -> Candidates:
    return Candidates(pair.v[:, None].astype(np.float32), np.array([pair.value]))


def _precedes(pair: Pair, other: Pair) -> bool:
    """Whether `pair` is better. Among equals the earlier support wins, whatever the rounding."""
    if abs(pair.value - other.value) > TIE * other.value:
        return pair.value > other.value
    return (pair.rows.tolist(), pair.cols.tolist()) < (other.rows.tolist(), other.cols.tolist())
