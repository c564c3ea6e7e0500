"""Vectors with an entry for each measurement, which stay on the host or device of the data.

Solvers apply only arithmetic operators and these functions to them. Factors are always NumPy's.
"""

from typing import Any, TypeAlias

import numpy as np

from ..._core.device import namespace, on_device, to_device, to_host

Vector: TypeAlias = Any


def functions_for(values: Any) -> Any:
    return namespace(values) if on_device(values) else np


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
    return functions_for(values).clip(values, -limit, limit)


def length(values: Vector) -> float:
    return float(values @ values) ** 0.5


def total_size(values: Vector) -> float:
    return float(functions_for(values).sum(abs(values)))


def largest_size(values: Vector) -> float:
    xp = functions_for(values)
    return float(xp.maximum(xp.max(values), -xp.min(values)))


def count_true(mask: Vector) -> int:
    return int(functions_for(mask).count_nonzero(mask))
