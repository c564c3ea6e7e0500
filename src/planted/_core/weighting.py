"""Weights a matrix with the checker's code, so that both sides work on the same numbers."""

import numpy as np

from ..check import Chunks, InputError
from ..check.exports import FORMER_COUNTS, WEIGHTINGS, Rejected, Stored, Weighted, apply_weighting
from .inputs import as_choice


def weigh(matrix: Stored | Chunks, name: str | None) -> Weighted:
    if name != FORMER_COUNTS:  # for results of release 0.1 that are proved later
        as_choice("weighting", name, WEIGHTINGS)
    try:
        with np.errstate(all="ignore"):
            return apply_weighting(matrix, name)
    except Rejected as cause:
        raise InputError(
            f"cannot apply {name}: {cause}. Leave the weighting out if the data is already "
            "prepared, and rescale data that is extremely large or small"
        ) from cause
