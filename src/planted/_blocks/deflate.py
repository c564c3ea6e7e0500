"""What is taken out of the matrix after a block is found."""

from dataclasses import dataclass, field

import numpy as np

from .._linalg.operators import padded
from ..check.blocks import Factor
from .matrix.interface import Matrix
from .polish import Pair, polish

_SAME_BLOCK = 0.8


@dataclass(frozen=True)
class Deflation:
    """The block's best rank-one fit w hᵀ, and whether to zero the block in place of subtracting.

    `removed` is how much that takes from the sum of the entries. Above a background, `factor` is
    what the fit adds to the residual.
    """

    w: np.ndarray
    h: np.ndarray
    cleared: bool = False
    removed: float = 0.0
    factor: Factor | None = None


@dataclass
class Residual:
    """The data, less the blocks that have been taken out. `nonnegative` data stays so."""

    matrix: Matrix
    nonnegative: bool
    deflations: list[Deflation] = field(default_factory=list)

    def take_out(self, deflations: list[Deflation]) -> None:
        """Catch up with these, which begin with those already taken out."""
        for deflation in deflations[len(self.deflations) :]:
            w, h = deflation.w, deflation.h
            if deflation.cleared:
                w, h = np.where(w > 0, 1e300, 0), np.sign(h)
            self.matrix = self.matrix.deflated(w, h, self.nonnegative)
            self.deflations.append(deflation)


def subtraction(residual: Residual, pair: Pair) -> Deflation:
    """Subtract the block's leading singular pair. s u vᵀ would leave half of the block behind."""
    return _deflation(residual, pair, None)


def clearing(residual: Residual, pair: Pair, mean: float) -> Deflation:
    """As `subtraction`, but zero a nonnegative block if that leaves its shape, above `mean`.

    A block of counts is mostly zeros, where a subtraction is lost to the clip at zero, so it would
    be found again. Release 0.1 did this by default, and `planted prove` replays its results.
    """
    return _deflation(residual, pair, mean)


def _deflation(residual: Residual, pair: Pair, clear_above: float | None) -> Deflation:
    matrix, start = residual.matrix, pair.v[pair.cols]
    if residual.nonnegative:
        block = matrix.restrict(pair.rows, pair.cols)
        fit = polish(block, 0.0, np.abs(start))
        u, v, total = np.abs(fit.u), np.abs(fit.v), _total(block)
        rest = block.deflated(fit.value * u, v, True)
        cleared = clear_above is not None and _survives(rest, u, v, fit.value, clear_above)
        removed = total if cleared else total - _total(rest)
    else:
        fit = polish(matrix.window(pair.rows, pair.cols), 0.0, start)
        u, v, cleared, removed = fit.u, fit.v, False, fit.value * fit.u.sum() * fit.v.sum()
    w, h = padded(fit.value * u, pair.rows, matrix.shape[0]), padded(v, pair.cols, matrix.shape[1])
    return Deflation(w, h, cleared, float(removed))


def _total(block: Matrix) -> float:
    return float(block.transposed_times(np.ones((block.shape[0], 1))).sum())


def _survives(rest: Matrix, u: np.ndarray, v: np.ndarray, strength: float, mean: float) -> bool:
    if not (u.all() and v.all()):
        return False
    images = rest.times(v[:, None])[:, 0], rest.transposed_times(u[:, None])[:, 0]
    left = float(u @ images[0])
    is_strong = left > max(mean * u.sum() * v.sum(), 1e-9 * strength)
    return bool(is_strong) and all(left > _SAME_BLOCK * np.linalg.norm(image) for image in images)
