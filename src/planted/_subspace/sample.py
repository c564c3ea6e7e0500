"""The rows that a search works on: distinct, balanced, and of the same rank as the whole basis."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..check.data import padded
from ..check.subspace.rows import scaled_rows
from .tall import Tall
from .whiten import Columns, View, balance, squared_lengths, unit_rows

_EVENING_ROUNDS = 3
_LOG_RANGE = math.log(1e3)
_REPAIRS = 32


@dataclass(frozen=True)
class Sample:
    """Nonzero rows, of which no two are parallel.

    Attributes:
        indices, counts: Each row's place in the basis, and how many sampled rows it stands for.
        rows: Their entries in the independent columns, scaled as the checker scales them.
        log_scales: The logarithm of what each was divided by.
        complete: Whether all the basis's rows were drawn.
    """

    tall: Tall
    indices: np.ndarray
    counts: np.ndarray
    rows: np.ndarray
    log_scales: np.ndarray
    col_scales: np.ndarray
    columns: Columns
    complete: bool

    @classmethod
    def draw(cls, tall: Tall, count: int, rng: np.random.Generator) -> "Sample":
        """About `count` random rows, and any others that are needed to reach the full rank."""
        total = tall.shape[0]
        if count >= total:
            return cls._of(tall, np.arange(total), rng)
        indices = np.sort(rng.choice(total, count, replace=False))
        for attempt in range(_REPAIRS):
            sample = cls._of(tall, indices, rng)
            missed = np.setdiff1d(sample._rows_outside(rng), indices)
            if not missed.size:
                break
            # Adding few keeps a vector that the sample missed the sparsest in the sample.
            more = (tall.shape[1] - sample.rank) * (1 + attempt)
            indices = np.union1d(indices, rng.permutation(missed)[:more])
        return sample

    @classmethod
    def _of(cls, tall: Tall, indices: np.ndarray, rng: np.random.Generator) -> "Sample":
        complete = indices.size == tall.shape[0]
        raw = tall.take(slice(None) if complete else indices)
        rows, col_scales = balance(raw)
        distinct, counts = _distinct_rows(rows, tall.level / 8, rng)
        if distinct.size < len(rows):
            indices, rows, raw = indices[distinct], rows[distinct], raw[distinct]
        columns = Columns.of(rows, tall.level) if len(rows) else _no_columns(tall.shape[1])
        # An entry and its scaled value tell how the whole row was scaled.
        at = np.arange(len(rows)), np.abs(rows).argmax(axis=1)
        log_scales = np.log(np.abs(raw[at])) - np.log(np.abs(rows[at]) / col_scales[at[1]])
        if columns.table.shape[1]:
            rows = rows[:, columns.kept]
        return cls(tall, indices, counts, rows, log_scales, col_scales, columns, complete)

    def _rows_outside(self, rng: np.random.Generator) -> np.ndarray:
        """The rows of the basis that are not in the span of these: one pass, if any can be."""
        if not self.columns.table.shape[1]:
            return self.indices[:0]
        null_vectors = self.columns.null_vectors()
        probe = null_vectors @ rng.standard_normal(null_vectors.shape[1])
        return np.flatnonzero(self.measure(probe)[1] > self.tall.level)

    @property
    def rank(self) -> int:
        return self.columns.kept.size

    def coefficients(self, x: np.ndarray) -> np.ndarray:
        """Combinations of `rows`' columns, as combinations of the basis's own."""
        return (padded(x, self.columns.kept, self.col_scales.size).T * self.col_scales).T

    def measure(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The whole vector for a combination of all the scaled columns, and its `ratios`."""
        scales = self.col_scales / self.col_scales.max()
        values, sizes = self.tall.measure(x * scales, scales)
        return values, ratios(values, sizes, x, scales.size)

    def scaled(self, raw: np.ndarray) -> np.ndarray:
        """Other rows of the basis, in the form of `rows`."""
        return scaled_rows(raw, self.col_scales)[:, self.columns.kept]

    @cached_property
    def row_sizes(self) -> np.ndarray:
        return np.abs(self.rows).sum(axis=1)

    @cached_property
    def base(self) -> View:
        return View.of(self.rows, self.columns.whitener)

    def weighted(self, factors: np.ndarray | float) -> View:
        """The rows at their given scales, within limits, times these factors."""
        logs = (self.log_scales - np.median(self.log_scales)).clip(-_LOG_RANGE, _LOG_RANGE)
        return self.base.reweighted(np.exp(logs) * factors)

    @cached_property
    def given(self) -> View | None:
        """The rows at their given scales, unless those vary more than Gaussian rows' would.

        Where they do not, a long row is evidence of a nonzero.
        """
        view = self.weighted(1.0)
        low, high = np.quantile(np.log(view.leverages), [0.16, 0.84])
        count, width = self.rows.shape
        expected = math.sqrt(2 * (1 - width / count) / max(width - 1, 1))
        return view if (high - low) / 2 < 1.35 * expected else None

    @cached_property
    def even(self) -> View:
        """The rows at about one length, whatever their given scales."""
        return self.base.evened(_EVENING_ROUNDS)


def ratios(values: np.ndarray, sizes: np.ndarray, x: np.ndarray, width: int) -> np.ndarray:
    """At least the checker's distance of each row from making its value zero, given its ℓ1 size."""
    result = np.abs(values)
    np.divide(result, sizes, out=result, where=sizes > 0)
    result *= math.sqrt(width) / np.abs(x).max(axis=0)
    return result


def _no_columns(width: int) -> Columns:
    return Columns(np.empty(0, np.intp), np.empty((0, width)), np.empty((0, 0)))


def _distinct_rows(
    rows: np.ndarray, tolerance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of parallel nonzero rows, and the sets' sizes."""
    lengths = np.sqrt(squared_lengths(rows))
    distinct = np.flatnonzero(lengths)
    counts = np.ones(distinct.size, np.intp)
    # Parallel rows are neighbours by a random projection, unless a third falls between by chance.
    while distinct.size > 1:
        direction = unit_rows(rng.standard_normal((1, rows.shape[1])))[0]
        keys = (rows @ direction)[distinct] / lengths[distinct]
        order = np.argsort(np.abs(keys))
        near = np.flatnonzero(np.diff(np.abs(keys[order])) <= tolerance)
        first, second = (
            rows[distinct[at]] / np.copysign(lengths[distinct[at]], keys[at])[:, None]
            for at in (order[near], order[near + 1])
        )
        starts = np.ones(distinct.size, bool)
        starts[near[squared_lengths(first - second) <= tolerance**2] + 1] = False
        if starts.all():
            break
        bounds = np.flatnonzero(starts)
        distinct = np.minimum.reduceat(distinct[order], bounds)
        counts = np.add.reduceat(counts[order], bounds)
    order = np.argsort(distinct)
    return distinct[order], counts[order]
