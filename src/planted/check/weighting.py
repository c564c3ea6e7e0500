"""Weightings, rebuilt from a certificate's tables with multiplications alone.

`log` differs in the last bit between machines, so the tables are stored. The checker confirms that
they match the weighting's definition to rounding, and the claim is about the matrix that they give.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .chunks import ByRow, Chunks
from .data import Stored, entries, per_entry, with_entries
from .errors import InputError, require
from .fields import Fields
from .rounding import HUGE, gamma

COUNTS_PER_ROW = 10_000
VARIABLE_COLUMNS = 2000
_KNOTS_PER_OCTAVE = 2
_POOLED_COLUMNS = 200
# The trend's rounding, in tolerances: its logarithms are up to this large.
_TREND_ROOM = 1000
_CONSTANT = 1e-6
_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class Weighted:
    """Exactly `chunks`, less `centres` in each column if there are any.

    Each of the `tables` is within `delta` of the weighting's exact definition, relatively. That is
    twice the tolerance, since the values that the tables are compared with are rounded too.
    """

    chunks: Chunks
    centres: np.ndarray | None
    tables: dict[str, np.ndarray]
    delta: float

    @property
    def values(self) -> Stored:
        return self.chunks.to_memory()


def apply_weighting(
    matrix: Stored | Chunks, name: str | None, stated: Fields | None = None
) -> Weighted:
    """The weighted matrix that a claim is about. With no `stated` tables, it makes its own."""
    chunks = matrix if isinstance(matrix, Chunks) else Chunks.whole(matrix)
    tables = _Tables(stated, tolerance(chunks))
    weighted, centres = _DEFINITIONS[name](chunks, tables)
    if stated is not None:
        stated.finish()
    if name is None:
        return Weighted(chunks, None, {}, 0.0)
    require(np.isfinite(weighted.survey[:2]).all(), "the weighting overflows")
    return Weighted(weighted, centres, tables.used, 2 * tables.allowed)


def tolerance(matrix: Stored | Chunks) -> float:
    """Room for two machines' sums along a row or a column, and for their logarithms."""
    return 4 * gamma(max(matrix.shape) + 16)


class _Tables:
    """A certificate's tables, or else the values that this machine gives the definitions."""

    def __init__(self, stated: Fields | None, allowed: float) -> None:
        self.stated, self.allowed = stated, allowed
        self.used: dict[str, np.ndarray] = {}

    def given(self, name: str, length: int, limit: float = HUGE) -> np.ndarray | None:
        """The stated table, which `agreed` has yet to confirm."""
        if self.stated is not None and name not in self.used:
            self.used[name] = self.stated.floats(name, length, limit=limit)
        return self.used.get(name)

    def agreed(
        self,
        name: str,
        definition: np.ndarray,
        what: str,
        limit: float = HUGE,
        scale: np.ndarray | None = None,
    ) -> np.ndarray:
        """The table, once it is close to the definition, relative to itself or to a `scale`."""
        self.given(name, definition.size, limit)
        table = self.used.setdefault(name, definition)
        sizes = np.abs(table) if scale is None else scale
        close = (np.abs(table - definition) <= self.allowed * sizes) & (np.abs(table) <= limit)
        require(close.all(), f"the weighting's {what} do not match its definition")
        return table


def _tfidf(matrix: Chunks, tables: _Tables) -> tuple[Chunks, None]:
    counts = _distinct_values(matrix)
    least = counts.min(initial=1)
    require(least >= 1, f"tf-idf needs counts, which are 0 or at least 1, not {least:g}")
    weights = tables.agreed("count_weights", 1 + np.log(counts), "term frequencies")
    rarities = 1 + np.log((1 + matrix.shape[0]) / (1 + matrix.total(_column_counts)))
    col_scales = tables.agreed("col_scales", rarities, "column scales")
    frequencies = _looked_up(matrix, counts, weights)
    lengths = np.sqrt(frequencies.then(_squares).times(col_scales**2))
    row_scales = tables.agreed("row_scales", 1 / np.where(lengths > 0, lengths, 1), "row scales")
    return frequencies.derived(rescale, ByRow(row_scales), col_scales), None


def _counts(matrix: Chunks, tables: _Tables) -> tuple[Chunks, None]:
    totals = _row_totals(matrix)
    # In units of the least count, so that the data's scale does not matter.
    depth = np.median(totals[totals > 0]) / min(matrix.each(_least_count)) if totals.any() else 0
    logs = _log_shares(matrix, min(depth, COUNTS_PER_ROW) * _reciprocals(totals), tables)
    stated = tables.given("col_scales", matrix.shape[1], _LARGEST)
    means, deviations = _stated_moments(logs, stated)
    trend = _variance_trend(means, deviations)
    excess, sizes = (deviations**2 - trend) / np.sqrt(trend), (deviations**2 + trend) / trend**0.5
    kept = _most_variable(excess, deviations > 0, stated, _TREND_ROOM * tables.allowed * sizes)
    scales = _reciprocals(_floored(deviations) * kept)
    return logs.derived(_keep_columns, _column_scales(scales, tables)), None


def _counts_1(matrix: Chunks, tables: _Tables) -> tuple[Chunks, None]:
    """`counts` as the certificates of release 0.1 mean it."""
    logs = _log_shares(matrix, COUNTS_PER_ROW * _reciprocals(_row_totals(matrix)), tables)
    stated = tables.given("col_scales", matrix.shape[1], _LARGEST)
    deviations = _stated_moments(logs, stated)[1]
    kept = _most_variable(deviations, deviations > 0, stated, tables.allowed * deviations)
    scales = _reciprocals(deviations * kept)
    return logs.derived(_keep_columns, _column_scales(scales, tables)), None


def _standardised(
    matrix: Chunks, tables: _Tables, floored: bool = False
) -> tuple[Chunks, np.ndarray]:
    stated = tables.given("col_scales", matrix.shape[1], _LARGEST)
    means, deviations = _stated_moments(matrix, stated)
    scales = _column_scales(_reciprocals(_floored(deviations) if floored else deviations), tables)
    # A mean can cancel to nothing, so it is compared on the scale of the column's values.
    scores = means * scales
    centres = tables.agreed("centres", scores, "centres", scale=np.abs(scores) + (scales != 0))
    return matrix.derived(rescale, None, scales), centres


_Definition = Callable[[Chunks, _Tables], tuple[Chunks, np.ndarray | None]]

WEIGHTINGS: dict[str | None, _Definition] = {
    None: lambda matrix, _: (matrix, None),
    "tfidf": _tfidf,
    "counts": _counts,
    "logged": partial(_standardised, floored=True),
    "zscore": _standardised,
}
"""The weightings that a call may ask for."""

FORMER_COUNTS = "counts-1"
_DEFINITIONS = WEIGHTINGS | {FORMER_COUNTS: _counts_1}

CLAIMED_WEIGHTINGS = {name: name for name in WEIGHTINGS} | {
    "counts": FORMER_COUNTS,
    "counts-2": "counts",
}
"""What each name in a claim stands for. A claim's name never changes its meaning."""


def claimed_name(weighting: str | None) -> str | None:
    return next(claimed for claimed, name in CLAIMED_WEIGHTINGS.items() if name == weighting)


def asked_name(claimed: str | None) -> str | None:
    """The `weighting=` of the call that makes this claim, in whichever release."""
    return claimed and claimed.partition("-")[0]


def _row_totals(matrix: Chunks) -> np.ndarray:
    least = matrix.survey.least
    require(
        least >= 0, f"the counts weighting needs counts, which cannot be negative like {least:g}"
    )
    return _in_range(matrix.times(np.ones(matrix.shape[1])), "row")


def _log_shares(matrix: Chunks, row_scales: np.ndarray, tables: _Tables) -> Chunks:
    row_scales = tables.agreed("row_scales", row_scales, "row scales", _LARGEST)
    shares = matrix.derived(rescale, ByRow(row_scales))
    keys = _distinct_values(shares)
    return _looked_up(shares, keys, tables.agreed("count_weights", np.log1p(keys), "logarithms"))


def _column_scales(scales: np.ndarray, tables: _Tables) -> np.ndarray:
    return tables.agreed("col_scales", scales, "column scales", _LARGEST)


def _variance_trend(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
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
    at_knots = sums * _reciprocals(np.bincount(knots.ravel(), shares.ravel()))
    trend[varies] = np.exp(2 * (shares * at_knots[knots]).sum(axis=0))
    return np.maximum(trend, np.finfo(np.float64).tiny)


def _most_variable(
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


def _floored(deviations: np.ndarray) -> np.ndarray:
    """Scaling a quiet column to unit variance would make its few large values look like a block."""
    varying = np.sort(deviations[deviations > 0])[::-1]
    floor = varying[min(VARIABLE_COLUMNS, varying.size // 2)] if varying.size else 0
    return np.where(deviations > 0, np.maximum(deviations, floor), 0)


def column_moments(matrix: Chunks, leeway: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation. A deviation at rounding level counts as zero.

    `leeway` raises that level, relatively.
    """
    rows = matrix.shape[0]
    sums, sizes = matrix.total(_column_sums)
    means, sizes = sums / rows, _in_range(sizes, "column") / rows
    # Exact powers of two keep the squares in range.
    units = np.ldexp(1.0, np.frexp(sizes)[1])
    offsets, squares = matrix.total(_column_offsets, means, units)
    # The offsets' sum is the mean's rounding error, which a tall, nearly constant column can feel.
    deviations = np.sqrt(np.maximum(squares - offsets**2 / rows, 0) / rows) * units
    return means, np.where(deviations > _CONSTANT * sizes * (1 + leeway), deviations, 0)


def _stated_moments(matrix: Chunks, col_scales: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Where rounding could decide whether a column is constant, a stated table decides."""
    signs = 0 if col_scales is None else np.where(col_scales == 0, 1, -1)
    return column_moments(matrix, signs * tolerance(matrix))


def _in_range(totals: np.ndarray, line: str) -> np.ndarray:
    """Beyond this range a scale could overflow or vanish, and drop its row or column unseen."""
    fine = (totals == 0) | ((totals >= 1e-290) & (totals <= 1e290))
    require(fine.all(), f"the weighting needs each {line}'s total size to be 0 or 1e-290 to 1e290")
    return totals


def _reciprocals(values: np.ndarray) -> np.ndarray:
    """1 / values, and zero for zero."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values != 0)


def _distinct_values(matrix: Chunks) -> np.ndarray:
    """Merging only once the new values outnumber the old keeps the time nearly linear."""
    parts, unmerged = [np.empty(0)], 0
    for part in matrix.each(_distinct_in_chunk):
        parts.append(part)
        if (unmerged := unmerged + part.size) > parts[0].size:
            parts, unmerged = [np.unique(np.concatenate(parts))], 0
    return np.unique(np.concatenate(parts)) if unmerged else parts[0]


def _looked_up(matrix: Chunks, keys: np.ndarray, weights: np.ndarray) -> Chunks:
    """Each positive entry, which is one of the sorted `keys`, replaced by its weight."""
    return matrix.derived(_look_up, np.append(0, keys), np.append(0, weights))


# The rest are tasks on one chunk.


def rescale(
    chunk: Stored, row_scales: np.ndarray | None = None, col_scales: np.ndarray | None = None
) -> Stored:
    """Multiply by the columns' scales, and then by the rows'."""
    values, of_row, of_col = per_entry(
        chunk,
        np.ones(chunk.shape[0]) if row_scales is None else row_scales,
        np.ones(chunk.shape[1]) if col_scales is None else col_scales,
    )
    return with_entries(chunk, (values * of_col) * of_row)


def _keep_columns(chunk: Stored, col_scales: np.ndarray) -> Stored:
    scaled = rescale(chunk, None, col_scales)
    if not isinstance(scaled, np.ndarray):
        scaled = scaled.copy()
        scaled.eliminate_zeros()
    return scaled


def _least_count(chunk: Stored) -> float:
    values = entries(chunk)
    return float(values.min(initial=np.inf, where=values > 0))


def _distinct_in_chunk(chunk: Stored) -> np.ndarray:
    values = entries(chunk)
    return np.unique(values[values != 0])


def _look_up(chunk: Stored, keys: np.ndarray, weights: np.ndarray) -> Stored:
    positions = np.searchsorted(keys, entries(chunk))
    # A change in the last bit would otherwise give an entry another value's weight.
    if not np.array_equal(keys.take(positions, mode="clip"), entries(chunk)):
        raise InputError("the matrix changed between two passes over it; save it, and use that")
    return with_entries(chunk, weights[positions])


def _squares(chunk: Stored) -> Stored:
    return with_entries(chunk, entries(chunk) ** 2)


def _column_counts(chunk: Stored) -> np.ndarray:
    return np.ones(chunk.shape[0]) @ with_entries(chunk, (entries(chunk) != 0) * 1.0)


def _column_sums(chunk: Stored) -> np.ndarray:
    """Of the values, and of their sizes."""
    ones = np.ones(chunk.shape[0])
    return np.stack([ones @ chunk, ones @ abs(chunk)])


def _column_offsets(chunk: Stored, means: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The sums of the offsets from the means, in these units, and of their squares."""
    rows, cols = chunk.shape
    ones = np.ones(rows)
    values, _, of_col = per_entry(chunk, ones, means)
    offsets = rescale(with_entries(chunk, values - of_col), None, 1 / units)
    absent = 0 if isinstance(chunk, np.ndarray) else rows - np.bincount(chunk.indices, None, cols)
    of_zero = -means / units
    return np.stack(
        [ones @ offsets + absent * of_zero, ones @ _squares(offsets) + absent * of_zero**2]
    )
