"""The termination test at any rank: near an approximate dual lies an exact one.

Its largest r singular values are exactly 1, and its singular vectors are close to the solution's.
This is Theorem 3 of docs/recovery-theorems.md, and the names follow that page.
"""

from dataclasses import dataclass

import numpy as np

from ..data import Stored
from ..errors import require
from ..rounding import above, below, gamma, norm_above
from .arithmetic import Split, least_root_below
from .measurements import Measurements

MAX_PROVED_RANK = 64
_LARGEST_DEFECT = 1e-6


@dataclass(frozen=True)
class Face:
    """Bounds on the exact dual and the exact optimum.

    Attributes:
        correction: The distance from the given y to the exact dual.
        dual_norm: The spectral norm of the given 𝒜*y.
        drift: ‖optimum - u diag(s) vᵀ‖_F over the largest of s.
        least: From below, ‖𝒜(USVᵀ)‖ over ‖S‖_F, for symmetric S.
    """

    correction: float
    dual_norm: float
    drift: float
    least: float


def exact_face(
    data: Measurements,
    u: np.ndarray,
    v: np.ndarray,
    dual: tuple[Stored, float],
    rest_norm: float,
    free: np.ndarray,
) -> Face:
    """Apply the theorem, given 𝒜*y with its error, and that ‖𝒜*y - uvᵀ‖₂ <= `rest_norm`.

    Only the entries of y marked `free` may be corrected.
    """
    rank = u.shape[1]
    require(rank <= MAX_PROVED_RANK, f"not proved: the rank is above {MAX_PROVED_RANK}")
    require(rest_norm < 1, "not proved: the dual is not below 1 away from the solution")
    left, right, matrix = Split.of(u), Split.of(v), Split.of(dual[0])
    defects = [side.T.defect(side, np.eye(rank)) for side in (left, right)]
    require(sum(defects) <= _LARGEST_DEFECT, "not proved: the factors are not orthonormal")
    eta = max(defects)
    defects = [matrix.defect(right, u), matrix.T.defect(left, v)]
    require(sum(defects) <= _LARGEST_DEFECT, "not proved: the dual does not match the factors")
    epsilon = above(max(defects) + 1.01 * dual[1] + 3.1 * eta)

    least = least_root_below(*_on_symmetric(*data.face_gram(u, v, free), rank))
    least = below(least - above(2.1 * eta * data.norm))
    require(least > 0, "not proved: the measurements do not determine the singular values")
    correction = above(2 * epsilon / least)
    change = above(data.norm * correction)
    room = below(1 - above(rest_norm + 2.1 * eta + change))
    coupling = above(epsilon + change)
    require(
        above(coupling * coupling) <= below(epsilon * room),
        "not proved: the dual is too far from an exact one",
    )
    turn = above(coupling / room)
    turning = above(turn * (2 + turn))
    require(above(data.norm * turning) < least, "not proved: the optimum may not be unique")
    return Face(correction, above(1 + change), above(turning + 2.1 * eta), least)


def _on_symmetric(gram: np.ndarray, error: float, rank: int) -> tuple[np.ndarray, float]:
    """A Gram matrix over all S, restricted to an orthonormal basis of the symmetric ones."""
    first, second = np.triu_indices(rank)
    upper, lower = first * rank + second, second * rank + first
    weights = np.where(first == second, 0.5, 0.5**0.5)
    folded = gram[upper] + gram[lower]
    restricted = (folded[:, upper] + folded[:, lower]) * weights * weights[:, None]
    # Only the lower triangle is read, which can cost a factor of the order in spectral norm.
    return restricted, above(first.size * (error + gamma(8) * norm_above(gram)))
