"""What is taken out of the matrix after a block is found."""

from dataclasses import dataclass

import numpy as np

from .._linalg.matrix import Matrix
from .._linalg.operators import padded
from .polish import Pair, polish

_SAME_BLOCK = 0.8


@dataclass(frozen=True)
class Deflation:
    """The block's best rank-one fit w hᵀ, and whether to zero the block in place of subtracting."""

    w: np.ndarray
    h: np.ndarray
    cleared: bool

    def apply(self, matrix: Matrix, nonnegative: bool) -> Matrix:
        if self.cleared:
            return matrix.deflated(np.where(self.w > 0, 1e300, 0), np.sign(self.h), True)
        return matrix.deflated(self.w, self.h, nonnegative)


def deflation(
    matrix: Matrix, pair: Pair, nonnegative: bool, clear_above: float | None
) -> Deflation:
    """Fit the block by its leading singular pair; subtracting s u vᵀ would leave half behind.

    A block of counts is mostly zeros, where a subtraction is lost to the clip at zero, so it would
    be found again. It is cleared if what is left has its shape and a mean over `clear_above`.
    """
    may_clear = nonnegative and clear_above is not None
    block = matrix.restrict(pair.rows, pair.cols) if may_clear else None
    start = pair.v[pair.cols]
    fit = polish(
        block or matrix.window(pair.rows, pair.cols), 0.0, np.abs(start) if nonnegative else start
    )
    u, v = (np.abs(fit.u), np.abs(fit.v)) if nonnegative else (fit.u, fit.v)
    cleared = False
    if block and clear_above is not None and u.all() and v.all():
        rest = block.deflated(fit.value * u, v, True)
        images = rest.times(v[:, None])[:, 0], rest.transposed_times(u[:, None])[:, 0]
        left = float(u @ images[0])
        cleared = left > max(clear_above * u.sum() * v.sum(), 1e-9 * fit.value) and all(
            left > _SAME_BLOCK * np.linalg.norm(image) for image in images
        )
    w, h = padded(fit.value * u, pair.rows, matrix.shape[0]), padded(v, pair.cols, matrix.shape[1])
    return Deflation(w, h, bool(cleared))
