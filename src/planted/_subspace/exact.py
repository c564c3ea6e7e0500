"""What counts as an exactly sparse vector.

Any d - 1 rows can be made zero, so zeros count only when there are too many for chance.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from .._linalg.arrays import beside, fetch, library
from ..check.subspace import CONTRAST
from .sample import Sample
from .whiten import View

UNLIKELY = -18.0
"""The logarithm of the largest chance of such zeros at which they are believed."""

DEVIATIONS = 3.5
"""While a vector is made exact, its zeros are the values within so many of their deviations."""


@dataclass(frozen=True, eq=False)
class Exact:
    """A vector that is zero, to rounding, on more rows than chance allows.

    Attributes:
        x: Its coefficients in the sample's columns.
        threshold: Entries whose `ratios` are at most this are its zeros.
        size: The sampled rows in its support.
        nested: Whether its zero rows were also those of other vectors, so that more may exist.
    """

    x: np.ndarray
    threshold: float
    size: int
    nested: bool = False


def median(values: np.ndarray) -> float:
    """The upper one, at a third of the cost of NumPy's."""
    return float(np.partition(values, values.size // 2)[values.size // 2])


def classify(
    sample: Sample, x: np.ndarray, entries: np.ndarray, guess: np.ndarray
) -> tuple[Exact | None, np.ndarray]:
    """The zeros of x, if the guessed rows' typical `entries`, or ratios, are at rounding level."""
    if not guess.any():
        return None, guess
    level = sample.tall.level
    largest = float(entries.max())
    # Where rows round unequally, the median understates the worst of them.
    floor = max(min(level / 2, 1e-8 * largest), min(level / 8, 1e-5 * largest))
    threshold = max(12 * median(entries[guess]), floor)
    zeros = entries <= threshold
    if threshold > level or largest < CONTRAST * threshold:
        return None, zeros
    return Exact(x, threshold, int(sample.counts[~zeros].sum())), zeros


def log_chance(sample: Sample, entries: np.ndarray, zeros: np.ndarray) -> float:
    """The logarithm of the chance that one vertex of a random subspace has so many such zeros."""
    free = len(zeros) - (sample.rank - 1)
    extra = int(np.count_nonzero(zeros)) - (sample.rank - 1)
    if extra < 2:
        return 0.0
    each = max(float(entries[zeros].max() / median(entries[~zeros])), 1e-16)
    ways = gammaln(free + 1) - gammaln(extra + 1) - gammaln(free - extra + 1)
    return float(ways) + extra * math.log(each)


def near_zeros(sample: Sample, view: View, z: np.ndarray) -> np.ndarray:
    """The rows where an accurate but unpolished unit vector may be zero."""
    return np.square(view.values(z)) <= zero_cosine(sample) ** 2 * view.count * view.leverages


def zero_cosine(sample: Sample) -> float:
    """Cosines below this, between whitened rows and unpolished vectors, may be zeros."""
    return min(1e-4, max(1e-7, 8 * sample.tall.level))


def degenerate(sample: Sample) -> Exact | None:
    """The answer where zeros can only show as zero or parallel rows, which the sample has merged.

    With as many distinct rows as dimensions, each set of parallel rows is a support. In two
    dimensions, each is a set of zeros, and counts if it holds a quarter of the rows.
    """
    count, width = sample.rows.shape
    rows, counts = sample.rows, sample.counts
    if count == width < sample.tall.shape[0]:
        zeros = np.arange(count) != counts.argmin()
        x = fetch(library(rows).linalg.solve(rows, beside(1.0 * ~zeros, rows)))
    elif width == 2 and counts.max() >= max(4, counts.sum() / 4):
        zeros = np.arange(count) == counts.argmax()
        x = fetch(rows[int(counts.argmax()), :])[::-1] * [1, -1]
    elif width == 1:
        zeros, x = np.zeros(count, bool), np.ones(1)
    else:
        return None
    largest = float(sample.ratios(x).max())
    return Exact(x, min(sample.tall.level / 2, largest / CONTRAST), int(counts[~zeros].sum()))
