"""One low-rank problem, and how far a matrix is from solving it."""

from dataclasses import dataclass
from functools import cached_property

from ..._linalg.arrays import beside
from ..._linalg.spectral import Triplets
from ...check.recovery import SINGLE_LEVEL, doubtful_sizes
from ..task import Task
from .grids import GridMap
from .maps import Map
from .vectors import Vector, count_true, largest_size, length, total_size

# A line's scale is a low quantile of its residuals, so that over half of them may be corrupt.
_QUANTILE, _CUT = 0.4, 4
_SMALL_ENTRIES, _SMALL_COST = 2**14, 2**13


@dataclass(frozen=True)
class Fit:
    """A matrix, the measurements that count as clean for it, and its residual on those."""

    x: Triplets
    clean: Map
    residual: Vector
    scale: float
    """The root mean square of the clean measurements."""

    @property
    def rank(self) -> int:
        return self.x.values.size

    @cached_property
    def misfit(self) -> float:
        """The root mean square of the residual."""
        return _rms(self.residual, self.clean.count)

    @property
    def spare(self) -> int:
        """How many more clean measurements there are than parameters."""
        return self.clean.count - self.clean.freedom(self.rank)


@dataclass(frozen=True)
class Problem:
    """Minimise ‖X‖* given 𝒜X = b. With `lam`, an entry may go unfitted at that price."""

    map: Map
    b: Vector
    task: Task
    lam: float | None = None

    @property
    def level(self) -> float:
        return self.task.data.level

    @property
    def grid(self) -> GridMap:
        """The map of a problem with `lam`."""
        assert isinstance(self.map, GridMap)
        return self.map

    @property
    def is_tiny(self) -> bool:
        """Then every remedy is cheap, and statistics of the residual say little."""
        entries = self.map.shape[0] * self.map.shape[1]
        return entries <= _SMALL_ENTRIES and self.map.cost <= _SMALL_COST

    def residual(self, x: Triplets) -> Vector:
        residual = self.map.measure(x.u * -x.values, x.v)
        residual += self.b
        return residual

    def fit(self, x: Triplets) -> Fit:
        """Judge which measurements are clean by the sizes of the residuals in their lines."""
        residual = self.residual(x)
        if not self.lam:
            return Fit(x, self.map, residual, _rms(self.b, self.map.count))
        floor = self.level / 2 * _size(x)
        limits = (_CUT * side + floor for side in self.grid.line_quantiles(residual, _QUANTILE))
        return self._fit_within(x, residual, self.grid.within(residual, *limits))

    def settled(self, x: Triplets) -> Fit:
        """For a robust fit that has converged: clean is whatever it matches to rounding level."""
        residual = self.residual(x)
        sizes = abs(residual)
        sizes *= 1 / self.level
        within = (sizes <= 2 * _size(x)) | (sizes <= abs(self.b))
        # In float32 data, the smallest corruptions can be lost among the rounding errors.
        for _ in range(3 if self.level == SINGLE_LEVEL else 0):
            errors = self.grid.xp.where(within, residual, 0.0)
            limits = doubtful_sizes(x.u, x.v, largest_size(errors), length(errors))
            lost = self.grid.within(residual, *(beside(1.1 * side, errors) for side in limits))
            if not count_true(lost & ~within):
                break
            if length(self.grid.xp.where(lost, residual, 0.0)) > self.level * length(x.values):
                break  # Together they are more than rounding errors.
            within |= lost
        return self._fit_within(x, residual, within)

    def _fit_within(self, x: Triplets, residual: Vector, within: Vector) -> Fit:
        clean = self.grid.only(within)
        residual = clean.restricted(residual)
        return Fit(x, clean, residual, _size(x) or _rms(residual, clean.count))

    def is_exact(self, fit: Fit) -> bool:
        return fit.misfit <= self.level / 2 * fit.scale

    def objective(self, x: Triplets) -> float:
        unfitted = self.lam * total_size(self.residual(x)) if self.lam else 0.0
        return float(x.values.sum()) + unfitted


def _rms(values: Vector, count: int) -> float:
    return length(values) / max(1, count) ** 0.5


def _size(x: Triplets) -> float:
    return _rms(x.values, len(x.u) * len(x.v))
