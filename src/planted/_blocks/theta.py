"""The automatic θ, chosen afresh for each block. docs/blocks.md explains the rule.

Where the lines fall into two clear groups, the level τ goes in the gap between them. Elsewhere θ
depends on the matrix's shape, and is moved if its block is thin, flat or cut too deep.
"""

from dataclasses import dataclass

import numpy as np

from ..check.blocks import MAX_THETA, MIN_THETA
from .contrast import Extent, Profile
from .matrix.interface import Matrix
from .polish import Pair
from .search import Search

_ADJUSTMENTS = 8
_WIDEST = 32
_LEAST_CONTRAST = 0.1
_USUAL_CONTRAST = 0.35
_CONTRAST_BAND = 0.08


@dataclass(frozen=True)
class Choice:
    """A θ, the best block there (None if the matrix is zero), and the width of its gap, or 0."""

    theta: float
    pair: Pair | None
    gap: float = 0


def _in_range(theta: float) -> float:
    return min(max(theta, MIN_THETA), MAX_THETA)


class ThetaRule:
    def __init__(self, extent: Extent, size: float) -> None:
        self.extent = extent
        side = extent.entries**0.5
        # 1 / side for a block with a fifteenth of each dimension, or of side √M if that is more.
        self.usual = _in_range(min(15 / side, side**-0.5) / size)
        # Small enough for a block to take in the whole matrix.
        self.broad = _in_range(0.01 / side)
        self._contrast = _USUAL_CONTRAST / (_USUAL_CONTRAST + (1 - _USUAL_CONTRAST) * size)
        self._least_contrast = _LEAST_CONTRAST * min(1, 1 / size)
        self._start = self.usual

    def choose(self, matrix: Matrix, mean: float, search: Search) -> Choice:
        choice = self._adjust(matrix, mean, search)
        self._start = self.usual if choice.gap else min(choice.theta, self.usual)
        return choice

    def _adjust(self, matrix: Matrix, mean: float, search: Search) -> Choice:
        theta, last = self._start, None
        # Once θ has been moved away from a flat or a thin block, it does not go back.
        least, most = self.usual / _WIDEST, self.usual
        pair = search.best(matrix, theta)
        for _ in range(_ADJUSTMENTS):
            if pair is None:
                break
            profile = Profile(matrix, self.extent, mean, theta, pair)
            gap = profile.gap()
            if last and last.gap and last.pair and gap is None:
                # The gap's θ has another winner, which is not clear-cut. The last block stands.
                return Choice(last.theta, search.follow(matrix, last.theta, last.pair))
            last = Choice(theta, pair, gap[1] - gap[0] if gap else 0)
            if gap is not None:
                theta = _into_gap(profile, *gap)
            elif profile.thin and theta / 2 >= least:
                theta = most = _in_range(theta / 2)
            elif profile.flat(self._least_contrast) and most >= self.usual:
                theta = least = most = _in_range(2 * theta)
            else:
                theta = min(max(self._eased(profile, most), theta / 4, least), most)
            theta = _in_range(theta)
            if theta == last.theta:
                return last
            pair = search.follow(matrix, theta, pair)
        return Choice(theta, pair, last.gap if last else 0)

    def _eased(self, profile: Profile, most: float) -> float:
        """The θ that gives the usual contrast, or more if noise would pass that."""
        if profile.contrast < self._contrast + _CONTRAST_BAND and profile.theta >= most:
            return profile.theta
        wanted = min(self._contrast * max(1, profile.noise() / _USUAL_CONTRAST), 0.9)
        settled = abs(profile.contrast - wanted) < _CONTRAST_BAND
        return profile.theta if settled else profile.theta_at(wanted)


def _into_gap(profile: Profile, low: float, high: float) -> float:
    """The nearest θ well inside the gap, since a larger change may bring another winner."""
    middle, width = (low + high) / 2, high - low
    if abs(profile.contrast - middle) < 0.35 * width:
        return profile.theta
    return profile.theta_at(middle + 0.15 * width * float(np.sign(profile.contrast - middle)))
