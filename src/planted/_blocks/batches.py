"""Says when a batch cannot be told from a finding."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from .choose import Choice
from .rules.automatic.prepare import AboveBackground

# A batch is in a block if it has this share of the rows that its size would give it.
_FAIR_SHARE = 0.2


def warn_if_confounded(batch: ArrayLike, excess: AboveBackground, choices: list[Choice]) -> None:
    """Only a block that two batches share shows that they hold the same kinds of row."""
    labels = np.asarray(batch).astype(str)[excess.checked.searched.rows]
    names, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    shares_a_block = np.zeros(names.size, bool)
    for rows in (choice.pair.rows for choice in choices if not choice.background):
        counts = np.bincount(numbers[rows], minlength=names.size)
        present = counts >= _FAIR_SHARE * rows.size * sizes / labels.size
        shares_a_block |= present & (present.sum() > 1)
    if names.size > 1 and (alone := names[~shares_a_block].tolist()):
        warnings.warn(
            f"{len(alone)} of {names.size} batches, such as {alone[0]!r}, share no block with "
            "another. If such a batch holds its own kind of row, that was removed as a batch "
            "effect: the two cannot be told apart",
            stacklevel=3,
        )
