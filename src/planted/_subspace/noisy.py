"""Vectors that are only nearly sparse: whether one is real, and its best estimate.

A row's value over the length of the rest of the row does not depend on the row's scale. In a random
subspace it follows Student's t. A nearly sparse vector makes it a mixture of two such laws.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._linalg.arrays import (
    Array,
    beside,
    eigenpairs,
    fetch,
    peaks,
    product,
    scale_rows,
    squared_lengths,
)
from .balance import scaled
from .sample import Sample
from .tall import Tall
from .whiten import View

CONVINCING = 10.0
"""The logarithm of the Bayes factor at which a nearly sparse vector is reported."""

_LEAST_CONTRAST = 3.0
_NEARLY_GAUSSIAN = 100
_CONVERGED = 2e-3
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
        """The likeliest of the fits from a sparse start and two dense ones."""
        squares = squares[:: 1 + squares.size // _FIT_VALUES]
        fits = []
        for share in (0.02, 0.5, 0.9):
            is_wide = squares >= np.quantile(squares, 1 - share)
            narrow = float(np.median(squares[~is_wide])) if not is_wide.all() else 0.0
            wide = float(squares[is_wide].mean())
            fit = cls(share, narrow + 1e-30 * wide + 1e-300, wide, degrees)
            for _ in range(30):
                fit, last = fit._refitted(squares), fit
                if abs(fit.share / last.share - 1) + abs(fit.narrow / last.narrow - 1) < _CONVERGED:
                    break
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


def _rest_variances(values: np.ndarray, lengths: np.ndarray, degrees: int) -> np.ndarray:
    """The mean square of each row's part orthogonal to a unit vector, from its squared length."""
    return np.maximum(lengths - np.square(values), 1e-12 * lengths + 1e-300) / degrees


def log_odds(sample: Sample, x: np.ndarray) -> float:
    """The logarithm of a Bayes factor, by Laplace's method, against a random subspace."""
    count, width = sample.rows.shape
    values = sample.even.weights * sample.values(x)
    values *= math.sqrt(count) / np.linalg.norm(values)
    squares = np.square(values) / _rest_variances(values, count * sample.even.leverages, width - 1)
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


class Estimate(NamedTuple):
    """A nearly sparse vector on all the rows, and its combination of the basis's columns."""

    values: np.ndarray
    support: np.ndarray
    coefficients: np.ndarray


@dataclass(frozen=True)
class _Standard:
    """Takes any rows of the basis to a view's coordinates, and judges their values there.

    Without `col_scales` the rows' lengths are as given, and with them they are discounted.
    """

    transform: Array
    col_scales: np.ndarray | None

    @property
    def degrees(self) -> int:
        return _NEARLY_GAUSSIAN if self.col_scales is None else self.transform.shape[1] - 1

    def rows(self, raw: Array) -> Array:
        rows = raw if self.col_scales is None else scaled(raw, self.col_scales).rows
        return rows @ self.transform

    def squares(self, y: Array, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The squared values over their variances, and those variances."""
        values, variances = product(y, z), np.ones(y.shape[0])
        if self.col_scales is not None:
            variances = _rest_variances(values, fetch(squared_lengths(y)), self.degrees)
        return np.square(values) / variances, variances

    def gram(self, y: Array, z: np.ndarray, mixture: Mixture) -> Array:
        """Of the rows that are likely to be zeros. Its lowest eigenvector is the next z."""
        squares, variances = self.squares(y, z)
        weights = (1 - mixture.chance_wide(squares)) * _trust(squares, mixture.narrow, self.degrees)
        y = scale_rows(y, np.sqrt(weights / variances))
        return y.T @ y


def refine(sample: Sample, view: View, z: np.ndarray, many: np.ndarray) -> Estimate:
    """The likeliest vector near z. All but the last step use only these `many` rows."""
    tall, transform = sample.tall, fetch(view.transform)
    sampled, to_basis = tall.take(sample.indices), sample.coefficients(transform)
    if view is sample.given:
        unit = float(peaks(product(sampled[:1, :], to_basis)))
        standard = _Standard(beside(to_basis / unit, sampled), None)
    else:
        standard = _Standard(beside(sample.padded(transform), sampled), sample.col_scales)
    few_y, many_y = standard.rows(sampled), standard.rows(tall.take(many))
    steps = int(np.clip(_REFINING_WORK / (many.size * z.size**2), 1, 6))
    for step in range(steps):
        mixture = Mixture.fit(standard.squares(few_y, z)[0], standard.degrees)
        if step < steps - 1 or many.size == tall.shape[0]:
            gram = standard.gram(many_y, z, mixture)
        else:
            gram = tall.total(_gram_of, standard, z, mixture)
        z = fetch(eigenpairs(gram)[1][:, 0])
    values, squares = tall.stacked(_values_and_squares, standard, z, to_basis @ z).T
    return Estimate(values, _wide_rows(squares, standard.degrees), to_basis @ z)


def _gram_of(raw: Array, standard: _Standard, z: np.ndarray, mixture: Mixture) -> Array:
    return standard.gram(standard.rows(raw), z, mixture)


def _values_and_squares(
    raw: Array, standard: _Standard, z: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    values = product(raw, coefficients)
    if standard.col_scales is None:
        # Nothing needs the rows' lengths, which saves a product with a matrix.
        squares = np.square(product(raw, product(standard.transform, z)))
    else:
        squares = standard.squares(standard.rows(raw), z)[0]
    return np.column_stack([values, squares])


def estimate_of(tall: Tall, coefficients: np.ndarray) -> Estimate:
    """Any vector, with the entries that stand out from its noise as its support."""
    values = tall.stacked(product, coefficients)
    squares = np.square(values / np.abs(values).max())
    return Estimate(values, _wide_rows(squares, _NEARLY_GAUSSIAN), coefficients)


def _wide_rows(squares: np.ndarray, degrees: int) -> np.ndarray:
    nonzero = np.flatnonzero(squares)
    mixture = Mixture.fit(squares[nonzero], degrees)
    is_wide = mixture.chance_wide(squares[nonzero]) > 0.5
    return nonzero[is_wide] if is_wide.any() else nonzero
