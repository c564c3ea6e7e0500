"""Takes a call's data, wherever it is held, to the matrices of the search and of the checker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from .._core.inputs import MatrixLike, Table, as_chunked_table, named
from .._core.suitability import warn_unless_counts
from .._core.weighting import weigh
from .._data import threads
from .._data.adapters import as_stored, values_of
from .._data.chunks import ParallelChunks
from .._data.device import adopt, as_real_matrix, host_chunks, on_device, to_device
from .._linalg.operators import LowRank
from ..check import Chunks
from ..check.blocks import FILLED_WEIGHTINGS, Excess, Residual
from ..check.exports import MissingValues, Stored, digest, unit_exponent
from .checking.stand_ins import compiled
from .labels.weighting import FittedWeighting
from .matrix.device import DeviceMatrix
from .matrix.interface import Matrix
from .matrix.storage import as_matrix
from .missing import Filled, refusal
from .proof.referee import Referee
from .rules.automatic.prepare import AboveBackground


@dataclass(frozen=True)
class Prepared:
    """`matrix` is the weighted data over `unit`. The functions work on the raw data, on demand.

    With an `excess`, the matrix has no outliers, and gives only products. The table has its
    `missing` entries filled.
    """

    table: Table
    matrix: Matrix
    unit: float
    nonnegative: bool
    weighting: FittedWeighting
    referee: Referee | None
    digest: Callable[[], str]
    is_constant: Callable[[], bool]
    excess: AboveBackground | None = None
    filled: Filled | None = None

    @property
    def missing(self) -> int:
        return self.filled.fill.count if self.filled else 0


def prepare(
    data: MatrixLike,
    weighting: str | None,
    proving: bool,
    above_background: bool = False,
    batch: ArrayLike | None = None,
) -> Prepared:
    """A store shows a gap only when it is read, so the work starts again if one turns up."""
    try:
        return _prepare(data, weighting, proving, above_background, batch)
    except MissingValues as cause:
        if not above_background or weighting not in FILLED_WEIGHTINGS:
            raise refusal(cause, weighting) from None
    filled = Filled.of(data)
    return _prepare(filled.table, weighting, proving, above_background, batch, filled)


def _prepare(
    data: MatrixLike,
    weighting: str | None,
    proving: bool,
    above_background: bool,
    batch: ArrayLike | None,
    filled: Filled | None = None,
) -> Prepared:
    """A host gets a copy of a device's data only for the checker's code to work on."""
    device = None
    if on_device(values_of(data)):
        device, least, greatest = as_real_matrix(adopt(values_of(data)))
        table = named(data, device)
        if not (proving or weighting or above_background):
            exponent = unit_exponent(max(greatest, -least))
            values = device * to_device(np.array([2.0**-exponent]), device) if exponent else device
            return Prepared(
                table, DeviceMatrix(values), 2.0**exponent, least >= 0,
                FittedWeighting.none(device.shape[1]), None,
                cache(lambda: digest(as_stored(device))), lambda: least == greatest != 0,
            )  # fmt: skip
        raw = host_chunks(device)
    else:
        table = as_chunked_table(data, few_passes=weighting == "counts")
        if above_background and weighting != "counts":
            table = replace(table, values=table.values.gathered().copied_if_slow())
        raw = compiled(table.values)
        if weighting == "counts":
            warn_unless_counts(table)

    raw_digest: Callable[[], str] = cache(
        filled.incomplete.digest if filled else lambda: digest(raw)
    )
    if proving and raw.in_memory:
        raw_digest = threads.start(raw.stored_entries, raw_digest)
    weighted = weigh(raw, weighting)
    if above_background and weighting == "counts":
        # Only a few of the columns are left, and they are costly to work out.
        chunks = ParallelChunks.of(weighted.chunks).gathered()
        weighted = replace(weighted, chunks=chunks if chunks.in_memory else chunks.settled())
    gaps = filled.incomplete.gaps if filled and not filled.fill.gaps_are_low else None
    excess = (
        AboveBackground.of(raw, weighted, weighting, batch, device, gaps)
        if above_background
        else None
    )
    first: Residual | Excess
    if excess:
        first, matrix, exponent = excess.checked, excess.weighted, excess.checked.searched.exponent
        nonnegative = excess.residual.nonnegative
    else:
        first = Residual.of(weighted.chunks, weighted.centres)
        exponent, nonnegative = first.exponent, first.nonnegative
        if device is not None and weighting is None and not exponent:
            matrix = DeviceMatrix(device)
        else:
            matrix = as_matrix(first.stored, LowRank(first.left, first.right), nonnegative)
            if device is not None:
                matrix = DeviceMatrix(to_device(matrix.to_dense(), device))
    fill = filled.fill if filled else None
    referee = Referee(raw_digest, weighting, weighted.tables, first, fill) if proving else None
    return Prepared(
        table, matrix, 2.0**exponent, nonnegative, FittedWeighting.of(weighting, raw, weighted),
        referee, raw_digest, partial(_is_constant, raw), excess, filled,
    )  # fmt: skip


def _is_constant(raw: Chunks) -> bool:
    """Whether all the entries are equal, and not zero."""
    values = raw.each(_only_value)
    first = next(values)
    return bool(first and all(value == first for value in values))


def _only_value(chunk: Stored) -> float:
    """The value that fills the chunk, or else zero. The first row nearly always settles it."""
    if chunk.size < chunk.shape[0] * chunk.shape[1] or chunk[:1].min() < chunk[:1].max():
        return 0.0
    return float(chunk.min() if chunk.min() == chunk.max() else 0)
