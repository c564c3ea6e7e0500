"""How far below a block's value a witness must be, for the checker to prove the block exact.

It is a forecast, which spares norm tests that could only end in a bound. Nothing trusts it.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from ..._core.referee import checked
from ...check import blocks as theorem
from ...check.exports import MatrixBall, gamma

_ROOMS = np.geomspace(4e-6, 0.3, 40).tolist()
_USUAL_SIZE = 100  # A witness's nuclear norm over the block's value, which sets its rounding.


def least_room(residual: theorem.Residual, solution: theorem.Solution, value: float) -> float:
    """The least 1 - ‖W‖ / value that would do, or infinity if no witness can prove the block."""
    nothing = [np.empty((side, 0)) for side in residual.shape]
    witness = theorem.Witness(solution.theta * value, True, value, nothing[0], nothing[1])
    terms = 256 + max(2 * math.isqrt(solution.rows.size), solution.cols.size // 16)
    error = gamma(terms) * min(_USUAL_SIZE, *residual.shape) * value
    ideal = MatrixBall(sp.csr_array(residual.shape), nothing[0], nothing[1], error)

    def measure() -> theorem.Measured:
        products = residual.products(solution.u, solution.v)
        return theorem.measure(solution, witness, ideal, *products, residual.largest)

    if (measured := checked(measure)) is None:
        return math.inf

    def is_enough(room: float) -> bool:
        theorem.require_exact_optimum(
            replace(measured, second=1 - room, block_second=theorem.BLOCK_SECONDS[0])
        )
        return True

    return next((room for room in _ROOMS if checked(partial(is_enough, room))), math.inf)
