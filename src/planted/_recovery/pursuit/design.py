"""The sensing matrix as the searches see it."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from ..._data.threads import serial_blas
from ...check.exports import HUGE, Stored
from ...check.recovery import ImplicitSystem, System, gram
from .rough import Products, Rough, RoughCopy

_BRIEF_ENTRIES = 2**17, 2**23
_NORM_PROBES = 32
# Covers our own estimate's error, and what the checker's few probes lose.
_OPERATOR_NORM_ROOM = 400


class Design:
    """An explicit matrix.

    Attributes:
        lengths: The columns' norms, with 1 in place of zero.
        typical_length: Their root mean square, or 1 if that is zero.
        norm_bound: What a certificate states about the longest.
    """

    def __init__(self, system: System, copy: RoughCopy) -> None:
        self.system, self.b, self.shape, self._copy = system, system.b, system.shape, copy
        norms = self._norms()
        self.norm_bound = max(self._norm_bound(norms), 1 / HUGE)
        self.typical_length = float(np.sqrt(np.mean(norms**2))) or 1.0
        self.lengths = np.where(norms > 1e-30 * self.typical_length + 1e-80, norms, 1.0)
        self.tolerance = system.level / 2 * float(np.linalg.norm(self.b))
        self._pool = None if sp.issparse(system.matrix) else _Pool(system)

    def _norms(self) -> np.ndarray:
        return self.system.column_norms

    def _norm_bound(self, norms: np.ndarray) -> float:
        return 2 * float(norms.max())

    @cached_property
    def rough(self) -> Rough:
        return self._copy.of(self.system.matrix, self.lengths)

    def brief_work(self) -> AbstractContextManager[None]:
        """For a search or a check of milliseconds, in which BLAS threads cost more than they do."""
        brief = _BRIEF_ENTRIES[0] <= self.shape[0] * self.shape[1] <= _BRIEF_ENTRIES[1]
        return serial_blas() if brief else nullcontext()

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.system.matrix @ x

    def columns(self, support: np.ndarray) -> tuple[Stored, np.ndarray]:
        """Those columns, and their Gram matrix."""
        if self._pool is not None:
            return self._pool.columns(support)
        columns = self.system.columns(support)
        return columns, gram(columns)


class _Pool:
    """The dense columns met so far, with their products. Supports change little between steps."""

    def __init__(self, system: System) -> None:
        self.system, self.count = system, 0
        self.places = np.full(system.shape[1], -1)
        self.rows, self.gram = np.empty((0, system.shape[0])), np.empty((0, 0))

    def columns(self, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.count + np.count_nonzero(self.places[support] < 0) > len(self.rows):
            self._keep_only(support)
        new = support[self.places[support] < 0]
        old, self.count = self.count, self.count + new.size
        self.places[new] = np.arange(old, self.count)
        added, all_ = slice(old, self.count), slice(self.count)
        self.rows[added] = self.system.columns(new).T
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


class ImplicitDesign(Design):
    """An operator, whose columns' lengths are estimated from random products."""

    system: ImplicitSystem

    def __init__(self, system: ImplicitSystem, copy: RoughCopy, rng: np.random.Generator) -> None:
        probes = rng.standard_normal((_NORM_PROBES, system.shape[0]))
        self._estimates = np.sqrt(sum(system.correlations(g) ** 2 for g in probes) / _NORM_PROBES)
        super().__init__(system, copy)

    def _norms(self) -> np.ndarray:
        # Most of the spread among nearly equal estimates is their own error.
        typical = np.sqrt(np.mean(self._estimates**2))
        return np.where(np.abs(self._estimates - typical) < typical / 2, typical, self._estimates)

    def _norm_bound(self, norms: np.ndarray) -> float:
        return _OPERATOR_NORM_ROOM * float(self._estimates.max())

    def times(self, x: np.ndarray) -> np.ndarray:
        return self.system.times(x)

    @cached_property
    def rough(self) -> Rough:
        return Products(self.system.times, self.system.correlations)


def design_of(system: System, copy: RoughCopy, rng: np.random.Generator) -> Design:
    if isinstance(system, ImplicitSystem):
        return ImplicitDesign(system, copy, rng)
    return Design(system, copy)
