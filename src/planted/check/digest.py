"""The digest that ties a certificate to its data. See docs/certificates.md."""

import hashlib

import numpy as np

from .chunks import Chunks, rows_of
from .data import Stored, entries

DIGEST_ROWS = 1024


def digest(matrix: Stored | Chunks) -> str:
    """SHA-256 of the shape and the values, whatever their storage and chunking."""
    chunks = matrix if isinstance(matrix, Chunks) else Chunks.whole(matrix)
    total = hashlib.sha256(np.array(chunks.shape, dtype="<i8").tobytes())
    for hashes in chunks.aligned(DIGEST_ROWS).each(_digest_chunk):
        total.update(hashes)
    return total.hexdigest()


def _digest_chunk(chunk: Stored) -> bytes:
    runs = (slice(start, start + DIGEST_ROWS) for start in range(0, chunk.shape[0], DIGEST_ROWS))
    return b"".join(_digest_rows(rows_of(chunk, run)) for run in runs)


def _digest_rows(rows: Stored) -> bytes:
    values = entries(rows)
    nonzero = values != 0
    if 2 * np.count_nonzero(nonzero) >= rows.shape[0] * rows.shape[1]:
        dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
        if not nonzero.all():
            dense = dense + 0.0  # which turns -0.0 into 0.0
        tag, parts = b"D", [dense.astype("<f8", copy=False)]
    else:
        if isinstance(rows, np.ndarray):
            positions = np.flatnonzero(nonzero)
        else:
            starts = np.arange(rows.shape[0], dtype=np.int64) * rows.shape[1]
            positions = (np.repeat(starts, np.diff(rows.indptr)) + rows.indices)[nonzero]
        tag, parts = b"S", [positions.astype("<i8"), values[nonzero].astype("<f8")]
    result = hashlib.sha256(tag)
    for part in parts:
        result.update(part.data)
    return result.digest()
