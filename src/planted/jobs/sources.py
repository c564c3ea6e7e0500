"""Input files: reading one, recording how it was read, and reading it again in the same way."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import io
from .._core.inputs import Table, as_choice
from .._data.graphs import has_same_nodes
from .._text import counted
from ..check import InputError
from ..io.files import listed
from ..io.options import ReadOptions, TextOptions
from ..io.read import format_of
from .placement import Placement

LABEL_FILES = {"row_labels": "row_names", "col_labels": "col_names"}
RULES = "0.2"
"""The release that last changed how a file is read. Release 0.1 recorded none."""


@dataclass(frozen=True)
class Source:
    """A file and how to read it."""

    path: Path
    options: ReadOptions | TextOptions

    @property
    def name(self) -> str:
        return self.path.absolute().name

    def read(self, placement: Placement) -> Table:
        if isinstance(self.options, TextOptions):
            return io.read_texts(self.path, **asdict(self.options))
        return placement.read_matrix(self.path, asdict(self.options))

    def record(self, table: Table) -> dict[str, Any]:
        """Its entry in result.json. Folders are left out: results are sent to other people."""
        options = {
            field.name: Path(value).name if field.name in LABEL_FILES else value
            for field in fields(self.options)
            if (value := getattr(self.options, field.name)) != field.default
        }
        return {
            "name": self.name,
            "reader": "texts" if isinstance(self.options, TextOptions) else "matrix",
            "rules": RULES,
            "options": options,
            "shape": list(table.values.shape),
            "notes": table.notes,
        }


def replayed_options(path: Path, entry: dict[str, Any]) -> dict[str, Any]:
    """The options of an entry in result.json that apply to `path`, which may have another format.

    A saved result never chooses which files are opened, so its label files are left out.
    """
    options, has_texts = entry["options"], entry["reader"] == "texts"
    if not has_texts and entry["reader"] != "matrix":
        raise InputError(f"result.json names the reader {entry['reader']!r}; upgrade planted")
    known = [field.name for field in fields(TextOptions if has_texts else ReadOptions)]
    for name in options:
        as_choice("an option in result.json", name, known)
    if has_texts:
        if not isinstance(options.get("stop_words", ""), str):  # A verdict could not spell it.
            raise InputError("stop_words in result.json must be one string")
        return options
    return {
        name: value
        for name, value in options.items()
        if name not in LABEL_FILES and format_of(path).accepts(name)
    }


def read_again(path: Path, entry: dict[str, Any], placement: Placement, **labels: str) -> Table:
    """Read `path` as its entry in result.json says, with any label files that the user gave."""
    options: dict[str, Any] = replayed_options(path, entry) | labels
    if entry["reader"] == "texts":
        return io.read_texts(path, **options)
    return placement.read_matrix(path, options)


def as_first_read(
    entry: dict[str, Any], read: Callable[[dict[str, Any]], Table]
) -> tuple[dict[str, Any], Table]:
    """A file as the release that wrote `entry` read it, and the entry that reads it so today.

    That has the option `legacy` only where it makes a difference, since a verdict states it.
    """
    if "rules" in entry:
        return entry, read(entry)
    older = entry | {"options": entry["options"] | {"legacy": "0.1"}}
    try:
        then = read(older)
    except InputError:  # It may be a format that the older release did not know.
        return entry, read(entry)
    with suppress(InputError):
        if _are_alike(then, read(entry)):
            return entry, then
    warning = "Today's rules read this file differently, or ask how to; run the job again."
    return older, replace(then, notes=[*then.notes, warning])


def _are_alike(a: Table, b: Table) -> bool:
    """For two readings of one file, whose dense values cannot differ unless the rest does."""
    facts = [(t.values.shape, t.row_names, t.col_names, t.notes, has_same_nodes(t)) for t in (a, b)]
    stored = [t.values.data if sp.issparse(t.values) else () for t in (a, b)]
    return facts[0] == facts[1] and np.array_equal(stored[0], stored[1], equal_nan=True)


def describe(name: str, table: Table) -> str:
    """The shape and the first names, by which a user sees whether the file was read as meant."""
    sides = [
        counted(length, side) + (f" ({listed(names[:3])}{', ...' * (length > 3)})" if names else "")
        for length, side, names in zip(
            table.values.shape, ("row", "column"), (table.row_names, table.col_names), strict=True
        )
    ]
    return f"{name}: {' and '.join(sides)}."
