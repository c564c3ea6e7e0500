"""What a result keeps in order to label its rows, and to score and label new ones."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..._core.inputs import MatrixLike, as_chunked_table
from ..._data.threads import serial_blas
from ...check import Chunks
from ...check.exports import Stored
from ..nmf.factorise import loadings
from ..prepare import Prepared
from ..results import Blocks
from .columns import Match, MissingColumnsWarning, match_columns
from .contrasts import Contrasts, pairs_of
from .embedding import directions, spread_sample, unit_rows
from .partition import Partition, by_membership, by_neighbours
from .sides import clear_cuts, sides_of
from .weighting import FittedWeighting

# So that a small block has rows in the sample.
_SAMPLED_PER_SIDE = 30


class Coordinates(NamedTuple):
    """For each row: a unit vector, ±1 for each clear-cut side, and whether it gives no evidence."""

    points: np.ndarray
    signs: np.ndarray
    empty: np.ndarray

    def labelled(self, partition: Partition, by_signs: bool) -> np.ndarray:
        return np.where(self.empty, -1, partition.assign(self.signs if by_signs else self.points))


@dataclass(frozen=True, eq=False)
class Projection:
    """From raw rows to their products with a few vectors. `means` are those of the weighted data.

    The weighted data and `means` are in multiples of `unit`.
    """

    weighting: FittedWeighting
    col_names: list[str] | None
    unit: float
    means: np.ndarray

    def matched(self, new: MatrixLike) -> tuple[Chunks, Match]:
        table = as_chunked_table(new, "the new data")
        return table.values, match_columns(table, self.col_names, self.weighting)

    def products(self, new: MatrixLike, vectors: np.ndarray) -> np.ndarray:
        chunks, match = self.matched(new)
        if match.note:
            warnings.warn(match.note, MissingColumnsWarning, stacklevel=4)
        shift = -self.weighting.centres / self.unit
        if self.weighting.name != "tfidf":
            shift = np.where(match.present, shift, self.means)
        products = chunks.stacked(_products, match, self.weighting, vectors)
        return products / self.unit + shift @ vectors

    def coordinates(
        self, products: np.ndarray, vectors: np.ndarray, levels: np.ndarray
    ) -> Coordinates:
        points, scores = np.hsplit(
            products - self.means @ vectors, [vectors.shape[1] - levels.size]
        )
        signs = np.where(scores > levels, np.float32(1), np.float32(-1))
        # Zeros are measurements like any other, but a text or a cell without counts has none.
        empty = (np.count_nonzero(products, axis=1) == 0) & (
            self.weighting.name in ("tfidf", "counts")
        )
        return Coordinates(unit_rows(points).astype(np.float32), signs, empty)


def _products(
    chunk: Stored, match: Match, weighting: FittedWeighting, vectors: np.ndarray
) -> np.ndarray:
    return weighting.rescaled(match.aligned(chunk), match.present) @ vectors


@dataclass(frozen=True, eq=False)
class Model:
    """Groups are worked out when they are first asked for.

    Attributes:
        vectors: Columns x (dimensions + sides): the embedding's directions, and then for clear-cut
            blocks the discriminant of each side.
        levels: What each discriminant must pass. It is empty unless all the blocks are clear-cut.
        findings: Which blocks are not background.
        sides: The fitted rows x the findings' sides, true for members.
        fitted: The fitted rows' coordinates.
        figures: For each column of each block in turn, the `FIGURES` of `Contrasts`.
    """

    projection: Projection
    vectors: np.ndarray
    levels: np.ndarray
    findings: np.ndarray
    sides: sp.csc_array
    fitted: Coordinates
    figures: np.ndarray
    groupings: dict[int | None, "Grouping"] = field(default_factory=dict)

    def with_names(self, col_names: list[str]) -> "Model":
        return replace(self, projection=replace(self.projection, col_names=col_names))

    def labels(self, k: int | None) -> np.ndarray:
        return self._grouping(k).labels.copy()

    def predict(self, new: MatrixLike, k: int | None) -> np.ndarray:
        products = self.projection.products(new, self.vectors)
        rows, grouping = (
            self.projection.coordinates(products, self.vectors, self.levels),
            self._grouping(k),
        )
        with serial_blas():
            return rows.labelled(grouping.partition, grouping.by_signs)

    def scores(self, new: MatrixLike, W: np.ndarray, H: np.ndarray) -> np.ndarray:
        """Least squares on the blocks' patterns, with only the signs that their rows have."""
        high, low = (W > 0).any(axis=0), (W < 0).any(axis=0)
        signs = np.hstack([np.eye(len(H))[:, high], -np.eye(len(H))[:, low]])
        products = self.projection.products(new, H.T)
        return loadings(products @ signs, signs.T @ H) @ signs.T * self.projection.unit

    def _grouping(self, k: int | None) -> "Grouping":
        if k not in self.groupings:
            with serial_blas():
                partition, by_signs = self._partition(k)
                labels = self.fitted.labelled(partition, by_signs)
            sizes = np.bincount(labels[labels >= 0], minlength=partition.labels.max() + 1)
            numbers = np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)
            partition = replace(partition, labels=numbers[partition.labels])
            self.groupings[k] = Grouping(partition, by_signs, numbers[labels])
        return self.groupings[k]

    def _partition(self, k: int | None) -> tuple[Partition, bool]:
        points, signs, empty = self.fitted
        if self.levels.size and (partition := by_membership(signs[~empty], k)):
            return partition, True
        if not self._sample.size or (k is None and not self.sides.shape[1]):
            return Partition(np.zeros((1, points.shape[1]), np.float32), np.zeros(1, int)), False
        sides, diffuse = self.sides.tocsr()[self._sample], self.projection.weighting.name == "tfidf"
        return by_neighbours(points[self._sample], sides, k, diffuse), False

    @cached_property
    def _sample(self) -> np.ndarray:
        points = self.fitted.points
        # Rounding could order rows differently by a coordinate whose sign is arbitrary.
        keys, chosen = np.abs(points).sum(axis=1), np.zeros(len(points), bool)
        used = np.flatnonzero(~self.fitted.empty)
        chosen[used[spread_sample(keys[used])]] = True
        for rows in np.split(self.sides.indices, self.sides.indptr[1:-1]):
            if np.count_nonzero(chosen[rows]) < _SAMPLED_PER_SIDE:
                chosen[rows[spread_sample(keys[rows], _SAMPLED_PER_SIDE)]] = True
        sample = used[chosen[used]]
        return sample[np.argsort(keys[sample], kind="stable")]


