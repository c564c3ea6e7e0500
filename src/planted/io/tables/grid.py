"""Every cell below a table's header, as text and as a number."""

import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...check import InputError
from ..files import quoted
from .numbers import Kind
from .plain import PlainColumns

Columns: TypeAlias = list[pa.ChunkedArray] | PlainColumns


@dataclass(frozen=True)
class Grid:
    """A table's cells. Arrays are indexed by column, and then by row.

    Attributes:
        header: The columns' names, or None.
        cells: Each column as it was stored.
        values, kinds: Each cell's number, or NaN, and its `Kind`.
        lines: Each row's line in the file.
        comments: The text above the table.
        index: The columns that the file itself says name the rows.
        categories: The columns that it says hold labels, even if they are numbers.
    """

    header: list[str] | None
    cells: Columns
    values: np.ndarray
    kinds: np.ndarray
    lines: np.ndarray
    comments: str = ""
    index: tuple[int, ...] = ()
    categories: tuple[int, ...] = ()
    _texts: dict[int, list[str]] = field(default_factory=dict, init=False)

    def texts(self, column: int) -> list[str]:
        """A column as names: as typed, but for the spaces around them and accents' encoding."""
        if column not in self._texts:
            cells = self.cells[column].cast(pa.string()).fill_null("")
            texts = pc.utf8_trim_whitespace(cells).to_numpy().tolist()
            if not "".join(texts).isascii():
                texts = [unicodedata.normalize("NFC", text) for text in texts]
            self._texts[column] = texts
        return self._texts[column]

    def name(self, column: int) -> str:
        """The column's heading, or failing that its number."""
        return (self.header and self.header[column]) or str(column + 1)

    @property
    def names(self) -> list[str]:
        return list(map(self.name, range(len(self.cells))))

    def title(self, column: int) -> str:
        """The column, as a message calls it."""
        named = self.header and self.header[column]
        return f"column {quoted(self.name(column)) if named else column + 1}"

    def count(self, *kinds: Kind) -> np.ndarray:
        """Each column's cells of these kinds."""
        return self._counts[:, kinds].sum(axis=1)

    @cached_property
    def _counts(self) -> np.ndarray:
        counts = np.zeros((len(self.cells), len(Kind)), int)
        counts[:, Kind.NUMBER] = len(self.lines)
        for column in np.flatnonzero(self.kinds.any(axis=1)):
            counts[column] = np.bincount(self.kinds[column], minlength=len(Kind))
        return counts

    def counts_rows(self, column: int) -> bool:
        """Whether the column is 0, 1, 2... or 1, 2, 3..."""
        values = self.values[column]
        return values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))

    def rows(self, kept: np.ndarray) -> "Grid":
        """The grid with only these rows, in this order."""
        cells = [column.take(kept) for column in self.cells]
        values, kinds = self.values[:, kept], self.kinds[:, kept]
        return replace(self, cells=cells, values=values, kinds=kinds, lines=self.lines[kept])

    def require_numbers(self, columns: list[int], rows: np.ndarray | slice = slice(None)) -> None:
        """Refuse the first cell among these that is neither a number nor missing."""
        suspects = [j for j in np.flatnonzero(self.count(Kind.TEXT, Kind.DOUBTFUL)) if j in columns]
        bad = self.kinds[suspects][:, rows] >= Kind.TEXT
        if bad.any():
            place, suspect = np.argwhere(bad.T)[0]
            self.refuse(suspects[suspect], np.arange(len(self.lines))[rows][place])

    def refuse(self, column: int, row: int) -> None:
        name, line = quoted(self.name(column)), self.lines[row]
        cell = f"line {line}, {self.title(column)} has {quoted(self.texts(column)[row])}"
        if self.kinds[column, row] == Kind.DOUBTFUL:
            raise InputError(
                f"{cell}, which could have decimals or thousands; give --decimal point or "
                "--decimal comma"
            )
        may_be_header = row == 0 and not self.header
        header = ", or --header if that line names the columns" if may_be_header else ""
        raise InputError(
            f"{cell}, which is not a number; correct it, or give --drop {name} if the column is "
            f"not data{header}"
        )
