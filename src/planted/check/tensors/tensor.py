"""A 3-tensor as its validated d x d² unfolding."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..data import canonical, normalise, require_shape
from ..errors import InputError

_ALWAYS_DENSE_ENTRIES = 2**26


def as_array(tensor: Any) -> Any:
    try:
        return tensor if sp.issparse(tensor) else np.asanyarray(tensor)
    except (TypeError, ValueError) as cause:
        raise InputError(f"the tensor is not a rectangular array: {cause}") from cause


def unfolding(tensor: Any) -> np.ndarray:
    """The validated d x d² matrix of a d x d x d array."""
    cube = as_array(tensor)
    if cube.ndim != 3 or len(set(cube.shape)) != 1 or 0 in cube.shape:
        raise InputError(f"the tensor has shape {cube.shape}; give a d x d x d array")
    shape, name = (cube.shape[0], cube.shape[0] ** 2), "the tensor, unfolded to d x d²,"
    # A sparse tensor's d³ could overflow in `reshape`.
    require_shape(shape, name)
    matrix = canonical(cube.reshape(shape), name)
    if isinstance(matrix, np.ndarray):
        return matrix
    if matrix.shape[0] ** 3 > max(_ALWAYS_DENSE_ENTRIES, 100 * matrix.nnz):
        raise InputError(
            f"the tensor has sides of {matrix.shape[0]:,} and only {matrix.nnz:,} nonzeros, but "
            "would be made dense; remove its empty slices, or give a NumPy array"
        )
    return matrix.toarray()


def in_units(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """The unfolding in units of a power of two, and that unit."""
    scaled, exponent = normalise(matrix, float(max(matrix.max(), -matrix.min())))
    assert isinstance(scaled, np.ndarray)
    return scaled, 2.0**exponent
