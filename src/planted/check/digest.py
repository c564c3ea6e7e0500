"""The digest that ties a certificate to its data. See docs/certificates.md."""

import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from .data import Stored, entries, rows_of

if TYPE_CHECKING:
    from .chunks import Chunks

DIGEST_ROWS = 1024


def digest(matrix: "Stored | Chunks") -> str:
    """SHA-256 of the shape and the values, whatever their storage and chunking."""
    hashes = [digest_runs(matrix)] if isinstance(matrix, Stored) else matrix.run_digests()
    return hashed(np.array(matrix.shape, dtype="<i8").tobytes(), hashes).hex()


def digest_runs(chunk: Stored) -> bytes:
    """The hashes of the runs of a chunk that starts where a run does."""
    starts = range(0, chunk.shape[0], DIGEST_ROWS)
    return b"".join(_digest_run(rows_of(chunk, slice(at, at + DIGEST_ROWS))) for at in starts)


def _digest_run(rows: Stored) -> bytes:
    if is_half_full(count_nonzeros(rows), rows.shape):
        return hashed(b"D", [all_values(rows)])
    return hashed(b"S", [nonzero_positions(rows, range(rows.shape[0])), nonzero_values(rows)])


def is_half_full(nonzeros: int, shape: tuple[int, ...]) -> bool:
    return 2 * nonzeros >= shape[0] * shape[1]


def hashed(start: bytes, parts: Iterable[bytes | memoryview]) -> bytes:
    result = hashlib.sha256(start)
    for part in parts:
        result.update(part)
    return result.digest()


def count_nonzeros(rows: Stored) -> int:
    return int(np.count_nonzero(entries(rows) != 0))


def all_values(rows: Stored) -> memoryview:
    dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
    # Adding zero turns -0.0 into 0.0.
    return np.ascontiguousarray(dense + 0.0 if (dense == 0).any() else dense, "<f8").data


def nonzero_positions(rows: Stored, in_run: range) -> memoryview:
    nonzero, width = entries(rows) != 0, rows.shape[1]
    if isinstance(rows, np.ndarray):
        positions = np.flatnonzero(nonzero) + in_run.start * width
    else:
        starts = np.arange(in_run.start, in_run.stop, dtype=np.int64) * width
        positions = np.repeat(starts, np.diff(rows.indptr)) + rows.indices
        positions = positions if nonzero.all() else positions[nonzero]
    return np.ascontiguousarray(positions, "<i8").data


def nonzero_values(rows: Stored) -> memoryview:
    values = entries(rows)
    nonzero = values != 0
    return np.ascontiguousarray(values if nonzero.all() else values[nonzero], "<f8").data
