"""The theorems for pursuit, completion, low-rank recovery and robust PCA.

Each minimises a norm subject to linear measurements, or plus a penalty on their residual. The
proofs are in docs/recovery-theorems.md.
"""

from .low_rank import check_completion, check_low_rank, check_robust_pca
from .pursuit import check_pursuit

__all__ = ["check_completion", "check_low_rank", "check_pursuit", "check_robust_pca"]
