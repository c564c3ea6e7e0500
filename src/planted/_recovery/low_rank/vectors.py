"""Vectors with an entry for each measurement, which stay on the host or device of the data.

Solvers apply only arithmetic operators, these functions and those of `arrays` to them.
Factors are always NumPy's.
"""

import math
from typing import Any, TypeAlias

from ..._linalg.arrays import beside, fetch, library, on_host, peaks

Vector: TypeAlias = Any


def zeros(like: Vector) -> Vector:
    return library(like).zeros(like.shape, dtype=like.dtype, device=like.device)


def copied(values: Vector) -> Vector:
    return library(values).astype(values, values.dtype)


def length(values: Vector) -> float:
    return float(values @ values) ** 0.5


def total_size(values: Vector) -> float:
    return float(library(values).sum(abs(values)))


def largest_size(values: Vector) -> float:
    return float(peaks(values))


def decomposed(method: str, matrix: Any, **options: bool) -> list[Any]:
    """By a function of `linalg`. CuPy does not raise when that fails, so the host then does it."""
    parts = list(getattr(library(matrix).linalg, method)(matrix, **options))
    if not on_host(matrix) and not all(math.isfinite(total_size(part)) for part in parts):
        return [beside(part, matrix) for part in decomposed(method, fetch(matrix), **options)]
    return parts


def count_true(mask: Vector) -> int:
    return int(library(mask).count_nonzero(mask))
