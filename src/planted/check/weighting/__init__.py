"""Weightings, rebuilt from a certificate's tables with multiplications alone.

`log` differs in the last bit between machines, so the tables are stored. The checker confirms that
they match the weighting's definition to rounding, and the claim is about the matrix that they give.
"""

from .columns import column_moments, column_offsets
from .definitions import (
    CLAIMED_WEIGHTINGS,
    FORMER_COUNTS,
    WEIGHTINGS,
    Weighted,
    apply_weighting,
    asked_name,
    claimed_name,
)
from .entrywise import distinct_shares, log_shares, rescale, scaled_log_shares
from .tables import tolerance

__all__ = [
    "CLAIMED_WEIGHTINGS",
    "FORMER_COUNTS",
    "WEIGHTINGS",
    "Weighted",
    "apply_weighting",
    "asked_name",
    "claimed_name",
    "column_moments",
    "column_offsets",
    "distinct_shares",
    "log_shares",
    "rescale",
    "scaled_log_shares",
    "tolerance",
]
