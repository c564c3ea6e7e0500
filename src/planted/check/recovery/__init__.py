"""The theorems for pursuit, completion, low-rank recovery and robust PCA.

Each minimises a norm subject to linear measurements, or plus a penalty on their residual. The
proofs are in docs/recovery-theorems.md.
"""

from .claim import OUTLIER_RATIO, OUTLIER_STEP, SINGLE_LEVEL, Claim, Data, Finding
from .data import largest, made_dense, with_gaps
from .face import MAX_PROVED_RANK
from .low_rank import (
    check_completion,
    check_low_rank,
    check_robust_pca,
    doubtful_sizes,
    examine_low_rank,
    proved_corrupt,
)
from .measurements import Entries, Grid, Measurements, Sensors
from .pursuit import check_pursuit, examine_pursuit
from .system import ImplicitSystem, System, as_system, gram, relative_lengths

__all__ = [
    "MAX_PROVED_RANK",
    "OUTLIER_RATIO",
    "OUTLIER_STEP",
    "SINGLE_LEVEL",
    "Claim",
    "Data",
    "Entries",
    "Finding",
    "Grid",
    "ImplicitSystem",
    "Measurements",
    "Sensors",
    "System",
    "as_system",
    "check_completion",
    "check_low_rank",
    "check_pursuit",
    "check_robust_pca",
    "doubtful_sizes",
    "examine_low_rank",
    "examine_pursuit",
    "gram",
    "largest",
    "made_dense",
    "proved_corrupt",
    "relative_lengths",
    "with_gaps",
]
