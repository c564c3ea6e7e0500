"""The automatic θ, chosen afresh for each block. docs/blocks.md explains the rule.

A row belongs to a block when its mean over the block's columns passes the level τ = θs, and so does
a column. Where those means fall into two clear groups, τ goes in the gap between them. Elsewhere θ
is a value that depends on the matrix's shape, lowered if it cuts deep into the block.

A level's *contrast* is how far it lies from the matrix's mean (0) towards the block's (1).
"""

import math
from dataclasses import dataclass

import numpy as np

from .._linalg.matrix import Matrix
from ..check.blocks import MAX_THETA, MIN_THETA
from .polish import Pair
from .search import Search

SHARE = 15
_ADJUSTMENTS = 8
_LEAST_CONTRAST = 0.1
_USUAL_CONTRAST = 0.35
_WIDEST = 32
LOW = 0.6
Z = 2.5
_BAND = 0.08
_GAP_CONTRASTS = np.linspace(0.15, 0.75, 25)
WINDOW = 0.1
CLEAR = 0.2
FEW = 10
KEPT = 0.9


@dataclass(frozen=True)
class Choice:
    """A θ, the best block there (None if the matrix is zero), and whether a gap decided it."""

    theta: float
    pair: Pair | None
    clear_cut: bool


class ThetaRule:
    def __init__(self, shape: tuple[int, int], size: float) -> None:
        # 1 / side for a block with a twentieth of each dimension, or for one of side √M if larger.
        entries = shape[0] * shape[1]
        self.usual = _in_range(min(SHARE * entries**-0.5, entries**-0.25) / size)
        self.broad = _in_range(0.01 * entries**-0.5)
        self._contrast = _USUAL_CONTRAST / (_USUAL_CONTRAST + (1 - _USUAL_CONTRAST) * size)
        self._least_contrast = _LEAST_CONTRAST * min(1, 1 / size)
        self._start = self.usual

    def choose(self, matrix: Matrix, mean: float, search: Search) -> Choice:
        theta = self._start
        # Once θ has been moved away from a flat or a thin block, it does not go back.
        least, most = self.usual / _WIDEST, self.usual
        pair, choice = search.best(matrix, theta), Choice(theta, None, False)
        for _ in range(_ADJUSTMENTS):
            if pair is None:
                break
            profile = _Profile(matrix, theta, pair, mean)
            gap = profile.gap()
            if DEBUG:
                print("  ", theta, pair.rows.size, pair.cols.size, round(profile.contrast, 2), gap)
            if choice.clear_cut and gap is None and choice.pair:
                # The gap's θ has another winner, which is not clear-cut. The last block stands.
                pair = search.follow(matrix, choice.theta, choice.pair)
                return Choice(choice.theta, pair, False)
            choice = Choice(theta, pair, gap is not None)
            if gap is not None:
                low, high = gap
                if abs(profile.contrast - (low + high) / 2) < 0.35 * (high - low):
                    break
                theta = profile.theta_at(
                    np.clip(profile.contrast, *np.interp([0.35, 0.65], [0, 1], gap))
                )
            elif profile.thin and theta / 2 >= least:
                theta = most = theta / 2
            elif profile.flat(self._least_contrast) and most >= self.usual:
                theta = least = most = _in_range(2 * theta)
            else:
                theta = min(max(self._eased(profile, most), theta / 4, least), most)
                if theta == choice.theta:
                    break
            pair = search.follow(matrix, theta, pair)
        else:
            choice = Choice(theta, pair, choice.clear_cut)
        self._start = self.usual if choice.clear_cut else min(choice.theta, self.usual)
        return choice

    def _eased(self, profile: "_Profile", most: float) -> float:
        """The θ that gives the usual contrast, or more if noise would pass that."""
        if profile.contrast < self._contrast + _BAND and profile.theta >= most:
            return profile.theta
        wanted = min(self._contrast * max(1, profile.noise() / _USUAL_CONTRAST), 0.9)
        return profile.theta if abs(profile.contrast - wanted) < _BAND else profile.theta_at(wanted)


