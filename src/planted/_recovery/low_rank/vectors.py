"""Vectors with an entry for each measurement, which stay on the host or device of the data.

Solvers apply only arithmetic operators and these functions to them. Factors are always NumPy's.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np

from ..._core.device import namespace, on_device, to_device, to_host

Vector: TypeAlias = Any


def functions_for(values: Any) -> Any:
    return namespace(values) if on_device(values) else np


def working_beside(values: Any) -> AbstractContextManager[Any]:
    """CuPy computes and allocates on the current GPU, whichever one holds the operands."""
    device = getattr(values, "device", None)
    return device if isinstance(device, AbstractContextManager) else nullcontext()


def beside(values: np.ndarray, like: Any) -> Any:
    """Host values, placed where `like` is."""
    return to_device(values, like) if on_device(like) else values


def on_host(values: Any) -> np.ndarray:
    return np.array(to_host(values)) if on_device(values) else values


def zeros(like: Vector) -> Vector:
    return functions_for(like).zeros(like.shape, dtype=like.dtype, device=like.device)


def copied(values: Vector) -> Vector:
    return functions_for(values).astype(values, values.dtype)


def single(values: Vector) -> Vector:
    xp = functions_for(values)
    return xp.astype(values, xp.float32)


def clipped(values: Vector, limit: float) -> Vector:
    if not on_device(values):
        return values.clip(-limit, limit)
    # The standard's `clip` for CuPy gathers and scatters by masks, and waits for the device.
    xp = namespace(values)
    return xp.minimum(xp.maximum(values, -limit), limit)


def length(values: Vector) -> float:
    return float(values @ values) ** 0.5


def total_size(values: Vector) -> float:
    return float(functions_for(values).sum(abs(values)))


def largest_size(values: Vector) -> float:
    xp = functions_for(values)
    return float(xp.maximum(xp.max(values), -xp.min(values)))


def decomposed(method: str, matrix: Any, **options: bool) -> list[Any]:
    """By a function of `linalg`. CuPy does not raise when that fails, so the host then does it."""
    parts = list(getattr(functions_for(matrix).linalg, method)(matrix, **options))
    if on_device(matrix) and not all(math.isfinite(total_size(part)) for part in parts):
        return [beside(part, matrix) for part in decomposed(method, on_host(matrix), **options)]
    return parts


def count_true(mask: Vector) -> int:
    return int(functions_for(mask).count_nonzero(mask))
