"""Fits the background with the checker's code, so that both sides work on the same numbers."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...._core.inputs import as_batches
from ...._data.chunks import ParallelChunks
from ...._data.device import DeviceArray, to_device
from ...._linalg.operators import LowRank, Operator, padded
from ....check import Chunks, InputError
from ....check.blocks import MAX_BATCHES, Background, Excess, Searched
from ....check.exports import Stored, Weighted
from ...matrix.device import DeviceMatrix
from ...matrix.interface import Matrix
from ...matrix.offset import OffsetMatrix
from ...matrix.storage import as_matrix
from ...polish import Pair
from ...results import Outliers
from .model import background_model
from .residual import ExcessResidual

_MODELS = {
    "tfidf": "additive",
    "counts": "additive",
    "logged": "additive",
    "zscore": "additive",
}


@dataclass(frozen=True)
class AboveBackground:
    """The residual has only the searched rows and columns of the data, whose shape is `shape`.

    `totals` are those lines' raw totals, unless they can have no effect on a block.
    `centres` are the weighting's, which the background takes in.
    """

    shape: tuple[int, int]
    checked: Excess
    residual: ExcessResidual
    totals: tuple[np.ndarray, np.ndarray] | None
    centres: np.ndarray | None

    @classmethod
    def of(
        cls,
        raw: Chunks,
        weighted: Weighted,
        weighting: str | None,
        batch: ArrayLike | None,
        device: DeviceArray | None,
        gaps: np.ndarray | None = None,
    ) -> "AboveBackground | None":
        """None for a zero matrix. The search goes on `device`'s device, if there is one."""
        with np.errstate(all="ignore"):
            searched = Searched.of(weighted.chunks, weighting)
        if not searched:
            return None
        chunks = ParallelChunks.of(searched.chunks)
        if chunks.in_memory or weighting == "counts":
            searched = replace(searched, chunks=(chunks := chunks.settled()))
        batches = None if batch is None else _numbered(batch, raw.shape[0])[searched.rows]
        gaps = None if gaps is None else gaps[np.ix_(searched.rows, searched.cols)]
        model = _MODELS[weighting] if weighting else background_model(chunks, gaps)
        model = "additive" if model == "level" and batches is not None else model
        members = searched.members(batches)
        background = Background.fit(chunks, searched.largest, model, members)

        centre, nothing = (
            LowRank(background.left, background.right),
            LowRank.zero(chunks.shape, np.float64),
        )
        if chunks.sparse:
            base = sparse = as_matrix(chunks, nothing, nonnegative=True)
        else:
            # Taken off in float64, or a high level would drown the rest in float32.
            base, centre, sparse = as_matrix(chunks, centre, nonnegative=False), nothing, None
        if device is not None:
            base = DeviceMatrix(to_device(base.to_dense(), device))
        residual = ExcessResidual(
            OffsetMatrix.of(base, centre), chunks.survey.least >= 0, base=base, centre=centre,
            sparse=sparse, model=model, members=members, background=background, gaps=gaps,
        )  # fmt: skip

        totals = None
        if model != "level" and weighting != "logged":
            of_rows, of_cols = zip(*raw.each(_line_totals), strict=True)
            totals = np.concatenate(of_rows)[searched.rows], np.sum(of_cols, axis=0)[searched.cols]
        return cls(
            raw.shape,
            Excess(searched, model, batches, background),
            residual,
            totals,
            weighted.centres,
        )

    @property
    def batch_digest(self) -> str | None:
        batches = self.checked.batches
        return None if batches is None else hashlib.sha256(batches.tobytes()).hexdigest()

    @property
    def outliers(self) -> Outliers:
        searched = self.checked.searched
        return Outliers(searched.outlying_rows, searched.outlying_cols, searched.outlying_cells)

    @property
    def weighted(self) -> Any:
        """The weighted data without its outliers, in the data's shape."""
        fit, base, searched = self.checked.background, self.residual.base, self.checked.searched
        offset = LowRank(-fit.left, fit.right)
        if self.residual.sparse is not None:
            offset = LowRank.zero(base.shape, np.float64)
        centre = LowRank.zero(self.shape, np.float64)
        if self.centres is not None:  # A row of zeros is not searched, but is centred too.
            centres = self.centres[searched.cols, None] * 2.0**-searched.exponent
            centre = LowRank(
                np.ones((self.shape[0], 1)), padded(centres, searched.cols, self.shape[1])
            )
        rows = _Lines(searched.rows, searched.row_scales, self.shape[0])
        cols = _Lines(searched.cols, searched.col_scales, self.shape[1])
        return _InData(OffsetMatrix.of(base, offset), centre, rows, cols)

    def padded(self, of_rows: np.ndarray, of_cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vectors for the searched lines, as vectors for the data's."""
        searched, (rows, cols) = self.checked.searched, self.shape
        return padded(of_rows, searched.rows, rows), padded(of_cols, searched.cols, cols)

    def in_data(self, pair: Pair) -> Pair:
        u, v = self.padded(pair.u, pair.v)
        return replace(pair, u=u, v=v)


def _line_totals(chunk: Stored) -> tuple[np.ndarray, np.ndarray]:
    return chunk @ np.ones(chunk.shape[1]), np.ones(chunk.shape[0]) @ chunk


def _numbered(batch: ArrayLike, rows: int) -> np.ndarray:
    numbers = as_batches(batch, rows)
    if (count := numbers.max() + 1) > min(MAX_BATCHES, max(rows // 2, 1)):
        raise InputError(
            f"batch has {count} labels for {rows} rows; it takes at most {MAX_BATCHES}, and "
            "each must be shared by several rows"
        )
    return numbers


@dataclass(frozen=True)
class _Lines:
    """Where the searched rows, or columns, are among the data's `length`; and their caps."""

    places: np.ndarray
    scales: np.ndarray
    length: int

    def taken(self, x: np.ndarray) -> np.ndarray:
        inside = x if self.places.size == self.length else x[self.places]
        return self._uncapped(inside.copy()) if self._capped.size else inside

    def padded(self, product: np.ndarray) -> np.ndarray:
        product = self._uncapped(product)
        is_all = self.places.size == self.length
        return product if is_all else padded(product, self.places, self.length)

    @cached_property
    def _capped(self) -> np.ndarray:
        return np.flatnonzero(self.scales != 1)

    def _uncapped(self, x: np.ndarray) -> np.ndarray:
        x[self._capped] /= self.scales[self._capped, None]
        return x

    def among(self, lines: np.ndarray) -> tuple[np.ndarray, "_Lines"]:
        """Which of the searched lines are among these of the data's, and where."""
        _, own, places = np.intersect1d(self.places, lines, True, return_indices=True)
        return own, _Lines(places, self.scales[own], lines.size)


@dataclass(frozen=True)
class _InData:
    """Products with a searched matrix, without its caps, padded with zeros, less `centre`."""

    matrix: Matrix
    centre: LowRank
    rows: _Lines
    cols: _Lines

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.cols.length

    def window(self, rows: np.ndarray, cols: np.ndarray) -> Operator:
        (in_rows, own_rows), (in_cols, own_cols) = self.rows.among(rows), self.cols.among(cols)
        part = self.matrix.restrict(in_rows, in_cols)
        return _InData(part, self.centre.restrict(rows, cols), own_rows, own_cols)

    def times(self, x: np.ndarray) -> np.ndarray:
        return self._centred(
            self.rows.padded(self.matrix.times(self.cols.taken(x))), self.centre, x
        )

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        product = self.cols.padded(self.matrix.transposed_times(self.rows.taken(x)))
        return self._centred(product, self.centre.T, x)

    @staticmethod
    def _centred(product: np.ndarray, centre: LowRank, x: np.ndarray) -> np.ndarray:
        return product - centre.times(x) if centre.rank else product
