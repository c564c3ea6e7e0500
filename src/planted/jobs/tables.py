"""The CSV tables of a result folder."""

import codecs
import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ..io.files import reading

Cell: TypeAlias = str | int | float | bool | None
Rows: TypeAlias = list[Sequence[Cell]]
"""A table, its headings first."""

_FORMULA = re.compile(r"'*\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class Labelled:
    """A whole matrix as a table, with empty cells for NaN. It is too large to go cell by cell."""

    values: np.ndarray
    row_labels: list[str]
    col_labels: list[str]

    def line(self, number: int) -> list[Cell]:
        """Counting from 0, which is the headings."""
        if not number:
            return ["", *self.col_labels]
        cells = (None if math.isnan(x) else x for x in self.values[number - 1].tolist())
        return [self.row_labels[number - 1], *cells]


def as_stored(cell: Cell) -> str | int | float:
    """A cell as it is written. An apostrophe stops a spreadsheet from running a name."""
    if cell is None or isinstance(cell, bool):
        return {None: "", True: "TRUE", False: "FALSE"}[cell]
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def table_bytes(table: Rows | Labelled) -> bytes:
    raw = (_matrix_text(table) if isinstance(table, Labelled) else _text(table)).encode()
    # Excel needs a byte-order mark to see UTF-8, and other programs are happier without.
    return raw if raw.isascii() else codecs.BOM_UTF8 + raw


def _text(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(as_stored, row) for row in rows)
    return text.getvalue()


def _matrix_text(table: Labelled) -> str:
    """Arrow, like `repr`, writes the fewest digits that give the same number back."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pa.array(table.values.ravel(), from_pandas=True).cast(pa.string()).fill_null("")
    starts = np.arange(0, len(cells) + 1, table.values.shape[1], dtype=np.int32)
    lines = pc.binary_join(pa.ListArray.from_arrays(starts, cells), ",").to_pylist()
    labels = (_text([[label]])[:-1] for label in table.row_labels)
    return _text([table.line(0)]) + "".join(map("{},{}\n".format, labels, lines))


def read_table(path: Path) -> list[list[str]]:
    with reading(path, "a CSV table"), path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.reader(file) if row]