def _in_range(theta: float) -> float:
    return min(max(theta, MIN_THETA), MAX_THETA)


def _few(length: int) -> int:
    """A block with fewer lines than this, on a side of this length, is thin."""
    return min(FEW, 1 + length // 20)


class _Profile:
    """The contrast of each line's mean over a block."""

    def __init__(self, matrix: Matrix, theta: float, pair: Pair, mean: float) -> None:
        u_total, v_total = np.abs(pair.u).sum(), np.abs(pair.v).sum()
        self.theta = theta
        self.matrix, self.mean, self.narrowest = matrix, mean, float(min(u_total, v_total))
        sizes = zip((pair.rows.size, pair.cols.size), matrix.shape, strict=True)
        self.thin = any(size < _few(length) for size, length in sizes)
        self.area = float(u_total * v_total)
        inside = theta * pair.value + pair.value / self.area
        self.outside = max(mean * float(pair.u.sum() * pair.v.sum()) / self.area, 0)
        self.span = max(inside - self.outside, 1e-6 * inside)
        self.contrast = (theta * pair.value - self.outside) / self.span
        self.sides = [
            np.sort(np.abs(product[:, 0]) / total - self.outside) / self.span
            for product, total in (
                (matrix.times(pair.v[:, None]), v_total),
                (matrix.transposed_times(pair.u[:, None]), u_total),
            )
        ]

    def theta_at(self, contrast: float) -> float:
        level = self.outside + contrast * self.span
        return _in_range(level / ((1 - contrast) * self.span * self.area))

    def flat(self, least_contrast: float) -> bool:
        """Whether the level is so near the matrix's mean that the block is mostly that mean."""
        return self.contrast < least_contrast and self.contrast * self.span < self.outside

    def noise(self) -> float:
        """The contrast that few lines would pass if the entries were independent."""
        squares = float(self.matrix.energies(0.0)[0].sum()) / math.prod(self.matrix.shape)
        return Z * math.sqrt(max(squares - self.mean**2, 0)) / self.narrowest / self.span

    def gap(self) -> tuple[float, float] | None:
        """The contrasts between which the block's lines stay the same, if few lines lie near."""
        crowding = sum(map(self._crowding, self.sides), np.zeros(_GAP_CONTRASTS.size))
        if crowding.min() > CLEAR:
            return None
        calm = _GAP_CONTRASTS[crowding <= crowding.min() + 0.02]
        low, high = calm[0] - WINDOW, min(calm[-1] + WINDOW, _GAP_CONTRASTS[-1])
        between = [side[(low < side) & (side < high)] for side in self.sides]
        edges = np.sort(np.concatenate([[low, high], *between]))
        # A block's weak lines straggle further than noise does, so the lowest wide gap is taken.
        widths = np.diff(edges)
        lowest = np.argmax(widths >= LOW * widths.max())
        return float(edges[lowest]), float(edges[lowest + 1])

    def _crowding(self, side: np.ndarray) -> np.ndarray:
        """At each contrast, the lines near it for each line above it."""
        low, cut, high = np.searchsorted(side, _GAP_CONTRASTS + WINDOW * np.array([[-1], [0], [1]]))
        members = side.size - cut
        # A few lines always have gaps, as the first words of a topic do. A cut among them counts
        # only if it keeps lines of like strength, and nearly all of the block's weight.
        few = _few(side.size)
        allowed = members >= few
        if not allowed.all():
            top = side[: -few - 1 : -1]
            weights = np.maximum(side[::-1] - self.contrast, 0)
            whole = np.cumsum(weights[:few]) >= KEPT * weights.sum()
            alike = (top >= 0.5 * top[0]) & (np.arange(1, few + 1) >= few / 4)
            allowed |= (members > 0) & (whole & alike)[np.clip(members, 1, few) - 1]
        return np.where(allowed, (high - low) / np.maximum(members, 1), math.inf)


DEBUG = False
