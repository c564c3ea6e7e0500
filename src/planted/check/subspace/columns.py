"""The scaled data and its dependent columns, measured in one pass over the chunks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..chunks import Chunks
from ..data import Stored
from ..errors import require
from ..fields import Fields
from ..precision import Precision
from ..rounding import TINY, above, gamma, norms_above
from .rows import (
    DOUBLE_LEVEL,
    LEAST_COLUMN_PEAK,
    MAX_COLUMN_SCALE,
    SINGLE_LEVEL,
    dense_rows,
    picks,
    pieces,
    precision,
    scaled_rows,
    without_tiny_rows,
)

_MAX_COLUMNS = 2**14
# The level is known only after the pass, so what depends on it is found for both.
_LEVELS = (DOUBLE_LEVEL, SINGLE_LEVEL)
_HIDDEN = "the column scales hide a column"


@dataclass(frozen=True)
class Measures:
    """What one pass finds. Its vectors have an entry for each row, over that row's length.

    Attributes:
        precision: That of the data's values.
        hiding: The rounding levels at which the column scales would hide a column.
        misfit: The largest move of a row that makes the table exact.
        values, errors: |M x|, and how far it may be from the true product after that move.
        moves: The further move that makes the row's product zero.
        wanted: The `kept_rows` that were asked for.
    """

    precision: Precision
    hiding: list[float]
    misfit: float
    values: np.ndarray
    errors: np.ndarray
    moves: np.ndarray
    wanted: np.ndarray

    def level_for(self, delta: float) -> float:
        """The rounding level of a claim that moves the data by delta."""
        found = self.precision
        is_single = found.is_rounded or (found.may_be_rounded and delta > DOUBLE_LEVEL)
        level = SINGLE_LEVEL if is_single else DOUBLE_LEVEL
        require(level not in self.hiding, _HIDDEN)
        return level


class _ChunkMeasures(NamedTuple):
    precision: Precision
    misfit: np.float64
    by_row: np.ndarray
    wanted: np.ndarray
    peaks: np.ndarray
    used: np.ndarray
    excess: np.ndarray
    squares: np.ndarray


class Columns:
    """How the data gives M, and the evidence that M[:, rest] is nearly M[:, kept] @ table.

    The certificate chooses the column scales, and could make any entry negligible with them. So a
    move's size is the larger of two: relative to the scaled row, and relative to the data's row.
    """

    def __init__(self, width: int, evidence: Fields, zeroes_tiny_rows: bool = False) -> None:
        require(width <= _MAX_COLUMNS, "the matrix has too many columns")
        self.zeroes_tiny_rows = zeroes_tiny_rows
        self.scales = evidence.floats("col_scales", width, limit=MAX_COLUMN_SCALE)
        powers_of_two = (np.frexp(self.scales)[0] == 0.5) & (self.scales >= 1)
        require(powers_of_two.all(), "the column scales are not powers of two from 1 upwards")
        self.units = self.scales.max() / self.scales
        """Takes a scaled row back to a multiple of the data's, and shrinks no entry."""
        self.kept = evidence.indices("kept", width)
        self.rest = np.setdiff1d(np.arange(width), self.kept)
        self.table = evidence.floats("table", self.kept.size, self.rest.size)

    def raw(self, chunk: Stored, which: slice | np.ndarray) -> np.ndarray:
        rows = dense_rows(chunk, which)
        return without_tiny_rows(rows) if self.zeroes_tiny_rows else rows

    def measure(
        self, matrix: Chunks, x: np.ndarray, steps: np.ndarray, wanted: np.ndarray
    ) -> Measures:
        """Each column of `steps` bounds the length of a change to a row that adds 1 to its product
        with x: first as scaled, then times `units`. Each row takes the change that suits it best.
        """
        parts = list(matrix.split().each(_measure_chunk, self, x, steps, picks(wanted)))
        peaks = np.max([part.peaks for part in parts], axis=0)
        used = np.any([part.used for part in parts], axis=0)
        plain, shrunk = np.sum([part.excess for part in parts], axis=0).swapaxes(0, 1)
        shown = (np.where(np.isfinite(plain), plain, shrunk) <= 0).all(axis=1)
        hiding = [level for level, is_shown in zip(_LEVELS, shown, strict=True) if not is_shown]
        if self.zeroes_tiny_rows:
            squares = np.sum([part.squares for part in parts], axis=0)
            require(
                (np.abs(squares - 1) < 0.5).all(), "only unit columns may have rows taken as zero"
            )
        require((peaks[used] >= LEAST_COLUMN_PEAK).all() and shown[0], _HIDDEN)
        misfit = above(float(np.max([part.misfit for part in parts]))) if self.rest.size else 0.0
        values, errors, moves = np.hstack([part.by_row for part in parts])
        rows = np.vstack([part.wanted for part in parts])
        found = Precision.joined([part.precision for part in parts])
        return Measures(found, hiding, misfit, values, errors, moves, rows)


