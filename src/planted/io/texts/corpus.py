"""Texts with their names, and which columns of a table hold them."""

import re
from typing import NamedTuple

import numpy as np

from ...check import InputError
from ..files import listed, quoted
from ..options import TextOptions
from .vocabulary import UNSPACED_SCRIPTS

_UNSPACED_WORD = re.compile(f"[{UNSPACED_SCRIPTS}]{{2}}")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")


class Corpus(NamedTuple):
    names: list[str] | None
    texts: list[str]
    notes: list[str]


def text_place(headings: list[str], columns: list[list[str]], options: TextOptions) -> int:
    """The column that was asked for, or else the one with by far the most words."""
    if options.text_column is not None:
        return _place(options.text_column, headings)
    words = np.array([_words_in("".join(cells), bool(options.legacy)) for cells in columns])
    if len(columns) != 1 and not words.any():
        raise InputError(
            f"none of its columns ({listed(headings)}) holds texts of several words; give "
            "--text-column NAME"
        )
    rivals = np.flatnonzero(2 * words >= words.max())
    if len(rivals) > 1:
        names = listed([headings[j] for j in rivals])
        raise InputError(f"the texts could be in any of {names}; give --text-column NAME")
    return int(rivals[0])


def from_columns(
    headings: list[str],
    columns: list[list[str]],
    text: int,
    options: TextOptions,
    default_names: list[str] | None,
) -> Corpus:
    """The texts of column `text`, named by the column asked for or the first without repeats."""
    notes = [f"Texts are from column {quoted(headings[text])}."]

    def are_names(cells: list[str]) -> bool:
        is_measured = not options.legacy and _are_measurements(cells)
        return len(set(cells)) == len(columns[text]) and not is_measured

    if options.name_column is not None:
        name = _place(options.name_column, headings)
    elif distinct := [j for j, c in enumerate(columns) if j != text and are_names(c)]:
        name = min(distinct, key=lambda j: not headings[j])
    else:
        return Corpus(default_names, columns[text], notes)
    notes.append(f"Their names are from {quoted(headings[name])}.")
    return Corpus(columns[name], columns[text], notes)


def refuse_columns(options: TextOptions, what: str) -> None:
    if options.text_column or options.name_column:
        raise InputError(f"{what}, so it has no columns to choose from")


def _are_measurements(cells: list[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells)) and not all(map(str.isdecimal, cells))


def _words_in(text: str, legacy: bool) -> int:
    unspaced = 0 if legacy or text.isascii() else len(_UNSPACED_WORD.findall(text))
    return text.count(" ") + unspaced


def _place(name: str, headings: list[str]) -> int:
    if name not in headings:
        raise InputError(f"it has no column {name!r}; it has {listed(headings, 20)}")
    return headings.index(name)
