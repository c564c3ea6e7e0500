"""Weightings, rebuilt from a certificate's tables with multiplications alone.

`log` differs in the last bit between machines, so the tables are stored. The checker confirms that
they match the weighting's definition to rounding, and the claim is about the matrix that they give.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from .chunks import ByRow, Chunks
from .data import Stored, entries, with_entries
from .errors import InputError, require
from .fields import Fields
from .rounding import HUGE, gamma

COUNTS_PER_ROW = 10_000
VARIABLE_COLUMNS = 2000
_SMALL_COUNTS = 16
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
    counts = _distinct_values(matrix.each(_distinct_in_chunk))
    least = counts.min(initial=1)
    require(least >= 1, f"tf-idf needs counts, which are 0 or at least 1, not {least:g}")
    weights = tables.agreed("count_weights", 1 + np.log(counts), "term frequencies")
    rarities = 1 + np.log((1 + matrix.shape[0]) / (1 + matrix.total(_column_counts)))
    col_scales = tables.agreed("col_scales", rarities, "column scales")
    frequencies = matrix.derived(_look_up, np.append(0, counts), np.append(0, weights))
    lengths = np.sqrt(frequencies.then(_squares).times(col_scales**2))
    row_scales = tables.agreed("row_scales", 1 / np.where(lengths > 0, lengths, 1), "row scales")
    return frequencies.derived(rescale, ByRow(row_scales), col_scales), None


def _counts(matrix: Chunks, tables: _Tables) -> tuple[Chunks, None]:
    matrix = matrix.split()
    totals, least = _row_totals(matrix)
    # In units of the least count, so that the data's scale does not matter.
    depth = np.median(totals[totals > 0]) / least if totals.any() else 0
    shares = _log_tables(matrix, min(depth, COUNTS_PER_ROW) * _reciprocals(totals), tables)
    logs = matrix.then(_log_shares, *shares)
    stated = tables.given("col_scales", matrix.shape[1], _LARGEST)
    means, deviations = _stated_moments(logs, stated)
    trend = _variance_trend(means, deviations)
    excess, sizes = (deviations**2 - trend) / np.sqrt(trend), (deviations**2 + trend) / trend**0.5
    kept = _most_variable(excess, deviations > 0, stated, _TREND_ROOM * tables.allowed * sizes)
    scales = _column_scales(_reciprocals(_floored(deviations) * kept), tables)
    return matrix.derived(_scaled_log_shares, *shares, scales), None


def _counts_1(matrix: Chunks, tables: _Tables) -> tuple[Chunks, None]:
    """`counts` as the certificates of release 0.1 mean it."""
    shares = _log_tables(matrix, COUNTS_PER_ROW * _reciprocals(_row_totals(matrix)[0]), tables)
    logs = matrix.then(_log_shares, *shares)
    stated = tables.given("col_scales", matrix.shape[1], _LARGEST)
    deviations = _stated_moments(logs, stated)[1]
    kept = _most_variable(deviations, deviations > 0, stated, tables.allowed * deviations)
    scales = _column_scales(_reciprocals(deviations * kept), tables)
    return matrix.derived(_scaled_log_shares, *shares, scales), None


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


def _row_totals(matrix: Chunks) -> tuple[np.ndarray, float]:
    """Each row's total, and the least count that is not zero."""
    totals, leasts = zip(*matrix.each(_totals_and_least), strict=True)
    least = min(leasts)
    require(
        least >= 0, f"the counts weighting needs counts, which cannot be negative like {least:g}"
    )
    return _in_range(np.concatenate(totals), "row"), least


def _log_tables(
    matrix: Chunks, row_scales: np.ndarray, tables: _Tables
) -> tuple[ByRow, np.ndarray, np.ndarray]:
    """The other arguments of `_log_shares`."""
    scales = ByRow(tables.agreed("row_scales", row_scales, "row scales", _LARGEST))
    keys = _distinct_values(matrix.each(_distinct_shares, scales))
    weights = tables.agreed("count_weights", np.log1p(keys), "logarithms")
    return scales, np.append(0, keys), np.append(0, weights)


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


def _distinct_values(of_chunks: Iterable[np.ndarray]) -> np.ndarray:
    """Merging only once the new values outnumber the old keeps the time nearly linear."""
    parts, unmerged = [np.empty(0)], 0
    for part in of_chunks:
        parts.append(part)
        if (unmerged := unmerged + part.size) > parts[0].size:
            parts, unmerged = [np.unique(np.concatenate(parts))], 0
    return np.unique(np.concatenate(parts)) if unmerged else parts[0]


# The rest are tasks on one chunk.


