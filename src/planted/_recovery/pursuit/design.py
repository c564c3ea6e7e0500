"""The sensing matrix as the searches see it: as given, less its means, or with equal columns."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._data.threads import serial_blas
from ...check.exports import HUGE, Stored
from ...check.recovery import ImplicitSystem, System, gram, relative_lengths
from .rough import Products, Rough, RoughCopy

_BRIEF_ENTRIES = 2**17, 2**23
_NORM_PROBES = 32
# Covers our own estimate's error, and what the checker's few probes lose.
_OPERATOR_NORM_ROOM = 400


class Design:
    """A matrix or an operator, with its measurements. With an intercept, both are `centred`.

    Attributes:
        lengths: The columns' norms, with a positive number in place of zero.
        typical_length: Their root mean square.
        norm_bound: What a certificate states about the longest.
        freedom: The measurements, less one for an intercept.
        matrix_free: Whether it is an operator so large that its columns are best not formed.
        weights: What the columns have been divided by, if they are `Standardised`.
    """

    weights: np.ndarray | None = None

    def __init__(
        self, system: System, copy: RoughCopy, centred: bool, rng: np.random.Generator
    ) -> None:
        self.system, self.shape, self.centred, self._copy = system, system.shape, centred, copy
        self.b, self.freedom = _less_mean(system.b, centred), system.shape[0] - centred
        self.tolerance = system.level / 2 * float(np.linalg.norm(system.b))
        self.matrix_free = not system.has_lengths
        if isinstance(system, ImplicitSystem):
            estimates = _estimated_lengths(system, rng)
            bound, self.lengths = _OPERATOR_NORM_ROOM * estimates.max(), _evened(estimates)
        else:
            bound, self.lengths = 2 * system.column_norms.max(), system.lengths(centred)
        self.norm_bound = max(float(bound), 1 / HUGE)
        self.typical_length = float(np.sqrt(np.mean(self.lengths**2)))
        self.fetch: Callable[[np.ndarray], Stored] = partial(_columns, system, centred)
        is_sparse = sp.issparse(system.matrix) and not centred
        self._pool = None if is_sparse else _Pool(self.shape, self.fetch)

    @cached_property
    def rough(self) -> Rough:
        # A column's mean would take up the few digits of a copy.
        if self.centred or isinstance(self.system, ImplicitSystem):
            return _precise(self.system, self.centred)
        return self._copy.of(self.system.matrix, self.lengths)

    @cached_property
    def precise(self) -> Rough:
        return _precise(self.system, self.centred)

    def brief_work(self) -> AbstractContextManager[None]:
        """For a search or a check of milliseconds, in which BLAS threads cost more than they do."""
        brief = _BRIEF_ENTRIES[0] <= self.shape[0] * self.shape[1] <= _BRIEF_ENTRIES[1]
        return serial_blas() if brief else nullcontext()

    def columns(self, support: np.ndarray) -> tuple[Stored, np.ndarray]:
        """Those columns, and their Gram matrix, which `fetch` leaves out."""
        if self._pool is not None:
            return self._pool.columns(support)
        columns = self.fetch(support)
        return columns, gram(columns)

    def as_given(self, x: np.ndarray) -> np.ndarray:
        """A solution for these columns, as one for the system's own."""
        return x if self.weights is None else x / self.weights

    def intercept(self, x: np.ndarray) -> float:
        """The best for a solution that is `as_given`."""
        return float(np.mean(self.system.b - _times(self.system, x))) if self.centred else 0.0


class Standardised(Design):
    """Another design with columns of one length, so that its lasso does not depend on units."""

    def __init__(self, design: Design) -> None:
        vars(self).update(vars(design))
        lengths = design.system.lengths(design.centred)
        self.weights = weights = relative_lengths(lengths)
        self.typical_length = float(lengths[0] / weights[0])
        self.lengths = np.full(lengths.size, self.typical_length)
        self.rough, self.precise = (_divided(p, weights) for p in (design.rough, design.precise))
        self.fetch = lambda support: _scaled(design.fetch(support), 1 / weights[support])
        self._pool = design._pool and _Pool(self.shape, self.fetch)


class _Pool:
    """The dense columns met so far, with their products. Supports change little between steps."""

    def __init__(self, shape: tuple[int, int], fetch: Callable[[np.ndarray], Any]) -> None:
        self.fetch, self.count = fetch, 0
        self.places = np.full(shape[1], -1)
        self.rows, self.gram = np.empty((0, shape[0])), np.empty((0, 0))

    def columns(self, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.count + np.count_nonzero(self.places[support] < 0) > len(self.rows):
            self._keep_only(support)
        new = support[self.places[support] < 0]
        old, self.count = self.count, self.count + new.size
        self.places[new] = np.arange(old, self.count)
        added, all_ = slice(old, self.count), slice(self.count)
        self.rows[added] = self.fetch(new).T
        self.gram[added, added] = self.rows[added] @ self.rows[added].T
        self.gram[added, :old] = self.rows[added] @ self.rows[:old].T
        self.gram[all_, added] = self.gram[added, all_].T
        at = self.places[support]
        return self.rows[at].T, self.gram[at].take(at, axis=1)

    def _keep_only(self, support: np.ndarray) -> None:
        kept, room = support[self.places[support] >= 0], 64 + 3 * support.size // 2
        at, self.count = self.places[kept], kept.size
        rows, products = np.empty((room, self.rows.shape[1])), np.empty((room, room))
        rows[: at.size], products[: at.size, : at.size] = self.rows[at], self.gram[np.ix_(at, at)]
        self.rows, self.gram = rows, products
        self.places.fill(-1)
        self.places[kept] = np.arange(kept.size)


def _less_mean(values: Any, centred: bool) -> Any:
    return values - values.mean(axis=0) if centred else values


def _columns(system: System, centred: bool, support: np.ndarray) -> Stored:
    columns = system.columns(support)
    if centred and not isinstance(columns, np.ndarray):
        columns = columns.toarray()
    return _less_mean(columns, centred)


def _scaled(columns: Stored, factors: np.ndarray) -> Stored:
    is_dense = isinstance(columns, np.ndarray)
    return columns * factors if is_dense else columns @ sp.diags_array(factors)


def _times(system: System, x: np.ndarray) -> np.ndarray:
    return system.times(x) if isinstance(system, ImplicitSystem) else system.matrix @ x


def _precise(system: System, centred: bool) -> Rough:
    return Products(
        lambda x: _less_mean(_times(system, x), centred),
        lambda y: system.correlations(_less_mean(y, centred)),
    )


def _divided(products: Rough, weights: np.ndarray) -> Rough:
    return Products(
        lambda x: products.times(x / weights), lambda y: products.correlations(y) / weights
    )


def _estimated_lengths(system: System, rng: np.random.Generator) -> np.ndarray:
    probes = (rng.standard_normal(system.shape[0]) for _ in range(_NORM_PROBES))
    return np.sqrt(sum(system.correlations(probe) ** 2 for probe in probes) / _NORM_PROBES)


def _evened(estimates: np.ndarray) -> np.ndarray:
    """Most of the spread among nearly equal estimates is their own error."""
    typical = float(np.sqrt(np.mean(estimates**2))) or 1.0
    differs = (np.abs(estimates - typical) > typical / 2) & (estimates > 1e-30 * typical)
    return np.where(differs, estimates, typical)
