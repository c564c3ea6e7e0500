"""The helpers that solvers and jobs share with the checker. No verdict depends on this file.

Outside `_data`, the rest of planted imports only the names here, in `check` itself, and in the
`__init__` of a problem's folder. The linter enforces that.
"""

from .chunks import DEFAULT_MEMORY, LEAST_MEMORY, ByRow, runs_between, submatrix
from .data import (
    Stored,
    check_pointers,
    entries,
    padded,
    rows_of,
    stack,
    unit_exponent,
    with_entries,
)
from .digest import digest
from .errors import MissingValues, Rejected, require
from .fields import Fields
from .norms import MatrixBall
from .precision import Precision
from .rounding import HUGE, gamma, norm_above
from .scale import median_size
from .verdict import relative_gap
from .weighting import (
    CLAIMED_WEIGHTINGS,
    FORMER_COUNTS,
    WEIGHTINGS,
    Weighted,
    apply_weighting,
    asked_name,
    claimed_name,
    column_offsets,
    distinct_shares,
    log_shares,
    rescale,
    scaled_log_shares,
)

__all__ = [
    "CLAIMED_WEIGHTINGS",
    "DEFAULT_MEMORY",
    "FORMER_COUNTS",
    "HUGE",
    "LEAST_MEMORY",
    "WEIGHTINGS",
    "ByRow",
    "Fields",
    "MatrixBall",
    "MissingValues",
    "Precision",
    "Rejected",
    "Stored",
    "Weighted",
    "apply_weighting",
    "asked_name",
    "check_pointers",
    "claimed_name",
    "column_offsets",
    "digest",
    "distinct_shares",
    "entries",
    "gamma",
    "log_shares",
    "median_size",
    "norm_above",
    "padded",
    "relative_gap",
    "require",
    "rescale",
    "rows_of",
    "runs_between",
    "scaled_log_shares",
    "stack",
    "submatrix",
    "unit_exponent",
    "with_entries",
]
