"""A whole basis of sparse vectors: rotate, make exact what can be, and keep the sparsest."""

from dataclasses import dataclass

import numpy as np

from .._core.progress import Progress, ProgressCallback
from .exact import UNLIKELY, Exact, classify, log_chance, near_zeros, zero_cosine
from .finish import SETTLED, finish
from .polish import polish, relatives
from .rotate import rival_weights, rotate, shrink
from .sample import Sample, ratios
from .solve import sample_sizes
from .tall import Tall
from .vertices import support_sizes, vertices
from .whiten import View, unit_rows

_ROWS_PER_DIMENSION = 40
_CLEAN_THRESHOLD = 0.4
_INDEPENDENT = 1e-4
_PATIENCE = 4
_TANGLED = 0.9


@dataclass(frozen=True)
class Basis:
    """Vectors as columns, their coefficients in the given basis, and which have true zeros."""

    vectors: np.ndarray
    coefficients: np.ndarray
    exact: np.ndarray


def solve_basis(tall: Tall, rng: np.random.Generator, progress: ProgressCallback) -> Basis:
    sizes = list(sample_sizes(*tall.shape, _ROWS_PER_DIMENSION))
    for done, size in enumerate(sizes):
        progress(Progress("samples", done, len(sizes)))
        sample = Sample.draw(tall, size, rng)
        if not sample.rank:
            tall.validate()
            return Basis(np.empty((tall.shape[0], 0)), np.empty((tall.shape[1], 0)), np.empty(0))
        collection = _Collection(sample, rng)
        estimates = collection.search(thorough=size == sizes[-1])
        if collection.complete:
            break
    return _on_all_rows(sample, collection.chosen, collection.completed_by(estimates))