class Grouping(NamedTuple):
    partition: Partition
    by_signs: bool
    labels: np.ndarray


def fit_model(data: Prepared, blocks: Blocks) -> Model:
    W, H, findings = blocks.W, blocks.H, np.array([not b.background for b in blocks], bool)
    matrix, rows, is_text = data.matrix, len(W), data.weighting.name == "tfidf"
    weights, sides = W[:, findings] / data.unit, sides_of(W[:, findings])
    sums = matrix.transposed_times(np.column_stack([np.ones(rows), weights]))
    means = sums[:, 0] / rows
    profiles = sums[:, 1:] - np.outer(means, weights.sum(axis=0))
    # A row's level and its size are among the features, so that a discriminant can discount them.
    patterns = unit_rows(np.vstack([H, np.ones(means.size), means])).T
    features = matrix.times(patterns) - means @ patterns
    vectors = directions(matrix, means, profiles, np.abs(features).sum(axis=1), not is_text)
    levels = np.empty(0)
    if not is_text and (cuts := clear_cuts(features, sides)):
        vectors, levels = np.hstack([vectors, patterns @ cuts[0]]), cuts[1]
    vectors = vectors.astype(np.float32).astype(float)  # As they are saved.
    projection = Projection(data.weighting, data.table.col_names, data.unit, means)
    fitted = projection.coordinates(matrix.times(vectors), vectors, levels)
    contrasts = Contrasts.of(data.table.values, sp.csr_array(W != 0, dtype=float), data.weighting)
    figures = contrasts.at(*pairs_of([block.cols for block in blocks]))
    return Model(projection, vectors, levels, findings, sides, fitted, figures)