def kept_rows(chunk: Stored, columns: Columns, indices: np.ndarray) -> np.ndarray:
    """These rows of M[:, kept], and in one more column a bound on each whole row's length."""
    result = np.empty((indices.size, columns.kept.size + 1))
    # In pieces, since the dropped columns may far outnumber the kept ones.
    for piece in pieces((indices.size, chunk.shape[1])):
        scaled = scaled_rows(columns.raw(chunk, indices[piece]), columns.scales)
        result[piece, :-1], result[piece, -1] = scaled[:, columns.kept], norms_above(scaled, 1)
    return result


def _measure_chunk(
    chunk: Stored, columns: Columns, x: np.ndarray, steps: np.ndarray, wanted: np.ndarray
) -> _ChunkMeasures:
    count, width = chunk.shape
    kept, rest, table_sizes = columns.kept, columns.rest, np.abs(columns.table)
    underflow = TINY * (1 + table_sizes.sum(axis=0))
    misfit, peaks, used = np.float64(0), np.zeros(width), np.zeros(width, bool)
    by_row, excess, squares = np.empty((3, count)), np.zeros((2, 2, width)), np.zeros(width)
    for piece in pieces(chunk.shape):
        raw = columns.raw(chunk, piece)
        rows = scaled_rows(raw, columns.scales)
        sizes = np.abs(rows)
        peaks, used = np.maximum(peaks, sizes.max(axis=0)), used | raw.any(axis=0)
        excess += _faint_excess(raw, sizes)
        if columns.zeroes_tiny_rows:
            squares += np.square(raw).sum(axis=0)
        lengths, data_lengths = _lengths_below(rows), _lengths_below(rows * columns.units)
        value = np.abs(rows @ x)
        error = gamma(width + 2) * (sizes @ np.abs(x)) + TINY * 2**40
        if rest.size:
            left = np.abs(rows[:, rest] - rows[:, kept] @ columns.table) + underflow
            left += gamma(width + 2) * (sizes[:, rest] + sizes[:, kept] @ table_sizes)
            error += (left @ np.abs(x[rest])) * (1 + gamma(width))
            scaled = norms_above(left, 1) / lengths
            unscaled = norms_above(left * columns.units[rest], 1) / data_lengths
            misfit = np.maximum(misfit, np.maximum(scaled, unscaled).max())
        costs = np.maximum(steps[0] / lengths[:, None], steps[1] / data_lengths[:, None])
        by_row[:, piece] = value / lengths, error / lengths, (value + error) * costs.min(axis=1)
    held = kept_rows(chunk, columns, wanted)
    return _ChunkMeasures(precision(chunk), misfit, by_row, held, peaks, used, excess, squares)


def _faint_excess(raw: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each level, positive for a column with most of its sum where `sizes` are below it."""
    # Each is summed twice: plainly, which may overflow, and shrunk, which loses tiny columns.
    mass, factors = np.abs(raw), np.outer([1, 2.0**-40], np.ones(len(raw)))
    faint = np.array([factors @ (mass * (sizes < level)) for level in _LEVELS])
    return 2 * faint - factors @ mass


def _lengths_below(rows: np.ndarray) -> np.ndarray:
    """A row is at least 1/2 long unless it is zero, and then nothing needs to move."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows)) * (1 - gamma(rows.shape[1] + 8))
    return np.where(lengths == 0, np.inf, lengths)
