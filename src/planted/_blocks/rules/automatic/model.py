"""Which background to fit to a matrix that has no weighting: the simplest that it needs.

A richer one than that would take a large block for the effects of its rows and columns.
"""

import numpy as np
from scipy.special import ndtri

from ....check import Chunks
from . import tuning

_TERMS = 4
_CHANCE_DEVIATIONS = 3


def background_model(matrix: Chunks, gaps: np.ndarray | None = None) -> str:
    """One of the checker's `MODELS`. Additive effects are tested as by Tukey (1949)."""
    # A column's fills share its mean, so they would make its halves agree.
    if gaps is not None and background_model(_levelled(matrix, gaps)) == "level":
        return "level"
    rows, cols = matrix.shape
    of_rows, of_cols = matrix.times(np.ones(cols)), matrix.transposed_times(np.ones(rows))
    row_effects, col_effects = of_rows - of_rows.mean(), of_cols - of_cols.mean()
    light, interaction = matrix.times(np.column_stack([_lighter_half(of_cols), col_effects])).T
    has_rows = _agree(light, of_rows - light)
    light, across = matrix.transposed_times(
        np.column_stack([_lighter_half(of_rows), row_effects])
    ).T
    has_cols = _agree(light, of_cols - light)
    if matrix.survey.least < 0:
        # Blocks of both signs reach into both halves, but only an effect shows in nearly all lines.
        has_rows &= bool(np.mean(across > 0) > 0.9)
        has_cols &= bool(np.mean(interaction > 0) > 0.9)
    if has_rows and has_cols and matrix.survey.least >= 0:
        predicted = (row_effects @ row_effects) * (col_effects @ col_effects) / of_rows.sum()
        if predicted / 2 < row_effects @ interaction < 2 * predicted:
            return "proportional"
    return "additive" if has_rows or has_cols else "level"


def trends_of(totals: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the cubics in the totals' normal scores, as rows."""
    rounded = np.ldexp(totals, -np.frexp(np.abs(totals).max())[1]).astype(np.float32)
    ranks = np.searchsorted(np.sort(rounded), rounded)
    powers = np.vander(ndtri((ranks + 0.5) / ranks.size), _TERMS)
    basis, sizes, _ = np.linalg.svd(powers, full_matrices=False)
    return basis.T[sizes > 1e-10 * sizes[0]]


def explained_share(scores: np.ndarray, trends: np.ndarray) -> float:
    """The adjusted R² of the scores, for these trends."""
    if scores.size <= 2 * _TERMS or not scores.var():
        return 0.0
    rest = scores - (trends @ scores) @ trends
    return float(1 - rest.var(ddof=_TERMS) / scores.var(ddof=1))


def _levelled(matrix: Chunks, gaps: np.ndarray) -> Chunks:
    """With the mean of all the observations in each gap."""
    values = matrix.to_memory()
    values = values if isinstance(values, np.ndarray) else values.toarray()
    return Chunks.whole(np.where(gaps, values.mean(where=~gaps), values))


def _lighter_half(totals: np.ndarray) -> np.ndarray:
    """A high block's lines are in the other half, so it cannot make the halves agree."""
    half = np.zeros(totals.size)
    half[np.argsort(totals.astype(np.float32), kind="stable")[: totals.size // 2]] = 1
    return half


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the lines that are high in one half of the matrix are high in the other."""
    first, second = first - first.mean(), second - second.mean()
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    least = max(tuning.EFFECT_CORRELATION, _CHANCE_DEVIATIONS / first.size**0.5)
    return bool(first @ second > least * lengths)
