"""The coherence of topics: the mean normalised pointwise mutual information of their words.

The score is Bouma's (2009), with the chance that a text has a word, or both of two words.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse as sp

from ..check.exports import Stored

LEADING_WORDS = 10


def coherences(counts: Stored, topics: Iterable[Sequence[int] | np.ndarray]) -> np.ndarray:
    """For each set of columns, a number from -1 to 1; or NaN if it has only one."""
    present = sp.csc_array(counts != 0, dtype=np.int64)
    return np.array([_mean_score(present[:, np.asarray(cols, np.intp)]) for cols in topics])


def _mean_score(present: sp.csc_array) -> float:
    texts, words = present.shape
    if words < 2:
        return np.nan
    chances, (first, second) = (present.T @ present).toarray() / texts, np.triu_indices(words, 1)
    both, apart = chances[first, second], chances[first, first] * chances[second, second]
    # Words that never meet score -1. Two that are in every text are independent, and score 0.
    scores, met = np.where(both == 0, -1.0, 0.0), (both > 0) & (both < 1)
    scores[met] = np.log(both[met] / apart[met]) / -np.log(both[met])
    return float(scores.mean())
