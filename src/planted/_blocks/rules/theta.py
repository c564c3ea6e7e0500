"""The automatic θ, chosen afresh for each block. docs/blocks.md explains the rule.

Where the lines fall into two clear groups, the level τ goes between them. Elsewhere θ
depends on the matrix's shape, and is moved if its block is thin, flat or cut too deep.
"""

from dataclasses import dataclass

import numpy as np

from ...check.blocks import MAX_THETA, MIN_THETA
from ..matrix.interface import Matrix
from ..polish import Pair
from ..search import Search
from .contrast import Extent, Profile

_ADJUSTMENTS = 8
_WIDEST = 32
_LEAST_CONTRAST = 0.1
_USUAL_CONTRAST = 0.35
_CONTRAST_BAND = 0.08


@dataclass(frozen=True)
class Tuned:
    """A θ, its best block (None for a zero matrix), and how far its lines stand apart, or 0."""

    theta: float
    pair: Pair | None
    separation: float = 0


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

    def tune(self, matrix: Matrix, mean: float, search: Search, theta: float) -> Tuned:
        """Adjust θ, from this one."""
        last = None
        # Once θ has been moved away from a flat or a thin block, it does not go back.
        least, most = self.usual / _WIDEST, self.usual
        pair = search.best(matrix, theta)
        for _ in range(_ADJUSTMENTS):
            if pair is None:
                break
            profile = Profile(matrix, self.extent, mean, theta, pair)
            interval = profile.separation()
            if last and last.separation and last.pair and interval is None:
                # This θ has another winner, which is not clear-cut. The last block stands.
                return Tuned(last.theta, search.follow(matrix, last.theta, last.pair))
            last = Tuned(theta, pair, interval[1] - interval[0] if interval else 0)
            if interval is not None:
                theta = _between(profile, *interval)
            elif profile.thin and theta / 2 >= least:
                theta = most = _in_range(theta / 2)
            elif profile.flat(self._least_contrast) and most >= self.usual:
                theta = least = most = _in_range(2 * theta)
            else:
                theta = min(max(self._usual_contrast(profile, most), theta / 4, least), most)
            theta = _in_range(theta)
            if theta == last.theta:
                return last
            pair = search.follow(matrix, theta, pair)
        return Tuned(theta, pair, last.separation if last else 0)

    def _usual_contrast(self, profile: Profile, most: float) -> float:
        """The θ that gives the usual contrast, or more if noise would pass that."""
        if profile.contrast < self._contrast + _CONTRAST_BAND and profile.theta >= most:
            return profile.theta
        wanted = min(self._contrast * max(1, profile.noise() / _USUAL_CONTRAST), 0.9)
        settled = abs(profile.contrast - wanted) < _CONTRAST_BAND
        return profile.theta if settled else profile.theta_at(wanted)


def _between(profile: Profile, low: float, high: float) -> float:
    """The nearest θ well inside the interval, since a larger change may bring another winner."""
    middle, width = (low + high) / 2, high - low
    if abs(profile.contrast - middle) < 0.35 * width:
        return profile.theta
    return profile.theta_at(middle + 0.15 * width * float(np.sign(profile.contrast - middle)))
