"""The digest that ties a certificate to its data. See docs/certificates.md."""

import hashlib
from collections.abc import Iterable
from itertools import chain

import numpy as np

from .chunks import ByRow, Chunks, rows_of, runs_between
from .data import Stored, entries

DIGEST_ROWS = 1024
_MOST_CHUNKS_JOINED = 4


def digest(matrix: Stored | Chunks) -> str:
    """SHA-256 of the shape and the values, whatever their storage and chunking."""
    chunks = matrix if isinstance(matrix, Chunks) else Chunks.whole(matrix)
    runs = _runs(chunks.shape[0])
    hashes: Iterable[bytes]
    # The chunks of a very wide matrix are short, because a whole run would not fit in memory.
    if chunks.workers.are_local and len(chunks.runs) > _MOST_CHUNKS_JOINED * len(runs):
        hashes = map(_digest_in_pieces, chunks.sections(runs))
    else:
        hashes = chunks.aligned(DIGEST_ROWS).each(_digest_chunk)
    return _hashed(np.array(chunks.shape, dtype="<i8").tobytes(), hashes).hex()


def _runs(rows: int) -> list[slice]:
    return runs_between(range(0, rows, DIGEST_ROWS), rows)


def _digest_chunk(chunk: Stored) -> bytes:
    return b"".join(_digest_run(rows_of(chunk, run)) for run in _runs(chunk.shape[0]))


def _digest_run(rows: Stored) -> bytes:
    if _is_half_full(_nonzeros(rows), rows.shape):
        return _hashed(b"D", [_all_values(rows)])
    return _hashed(b"S", [_positions(rows, range(rows.shape[0])), _nonzero_values(rows)])


def _digest_in_pieces(rows: Chunks) -> bytes:
    """The same as `_digest_run`, in two or three passes that hold only a piece at a time."""
    if _is_half_full(rows.total(_nonzeros), rows.shape):
        return _hashed(b"D", rows.each(_all_values))
    positions = rows.each(_positions, ByRow(range(rows.shape[0])))
    return _hashed(b"S", chain(positions, rows.each(_nonzero_values)))


def _is_half_full(nonzeros: int, shape: tuple[int, ...]) -> bool:
    return 2 * nonzeros >= shape[0] * shape[1]


def _hashed(start: bytes, parts: Iterable[bytes | memoryview]) -> bytes:
    result = hashlib.sha256(start)
    for part in parts:
        result.update(part)
    return result.digest()


def _nonzeros(rows: Stored) -> int:
    return int(np.count_nonzero(entries(rows) != 0))


def _all_values(rows: Stored) -> memoryview:
    dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
    # Adding zero turns -0.0 into 0.0.
    return np.ascontiguousarray(dense + 0.0 if (dense == 0).any() else dense, "<f8").data


def _positions(rows: Stored, in_run: range) -> memoryview:
    nonzero, width = entries(rows) != 0, rows.shape[1]
    if isinstance(rows, np.ndarray):
        positions = np.flatnonzero(nonzero) + in_run.start * width
    else:
        starts = np.arange(in_run.start, in_run.stop, dtype=np.int64) * width
        positions = np.repeat(starts, np.diff(rows.indptr)) + rows.indices
        positions = positions if nonzero.all() else positions[nonzero]
    return np.ascontiguousarray(positions, "<i8").data


def _nonzero_values(rows: Stored) -> memoryview:
    values = entries(rows)
    nonzero = values != 0
    return np.ascontiguousarray(values if nonzero.all() else values[nonzero], "<f8").data
