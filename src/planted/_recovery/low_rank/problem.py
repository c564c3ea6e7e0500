"""One low-rank problem, and how far a matrix is from solving it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._linalg.spectral import Triplets
from ...check.recovery.claim import SINGLE_LEVEL
from ...check.recovery.low_rank import doubtful_sizes
from ..task import Task
from .maps import GridMap, Map

# A line's scale is a low quantile of its residuals, so that over half of them may be corrupt.
_QUANTILE, _SCALE_SAMPLE, _CUT = 0.4, 128, 4


@dataclass(frozen=True)
class Fit:
    """A matrix, the measurements that count as clean for it, and its residual on those."""

    x: Triplets
    clean: Map
    residual: np.ndarray
    scale: float
    """The root mean square of the clean measurements."""

    @property
    def rank(self) -> int:
        return self.x.values.size

    @cached_property
    def misfit(self) -> float:
        """The root mean square of the residual."""
        return float(np.linalg.norm(self.residual)) / max(1, self.clean.count) ** 0.5

    @property
    def spare(self) -> int:
        """How many more clean measurements there are than parameters."""
        return self.clean.count - self.clean.freedom(self.rank)


@dataclass(frozen=True)
class Problem:
    """Minimise ‖X‖* given 𝒜X = b. With `lam`, an entry may go unfitted at that price."""

    map: Map
    b: np.ndarray
    task: Task
    lam: float | None = None

    @property
    def level(self) -> float:
        return self.task.data.level

    def residual(self, x: Triplets) -> np.ndarray:
        measured = self.map.measure(x.u * x.values, x.v)
        return np.subtract(self.b, measured, out=measured)

    def fit(self, x: Triplets) -> Fit:
        """Judge which measurements are clean by the sizes of the residuals in their lines."""
        residual = self.residual(x)
        if not self.lam:
            return Fit(x, self.map, residual, _rms(self.b, self.map.count))
        sizes = np.abs(residual.reshape(self.map.shape), dtype=np.float32)
        self._mark_missing(sizes)
        floor = self.level / 2 * _size(x)
        rows, cols = (_CUT * _line_scales(side) + np.float32(floor) for side in (sizes, sizes.T))
        sizes -= cols
        return self._fit_within(x, residual, sizes <= rows[:, None])

    def settled(self, x: Triplets) -> Fit:
        """For a robust fit that has converged: clean is whatever it matches to rounding level."""
        residual = self.residual(x)
        sizes = np.abs(residual)
        self._mark_missing(sizes)
        sizes *= 1 / self.level
        within = (sizes <= 2 * _size(x)) | (sizes <= np.abs(self.b))
        # In float32 data, the smallest corruptions can be lost among the rounding errors.
        for _ in range(3 if self.level == SINGLE_LEVEL else 0):
            places = np.flatnonzero(~within & (sizes >= 0))
            doubtful = 1.1 * doubtful_sizes(x.u, x.v, residual * within, places)
            within[places[np.abs(residual[places]) <= doubtful]] = True
        return self._fit_within(x, residual, within)

    def _mark_missing(self, sizes: np.ndarray) -> None:
        assert isinstance(self.map, GridMap)
        sizes.ravel()[self.map.holes] = np.nan

    def _fit_within(self, x: Triplets, residual: np.ndarray, within: np.ndarray) -> Fit:
        clean = GridMap(self.map.shape, np.flatnonzero(~within))
        residual = clean.restricted(residual)
        return Fit(x, clean, residual, _size(x) or _rms(residual, clean.count))

    def is_exact(self, fit: Fit) -> bool:
        return fit.misfit <= self.level / 2 * fit.scale

    def objective(self, x: Triplets) -> float:
        unfitted = self.lam * float(np.abs(self.residual(x)).sum()) if self.lam else 0.0
        return float(x.values.sum()) + unfitted


def _rms(values: np.ndarray, count: int) -> float:
    return float(np.linalg.norm(values)) / max(1, count) ** 0.5


def _size(x: Triplets) -> float:
    return _rms(x.values, len(x.u) * len(x.v))


def _line_scales(sizes: np.ndarray) -> np.ndarray:
    """The quantile of each row, from a sample of its entries. NaN is missing, and sorts last."""
    length = sizes.shape[1]
    if length > 2 * _SCALE_SAMPLE:
        # Multiples of the golden ratio spread evenly, and follow no period that the data may have.
        sizes = sizes[:, np.sort(np.arange(_SCALE_SAMPLE) * 0.6180339887 % 1 * length).astype(int)]
    ordered = np.array(sizes, order="C")
    ordered.sort()
    places = (_QUANTILE * np.count_nonzero(ordered >= 0, axis=1)).astype(int)
    return np.nan_to_num(ordered[np.arange(len(ordered)), places])
