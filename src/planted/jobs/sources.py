"""Input files: reading one, recording how it was read, and reading it again in the same way."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .. import io
from .._core.inputs import Table
from .._text import counted
from ..check import InputError
from ..io.files import listed, quoted
from ..io.options import ReadOptions, TextOptions
from ..io.read import format_of

_LABEL_FILES = {"row_labels": "row_names", "col_labels": "col_names"}


@dataclass(frozen=True)
class Source:
    """A file and how to read it. Set `may_have_gaps` if the job can use missing values."""

    path: Path
    options: ReadOptions | TextOptions
    may_have_gaps: bool = False

    @property
    def name(self) -> str:
        return self.path.absolute().name

    def read(self) -> Table:
        if isinstance(self.options, TextOptions):
            return io.read_texts(self.path, **asdict(self.options))
        table = io.read_matrix(self.path, **asdict(self.options))
        if not self.may_have_gaps:
            _require_finite(table, self.path)
        return table

    def record(self, table: Table) -> dict[str, Any]:
        """Its entry in result.json. Folders are left out: results are sent to other people."""
        options = {
            field.name: Path(value).name if field.name in _LABEL_FILES else value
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


def read_again(path: Path, entry: dict[str, Any]) -> Table:
    """Read `path` as its entry in result.json says. It may be another format of the same matrix."""
    options = entry["options"]
    if entry["reader"] == "texts":
        return io.read_texts(path, **options)
    if entry["reader"] != "matrix":
        raise InputError(f"result.json names the reader {entry['reader']!r}; upgrade planted")
    # A saved result never chooses which files are opened, so names from label files go unchecked.
    usable = {
        name: value
        for name, value in options.items()
        if name not in _LABEL_FILES
        and (format_of(path).accepts(name) or not hasattr(ReadOptions, name))
    }
    unnamed: dict[str, Any] = {side: None for file, side in _LABEL_FILES.items() if file in options}
    return replace(io.read_matrix(path, **usable), **unnamed)


def describe(name: str, table: Table) -> str:
    """The shape and the first names, by which a user sees whether the file was read as meant."""
    sides = [
        counted(length, side) + (f" ({listed(names[:3])}{', ...' * (length > 3)})" if names else "")
        for length, side, names in zip(
            table.values.shape, ("row", "column"), (table.row_names, table.col_names), strict=True
        )
    ]
    return f"{name}: {' and '.join(sides)}."


def _require_finite(table: Table, path: Path) -> None:
    stored = table.values if isinstance(table.values, np.ndarray) else table.values.data
    bad = ~np.isfinite(stored)
    if not bad.any():
        return
    first = int(bad.argmax())
    if sp.issparse(table.values):
        place = [side[first] for side in sp.coo_array(table.values).coords]
    else:
        place = list(np.unravel_index(first, bad.shape))
    row, column = (
        quoted(names[index]) if names else f"{index} (counting from 0)"
        for index, names in zip(place, (table.row_names, table.col_names), strict=True)
    )
    missing = np.isnan(stored.flat[first])
    count = int(np.sum(np.isnan(stored) if missing else np.isinf(stored)))
    raise InputError(
        f"{path} has {counted(count, 'missing value' if missing else 'infinite value')}, the first "
        f"in row {row}, column {column}; "
        + ("give a number for them with --fill, or " if missing else "correct the file, or ")
        + "leave a row or column out with --drop NAME"
    )
