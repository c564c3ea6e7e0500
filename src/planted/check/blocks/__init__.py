"""The theorem for blocks: minimise ‖X‖* + θ‖X‖₁ subject to A•X ≥ 1. See docs/blocks-theorem.md."""

from ..lanczos_step import LanczosStep, Sums
from .background import Background, Factor
from .bounds import BLOCK_SECONDS, Bounds, check_witness
from .dual import Kernels, max_clipped_zeros
from .evidence import MAX_THETA, MIN_THETA, SIGN_NAMES, Solution, Witness
from .excess import MAX_BATCHES, Excess
from .kantorovich import Measured, measure, require_exact_optimum
from .missing import FILLED_WEIGHTINGS, Fill, Incomplete
from .residual import Residual
from .run import check_blocks, check_claim, failure_share
from .searched import Searched, first_duplicates, signature_weights
from .sparse_clip import SparseClip

__all__ = [
    "BLOCK_SECONDS",
    "FILLED_WEIGHTINGS",
    "MAX_BATCHES",
    "MAX_THETA",
    "MIN_THETA",
    "SIGN_NAMES",
    "Background",
    "Bounds",
    "Excess",
    "Factor",
    "Fill",
    "Incomplete",
    "Kernels",
    "LanczosStep",
    "Measured",
    "Residual",
    "Searched",
    "Solution",
    "SparseClip",
    "Sums",
    "Witness",
    "check_blocks",
    "check_claim",
    "check_witness",
    "failure_share",
    "first_duplicates",
    "max_clipped_zeros",
    "measure",
    "require_exact_optimum",
    "signature_weights",
]
