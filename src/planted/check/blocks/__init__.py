"""The theorem for blocks: minimise ‖X‖* + θ‖X‖₁ subject to A•X ≥ 1. See docs/blocks-theorem.md."""

from .bounds import Bounds, check_witness
from .dual import max_clipped_zeros
from .evidence import MAX_THETA, MIN_THETA, SIGN_NAMES, Solution, Witness
from .residual import Residual
from .run import check_blocks, check_claim, failure_share

__all__ = [
    "MAX_THETA",
    "MIN_THETA",
    "SIGN_NAMES",
    "Bounds",
    "Residual",
    "Solution",
    "Witness",
    "check_blocks",
    "check_claim",
    "check_witness",
    "failure_share",
    "max_clipped_zeros",
]
