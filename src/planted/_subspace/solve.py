"""The default method: search a few rows, confirm on all of them, and take more rows on failure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._core.progress import Progress, ProgressCallback
from ..check.data import padded
from . import noisy
from .exact import Exact
from .sample import Sample
from .search import Search
from .tall import Tall

_FIRST_ROWS = 1000
_GROWTH = 4
_MOST_ENTRIES = 2**23
_MOST_ROWS = 2**16
_MOST_CONFIRMATIONS = 4


@dataclass(frozen=True)
class Answer:
    """A vector of the subspace with a largest entry of 1, or the zero vector for none.

    Attributes:
        coefficients: The combination of the basis's columns that gives `values`.
        x: For an exact vector, the combination of the sample's scaled columns; otherwise None.
        evidence: The logarithm of the odds against finding this in a random subspace.
    """

    sample: Sample
    values: np.ndarray
    support: np.ndarray
    coefficients: np.ndarray
    x: np.ndarray | None = None
    evidence: float = 0.0

    @classmethod
    def none(cls, sample: Sample) -> "Answer":
        sample.tall.validate()
        count, width = sample.tall.shape
        return cls(sample, np.zeros(count), np.empty(0, np.intp), np.zeros(width))

    @classmethod
    def inexact(
        cls, sample: Sample, coefficients: np.ndarray, support: np.ndarray | None, evidence: float
    ) -> "Answer":
        values = sample.tall.times(coefficients)
        peak = values[np.abs(values).argmax()]
        support = noisy.estimated_support(values) if support is None else support
        return cls(sample, values / peak, support, coefficients / peak, None, evidence)

    @classmethod
    def confirmed(cls, sample: Sample, vector: Exact) -> "Answer":
        """The sample's vector on all the rows: the one pass that an easy problem needs."""
        x = vector.x / np.abs(vector.x).max()
        values, ratios = sample.measure(padded(x, sample.columns.kept, sample.col_scales.size))
        support = np.flatnonzero(ratios > vector.threshold)
        if not 0 < support.size < values.size:
            return cls.none(sample)
        nonzeros = values[support]
        peak = nonzeros[np.abs(nonzeros).argmax()]
        coefficients = sample.coefficients(x) / sample.col_scales.max() / peak
        values = padded(nonzeros / peak, support, values.size)
        return cls(sample, values, support, coefficients, x, math.inf)


def sample_sizes(count: int, width: int, rows_per_dimension: int = 8) -> Iterator[int]:
    """Growing numbers of rows. The last is all of them, or as many as a search can use."""
    most = min(count, max(2 * rows_per_dimension * width, min(_MOST_ROWS, _MOST_ENTRIES // width)))
    size = max(_FIRST_ROWS, rows_per_dimension * width)
    while 2 * size < most:
        yield size
        size *= _GROWTH
    yield most


def solve(
    tall: Tall, effort: float, rng: np.random.Generator, progress: ProgressCallback
) -> Answer:
    sizes = list(sample_sizes(*tall.shape))
    for done, size in enumerate(sizes):
        progress(Progress("samples", done, len(sizes)))
        sample = Sample.draw(tall, size, rng)
        if not sample.rank:
            break
        search = Search(sample, effort, rng, progress)
        search.run(thorough=size == sizes[-1])
        if search.exact:
            return _sparsest(sample, search.exact)
        if found := search.inexact:
            coefficients, support = noisy.refine(sample, found.view, found.x)
            return Answer.inexact(sample, coefficients, support, found.evidence)
    return Answer.none(sample)


def _sparsest(sample: Sample, vectors: list[Exact]) -> Answer:
    """Confirm each vector that could be the sparsest, given the error of sampling."""
    vectors = sorted(vectors, key=lambda vector: vector.size)
    doubt = 0 if sample.complete else 4 * math.sqrt(vectors[0].size + 1)
    close = [vector for vector in vectors[1:] if vector.size < vectors[0].size + doubt]
    best = Answer.confirmed(sample, vectors[0])
    for vector in close[: _MOST_CONFIRMATIONS - 1]:
        answer = Answer.confirmed(sample, vector)
        if 0 < answer.support.size < best.support.size:
            best = answer
    return best
