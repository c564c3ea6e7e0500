"""Climbs at several θ and signs at once, from starts that depend on the data alone."""

from dataclasses import dataclass

import numpy as np

from ...._linalg.operators import Operator
from ...matrix.interface import Matrix
from ...search import LOOKAHEAD_STEPS, SAME_DIRECTION
from ...shrink import shrink

_SETTLED = 1e-4
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Climbs:
    """Unit vectors as columns, and the values that they reached."""

    u: np.ndarray
    v: np.ndarray
    values: np.ndarray


def thinness(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """One over the effective number of lines on the narrower side."""
    return np.maximum(np.square(u * u).sum(axis=0), np.square(v * v).sum(axis=0))


def climb_together(
    matrix: Operator,
    v: np.ndarray,
    thetas: np.ndarray,
    signs: np.ndarray,
    groups: np.ndarray,
    max_steps: int = 40,
) -> Climbs:
    """Climb from each column of `v`, at its own θ and sign, until each group has a winner."""
    values, active = np.zeros(thetas.size), np.arange(thetas.size)
    totals = np.abs(v).sum(axis=0, dtype=np.float64)
    found: Climbs | None = None
    for step in range(1, max_steps + 1):
        latest = values[active]
        u = matrix.times(v)
        totals = shrink(u, thetas[active] * totals, latest, signs[active])
        v = matrix.transposed_times(u)
        totals = shrink(v, thetas[active] * totals, latest, np.abs(signs[active]))
        gains, values[active] = latest - values[active], latest
        if step % 2 and step < max_steps:
            continue
        rivals = groups[active, None] == groups
        moving = latest + LOOKAHEAD_STEPS * gains >= (rivals * values).max(axis=1)
        # Of two that have merged, the one behind stops.
        ranks = np.argsort(np.argsort(-latest, kind="stable"))
        merged = (np.abs(v.T @ v) > SAME_DIRECTION) & rivals[:, active] & (ranks[:, None] > ranks)
        moving &= (gains > _SETTLED * latest) & ~merged.any(axis=1) & (step < max_steps)
        if 2 * moving.sum() > active.size:
            continue
        if found is None:
            found = Climbs(u, v, values)
        else:
            found.u[:, active], found.v[:, active] = u, v
        if not moving.any():
            break
        active, v, totals = active[moving], v.compress(moving, axis=1), totals[moving]
    assert found
    return found


@dataclass(frozen=True)
class Starts:
    """Single rows and columns, in a sequence that favours those with large entries.

    It takes no random numbers, and follows the lines when they are put in another order.
    """

    orders: tuple[np.ndarray, ...]
    shares: tuple[np.ndarray, ...]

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

    def lines(self, axis: int, places: np.ndarray) -> np.ndarray:
        """The lines at these places in the sequence, as columns. Place 0 has the heaviest."""
        shares, lines = (
            self.shares[axis],
            np.zeros((self.orders[axis].size, places.size), np.float32),
        )
        ranks = np.searchsorted(shares, (places * _GOLDEN % 1) ** 2 * shares[-1])
        lines[self.orders[axis][ranks], np.arange(places.size)] = 1
        return lines


def from_lines(
    matrix: Operator, rows: np.ndarray, cols: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Unit right vectors from `rows`, and then from `cols`, which are single lines.

    A climb from one strong column stays there, so every other one gives its companions instead:
    the other columns that are high where it peaks.
    """
    signs, count = signs.astype(np.float32), rows.shape[1]
    peaks = _part(matrix.times(np.ascontiguousarray(cols[:, 1::2])), signs[1::2])
    peaks = (peaks / (np.abs(peaks).max(axis=0, initial=0) + np.float32(1e-30))) ** 3
    products = matrix.transposed_times(np.hstack([rows, peaks]))
    v = np.hstack([_part(products[:, :count], signs), cols])
    v[:, count + 1 :: 2] = _part(products[:, count:], signs[1::2]) * (cols[:, 1::2] == 0)
    return v / np.sqrt(np.einsum("ij,ij->j", v, v) + np.float32(1e-30))


def _part(products: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return np.where(signs == 0, products, np.maximum(products * signs, 0))