def rescale(
    chunk: Stored, row_scales: np.ndarray | None = None, col_scales: np.ndarray | None = None
) -> Stored:
    """Multiply by the columns' scales, and then by the rows'."""
    if isinstance(chunk, np.ndarray):
        chunk = chunk if col_scales is None else chunk * col_scales
        return chunk if row_scales is None else chunk * row_scales[:, None]
    values = chunk.data if col_scales is None else chunk.data * col_scales.take(chunk.indices)
    return with_entries(
        chunk, values if row_scales is None else values * _spread(chunk, row_scales)
    )


def _spread(chunk: Stored, of_rows: np.ndarray) -> np.ndarray:
    """For each stored entry, its row's value."""
    return of_rows.repeat(
        chunk.shape[1] if isinstance(chunk, np.ndarray) else np.diff(chunk.indptr)
    )


def _totals_and_least(chunk: Stored) -> tuple[np.ndarray, float]:
    values = entries(chunk)
    least = values.min(initial=np.inf) or values.min(initial=np.inf, where=values > 0)
    return chunk @ np.ones(chunk.shape[1]), float(least)


def _shares(chunk: Stored, row_scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each entry times its row's scale, as a short list and each entry's place in it.

    The list has each row's small whole multiples, whether they occur or not, and then the others.
    """
    values, rows = entries(chunk), chunk.shape[0]
    count = min(_SMALL_COUNTS, values.size // rows + 1)
    places = values.clip(0, count - 1).astype(np.intp)
    others = np.flatnonzero(places != values)
    places += _spread(chunk, np.arange(rows) * count)
    scales = row_scales[places[others] // count]
    places[others] = rows * count + np.arange(others.size)
    return np.append(np.outer(row_scales, np.arange(count)), values[others] * scales), places


def _distinct_shares(chunk: Stored, row_scales: np.ndarray) -> np.ndarray:
    shares, places = _shares(chunk, row_scales)
    occurs = np.zeros(shares.size, bool)
    occurs[places] = True
    return np.unique(shares[occurs & (shares != 0)])


def _log_shares(
    chunk: Stored, row_scales: np.ndarray, keys: np.ndarray, weights: np.ndarray
) -> Stored:
    shares, places = _shares(chunk, row_scales)
    order, logs = np.argsort(shares), np.empty(shares.size)  # In order, they are found faster.
    logs[order] = _weights_of(shares[order], keys, weights)
    return _with_weights(chunk, logs.take(places))


def _scaled_log_shares(
    chunk: Stored, row_scales: np.ndarray, keys: np.ndarray, weights: np.ndarray,
    col_scales: np.ndarray,
) -> Stored:  # fmt: skip
    if isinstance(chunk, np.ndarray):
        return rescale(_log_shares(chunk, row_scales, keys, weights), None, col_scales)
    kept = np.flatnonzero((col_scales != 0).take(chunk.indices))
    pointers = np.searchsorted(kept, chunk.indptr).astype(chunk.indptr.dtype)
    chunk = sp.csr_array((chunk.data.take(kept), chunk.indices.take(kept), pointers), chunk.shape)
    scaled = rescale(_log_shares(chunk, row_scales, keys, weights), None, col_scales)
    scaled.eliminate_zeros()  # type: ignore[union-attr]
    return scaled


def _distinct_in_chunk(chunk: Stored) -> np.ndarray:
    values = entries(chunk)
    return np.unique(values[values != 0])


def _look_up(chunk: Stored, keys: np.ndarray, weights: np.ndarray) -> Stored:
    return _with_weights(chunk, _weights_of(entries(chunk), keys, weights))


def _weights_of(values: np.ndarray, keys: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of each value that is one of the sorted `keys`, and NaN for any other."""
    positions = np.searchsorted(keys, values).clip(max=keys.size - 1)
    return np.where(keys.take(positions) == values, weights.take(positions), np.nan)


def _with_weights(chunk: Stored, weights: np.ndarray) -> Stored:
    # A change in the last bit would otherwise give an entry another value's weight.
    if np.isnan(weights).any():
        raise InputError("the matrix changed between two passes over it; save it, and use that")
    return with_entries(chunk, weights)


def _squares(chunk: Stored) -> Stored:
    return with_entries(chunk, entries(chunk) ** 2)


def _column_counts(chunk: Stored) -> np.ndarray:
    return np.ones(chunk.shape[0]) @ with_entries(chunk, (entries(chunk) != 0) * 1.0)


def _column_sums(chunk: Stored) -> np.ndarray:
    """Of the values, and of their sizes."""
    ones = np.ones(chunk.shape[0])
    sums = ones @ chunk
    return np.stack([sums, ones @ abs(chunk) if entries(chunk).min(initial=0) < 0 else sums])


def _column_offsets(chunk: Stored, means: np.ndarray, units: np.ndarray) -> np.ndarray:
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
        [ones @ offsets + absent * of_zero, ones @ _squares(offsets) + absent * of_zero**2]
    )
