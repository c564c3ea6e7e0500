"""Climbs at several θ and signs at once, from starts that depend on the data alone."""

from dataclasses import dataclass, replace

import numpy as np

from ...matrix.box import NEVER
from ...matrix.interface import Matrix
from ...matrix.vectors import Vectors
from ...matrix.vectorwise import Vectorwise
from . import climb_kernels
from .leads import Leads

# A round of fewer climbs than this takes two steps, since one costs less than deciding on it.
_MANY = 8
_GOLDEN = (5**0.5 - 1) / 2
# A start is shrunk by this many times its root mean square, or it would read most of the matrix.
_FAINT = 1.0


@dataclass(frozen=True)
class Met:
    """Blocks that climbs have met, in this residual or an earlier one.

    Attributes:
        v: Their unit right vectors.
        values: What they reached when they were last climbed.
        hopes: What more steps might have brought them to.
    """

    v: Vectors
    values: np.ndarray
    hopes: np.ndarray

    def __getitem__(self, which: np.ndarray | slice) -> "Met":
        return Met(self.v[which], self.values[which], self.hopes[which])

    @classmethod
    def none(cls, length: int) -> "Met":
        return cls.untried(Vectors.lines(np.zeros(0), length))

    @classmethod
    def untried(cls, v: Vectors) -> "Met":
        return cls(v, np.zeros(len(v)), np.full(len(v), NEVER))

    @classmethod
    def joined(cls, *parts: "Met") -> "Met":
        values = np.concatenate([part.values for part in parts])
        hopes = np.concatenate([part.hopes for part in parts])
        return cls(Vectors.joined(*(part.v for part in parts)), values, hopes)

    def is_sound(self) -> bool:
        return self.v.is_sound() and self.values.shape == self.hopes.shape == (len(self.v),)

    def distinct(self, limit: float) -> "Met":
        """Best first, those that no better one resembles."""
        order, kept = np.argsort(-self.values, kind="stable"), self.values > 0
        line, together = np.zeros(self.v.length, np.float32), np.zeros(kept.size, np.int64)
        climb_kernels.drop_repeats(*self.v.arrays, order, together, limit, line, kept)
        return self[order[kept[order]]]


@dataclass(frozen=True)
class Climbs:
    """Where each start ended. Only those that were `climbed` have a left vector in `u`."""

    u: Vectors
    met: Met
    climbed: np.ndarray

    @property
    def v(self) -> Vectors:
        return self.met.v

    @property
    def values(self) -> np.ndarray:
        return self.met.values

    def thinness(self) -> np.ndarray:
        return np.maximum(self.u.power_sums()[2], self.v.power_sums()[2])


def thinness(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """One over the effective number of lines on the narrower side."""
    return np.maximum(np.square(u * u).sum(axis=0), np.square(v * v).sum(axis=0))


def climb_together(
    matrix: Vectorwise,
    begun: Met,
    thetas: np.ndarray,
    signs: np.ndarray,
    groups: np.ndarray,
    max_steps: int = 40,
) -> Climbs:
    """Climb from each start that might win its group, at its own θ and sign, until one has."""
    v, values, hopes = begun.v, begun.values.copy(), begun.hopes.copy()
    steps, latest = np.zeros((2, len(v)), np.int64)
    lefts: list[Vectors] = []
    line, done = np.zeros(v.length, np.float32), 0
    while True:
        active, guesses = climb_kernels.next_round(
            *v.arrays, groups, values, hopes, steps, max_steps, line
        )
        if not active.size:
            return Climbs(Vectors.joined(*lefts)[latest], Met(v, values, hopes), steps > 0)
        stride = 1 if active.size >= _MANY else 2
        u, moved, reached = matrix.round_trips(
            v[active], thetas[active], signs[active], guesses, stride
        )
        updated = climb_kernels.record(
            *v.arrays, *moved.arrays, active, reached, values, hopes, steps
        )
        v = Vectors(*updated, v.length)
        latest[active], done = np.arange(done, done + active.size), done + active.size
        lefts.append(u)


@dataclass(frozen=True)
class Starts:
    """Single rows and columns, in a sequence that favours those with large entries.

    It takes no random numbers, and follows the lines when they are put in another order.
    """

    orders: tuple[np.ndarray, ...]
    shares: tuple[np.ndarray, ...]
    leads: Leads | None = None

    @classmethod
    def of(cls, matrix: Matrix, transposed: bool = False) -> "Starts":
        plain = matrix.energies(0.0)
        typical = float(plain[0].sum(dtype=np.float64) / max(matrix.stored_entries, 1)) ** 0.5
        peaks = matrix.energies(typical), matrix.energies(matrix.largest() / 2)
        weights = [
            np.sum([part / (part.sum(dtype=np.float64) or 1) for part in parts], axis=0)
            for parts in zip(map(np.ones_like, plain), plain, *peaks, strict=True)
        ][:: -1 if transposed else 1]
        orders = tuple(np.argsort(-side, kind="stable") for side in weights)
        return cls(orders, tuple(np.cumsum(w[o]) for w, o in zip(weights, orders, strict=True)))

    def lines(self, axis: int, places: np.ndarray) -> Vectors:
        """The lines at these places in the sequence. Place 0 has the heaviest."""
        shares, order = self.shares[axis], self.orders[axis]
        ranks = np.searchsorted(shares, (places * _GOLDEN % 1) ** 2 * shares[-1])
        return Vectors.lines(order[ranks], order.size)


def from_lines(matrix: Vectorwise, rows: Vectors, cols: Vectors, signs: np.ndarray) -> Vectors:
    """Unit right vectors from `rows`, and then from `cols`, which are single lines.

    A climb from one strong column stays there, so every other one gives its companions instead:
    the other columns that are high where it peaks.
    """
    count, odd = len(rows), np.arange(1, len(cols), 2)
    costs = np.full(odd.size, _FAINT / matrix.shape[0] ** 0.5)
    peaks = matrix.of_cols.step(cols[odd], costs, signs[odd], np.zeros(odd.size))
    turns = (signs + (signs == 0)).astype(np.float32)
    high = replace(rows, weights=rows.weights * np.repeat(turns, rows.counts))
    u = Vectors.joined(high, replace(peaks, weights=peaks.weights * np.square(peaks.weights)))
    costs = _FAINT / matrix.shape[1] ** 0.5 / (u.power_sums()[0] + 1e-30)
    v = matrix.of_rows.step(u, costs, np.abs(np.append(signs, signs[odd])), np.zeros(len(u)))
    climb_kernels.leave_out(*v[count:].arrays, *cols[odd].arrays[:2])
    order = np.append(np.arange(count), len(v) + np.arange(count))
    order[count + odd] = count + np.arange(odd.size)
    return Vectors.joined(v, cols)[order]
