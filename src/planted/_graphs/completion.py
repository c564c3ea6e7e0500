"""The witness for cliques and bicliques: a matrix that is 1 on the edges, with a low spectrum.

The other entries are free, and the shared excess search moves them. Near the threshold, hundreds of
eigenvalues are in excess, so each step takes a full decomposition. All of it is in float32, and
none of it is trusted.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from .._data.threads import serial_blas
from .._linalg.excess_search import Excess, least_excess
from .spectrum import Spectrum

_FIRST_MARGIN = 0.1
_STEEPER = 3

Sides = tuple[np.ndarray, np.ndarray]
"""The rows and the columns of a biclique. For a clique they are the same."""


@dataclass(frozen=True)
class Completions:
    """The matrices that are 1 where `free` is False.

    Each of the `pins` is a maximal biclique. The lines that cross it must sum to zero there,
    which makes it a singular pair, as it is in every witness of a tight relaxation.
    """

    free: np.ndarray
    symmetric: bool
    pins: Sequence[Sides] = ()

    def start(self) -> np.ndarray:
        """Free entries that cancel the edges on average, and exactly where they are pinned."""
        free = int(np.count_nonzero(self.free))
        fixed = self.free.size - free - sum(rows.size * cols.size for rows, cols in self.pins)
        return self._balanced(1 - self.free * np.float32(1 + fixed / max(free, 1)))

    def tangent(self, gradient: np.ndarray) -> np.ndarray:
        return self._balanced(gradient * self.free).ravel()

    def _balanced(self, matrix: np.ndarray) -> np.ndarray:
        # The sums of one pin share no entry. Those of two do, and take a few sweeps.
        for rows, cols in [*self.pins] * (1 if len(self.pins) < 2 else 8):
            for lines, free, across in ((matrix, self.free, cols), (matrix.T, self.free.T, rows)):
                movable = free[:, across]
                counts = np.maximum(movable.sum(axis=1, dtype=np.float32), 1)
                lines[:, across] -= movable * (lines[:, across].sum(axis=1) / counts)[:, None]
        return matrix

    def spectrum(self, matrix: np.ndarray) -> Spectrum:
        """The spectrum without the pinned pairs."""
        if self.pins:
            matrix = matrix.copy()
            for rows, cols in self.pins:
                matrix[np.ix_(rows, cols)] = 0
        return Spectrum.of(matrix, self.symmetric)


class Descent:
    """Lowers the top of one set's spectrum, and remembers the best matrix that it has met."""

    def __init__(self, completions: Completions, start: np.ndarray) -> None:
        self._completions, self._shape = completions, start.shape
        self._point = start.ravel()
        self._latest = self._point, completions.spectrum(start)
        self.best, self.floor = self._latest[1], 0.0

    @property
    def matrix(self) -> np.ndarray:
        return self._point.reshape(self._shape)

    def reach(self, goal: float, steps: Iterator[int]) -> bool:
        """Try for a top below `goal`, until that looks out of reach."""
        self._search(lambda level: goal * level, lambda: goal, lambda: self.floor > goal, steps)
        return self.best.top < goal

    def minimise(self, settled: Callable[[], bool], steps: Iterator[int]) -> None:
        """Aim a little below the best top. Aim anew on getting halfway, and closer on stalling."""
        margin, previous, aim = _FIRST_MARGIN, 0.0, 0.0

        def next_aim(level: float) -> float:
            nonlocal margin, previous, aim
            margin *= min((1 - level) / (1 - previous), 1) if previous else 1
            previous, aim = level, self.best.top * (1 - margin)
            return aim

        def halfway() -> float:
            return aim * (1 + margin / 2)

        while not settled():
            top = self.best.top
            self._search(next_aim, halfway, settled, steps)
            if not self.best.top < min(top, halfway()):
                return

    def _search(
        self,
        aim_for: Callable[[float], float],
        goal: Callable[[], float],
        hopeless: Callable[[], bool],
        steps: Iterator[int],
    ) -> None:
        """The shared search raises its level when it stalls, and `floor` is taken at that point."""
        aims: dict[float, float] = {}

        def excess(point: np.ndarray, level: float) -> Excess:
            if point is not self._latest[0]:
                self._latest = point, self._completions.spectrum(point.reshape(self._shape))
            spectrum = self._latest[1]
            if spectrum.top < self.best.top:
                self._point, self.best = point, spectrum
            if level not in aims:
                if aims:
                    self.floor = spectrum.floor(aims[max(aims)])
                aims[level] = aim_for(level)
            rho = aims[level]
            return Excess(
                spectrum.top / goal(), spectrum.penalty(rho), lambda: spectrum.excess(rho)
            )

        self._latest = self._point, self.best
        allowed = takewhile(lambda _: not hopeless(), steps)
        # NumPy and SciPy may each bring a BLAS, and their threads would take turns to spin.
        with serial_blas():
            least_excess(self._point, excess, self._slope, allowed)

    def _slope(self, gradient: np.ndarray) -> np.ndarray:
        # The search's first step assumes that the penalty can reach zero, and overshoots where it
        # cannot. A steeper slope shortens that step, and leaves the later ones as they are.
        return _STEEPER * self._completions.tangent(gradient)
