"""Vectors that are only nearly sparse: whether one is real, and its best estimate.

A row's value over the length of the rest of the row does not depend on the row's scale. In a random
subspace it follows Student's t. A nearly sparse vector makes it a mixture of two such laws.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg as la
from scipy.special import expit

from .sample import Sample
from .whiten import View, squared_lengths

CONVINCING = 10.0
"""The logarithm of the Bayes factor at which a nearly sparse vector is reported."""

_LEAST_CONTRAST = 3.0
_NEARLY_GAUSSIAN = 100
_FIT_VALUES = 2**16
_REFINING_WORK = 4e10


@dataclass(frozen=True)
class Mixture:
    """Two Student laws: a `share` of wide values among narrow ones, with these squared scales."""

    share: float
    narrow: float
    wide: float
    degrees: int

    @classmethod
    def fit(cls, squares: np.ndarray, degrees: int) -> "Mixture":
        """The likeliest of the fits from a sparse start and a dense one."""
        squares = squares[:: 1 + squares.size // _FIT_VALUES]
        fits = []
        for share in (0.02, 0.5):
            is_wide = squares >= np.quantile(squares, 1 - share)
            narrow = float(np.median(squares[~is_wide])) if not is_wide.all() else 0.0
            wide = float(squares[is_wide].mean())
            fit = cls(share, narrow + 1e-30 * wide, wide, degrees)
            for _ in range(30):
                fit = fit._refitted(squares)
            fits.append(fit)
        return max(fits, key=lambda fit: fit.log_likelihood(squares))

    def _refitted(self, squares: np.ndarray) -> "Mixture":
        chance = self.chance_wide(squares).clip(1e-12, 1 - 1e-12)
        narrow = _rescaled(squares, 1 - chance, self.narrow, self.degrees)
        wide = _rescaled(squares, chance, self.wide, self.degrees)
        return Mixture(float(chance.mean()), max(narrow, 1e-30 * wide), wide, self.degrees)

    def _parts(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            math.log1p(-self.share) + _log_density(squares, self.narrow, self.degrees),
            math.log(self.share) + _log_density(squares, self.wide, self.degrees),
        )

    def chance_wide(self, squares: np.ndarray) -> np.ndarray:
        narrow, wide = self._parts(squares)
        return expit(wide - narrow)

    def log_likelihood(self, squares: np.ndarray) -> float:
        return float(np.logaddexp(*self._parts(squares)).sum())


def _log_density(squares: np.ndarray, scale: float, degrees: int) -> np.ndarray:
    return -(math.log(scale) + (degrees + 1) * np.log1p(squares / (degrees * scale))) / 2


def _trust(squares: np.ndarray, scale: float, degrees: int) -> np.ndarray:
    """Each value's weight in the least-squares step for Student's law."""
    return (degrees + 1) / (degrees + squares / scale)


def _rescaled(squares: np.ndarray, members: np.ndarray, scale: float, degrees: int) -> float:
    weights = members * _trust(squares, scale, degrees)
    return max(float(weights @ squares / weights.sum()), 1e-300)


def _over_rest(y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Each row, over the root mean square of its part orthogonal to the unit vector z."""
    lengths = squared_lengths(y)
    rest = np.maximum(lengths - np.square(y @ z), 1e-12 * lengths + 1e-300)
    return y / np.sqrt(rest / (len(z) - 1))[:, None]


def _direction(view: View, x: np.ndarray) -> np.ndarray:
    z = la.lu_solve(la.lu_factor(view.transform), x)
    return z / np.linalg.norm(z)


def evidence(sample: Sample, x: np.ndarray) -> float:
    """The logarithm of a Bayes factor, by Laplace's method, against a random subspace."""
    count, width = sample.rows.shape
    z = _direction(sample.even, x)
    squares = np.square(_over_rest(sample.even.y, z) @ z)
    mixture = Mixture.fit(squares, width - 1)
    contrast = math.sqrt(mixture.wide / mixture.narrow)
    if contrast < _LEAST_CONTRAST:
        return -math.inf
    scale = float(np.median(squares)) + 1e-30
    for _ in range(20):
        scale = _rescaled(squares, np.ones(count), scale, width - 1)
    gain = mixture.log_likelihood(squares) - float(_log_density(squares, scale, width - 1).sum())
    # The direction was chosen to fit, and pays for the precision with which it had to be.
    return gain - (width - 1) * math.log(contrast * math.sqrt(count / width)) - math.log(count)


def refine(sample: Sample, view: View, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest vector near x on all the rows, as the basis's coefficients, and its support."""
    tall, as_given = sample.tall, view is sample.given
    degrees = _NEARLY_GAUSSIAN if as_given else sample.rank - 1
    transform = sample.coefficients(view.transform)
    z = _direction(view, x)
    unit = float(np.abs(tall.take(sample.indices[:1]) @ transform).max())

    def standard(rows: np.ndarray) -> np.ndarray:
        if as_given:
            return rows @ transform / unit
        return _over_rest(sample.scaled(rows) @ view.transform, z)

    def weighted(rows: np.ndarray) -> np.ndarray:
        y = standard(rows)
        squares = np.square(y @ z)
        weights = (1 - mixture.chance_wide(squares)) * _trust(squares, mixture.narrow, degrees)
        return y * np.sqrt(weights)[:, None]

    sampled = tall.take(sample.indices)
    for _ in range(int(np.clip(_REFINING_WORK / (tall.shape[0] * len(z) ** 2), 1, 6))):
        mixture = Mixture.fit(np.square(standard(sampled) @ z), degrees)
        z = la.eigh(tall.gram(weighted), subset_by_index=(0, 0))[1][:, 0]
    squares = np.square(np.concatenate([standard(rows) @ z for _, rows in tall.blocks()]))
    return transform @ z, _wide_rows(squares, degrees)


def estimated_support(values: np.ndarray) -> np.ndarray:
    """The entries of an inexact vector that stand out from its noise."""
    return _wide_rows(np.square(values / np.abs(values).max()), _NEARLY_GAUSSIAN)


def _wide_rows(squares: np.ndarray, degrees: int) -> np.ndarray:
    nonzero = np.flatnonzero(squares)
    mixture = Mixture.fit(squares[nonzero], degrees)
    is_wide = mixture.chance_wide(squares[nonzero]) > 0.5
    return nonzero[is_wide] if is_wide.any() else nonzero
