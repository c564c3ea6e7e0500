"""The block around some given columns, which need not be the strongest of the matrix.

A climb that is tied to those columns finds their rows and their companions. It is then let go, and
settles to a local optimum, unless that would take it off to another block.
"""

import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np

from ..._linalg.operators import padded
from ..._text import printable
from ...check import InputError
from ..choose import Choice, Rule
from ..deflate import Deflation, Residual
from ..matrix.interface import Matrix
from ..matrix.vectors import Vectors
from ..matrix.vectorwise import Vectorwise
from ..null import LEVEL
from ..polish import Pair, polish_block
from ..prepare import Prepared
from ..results import StopReason
from ..shrink import shrink
from .automatic import tuning
from .automatic.climb import Met, climb_together, thinness
from .automatic.edge import best_edge
from .automatic.rule import AutomaticTheta

Columns: TypeAlias = str | int | Iterable[str | int]

_TIED_STEPS = 6
_MOST_TRIES = 8
_MOST_STRONGER = 20
# A local optimum has exact edges, and may be provable.
_FREE_BONUS = 1.15
_MEMBER_SCORE = 3.0
# The cosine between two blocks' rows under which a climb has gone elsewhere.
_SAME_ROWS = 0.85


@dataclass(frozen=True)
class Near:
    """`rule` tests the block and takes it out. `cols` are the residual's."""

    rule: Rule
    cols: np.ndarray

    keeps_its_choice = True

    @property
    def theta(self) -> float:
        return self.rule.theta

    def start(self, shape: tuple[int, int], seeds: list[int]) -> Any:
        return self.rule.start(shape, seeds)

    def choose(self, residual: Residual, state: Any) -> Choice | StopReason:
        stops, weak = isinstance(self.rule, AutomaticTheta) and self.rule.stop, []
        for theta, pair in self._candidates(residual.matrix):
            choice = self.test(residual, state, theta, pair)
            if isinstance(choice, StopReason):
                continue
            if not stops or _beats_chance(choice):
                return choice
            weak.append(choice)
        return next(self._retested(residual, weak), StopReason.NOT_NEAR)

    def _retested(self, residual: Residual, weak: list[Choice]) -> Iterator[Choice]:
        """Those that beat chance without the stronger blocks, whose entries inflate a null."""
        if not weak:
            return
        rest, state = replace(residual, deflations=[]), self.start(residual.matrix.shape, [0, 0])
        for _ in range(_MOST_STRONGER):
            other = self.rule.choose(rest, state)
            if isinstance(other, StopReason) or abs(other.pair.v @ weak[0].pair.v) > 0.5:
                break
            rest.take_out([*rest.deflations, self.deflation(rest, state, other)])
        for choice in weak if rest.deflations else ():
            theta, pair = choice.theta, choice.pair
            value = pair.u @ rest.matrix.times(pair.v[:, None])[:, 0] / (1 + theta * pair.area)
            again = self.test(rest, state, theta, replace(pair, value=float(value)))
            if isinstance(again, Choice) and _beats_chance(again):
                yield replace(choice, significance=again.significance)

    def test(self, residual: Residual, state: Any, theta: float, pair: Pair) -> Choice | StopReason:
        return self.rule.test(residual, state, theta, pair)

    def deflation(self, residual: Residual, state: Any, choice: Choice) -> Deflation:
        return self.rule.deflation(residual, state, choice)

    def _candidates(self, matrix: Matrix) -> Iterator[tuple[float, Pair]]:
        """First the broad ones, then those with the most of the columns, and then the strong."""
        automatic = self.rule if isinstance(self.rule, AutomaticTheta) else None
        grid, signs, contrast = np.array([self.theta]), np.zeros(1, int), 0.0
        if automatic:
            grid, contrast = np.outer(automatic.thetas, [1, 2**0.5]).ravel(), automatic.contrast
            signs = np.array([sign for sign in automatic.signs if sign])
        thetas, signs = np.tile(grid, signs.size), np.repeat(signs, grid.size)
        tied_u, tied_v, tied_values = _tied_climb(matrix, self.cols, thetas, signs)
        begun = Met.untried(Vectors.of(tied_v))
        free = climb_together(
            Vectorwise.plain(matrix), begun, thetas, signs, np.arange(thetas.size)
        )
        u, v = np.hstack([free.u.dense(), tied_u]), np.hstack([free.v.dense(), tied_v])
        thetas, signs = np.tile(thetas, 2), np.tile(signs, 2)
        is_free = np.arange(thetas.size) < tied_values.size
        # A block in which the columns are minor members is not around them.
        prominence = np.abs(v[self.cols]).mean(axis=0) / (np.abs(v).max(axis=0) + 1e-30)
        scores = np.append(free.values, tied_values) * thetas**contrast * np.sqrt(prominence)
        scores *= np.where(signs < 0, tuning.LOW_HANDICAP, 1) * np.where(is_free, _FREE_BONUS, 1)
        thin, held = thinness(u, v), self._held(v)
        if automatic:
            members = _members(matrix, v, self.cols, thetas, signs, automatic.variances)
            held = np.count_nonzero(members, axis=0) * (thin <= tuning.ONE_LINE)
        order = np.lexsort((-scores, -held, thin > tuning.THIN))
        for at in order[held[order] > 0][:_MOST_TRIES]:
            theta, sign = float(thetas[at]), int(signs[at])
            pair = _trimmed(matrix, theta, u[:, at], v[:, at], sign)
            if self._held(pair.v):
                yield self._settled(matrix, theta, pair) if is_free[at] else (theta, pair)

    def _settled(self, matrix: Matrix, theta: float, pair: Pair) -> tuple[float, Pair]:
        """At its best edge, or else at this θ, or else as it is: whichever keeps the columns."""
        starts = [(theta, pair.v)]
        if isinstance(self.rule, AutomaticTheta):
            edge, v = best_edge(Vectorwise.plain(matrix), theta, pair, self.rule.variances)
            starts.insert(0, (edge, v.column(0)))
        for at, start in starts:
            exact = polish_block(matrix, at, start, 0, sign=pair.sign)
            same = abs(exact.u @ pair.u) > _SAME_ROWS
            if same and self._held(exact.v) >= self._held(pair.v):
                return at, exact
        return theta, pair

    def _held(self, v: np.ndarray) -> Any:
        return np.count_nonzero(v[self.cols], axis=0)


