"""Matches the columns of new rows to those that a result was fitted on."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..._core.inputs import Table
from ..._text import counted, printable
from ...check import InputError
from ...check.exports import Stored
from .weighting import FittedWeighting

_MOST_MISSING = 0.5


class MissingColumnsWarning(UserWarning):
    """New rows lack some of the columns that a result uses."""


@dataclass(frozen=True)
class Match:
    """For each fitted column, its place among the new ones, or -1; and what to tell the user."""

    places: np.ndarray
    note: str | None = None

    @property
    def present(self) -> np.ndarray:
        return self.places >= 0

    def aligned(self, chunk: Stored) -> Stored:
        """In the fitted columns, with zeros in those that are missing."""
        shape = chunk.shape[1], self.places.size
        if np.array_equal(self.places, np.arange(shape[0])):
            return chunk
        found = np.flatnonzero(self.present)
        return chunk @ sp.csr_array((np.ones(found.size), (self.places[found], found)), shape)


def match_columns(new: Table, names: list[str] | None, weighting: FittedWeighting) -> Match:
    """By name where both sides have names, and otherwise by position."""
    width, used = new.values.shape[1], weighting.scales != 0
    if names is None or new.col_names is None:
        if width != used.size:
            raise InputError(
                f"the new data has {counted(width, 'column')}, and the result is for "
                f"{used.size:,}; give the same columns in the same order, or name them in both"
            )
        return Match(np.arange(width))
    place_of = {key: place for place, key in enumerate(_numbered(new.col_names))}
    places = np.array([place_of.get(key, -1) for key in _numbered(names)])
    missing, total = np.flatnonzero(used & (places < 0)), int(used.sum())
    if not missing.size:
        return Match(places)
    lack = (
        f"the new data lacks {missing.size:,} of the {counted(total, 'column')} that the result "
        f"uses, such as {printable(names[missing[0]], 40)!r}"
    )
    # A few texts use few of the words, so it is the words that they do use that must be known.
    is_text = weighting.name == "tfidf"
    shared = total - missing.size
    if shared < (1 - _MOST_MISSING) * (min(total, width / 5) if is_text else total):
        raise InputError(
            f"{lack}. Its own have names like {printable(new.col_names[0], 40)!r}; check that both "
            "use the same kind of name, and have their samples in rows"
        )
    treatment = "count as zero" if is_text else "are taken at their fitted means"
    return Match(places, f"T{lack[1:]}. They {treatment}.")


def _numbered(names: list[str]) -> list[tuple[str, int]]:
    """Columns that share a name are matched in their order."""
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys
