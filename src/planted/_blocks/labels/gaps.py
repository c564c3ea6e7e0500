"""Fills the gaps of new rows from their other entries, by a factor model of the fitted rows."""

from typing import NamedTuple, Self

import numpy as np

from ..._core.inputs import MatrixLike, Table, named
from ..missing import Filled, incomplete_values
from . import tuning
from .columns import match_columns
from .projection import Projection
from .weighting import reciprocals

_STEPS = 24
_LEAST_NOISE = 0.02


class RowFill(NamedTuple):
    """A raw row is `means` plus (`loadings` times unit factors, plus unit noise) over `precisions`.

    A missing entry is lower than that by `shift`, down to `floor`.
    """

    means: np.ndarray
    loadings: np.ndarray
    precisions: np.ndarray
    shift: np.ndarray
    floor: np.ndarray

    @classmethod
    def of_gaps(cls, filled: Filled) -> Self:
        """The model that the fitted rows' own gaps were filled with."""
        fill = filled.fill
        values = fill.values + fill.shift * filled.incomplete.gaps
        factors = np.linalg.qr(fill.tables["left"])[0][:, 1:]
        means, sizes = values.mean(axis=0), np.ptp(values, axis=0)
        values = (values - means) / np.where(sizes > 0, sizes, 1)
        loadings, variances = values.T @ factors / len(values) ** 0.5, values.var(axis=0)
        rest = variances - np.square(loadings).sum(axis=1)
        noise = np.sqrt(np.maximum(rest, _LEAST_NOISE**2 * variances))
        return cls(
            means, loadings * reciprocals(noise)[:, None], reciprocals(noise * sizes),
            np.array(fill.shift), np.array(fill.values.min()),
        )  # fmt: skip

    @classmethod
    def of_embedding(cls, projection: Projection, vectors: np.ndarray, levels: np.ndarray) -> Self:
        """Probabilistic PCA, where the fitted rows had no gaps. `levels` are free directions."""
        weighting, lengths = projection.weighting, np.linalg.norm(vectors, axis=0)
        spreads = lengths**-2  # The embedding divides each direction by the root of its spread.
        # With fewer directions than were sought, the data has no others, and so no noise.
        is_full = spreads.size >= min(tuning.DIMENSIONS, len(vectors))
        noise = spreads.min(initial=np.inf) * (1 if is_full else _LEAST_NOISE)
        loadings = vectors / lengths * np.sqrt(np.maximum((spreads / noise) ** 2 - 1, 0))
        means = (projection.means * projection.unit + weighting.centres) * reciprocals(
            weighting.scales
        )
        loadings = np.hstack([loadings, levels / _LEAST_NOISE])
        return cls(means, loadings, weighting.scales, np.array(0.0), np.array(-np.inf))

    def completed(self, new: MatrixLike, projection: Projection) -> Table:
        incomplete = incomplete_values(new)
        table = named(new, incomplete.values.copy(), "the new data")
        match = match_columns(table, projection.col_names, projection.weighting)
        used, places = np.flatnonzero(match.present), match.places[match.present]
        gaps, loadings = incomplete.gaps[:, places], self.loadings[used]
        scores = (table.values[:, places] - self.means[used]) * self.precisions[used] * ~gaps
        weights = np.linalg.solve(loadings.T @ loadings + np.eye(loadings.shape[1]), loadings.T)
        for _ in range(_STEPS):
            np.copyto(scores, scores @ weights.T @ loadings.T, where=gaps)
        fill = self.means[used] + scores * reciprocals(self.precisions[used])
        fill = np.maximum(fill - self.shift, self.floor)
        table.values[:, places] = np.where(gaps, fill, table.values[:, places])
        return table
