"""A weighting with the tables that the fitted rows gave it, to be applied to new rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...check import Chunks, InputError
from ...check.exports import FORMER_COUNTS, Stored, Weighted, entries, rescale, with_entries


@dataclass(frozen=True, eq=False)
class FittedWeighting:
    """A weighted row is its rescaled values, less `centres`.

    Attributes:
        name: As in `find_blocks`.
        scales: Each column's factor, which is zero if the weighting left the column out.
        depths: For counts, each column's mean once every row has been scaled to the same total.
    """

    name: str | None
    scales: np.ndarray
    centres: np.ndarray
    depths: np.ndarray

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(None, np.ones(width), np.zeros(width), np.zeros(width))

    @classmethod
    def of(cls, name: str | None, raw: Chunks, weighted: Weighted) -> Self:
        if name is None:
            return cls.none(raw.width)
        tables, zeros = weighted.tables, np.zeros(raw.width)
        name, depths = "counts" if name == FORMER_COUNTS else name, zeros
        if name == "counts":
            rows = tables["row_scales"][:, None]
            depths = raw.transposed_times(rows)[:, 0] / max(np.count_nonzero(rows), 1)
        return cls(name, tables["col_scales"], tables.get("centres", zeros), depths)

    def depth_scales(
        self, totals: np.ndarray, present: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """What brings rows with these totals to the fitted depth. Only counts have one."""
        if self.name != "counts":
            return np.ones(totals.shape)
        return self.depths[present].sum() * reciprocals(totals)

    def rescaled(self, chunk: Stored, present: np.ndarray) -> Stored:
        """New rows in the fitted columns, of which only those `present` were measured."""
        values = entries(chunk)
        if self.name == "counts":
            self._require_counts(values[values < 0])
            scales = self.depth_scales(chunk.sum(axis=1), present)
            chunk = with_entries(chunk, np.log1p(entries(rescale(chunk, scales))))
        elif self.name == "tfidf":
            self._require_counts(values[(values < 1) & (values != 0)])
            chunk = with_entries(chunk, (values > 0) + np.log(np.maximum(values, 1)))
            lengths = np.sqrt((chunk * chunk) @ self.scales**2)
            return rescale(chunk, reciprocals(lengths), self.scales)
        return rescale(chunk, None, self.scales)

    def _require_counts(self, others: np.ndarray) -> None:
        if others.size:
            raise InputError(
                f"the {self.name} weighting needs counts, not values like {others[0]:g}; give the "
                "new rows raw, as the fitted ones were given"
            )


def reciprocals(values: np.ndarray) -> np.ndarray:
    return np.divide(1, values, out=np.zeros(values.shape), where=values != 0)
