"""Stores a witness's low-rank term in a few bits an entry.

Each factor is rounded to whole numbers, most of them small. A little matrix then mixes the columns,
so that the product is exact on its own singular vectors, where the witness's norm is reached. So an
error of size e in a factor raises that norm by about e², not e.
"""

from dataclasses import dataclass

import numpy as np

from ..._linalg.operators import LowRank

_LEAST_ENTRIES = 2**15
_BASE = 256
# A weak term keeps its direction to within this share, however large an error is allowed.
_WEAK_ERROR = 0.5
# The worst case has all the errors where the norm is reached. Few directions are there.
_ERROR_ALLOWANCE = 2.5
# Of the level. The search leaves directions with so small a part several times further below it.
_DROPPED = 0.006
_FLOAT32_ERROR = 1e-6
_FINEST_ERROR = 1e-13  # Beyond this, digits take as much room as floats.


@dataclass(frozen=True)
class Packed:
    """Each factor is that of `digits`, in int8, times that of `mixes`."""

    digits: LowRank
    mixes: LowRank

    @classmethod
    def of(
        cls, term: LowRank, error: float | np.ndarray, grain: float = 0, least: float = 0
    ) -> "Packed":
        """`term` has nearly orthogonal columns. Rounding moves each of its parts by `error`.

        Along its own singular vectors, it may move by `grain`. Parts under `least` are left out.
        """
        lengths = np.linalg.norm(term.left, axis=0), np.linalg.norm(term.right, axis=0)
        sizes = lengths[0].astype(np.float64) * lengths[1]
        kept = sizes > np.clip(least, _FLOAT32_ERROR * sizes.max(), sizes.max() / 2)
        errors = np.clip((error / np.maximum(sizes, 1e-300))[kept], _FLOAT32_ERROR, _WEAK_ERROR)
        left, right = term.left[:, kept] / lengths[0][kept], term.right[:, kept] / lengths[1][kept]
        left_digits, left_places, to_left = _rounded(left, errors)
        right_digits, right_places, to_right = _rounded(right, errors)
        # The left mix does all the mixing, so the right one is mostly zeros, which take no room.
        core = (to_left * sizes[kept]) @ to_right.T
        mix = left_places @ core
        if grain:
            # On a grid of powers of two, a float's last bytes are zero.
            reach = (
                np.linalg.norm(left_digits.astype(np.float32), axis=0).clip(1) * len(core) ** 0.5
            )
            steps = 2.0 ** np.floor(np.log2(grain / reach[:, None]))
            mix = np.rint(mix / steps) * steps
        mixes = LowRank(mix, right_places).astype(np.float32)
        return cls(LowRank(left_digits, right_digits), mixes)


def compact(term: LowRank, level: float, loss: float | np.ndarray) -> LowRank | Packed:
    """The term as it is best stored, if its witness may grow by about `loss` of `level`.

    That is one number, or one for each of its parts.
    """
    if term.left.size + term.right.size < _LEAST_ENTRIES or not term.left.any():
        return term
    errors = np.sqrt(_ERROR_ALLOWANCE * np.broadcast_to(loss, term.rank) / 2)
    dropped = min(_DROPPED, errors.min() / 5)
    return Packed.of(term, level * errors, level * float(np.min(loss)) / 4, level * dropped)


def in_digits(term: LowRank | Packed, error: float) -> LowRank | Packed:
    """The term with its factors rounded on their own, so that each part moves by about `error`."""
    if isinstance(term, Packed) or 4 * (term.left.size + term.right.size) < _LEAST_ENTRIES:
        return term
    sides = term.left, term.right
    lengths = [np.linalg.norm(side, axis=0) for side in sides]
    if not (error > _FINEST_ERROR * (lengths[0] * lengths[1]).max()):
        return term
    parts = []
    for side, own, other in zip(sides, lengths, lengths[::-1], strict=True):
        # The floor keeps the step finite where the other factor is zero.
        steps = error * (12 / len(side)) ** 0.5 / np.maximum(other, error / np.maximum(own, 1))
        parts.append(_digits(np.rint(side / steps), steps))
    (left, left_places), (right, right_places) = parts
    return Packed(LowRank(left, right), LowRank(left_places, right_places))


def in_floats(term: LowRank | Packed, dtype: type = np.float64) -> LowRank:
    if isinstance(term, LowRank):
        return term.astype(dtype)
    digits, mixes = term.digits.astype(dtype), term.mixes.astype(dtype)
    return LowRank(digits.left @ mixes.left, digits.right @ mixes.right)


def _rounded(units: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Digits; their place values; and the mixture of their sums that best restores `units`."""
    steps = errors * (12 / len(units)) ** 0.5
    whole = np.rint(units / steps.astype(units.dtype))
    overlaps = (units.T @ whole) * steps
    return *_digits(whole, steps), np.linalg.pinv(overlaps) @ (units.T @ units)


def _digits(whole: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bytes and their place values, whose product is these whole numbers times their steps."""
    rest, digits, places, values = whole.astype(np.int64), [], [], np.diag(steps)
    while rest.size:
        carry = (rest + _BASE // 2) // _BASE
        digits.append((rest - _BASE * carry).astype(np.int8))
        places.append(values)
        longer = carry.any(axis=0)
        rest, values = carry[:, longer], _BASE * values[longer]
    return np.hstack(digits), np.vstack(places)
