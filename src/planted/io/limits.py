"""The stated limits. They stop a small file from asking for an enormous amount of memory."""

import zipfile
from pathlib import Path
from typing import Any

from ..check import InputError

ALWAYS_ALLOWED_BYTES = 2**29
MAX_EXPANSION = 500
ALWAYS_ALLOWED_SIDE = 1_000_000
MAX_SIDE_PER_ENTRY = 100


def allowed_bytes(stored_bytes: int) -> int:
    return max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * stored_bytes)


def check_expansion(expanded_bytes: int, stored_bytes: int) -> None:
    if expanded_bytes > allowed_bytes(stored_bytes):
        raise InputError(
            f"its {stored_bytes:,} bytes would expand to at least {expanded_bytes:,}, and the "
            f"limit is {ALWAYS_ALLOWED_BYTES >> 20} MiB or {MAX_EXPANSION} times the file; if "
            "it is genuine, save it uncompressed or as a sparse matrix"
        )


def check_zip(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_expansion(sum(part.file_size for part in archive.infolist()), path.stat().st_size)


def check_matrix(shape: tuple[int, ...], dtype: Any) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"it holds {dtype} values, not real numbers")
    if len(shape) != 2 or min(shape) < 1:
        raise InputError(f"it has the shape {shape}; a matrix has rows and columns")


def check_sparse_shape(shape: tuple[int, ...], entries: int) -> None:
    if max(shape) > max(ALWAYS_ALLOWED_SIDE, MAX_SIDE_PER_ENTRY * entries):
        raise InputError(
            f"it declares the shape {' x '.join(f'{side:,}' for side in shape)} for {entries:,} "
            f"entries, and the limit on a side is {ALWAYS_ALLOWED_SIDE:,} or {MAX_SIDE_PER_ENTRY} "
            "times the entries; remove the empty rows and columns"
        )
