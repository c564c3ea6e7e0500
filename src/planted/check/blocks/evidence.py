"""One block's evidence, read strictly from a certificate."""

from dataclasses import dataclass

import numpy as np

from ..data import padded
from ..errors import require
from ..fields import Fields
from ..products import tall_times
from ..rounding import HUGE

MIN_THETA = 1e-9
MAX_THETA = 1e9
SIGN_NAMES = {1: "high", -1: "low"}

_ALWAYS_ALLOWED_RANK = 64
_MAX_FACTOR_ENTRIES = 2**25


def max_rank(shape: tuple[int, int]) -> int:
    """Factors are stored on their support but held whole, so a small file could fill memory."""
    return max(_ALWAYS_ALLOWED_RANK, _MAX_FACTOR_ENTRIES // sum(shape))


def along_sign(values: np.ndarray, sign: int) -> np.ndarray:
    """How far each value goes in the direction of the sign, or in either if that is 0."""
    return sign * values if sign else np.abs(values)


@dataclass(frozen=True)
class Solution:
    """The matrix X = u vᵀ, up to scale. The factors are full length, with `rank` columns.

    It is compared with every X for which `sign` X >= 0, and so with all if the sign is 0.
    """

    theta: float
    rows: np.ndarray
    cols: np.ndarray
    u: np.ndarray
    v: np.ndarray
    sign: int = 0

    @property
    def rank(self) -> int:
        return self.u.shape[1]

    @classmethod
    def read(cls, scalars: Fields, arrays: Fields, shape: tuple[int, int]) -> "Solution":
        theta = scalars.number("theta", MIN_THETA, MAX_THETA)
        rows, cols = arrays.indices("rows", shape[0]), arrays.indices("cols", shape[1])
        u = arrays.floats("u", rows.size, None, limit=2)
        v = arrays.floats("v", cols.size, u.shape[1], limit=2)
        require(u.any(axis=1).all() and v.any(axis=1).all(), "u or v is zero on the stated support")
        require(u.shape[1] <= min(rows.size, cols.size), "u has more columns than X can have")
        require(u.shape[1] <= max_rank(shape), "the solution's rank is too large to check")
        sign = 0
        if "sign" in scalars:
            sign = 1 if scalars.choice("sign", SIGN_NAMES.values()) == SIGN_NAMES[1] else -1
            require(
                (sign * u >= 0).all() and (v >= 0).all(), "u or v has an entry of the wrong sign"
            )
        return cls(theta, rows, cols, padded(u, rows, shape[0]), padded(v, cols, shape[1]), sign)


@dataclass(frozen=True)
class Witness:
    """The dual matrix Y: left rightᵀ, clipped entry by entry to within `tau` of the residual R.

    For a high block it is clipped only from below, and for a low one only from above. A pinned
    witness is R - tau sign(u) sign(v)ᵀ on the block instead. `norm_bound` is said to exceed the
    norm of Y - (tau / theta) u vᵀ if the witness is pinned, and otherwise that of Y.
    """

    tau: float
    pinned: bool
    norm_bound: float
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def read(cls, scalars: Fields, arrays: Fields, shape: tuple[int, int]) -> "Witness":
        left, right = [], []
        for part in ("coarse", "fine"):
            left.append(_factor(arrays, f"{part}_left", shape[0], None))
            right.append(_factor(arrays, f"{part}_right", shape[1], left[-1].shape[1]))
        return cls(
            tau=scalars.number("tau", 1 / HUGE, HUGE),
            pinned=scalars.choice("pinned", (True, False)),
            norm_bound=scalars.number("norm_bound", 1 / HUGE, HUGE),
            left=np.hstack(left),
            right=np.hstack(right),
        )


def _factor(arrays: Fields, name: str, length: int, rank: int | None) -> np.ndarray:
    """Floats, or else bytes times a small matrix. Any factor is sound, so that may round."""
    if f"{name}_mix" not in arrays:
        return arrays.floats(name, length, rank)
    digits = arrays.array(name, "i", (length, None), sizes=(1,))
    mix = arrays.floats(f"{name}_mix", digits.shape[1], rank)
    require(mix.shape[1] <= mix.shape[0], f"{name}_mix has more columns than rows")
    return Fields({name: tall_times(digits, mix)}, "the witness").floats(name, length, rank)
