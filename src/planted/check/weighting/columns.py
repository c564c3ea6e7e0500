"""The columns' statistics, which decide their scales and which of them are kept."""

import numpy as np

from ..chunks import Chunks
from ..data import Stored, entries, with_entries
from ..errors import require
from .entrywise import squared
from .tables import in_range, reciprocals, tolerance

VARIABLE_COLUMNS = 2000
_KNOTS_PER_OCTAVE = 2
_POOLED_COLUMNS = 200
_CONSTANT = 1e-6


def column_moments(matrix: Chunks, leeway: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation. A deviation at rounding level counts as zero.

    `leeway` raises that level, relatively.
    """
    rows = matrix.shape[0]
    sums, sizes = matrix.total(_column_sums)
    means, sizes = sums / rows, in_range(sizes, "column") / rows
    # Exact powers of two keep the squares in range.
    units = np.ldexp(1.0, np.frexp(sizes)[1])
    offsets, squares = matrix.total(column_offsets, means, units)
    # The offsets' sum is the mean's rounding error, which a tall, nearly constant column can feel.
    deviations = np.sqrt(np.maximum(squares - offsets**2 / rows, 0) / rows) * units
    return means, np.where(deviations > _CONSTANT * sizes * (1 + leeway), deviations, 0)


def stated_moments(matrix: Chunks, col_scales: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Where rounding could decide whether a column is constant, a stated table decides."""
    signs = 0 if col_scales is None else np.where(col_scales == 0, 1, -1)
    return column_moments(matrix, signs * tolerance(matrix))


def variance_trend(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The geometric mean variance of the columns that have about each one's mean.

    It is interpolated between knots, so it is continuous and rounding cannot make it jump.
    """
    trend, varies = np.ones(means.size), deviations > 0
    places = _KNOTS_PER_OCTAVE * np.log2(means[varies])
    # The highest means are few, and may all be markers, so they share one place.
    places = places.clip(max=np.sort(places)[-_POOLED_COLUMNS:].min(initial=np.inf))
    below = np.floor(places)
    knots = (np.stack([below, below + 1]) - below.min(initial=0)).astype(np.intp)
    shares = np.stack([1 - (places - below), places - below])
    sums = np.bincount(knots.ravel(), (shares * np.log(deviations[varies])).ravel())
    at_knots = sums * reciprocals(np.bincount(knots.ravel(), shares.ravel()))
    trend[varies] = np.exp(2 * (shares * at_knots[knots]).sum(axis=0))
    return np.maximum(trend, np.finfo(np.float64).tiny)


def most_variable(
    scores: np.ndarray, varies: np.ndarray, stated: np.ndarray | None, leeway: np.ndarray
) -> np.ndarray:
    """The columns to keep. Where rounding could decide between two, a stated table decides."""
    scores = np.where(varies, scores, -np.inf)
    if stated is None:
        kept = varies.copy()
        kept[np.argsort(-scores, kind="stable")[VARIABLE_COLUMNS:]] = False
    else:
        kept = stated != 0
    require(
        np.count_nonzero(kept) == min(VARIABLE_COLUMNS, np.count_nonzero(varies))
        and scores[~kept].max(initial=-np.inf) <= (scores + leeway)[kept].min(initial=np.inf),
        "the weighting does not keep the most variable columns",
    )
    return kept


def floored(deviations: np.ndarray) -> np.ndarray:
    """Scaling a quiet column to unit variance would make its few large values look like a block."""
    varying = np.sort(deviations[deviations > 0])[::-1]
    floor = varying[min(VARIABLE_COLUMNS, varying.size // 2)] if varying.size else 0
    return np.where(deviations > 0, np.maximum(deviations, floor), 0)


# The rest are tasks on one chunk.


def column_counts(chunk: Stored) -> np.ndarray:
    return np.ones(chunk.shape[0]) @ with_entries(chunk, (entries(chunk) != 0) * 1.0)


def _column_sums(chunk: Stored) -> np.ndarray:
    """Of the values, and of their sizes."""
    ones = np.ones(chunk.shape[0])
    sums = ones @ chunk
    return np.stack([sums, ones @ abs(chunk) if entries(chunk).min(initial=0) < 0 else sums])


def column_offsets(chunk: Stored, means: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The sums of the offsets from the means, in these units, and of their squares."""
    rows, cols = chunk.shape
    ones = np.ones(rows)
    if isinstance(chunk, np.ndarray):
        offsets, absent = (chunk - means) * (1 / units), np.zeros(cols)
    else:
        places = chunk.indices.astype(np.intp)
        offsets = with_entries(chunk, (chunk.data - means.take(places)) * (1 / units).take(places))
        absent = rows - np.bincount(places, None, cols)
    of_zero = -means / units
    return np.stack(
        [ones @ offsets + absent * of_zero, ones @ squared(offsets) + absent * of_zero**2]
    )