def _beats_chance(choice: Choice) -> bool:
    return bool(choice.significance and choice.significance.p_value < LEVEL)


def _tied_climb(
    matrix: Matrix, cols: np.ndarray, thetas: np.ndarray, signs: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Rows are chosen half by the given columns, and half by the others that go with them."""
    v, values = np.zeros((matrix.shape[1], thetas.size), np.float32), np.zeros(thetas.size)
    for _ in range(_TIED_STEPS):
        tied = v.copy()
        tied[cols] = 0
        tied /= np.linalg.norm(tied, axis=0) + np.float32(1e-30)
        tied[cols] = np.where(v[cols] < 0, -1, 1) / cols.size**0.5
        tied /= np.linalg.norm(tied, axis=0)
        u = matrix.times(tied)
        totals = shrink(u, thetas * np.abs(tied).sum(axis=0), values, signs)
        v = matrix.transposed_times(u)
        shrink(v, thetas * totals, values, np.abs(signs))
    return u, v, values


def _members(
    matrix: Matrix,
    v: np.ndarray,
    cols: np.ndarray,
    thetas: np.ndarray,
    signs: np.ndarray,
    variances: np.ndarray,
) -> np.ndarray:
    """Which of `cols` each block has, and stand out in the rows that its other columns choose.

    Otherwise a column of noise would join any strong block at a small θ.
    """
    members = v[cols] != 0
    for place, col in enumerate(cols):
        others, alone = v.copy(), np.zeros((len(v), 1), np.float32)
        others[col], alone[col] = 0, 1
        u = matrix.times(others)
        shrink(u, thetas * np.abs(others).sum(axis=0), np.zeros(thetas.size), signs)
        # No score can pass the root of the number of rows.
        least = min(_MEMBER_SCORE, len(u) ** 0.5 / 2) * variances[col] ** 0.5
        members[place] &= matrix.times(alone)[:, 0] @ u > least
    return members


def _trimmed(matrix: Matrix, theta: float, u: np.ndarray, v: np.ndarray, sign: int) -> Pair:
    """Without the lines under its level, which the checker calls padding. It climbs no further."""
    rows, cols = np.flatnonzero(u), np.flatnonzero(v)
    block, x, y = matrix.window(rows, cols), u[rows].astype(float), v[cols].astype(float)
    while True:
        x, y = x / np.linalg.norm(x), y / np.linalg.norm(y)
        of_rows, of_cols = block.times(y[:, None])[:, 0], block.transposed_times(x[:, None])[:, 0]
        x_total, y_total = np.abs(x).sum(), np.abs(y).sum()
        value = float(x @ of_rows / (1 + theta * x_total * y_total))
        weak_rows = (np.sign(x) * of_rows < theta * value * y_total) & (x != 0)
        weak_cols = (np.sign(y) * of_cols < theta * value * x_total) & (y != 0)
        if not (weak_rows.any() or weak_cols.any()):
            return Pair(padded(x, rows, u.size), padded(y, cols, v.size), value, 0.0, sign)
        x[weak_rows], y[weak_cols] = 0, 0


def searched_columns(near: Columns, data: Prepared) -> np.ndarray:
    """The columns' places in the residual."""
    names, width = data.table.col_names, data.matrix.shape[1]
    cols = column_indices(near, names, width)
    searched = data.excess.checked.searched.cols if data.excess else np.arange(width)
    for col in cols:
        name = repr(printable(names[col], 40)) if names else str(col)
        if not data.weighting.scales[col]:
            raise InputError(
                f"the {data.weighting.name} weighting left out the column {name}, since it varies "
                "too little, so no block can have it; choose another, or give only the columns "
                "that matter"
            )
        if col not in searched:
            raise InputError(
                f"the column {name} is empty or was set aside as an outlier, so no block can have "
                "it; choose another, or rescale it"
            )
    return np.searchsorted(searched, cols)


def column_indices(near: Columns, names: list[str] | None, width: int) -> np.ndarray:
    """Sorted and distinct. A name stands for every column that has it."""
    found: list[int] = []
    for item in near if isinstance(near, Iterable) and not isinstance(near, str) else [near]:
        if isinstance(item, str):
            found += _named(item, names)
        elif (
            isinstance(item, numbers.Integral) and not isinstance(item, bool) and 0 <= item < width
        ):
            found.append(int(item))
        else:
            raise InputError(
                f"near takes names of columns, or their indices from 0 to {width - 1}, not {item!r}"
            )
    if not found:
        raise InputError("near is empty; give at least one column, or leave it out")
    return np.unique(found)


def _named(name: str, names: list[str] | None) -> list[int]:
    shown = repr(printable(name, 40))
    if names is None:
        raise InputError(f"near has the name {shown}, but the columns have none; give indices")
    if found := [index for index, own in enumerate(names) if own == name]:
        return found
    folded = {own.casefold(): own for own in names}
    close = [repr(printable(folded[key], 40)) for key in get_close_matches(name.casefold(), folded)]
    advice = f"did you mean {' or '.join(close)}?" if close else "check its spelling."
    raise InputError(
        f"no column is named {shown}; {advice} Texts have no column for a rare word or a stop word"
    )
