"""The default method: search a few rows, confirm on all of them, and take more rows on failure."""

import math
from dataclasses import dataclass

import numpy as np

from .._core.progress import Progress, ProgressCallback
from ..check.exports import padded
from . import noisy
from .exact import Exact
from .sample import Sample, Sampler, sample_sizes
from .search import Search

_MOST_CONFIRMATIONS = 4


@dataclass(frozen=True)
class Answer:
    """A vector of the subspace with a largest entry of 1, or the zero vector for none.

    Attributes:
        coefficients: The combination of the basis's columns that gives `values`.
        x: For an exact vector, the combination of the sample's scaled columns; otherwise None.
        log_odds: The logarithm of the odds against finding this in a random subspace.
    """

    sample: Sample
    values: np.ndarray
    support: np.ndarray
    coefficients: np.ndarray
    x: np.ndarray | None = None
    log_odds: float = 0.0

    @classmethod
    def none(cls, sample: Sample) -> "Answer":
        sample.tall.validate()
        count, width = sample.tall.shape
        return cls(sample, np.zeros(count), np.empty(0, np.intp), np.zeros(width))

    @classmethod
    def inexact(cls, sample: Sample, estimate: noisy.Estimate, log_odds: float) -> "Answer":
        values, support, coefficients = estimate
        peak = values[np.abs(values).argmax()]
        return cls(sample, values / peak, support, coefficients / peak, None, log_odds)

    @classmethod
    def confirmed(cls, sample: Sample, vectors: list[Exact]) -> "Answer":
        """The one that is sparsest on all the rows: the one pass that an easy problem needs."""
        all_x = np.column_stack([vector.x / np.abs(vector.x).max() for vector in vectors])
        all_values, ratios = sample.measure(sample.padded(all_x))
        count = len(all_values)
        supports = [np.flatnonzero(r > v.threshold) for r, v in zip(ratios.T, vectors, strict=True)]
        best = int(np.argmin([support.size or count for support in supports]))
        x, support = all_x[:, best], supports[best]
        if not 0 < support.size < count:
            return cls.none(sample)
        nonzeros = all_values[support, best]
        peak = nonzeros[np.abs(nonzeros).argmax()]
        values = padded(nonzeros / peak, support, count)
        return cls(sample, values, support, sample.coefficients(x) / peak, x, math.inf)


def solve(
    sampler: Sampler, effort: float, rng: np.random.Generator, progress: ProgressCallback
) -> Answer:
    sizes = sample_sizes(*sampler.tall.shape)
    for done, size in enumerate(sizes):
        progress(Progress("samples", done, len(sizes)))
        sample = sampler.draw(size)
        if not sample.rank:
            break
        search = Search(sample, effort, rng, progress)
        search.run(thorough=size == sizes[-1])
        if search.exact:
            return Answer.confirmed(sample, _candidates(sample, search.exact))
        if found := search.inexact:
            estimate = noisy.refine(sample, found.view, found.z, sampler.indices(sizes[-1]))
            return Answer.inexact(sample, estimate, found.log_odds)
    return Answer.none(sample)


def _candidates(sample: Sample, vectors: list[Exact]) -> list[Exact]:
    """The vectors that could be the sparsest, given the error of sampling."""
    first, *others = sorted(vectors, key=lambda vector: vector.size)[:_MOST_CONFIRMATIONS]
    doubt = 0 if sample.complete else 4 * math.sqrt(first.size + 1)
    return [first, *(vector for vector in others if vector.size < first.size + doubt)]