class _Collection:
    """The sparsest independent exact vectors met so far, which a greedy choice gives."""

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self.sample, self.rng = sample, rng
        self.chosen: list[Exact] = []
        self._span = np.empty((0, sample.rank))
        self._to_base = np.linalg.inv(sample.base.transform)

    @property
    def complete(self) -> bool:
        return len(self.chosen) == self.sample.rank

    def search(self, thorough: bool) -> np.ndarray:
        """Collect what can be made exact. Returns an estimate of every vector, as columns of x."""
        sample = self.sample
        view = sample.weighted(np.sqrt(sample.counts))
        start = np.linalg.qr(self.rng.standard_normal((sample.rank, sample.rank)))[0]
        z = rotate(view.single, start, 1, 60, 0.1)
        estimates = self._collect(view, z)
        if not self.complete and thorough:
            estimates = self._collect(view, rotate(view.single, z, 0, 300, 1e-5))
        if not self.complete and thorough:
            self._collect(sample.even, rotate(sample.even.single, start, 1, 60, 0.1))
        if not self.complete and len(sample.rows) >= sample.rank:
            self._collect_vertices(view)
        return estimates

    def _collect(self, view: View, z: np.ndarray) -> np.ndarray:
        shrunk, thresholds = shrink(view.y, z)
        zeros = np.abs(shrunk @ view.y.T) <= np.maximum(thresholds, 1e-12)[:, None]
        found = [self._exact(*pair) for pair in zip(shrunk @ view.transform.T, zeros, strict=True)]
        self._add(found)
        self._untangle()
        if not self.complete:
            self._finish(view, z[[vector is None for vector in found]])
        # With noise, shrinking still sharpens an axis that has a clear set of zeros.
        sharper = (thresholds < _CLEAN_THRESHOLD) & (np.abs(np.vecdot(shrunk, z)) > 0.9)
        sharper &= np.count_nonzero(zeros, axis=1) > 4 * len(z)
        return view.transform @ np.where(sharper[:, None], shrunk, z).T

    def _exact(self, x: np.ndarray, guess: np.ndarray) -> Exact | None:
        sample = self.sample
        vector, zeros = classify(sample, x, guess)
        if vector is None:
            return None
        # Rows with one nonzero are parallel, so simple structure shows only in the counts.
        many = sample.counts[zeros].sum() >= max(sample.counts.sum() / 4, 2 * sample.rank)
        return vector if many or log_chance(sample, x, zeros) <= UNLIKELY else None

    def _untangle(self) -> None:
        """Split any sums of sparse vectors: their zeros are exact, so shrinking can stop there."""
        sample, view = self.sample, self.sample.base
        examined: list[Exact] = []
        while fresh := [vector for vector in self.chosen if vector not in examined]:
            before = sum(vector.size for vector in self.chosen), len(self.chosen)
            examined += fresh
            x = np.column_stack([vector.x for vector in fresh])
            entries = ratios(sample.rows @ x, sample.row_sizes[:, None], x, sample.col_scales.size)
            zeros = np.array([[vector.threshold] for vector in fresh]) >= entries.T
            z = unit_rows(x.T @ self._to_base.T)
            found: list[Exact | None] = []
            for at in np.flatnonzero(rival_weights(view.single, z, ~zeros, self.rng) > _TANGLED):
                found += relatives(sample, view, z[at], zeros[at], self.rng)
            self._add(found)
            if before == (sum(vector.size for vector in self.chosen), len(self.chosen)):
                return

    def _finish(self, view: View, z: np.ndarray) -> None:
        """One axis at a time, which is slower than shrinking and needs fewer rows."""
        if not len(z):
            return
        finished = finish(view.single, z, 0.3, 0.5, grace=40)
        found: list[Exact | None] = []
        for index in np.argsort(finished.narrow):
            if finished.narrow[index] > 5 * SETTLED or found[-_PATIENCE:] == [None] * _PATIENCE:
                break
            zeros = finished.zeros(view.y, index)
            found.append(polish(self.sample, view, finished.z[index], zeros, self.rng))
        self._add(found)

    def _collect_vertices(self, view: View) -> None:
        sample, zero = self.sample, zero_cosine(self.sample)
        z = vertices(view.y, self.rng)
        sizes = support_sizes(view.y, sample.counts, z, zero)
        useful = np.flatnonzero(sizes < sample.counts.sum() - sample.rank)
        for vertex in z[useful[np.argsort(sizes[useful], kind="stable")]]:
            x = view.transform @ vertex
            if np.linalg.norm(self._new_part(x)) > _INDEPENDENT:
                zeros = near_zeros(sample, view, vertex)
                self._add([self._exact(x, zeros)])

    def _new_part(self, x: np.ndarray) -> np.ndarray:
        """The part of a unit vector that is orthogonal to the span so far."""
        z = unit_rows((self._to_base @ x)[None])[0]
        for _ in range(2):
            z = z - (self._span @ z) @ self._span
        return z

    def _extends(self, x: np.ndarray, least: float) -> bool:
        part = self._new_part(x)
        if (length := np.linalg.norm(part)) > least:
            self._span = np.vstack([self._span, part / length])
        return bool(length > least)

    def _add(self, found: list[Exact | None]) -> None:
        if new := [vector for vector in found if vector]:
            pool = sorted(self.chosen + new, key=lambda one: one.size)
            self._span = self._span[:0]
            self.chosen = [vector for vector in pool if self._extends(vector.x, _INDEPENDENT)]

    def completed_by(self, estimates: np.ndarray) -> list[np.ndarray]:
        """Those estimates that best make the exact vectors up to a basis."""
        extras, waiting = [], list(estimates.T)
        for least in (0.5, 0.05, 1e-8):
            taken = [self._extends(x, least) for x in waiting]
            extras += [x for x, is_taken in zip(waiting, taken, strict=True) if is_taken]
            waiting = [x for x, is_taken in zip(waiting, taken, strict=True) if not is_taken]
        return extras


def _on_all_rows(sample: Sample, exact: list[Exact], inexact: list[np.ndarray]) -> Basis:
    x = np.column_stack([vector.x for vector in exact] + inexact)
    x /= np.abs(x).max(axis=0)
    scales = sample.col_scales / sample.col_scales.max()
    coefficients = sample.coefficients(x) / sample.col_scales.max()
    vectors = sample.tall.times(coefficients)
    if exact:
        sizes = sample.tall.measure(np.zeros(scales.size), scales)[1]
        entries = ratios(vectors[:, : len(exact)], sizes[:, None], x[:, : len(exact)], scales.size)
        vectors[:, : len(exact)] *= entries > [vector.threshold for vector in exact]
    return Basis(vectors, coefficients, np.arange(sample.rank) < len(exact))
