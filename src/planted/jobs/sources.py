"""Input files: reading one, recording how it was read, and reading it again in the same way."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from .. import io
from .._core.inputs import Table, as_choice
from .._text import counted
from ..check import InputError
from ..io.files import listed
from ..io.options import ReadOptions, TextOptions
from ..io.read import format_of
from .placement import Placement

LABEL_FILES = {"row_labels": "row_names", "col_labels": "col_names"}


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
            "options": options,
            "shape": list(table.values.shape),
            "notes": table.notes,
        }


def replayed_options(path: Path, entry: dict[str, Any]) -> dict[str, Any]:
    """The options of an entry in result.json that apply to `path`, which may have another format.

    A saved result never chooses which files are opened, so its label files are left out.
    """
    options = entry["options"]
    if entry["reader"] == "texts":
        return options
    if entry["reader"] != "matrix":
        raise InputError(f"result.json names the reader {entry['reader']!r}; upgrade planted")
    for name in options:
        as_choice("an option in result.json", name, [field.name for field in fields(ReadOptions)])
    return {
        name: value
        for name, value in options.items()
        if name not in LABEL_FILES and format_of(path).accepts(name)
    }


def read_again(path: Path, entry: dict[str, Any], placement: Placement, **labels: str) -> Table:
    """Read `path` as its entry in result.json says, with any label files that the user gave."""
    options = replayed_options(path, entry) | labels
    if entry["reader"] == "texts":
        return io.read_texts(path, **options)
    return placement.read_matrix(path, options)


def describe(name: str, table: Table) -> str:
    """The shape and the first names, by which a user sees whether the file was read as meant."""
    sides = [
        counted(length, side) + (f" ({listed(names[:3])}{', ...' * (length > 3)})" if names else "")
        for length, side, names in zip(
            table.values.shape, ("row", "column"), (table.row_names, table.col_names), strict=True
        )
    ]
    return f"{name}: {' and '.join(sides)}."
