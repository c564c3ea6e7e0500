"""Takes a call's data, wherever it is held, to the matrices of the search and of the checker."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from .._core.inputs import MatrixLike, Table, as_chunked_table, named
from .._core.suitability import warn_unless_counts
from .._core.weighting import weigh
from .._data import threads
from .._data.adapters import as_stored, values_of
from .._data.chunks import ParallelChunks
from .._data.device import adopt, as_real_matrix, on_device, to_device
from .._linalg.operators import LowRank
from ..check import Chunks
from ..check.blocks import Residual
from ..check.exports import Stored, digest, unit_exponent
from .labels.weighting import FittedWeighting
from .matrix.device import DeviceMatrix
from .matrix.interface import Matrix
from .matrix.storage import as_matrix
from .proof.referee import Referee


@dataclass(frozen=True)
class Prepared:
    """`matrix` is the weighted data over `unit`. The functions work on the raw data, on demand."""

    table: Table
    matrix: Matrix
    unit: float
    nonnegative: bool
    weighting: FittedWeighting
    referee: Referee | None
    digest: Callable[[], str]
    is_constant: Callable[[], bool]


def prepare(data: MatrixLike, weighting: str | None, proving: bool) -> Prepared:
    if on_device(values_of(data)):
        return _prepare_on_device(data, weighting, proving)
    table = as_chunked_table(data)
    if weighting == "counts":
        warn_unless_counts(table)
    raw_digest, first, fitted, referee = _for_the_checker(table.values, weighting, proving)
    matrix = as_matrix(first.stored, LowRank(first.left, first.right), first.nonnegative)
    return Prepared(
        table, matrix, 2.0**first.exponent, first.nonnegative, fitted, referee, raw_digest,
        lambda: _is_constant(table.values),
    )  # fmt: skip


def _prepare_on_device(data: MatrixLike, weighting: str | None, proving: bool) -> Prepared:
    """The host gets a copy only to check proofs, or to weight it with the checker's code."""
    raw, least, greatest = as_real_matrix(adopt(values_of(data)))
    raw_digest: Callable[[], str] = cache(lambda: digest(as_stored(raw)))
    fitted, referee = FittedWeighting.none(raw.shape[1]), None
    if proving or weighting is not None:
        on_host = ParallelChunks.whole(as_stored(raw))
        raw_digest, first, fitted, referee = _for_the_checker(on_host, weighting, proving)
    if weighting is None:
        exponent, nonnegative = unit_exponent(max(greatest, -least)), least >= 0
        values = raw * to_device(np.array([2.0**-exponent]), raw) if exponent else raw
    else:
        exponent, nonnegative = first.exponent, first.nonnegative
        weighted = as_matrix(first.stored, LowRank(first.left, first.right), nonnegative)
        values = to_device(weighted.to_dense(), raw)
    return Prepared(
        named(data, raw), DeviceMatrix(values), 2.0**exponent, nonnegative, fitted, referee,
        raw_digest, lambda: least == greatest != 0,
    )  # fmt: skip


def _for_the_checker(
    raw: ParallelChunks, weighting: str | None, proving: bool
) -> tuple[Callable[[], str], Residual, FittedWeighting, Referee | None]:
    raw_digest: Callable[[], str] = cache(lambda: digest(raw))
    if proving and raw.in_memory:
        raw_digest = threads.start(raw.stored_entries, raw_digest)
    weighted = weigh(raw, weighting)
    first = Residual.of(weighted.chunks, weighted.centres)
    referee = Referee(raw_digest, weighting, weighted.tables, first) if proving else None
    return raw_digest, first, FittedWeighting.of(weighting, raw, weighted), referee


def _is_constant(raw: Chunks) -> bool:
    """Whether all the entries are equal, and not zero."""
    values = np.fromiter(raw.each(_only_value), float)
    return bool(values[0] and (values == values[0]).all())


def _only_value(chunk: Stored) -> float:
    """The value that fills the chunk, or else zero. The first row nearly always settles it."""
    if chunk.size < chunk.shape[0] * chunk.shape[1] or chunk[:1].min() < chunk[:1].max():
        return 0.0
    return float(chunk.min() if chunk.min() == chunk.max() else 0)
