"""A validated symmetric 3-tensor, held as its d x d² unfolding."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._data.adapters import as_cube
from ..check import InputError
from ..check.tensors import in_units, unfolding
from .products import slices

TensorLike: TypeAlias = Any
"""A d x d x d array, or a `Table` that holds its d x d² unfolding."""

# Enough for entries that were summed in float32, each in its own order.
_ASYMMETRY = 1e-5


@dataclass(frozen=True)
class Tensor:
    """The unfolding in three forms.

    Attributes:
        given: The user's values, which must not be written.
        values: Those over `unit`, a power of two that brings them near 1.
        single: `values` in float32.
        rounding_level: The relative error that the input's type accounts for.
    """

    given: np.ndarray
    values: np.ndarray
    unit: float
    single: np.ndarray
    rounding_level: float

    @classmethod
    def of(cls, data: TensorLike) -> "Tensor":
        data = as_cube(data)
        given = unfolding(data)
        values, unit = in_units(given)
        single = values.astype(np.float32)
        _require_symmetric(single.reshape((len(single),) * 3))
        return cls(given, values, unit, single, _rounding_level(data))


def _rounding_level(data: TensorLike) -> float:
    dtype = np.dtype(getattr(data, "dtype", np.float64))
    return max(4 * float(np.finfo(dtype).eps), 1e-12) if dtype.kind == "f" else 1e-12


def _require_symmetric(cube: np.ndarray) -> None:
    tolerance = _ASYMMETRY * max(cube.max(), -cube.min())
    # One random mixture of slices is far cheaper than the transposes, and hides no lone entry.
    side = len(cube)
    probe = np.random.default_rng(0).uniform(1, 2, side).astype(np.float32)
    probe[::2] *= -1
    first, last = slices(cube.reshape(side, -1), probe), cube.reshape(-1, side) @ probe
    if max(np.abs(first - first.T).max(), np.abs(first.ravel() - last).max()) <= tolerance:
        return
    # These two swaps generate all six orders.
    for axes in ((1, 0, 2), (0, 2, 1)):
        difference = cube - cube.transpose(axes)
        if difference.max() > tolerance:
            place = [int(at) for at in np.unravel_index(difference.argmax(), cube.shape)]
            raise InputError(
                f"the tensor is not symmetric: T{place} differs from T{[place[a] for a in axes]}; "
                "give the mean of its six transposes"
            )
