"""How the columns differ between a set of rows and all the others, in the data's own units."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from ..._data.device import namespace
from ...check import Chunks
from ...check.exports import ByRow, Stored, entries, with_entries
from ..matrix.chunk_tasks import columns_of
from ..matrix.device import DeviceMatrix
from .weighting import FittedWeighting

FIGURES = ("fold_change", "mean_inside", "mean_outside", "share_inside", "share_outside")


@dataclass(frozen=True)
class Contrasts:
    """Sets x columns. Counts are first scaled to the same total in every row.

    Attributes:
        means, shares: The mean value and the share of nonzeros: inside each set, then outside.
        ratios: Whether a ratio of the means is a fold change, as it is not for logarithms.
    """

    means: tuple[np.ndarray, np.ndarray]
    shares: tuple[np.ndarray, np.ndarray]
    ratios: bool

    @classmethod
    def of(
        cls, raw: Any, members: sp.csr_array, weighting: FittedWeighting,
        cols: np.ndarray | None = None,
    ) -> Self:  # fmt: skip
        """One pass over the raw data. `members` is rows x sets. Only `cols` may be asked for."""
        rows = members.shape[0]
        members = sp.hstack([members, np.ones((rows, 1))], format="csr")
        if isinstance(raw, Chunks):
            # A dense chunk's nonzeros are a copy of it, so it must be small.
            pieces = raw if raw.sparse else raw.split()
            totals = pieces.total(_totals, ByRow(members), weighting, cols)
        else:
            totals = _totals_on_device(raw, members.toarray(), weighting)
        sizes = members.sum(axis=0)[:-1, None]
        with np.errstate(invalid="ignore", divide="ignore"):
            means, shares = (
                (
                    part[:-1] / sizes,
                    np.where(sizes < rows, part[-1] - part[:-1], 0) / (rows - sizes),
                )
                for part in totals
            )
        return cls(means, shares, weighting.name != "logged")

    def at(self, sets: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """A line of the `FIGURES` for each pair of a set and a column."""
        inside, outside, *shares = (part[sets, cols] for part in (*self.means, *self.shares))
        outside[shares[1] == 0] = 0  # A difference of sums leaves rounding.
        with np.errstate(invalid="ignore", divide="ignore"):
            folds = np.where(self.ratios & (inside >= 0) & (outside >= 0), inside / outside, np.nan)
        return np.column_stack([folds, inside, outside, *shares])


def _totals(
    chunk: Stored, members: sp.csr_array, weighting: FittedWeighting, cols: np.ndarray | None
) -> np.ndarray:
    scaled = members.T * weighting.depth_scales(chunk @ np.ones(chunk.shape[1]))
    totals = np.zeros((2, members.shape[1], chunk.shape[1]))
    wanted = slice(None) if cols is None else cols
    chunk = chunk if cols is None else columns_of(chunk, cols)
    nonzero = with_entries(chunk, (entries(chunk) != 0) * 1.0)
    sums = sp.csr_array(scaled) @ chunk, members.T.tocsr() @ nonzero
    totals[..., wanted] = [part.toarray() if sp.issparse(part) else part for part in sums]
    return totals


def _totals_on_device(raw: Any, members: np.ndarray, weighting: FittedWeighting) -> np.ndarray:
    values, nonzero = DeviceMatrix(raw), DeviceMatrix(namespace(raw).astype(raw != 0, raw.dtype))
    scales = weighting.depth_scales(values.times(np.ones((raw.shape[1], 1))))
    return np.stack(
        [values.transposed_times(members * scales).T, nonzero.transposed_times(members).T]
    )


def pairs_of(lists: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each index in the lists, in turn: its list's number, and itself."""
    numbers = np.repeat(np.arange(len(lists)), [part.size for part in lists])
    return numbers, np.concatenate([np.empty(0, np.intp), *lists])
