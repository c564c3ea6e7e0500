"""A few coordinates for each row, in which rows that share blocks point the same way.

A block's profile is Aᵀw over all the columns, and not only over its own. Rows are centred and
projected on the span of the profiles. Few blocks give too coarse a picture, so the span is then
filled up with the leading principal directions of what it leaves.
"""

import numpy as np

from ..._linalg.operators import Operator
from ..matrix.interface import Matrix

SAMPLE = 8000
_LEAST_DIMENSIONS = 30
_SPARE_DIRECTIONS = 10
_POWER_STEPS = 3
_ROUNDING = 1e-10


def spread_sample(keys: np.ndarray, count: int | None = None) -> np.ndarray:
    """Rows that are evenly spaced in the order of their keys, so their places play no part."""
    order = np.argsort(keys, kind="stable")
    places = np.linspace(0, keys.size - 1, min(count or SAMPLE, keys.size))
    return order[places.round().astype(np.intp)]


def directions(
    matrix: Matrix, means: np.ndarray, profiles: np.ndarray, keys: np.ndarray, whiten: bool
) -> np.ndarray:
    """Columns x dimensions: what the centred rows are multiplied by.

    `whiten` takes the square roots of the spreads, so that the largest effect hides no other.
    """
    rows, cols = matrix.shape
    sample: Operator = matrix
    if rows > SAMPLE:
        sample = matrix.window(np.sort(spread_sample(keys)), np.arange(cols))

    def images(basis: np.ndarray) -> np.ndarray:
        return sample.times(basis) - means @ basis

    basis = _orthonormal(profiles)
    if (wanted := _LEAST_DIMENSIONS - basis.shape[1]) > 0:
        others = np.random.default_rng(0).standard_normal((cols, wanted + _SPARE_DIRECTIONS))
        for _ in range(_POWER_STEPS):
            left = images(others)
            right = sample.transposed_times(left) - np.outer(means, left.sum(axis=0))
            others = _orthonormal(right, basis)
        basis = np.hstack([basis, (others @ _principal_axes(images(others))[0])[:, :wanted]])
    axes, spreads = _principal_axes(images(basis))
    return basis @ (axes / np.sqrt(spreads) if whiten else axes)


def _orthonormal(vectors: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """A basis for what the vectors add to a `known` one, beyond rounding."""
    vectors = unit_rows(vectors.T).T
    if known is not None:
        vectors = vectors - known @ (known.T @ vectors)
    axes, spreads = _principal_axes(vectors)
    return (vectors @ (axes / spreads))[:, spreads**2 > _ROUNDING]


def _principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The right singular vectors and values, largest first, without those at rounding level."""
    squares, axes = np.linalg.eigh(points.T @ points)
    kept = np.flatnonzero(squares > _ROUNDING * squares.max(initial=0))[::-1]
    return axes[:, kept], np.sqrt(squares[kept])


def unit_rows(points: np.ndarray) -> np.ndarray:
    """Each row at unit length, or zero."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(lengths > 0, lengths, 1)
