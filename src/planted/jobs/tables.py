"""The CSV tables of a result folder."""

import codecs
import csv
import io
import re
from pathlib import Path

from ..io.files import reading
from .kind import Cell, Rows

_FORMULA = re.compile(r"'*\s*[=+\-@]|[\t\r]")


def as_stored(cell: Cell) -> str | int | float:
    """A cell as it is written. An apostrophe stops a spreadsheet from running a name."""
    if cell is None or isinstance(cell, bool):
        return {None: "", True: "TRUE", False: "FALSE"}[cell]
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def table_bytes(rows: Rows) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(as_stored, row) for row in rows)
    raw = text.getvalue().encode()
    # Excel needs a byte-order mark to see UTF-8, and other programs are happier without.
    return raw if raw.isascii() else codecs.BOM_UTF8 + raw


def read_table(path: Path) -> list[list[str]]:
    with reading(path, "a CSV table"), path.open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.reader(file) if row]
