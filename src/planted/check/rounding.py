"""The model of float64 arithmetic that every theorem relies on. See docs/rounding.md."""

import math

import numpy as np

from .errors import InputError
from .products import sum_of_squares

UNIT = 2.0**-53
"""The largest relative error of one operation, underflow aside."""

HUGE = 2.0**100
"""Evidence lies within this size, and the levels that we divide by above its reciprocal."""

TINY = 2.0**-600
"""Covers all underflow in a sum of products."""

_SLACK = 32 * UNIT
_LEAST_NORMAL = 2.0**-1022


def require_standard_arithmetic() -> None:
    """Any library that is loaded can change these settings, and each thread has its own."""
    if not (1 + UNIT == 1 < 1 + 1.5 * UNIT and _LEAST_NORMAL / 2 * 2 == _LEAST_NORMAL):
        raise InputError(
            "nothing can be proved in this process, since it flushes tiny numbers to zero or does "
            "not round to nearest. A library built with -ffast-math is the usual cause; use a "
            "process that has not loaded it, or ask for no proof"
        )


def gamma(terms: int) -> float:
    """The error of a sum of this many products, in any order, over the sum of their sizes."""
    return 1.01 * (terms + 2) * UNIT


def above(value: float) -> float:
    """An upper bound on the exact value of a short formula, given its computed `value`.

    The formula may have 30 roundings, and subtracts only in its last step, from exact operands.
    Every rounded bound comes through here, so this is where its thread's arithmetic is tested.
    """
    require_standard_arithmetic()
    return value + abs(value) * _SLACK + TINY


def below(value: float) -> float:
    """The matching lower bound."""
    return value - abs(value) * _SLACK - TINY


def norm_above(values: np.ndarray) -> float:
    """An upper bound on the Euclidean norm of all the entries."""
    return root_above(sum_of_squares(values), values.size)


def root_above(squares: float, terms: int) -> float:
    """The same, given the computed sum of this many squares."""
    return above(math.sqrt(squares * (1 + gamma(terms)) + TINY))


def norms_above(values: np.ndarray, axis: int) -> np.ndarray:
    """Upper bounds on the norms of a matrix's columns (axis 0) or rows (axis 1)."""
    squares = np.einsum("ij,ij->j" if axis == 0 else "ij,ij->i", values, values)
    return np.sqrt(squares + TINY) * (1 + gamma(values.shape[axis] + 8))


def product_size(left: np.ndarray, right: np.ndarray) -> float:
    """An upper bound on the nuclear norm of |left| |right|ᵀ, hence on its other norms."""
    total = float(norms_above(left, 0) @ norms_above(right, 0))
    return above(total * (1 + gamma(left.shape[1])))


def exact_sum(values: np.ndarray) -> float:
    """The sum, with the error of two roundings however many terms there are."""
    return math.fsum(values.ravel().tolist())
