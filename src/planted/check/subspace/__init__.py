"""The theorem for the sparsest vector in a subspace. See docs/sparse-vector-theorem.md."""

from .frame import (
    MAX_PAIRED_ROWS,
    Frame,
    coherence_support,
    every_subset_is_light,
    lifted,
    quartic_support,
)
from .nearby import CONTRAST
from .proof import Proof, check_subspace
from .rows import (
    HELD_ENTRIES,
    LEAST_COLUMN_PEAK,
    MAX_COLUMN_SCALE,
    TINY_ROW,
    chunks_with,
    dense_rows,
    picks,
    pieces,
    precision,
    rounding_level,
    unit_scales,
)

__all__ = [
    "CONTRAST",
    "HELD_ENTRIES",
    "LEAST_COLUMN_PEAK",
    "MAX_COLUMN_SCALE",
    "MAX_PAIRED_ROWS",
    "TINY_ROW",
    "Frame",
    "Proof",
    "check_subspace",
    "chunks_with",
    "coherence_support",
    "dense_rows",
    "every_subset_is_light",
    "lifted",
    "picks",
    "pieces",
    "precision",
    "quartic_support",
    "rounding_level",
    "unit_scales",
]
