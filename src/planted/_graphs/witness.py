"""From a clique or a biclique to the best matrix witness that the effort allows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from .._core.effort import Effort
from .._core.progress import ProgressCallback
from .._core.referee import Ruling
from .completion import Completions, Descent, Sides
from .spectrum import Spectrum, usual_steps
from .steps import reported

SUGGESTIONS = 8
"""After a failed proof, this many of the witness's leading vectors each suggest an answer."""

# Covers the error of a top that was computed in float32.
_SAFETY = 1 + 1e-5
_ROUGH_TOLERANCE = 1e-3
# The floor is taken at a stall, short of the minimum, and comes out a little too high.
_FLOOR_SHADE = 0.995
_CLOSE = 0.98


@dataclass(frozen=True)
class MatrixWitness:
    """The search for one answer's matrix witness.

    Attributes:
        completions: The candidate witnesses, with the answer pinned if it is among their edges.
        size: The answer's objective.
        submit: Gives a matrix to the checker, with the bound that it should give.
    """

    completions: Completions
    size: int
    submit: Callable[[np.ndarray, int], Ruling | None]

    def try_start(self) -> None:
        """The checker's one factorisation is cheaper than any estimate of its verdict."""
        self.submit(self.completions.start(), self.size)

    def run(self, effort: Effort, progress: ProgressCallback) -> Spectrum | None:
        """Look for a proof, then for a bound. Without a proof, returns what stood in the way."""
        pinned, loose = self.completions, replace(self.completions, pins=())
        usual = usual_steps(pinned.free.shape)
        matrix = pinned.start()
        if not usual:
            # If Lanczos fails, the bound from colouring or from degrees stands.
            with suppress(ArpackError):
                self.submit(matrix, self._bound(self._rough_top(matrix)))
            return None

        goal = (self.size + 1) ** (1 if pinned.symmetric else 0.5) / _SAFETY
        if pinned.pins:
            descent, steps = Descent(pinned, matrix), reported("proving", usual, effort, progress)
            if descent.reach(goal, steps) and self.submit(descent.matrix, self.size):
                return None
            matrix = descent.matrix

        descent, steps = Descent(loose, matrix), reported("bounding", usual, effort, progress)
        descent.minimise(lambda: self._settled(descent.floor, descent.best.top), steps)
        self.submit(descent.matrix, self._bound(descent.best.top))
        return descent.best

    def _settled(self, floor: float, top: float) -> bool:
        """Whether the bound is a proof, or could improve only a little and not to one."""
        least, bound = self._bound(_FLOOR_SHADE * floor), self._bound(top)
        return bound <= self.size or (least > self.size and least >= _CLOSE * bound)

    def _bound(self, top: float) -> int:
        return int((top * _SAFETY) ** (1 if self.completions.symmetric else 2))

    def _rough_top(self, matrix: np.ndarray) -> float:
        """A guess from above at the top of a matrix that is too large to decompose."""
        symmetric, side = self.completions.symmetric, matrix.shape[1]
        operator = LinearOperator(
            (side, side),
            lambda x: matrix @ x if symmetric else matrix.T @ (matrix @ x),
            dtype=matrix.dtype,
        )
        start = np.random.default_rng(0).standard_normal(side, np.float32)
        top = eigsh(operator, 1, which="LA", v0=start, tol=_ROUGH_TOLERANCE)[0][0]
        return float(top * (1 + 4 * _ROUGH_TOLERANCE)) ** (1 if symmetric else 0.5)


def located(answers: Sequence[Sides], rows: np.ndarray, cols: np.ndarray) -> list[Sides]:
    """The answers that lie wholly among these sorted rows and columns, by their places there."""
    return [
        (np.searchsorted(rows, own_rows), np.searchsorted(cols, own_cols))
        for own_rows, own_cols in answers
        if np.isin(own_rows, rows).all() and np.isin(own_cols, cols).all()
    ]


def upright(vector: np.ndarray) -> np.ndarray:
    """An eigenvector or a singular vector, with the sign that makes its largest entry positive."""
    return vector * np.sign(vector[np.abs(vector).argmax()])
