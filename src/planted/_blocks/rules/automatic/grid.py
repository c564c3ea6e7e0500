"""The best block at each θ of a fixed grid. A θ is searched again only when it might win."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from ...matrix.vectorwise import Vectorwise
from ...polish import Pair
from ...search import Candidates
from ...shrink import shrink
from . import tuning
from .climb import Met, Starts, climb_together, from_lines
from .leads import Leads

# A point's candidates that it keeps, that it hands on, and that come from a neighbour; and rows
# and columns to start from afresh.
_KEPT, _KNOWN, _BORROWED, _FRESH, _FRESH_WIDELY = 48, 12, 2, 4, 18
_CLOSE = 0.9
# Of two blocks with this cosine only the better is kept, which leaves room for others.
_ALIKE = 0.9
_LEADS_AT_ONCE = 24
_HEAD_START, _BEHIND = 1.2, 0.99
_MOST_BATCH_ENTRIES = 2**26


def grid_thetas(shape: tuple[int, int]) -> np.ndarray:
    """Powers of two, from one that suits a block of half of each side to one that suits 8 x 8."""
    least = np.floor(np.log2(1.5 / np.sqrt(shape[0] * shape[1])))
    return 2.0 ** np.arange(least, max(least + 2, -3) + 1)


@dataclass(eq=False)
class Point:
    """One θ and sign.

    Attributes:
        met: The best blocks that its searches have met, best first.
        best: The best value in its latest search.
        rank: That of the matrix's offset in that search. Each block that is taken out raises it.
        promises: What each lead reached when it was last climbed, or might if it never was.
        promise: The best of those.
        thin: Whether its best block has only a line or two on one side.
        unexplored: Whether that search met a new block close to the best, so that more may exist.
        closed: Whether its best block has been refused. Taking out others seldom changes that.
    """

    theta: float
    sign: int
    met: Met
    best: float = 0.0
    rank: int = -1
    promises: np.ndarray = field(default_factory=lambda: np.zeros(0))
    promise: float = 0.0
    thin: bool = False
    unexplored: bool = True
    closed: bool = False

    @property
    def known(self) -> Candidates:
        """The best blocks of its latest search."""
        return Candidates(self.met.v[:_KNOWN].dense(), self.met.values[:_KNOWN].copy())


@dataclass
class Grid:
    """`place` is how far along the sequence of starts the searches have come."""

    points: list[Point]
    place: int = 0

    @classmethod
    def cold(cls, shape: tuple[int, int], signs: tuple[int, ...]) -> "Grid":
        nothing = Met.none(shape[1])
        return cls([Point(float(t), sign, nothing) for sign in signs for t in grid_thetas(shape)])

    def reopen(self) -> None:
        for point in self.points:
            point.closed = False

    def search(
        self, matrix: Vectorwise, starts: Starts, points: list[Point], widely: bool = False
    ) -> list[Pair]:
        """Each point's best block, to a few digits. A point need not be on the grid."""
        count = _FRESH_WIDELY if widely else _FRESH
        per_point = (_KNOWN + 2 * (_BORROWED + _FRESH)) * sum(matrix.shape)
        step = max(1, _MOST_BATCH_ENTRIES // per_point)
        batches = (points[first : first + step] for first in range(0, len(points), step))
        return [pair for batch in batches for pair in self._search(matrix, starts, batch, count)]

    def search_between(self, matrix: Vectorwise, starts: Starts, point: Point) -> list[Pair]:
        """For a point that is not on the grid. It takes its candidates from the nearest that is."""
        if starts.leads:
            nearest = min(self.points, key=lambda other: _octaves(other, point))
            if nearest.rank != matrix.rank:
                self.search(matrix, starts, [nearest])
            while nearest.promise > nearest.best:
                self.search(matrix, starts, [nearest])
        return self.search(matrix, replace(starts, leads=None), [point])

    def share(self, matrix: Vectorwise) -> None:
        """Offer each point the blocks that those of its sign know, with their values at its θ."""
        for sign in dict.fromkeys(point.sign for point in self.points):
            points = [point for point in self.points if point.sign == sign]
            known = Met.joined(*(point.met[:_KNOWN] for point in points))
            if not (v := known.distinct(tuning.SAME_BLOCK).v):
                continue
            products, totals = matrix.times(v), v.power_sums()[0]
            for point in points:
                values = np.zeros(totals.size)
                shrink(products.copy("F"), point.theta * totals, values, sign)
                # One step from another θ falls short of the top.
                offered = Met(v, values.clip(max=point.best * _BEHIND), _HEAD_START * values)
                point.met = Met.joined(point.met, offered).distinct(_ALIKE)[:_KEPT]

    def _search(
        self, matrix: Vectorwise, starts: Starts, points: list[Point], count: int
    ) -> list[Pair]:
        thetas, signs = np.array([p.theta for p in points]), np.array([p.sign for p in points])
        owners = np.repeat(np.arange(len(points)), count)
        places = self.place + np.arange(owners.size)
        self.place += owners.size
        for index, point in enumerate(points):
            if not point.met.values.size:
                places[index * count] = 0
        fresh = from_lines(matrix, starts.lines(0, places), starts.lines(1, places), signs[owners])
        known = [[point.met, *self._borrowed(point)] for point in points]
        if leads := starts.leads:
            due = [_due_leads(point, leads) for point in points]
            for parts, which, point in zip(known, due, points, strict=True):
                if which.size:
                    parts.append(Met.untried(leads.starts(which, point.theta)))
        counts = [sum(part.values.size for part in parts) for parts in known]
        groups = np.concatenate([np.repeat(np.arange(len(points)), counts), owners, owners])
        begun = Met.joined(*chain(*known), Met.untried(fresh))
        found = climb_together(matrix, begun, thetas[groups], signs[groups], groups)

        pairs, thinness = [], found.thinness()
        for index, point in enumerate(points):
            own = np.flatnonzero(groups == index)
            met = found.met[own]
            best = own[(met.values * found.climbed[own]).argmax()]
            point.best, point.rank = float(found.values[best]), matrix.rank
            point.unexplored = _has_news(met, counts[index])
            point.met = Met.joined(met.distinct(_ALIKE)[:_KEPT])
            if leads:
                last = counts[index]
                point.promises[due[index]] = met.values[last - due[index].size : last]
                # Less what two climbs to one block can differ by.
                point.promise = float(point.promises.max(initial=0)) * (1 - 1e-3)
            u, v = found.u.column(best), found.v.column(best)
            point.thin = bool(thinness[best] > tuning.THIN)
            pairs.append(Pair(u, v, point.best, np.inf, point.sign))
        return pairs

    def _borrowed(self, point: Point) -> Iterator[Met]:
        """The best blocks of its neighbours on the grid."""
        for other in self.points:
            distance = _octaves(other, point)
            if other is not point and other.sign == point.sign and distance < 1.01:
                yield Met.untried(other.met.v[: _BORROWED if distance > 0.51 else _KNOWN])


def _octaves(first: Point, second: Point) -> float:
    return abs(math.log2(first.theta / second.theta))


def _due_leads(point: Point, leads: Leads) -> np.ndarray:
    if not point.promises.size:
        point.promises = leads.values(point.theta) / tuning.LEAD_REACH
    due = np.flatnonzero(point.promises > point.best)
    return due[np.argsort(-point.promises[due], kind="stable")[:_LEADS_AT_ONCE]]


def _has_news(met: Met, known: int) -> bool:
    """Whether a start after the first `known` came close to the best, at a block of its own."""
    close = known + np.flatnonzero(met.values[known:] > _CLOSE * met.values.max())
    cosines = met.v[close].cosines(met.v[:known])
    return bool((cosines.max(axis=1, initial=0) < tuning.SAME_BLOCK).any())
