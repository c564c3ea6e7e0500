"""Every cell below a table's header, as text and as a number."""

import csv
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...check import InputError
from ..files import listed, quoted
from ..limits import check_expansion
from ..options import ReadOptions
from .header import Head
from .numbers import Kind, parse_columns
from .words import COMMENT

# Arrow pays for each column in each block, so wide tables need large blocks.
_BLOCK_BYTES_PER_COLUMN = 2**13
_BLOCK_BYTES = (2**22, 2**30)
_BYTES_PER_CELL = 16


@dataclass(frozen=True)
class Grid:
    """A table's cells. Arrays are indexed by column, and then by row.

    Attributes:
        header: The columns' names, or None.
        cells: Each column as it was stored.
        values, kinds: Each cell's number, or NaN, and its `Kind`.
        lines: Each row's line in the file.
        comments: The text above the table.
    """

    header: list[str] | None
    cells: list[pa.ChunkedArray]
    values: np.ndarray
    kinds: np.ndarray
    lines: np.ndarray
    comments: str = ""
    _texts: dict[int, list[str]] = field(default_factory=dict, init=False)

    def texts(self, column: int) -> list[str]:
        """A column as names: as typed, but for the spaces around them and accents' encoding."""
        if column not in self._texts:
            cells = self.cells[column].cast(pa.string()).fill_null("")
            texts = pa.compute.utf8_trim_whitespace(cells).to_numpy().tolist()
            if not "".join(texts).isascii():
                texts = [unicodedata.normalize("NFC", text) for text in texts]
            self._texts[column] = texts
        return self._texts[column]

    def name(self, column: int) -> str:
        """The column's heading, or failing that its number."""
        return (self.header and self.header[column]) or str(column + 1)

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
        header = ", or --header if that line names the columns" * (row == 0 and not self.header)
        raise InputError(
            f"{cell}, which is not a number; correct it, or give --drop {name} if the column is "
            f"not data{header}"
        )


def read_grid(
    raw: bytes, separator: str, head: Head, options: ReadOptions
) -> tuple[Grid, list[str]]:
    columns, lines, skipped = _split(raw, separator, head)
    values = np.empty((head.width, len(lines)))
    kinds = np.empty(values.shape, np.int8)
    notes = []
    # Columns of words are parsed apart, so that they neither slow nor sway the numbers.
    for numeric in (True, False):
        group = np.flatnonzero(head.numeric == numeric)
        *parsed, mark = parse_columns(
            [columns[j] for j in group], options.decimal, semicolons=separator == ";"
        )
        values[group], kinds[group] = (part.reshape(len(group), len(lines)) for part in parsed)
        if numeric and mark == "comma":
            notes.append("Numbers have a decimal comma.")
        if numeric:
            options = replace(options, decimal="comma") if mark == "comma" else options
    header = head.names and [unicodedata.normalize("NFC", name) for name in head.names]
    grid = Grid(header, columns, values, kinds, lines, head.comments)
    grid = _without_remarks(grid, head.numeric, skipped)
    if skipped:
        notes.append(f"Skipped lines that are not data: {listed(skipped, 3)}.")
    return grid, notes


def _split(
    raw: bytes, separator: str, head: Head
) -> tuple[list[pa.ChunkedArray], np.ndarray, list[str]]:
    """The columns of text, each row's line, and the lines that were skipped."""
    if len(raw) * head.width * _BYTES_PER_CELL > 2**29:  # Else even bare line ends are harmless.
        check_expansion(raw.count(b"\n") * head.width * _BYTES_PER_CELL, len(raw))
    uneven: dict[int, str] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip"

    names = [str(column) for column in range(head.width)]
    table = pa.csv.read_csv(
        pa.BufferReader(raw),
        pa.csv.ReadOptions(
            use_threads=False,  # With threads, Arrow does not know an uneven row's number.
            block_size=int(np.clip(head.width * _BLOCK_BYTES_PER_COLUMN, *_BLOCK_BYTES)),
            skip_rows=head.start - 1,
            column_names=names,
        ),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
    )
    lines = head.start + np.arange(table.num_rows + len(uneven))
    if not uneven:
        return table.columns, lines, []

    lines = lines[~np.isin(lines, list(uneven))]
    mended, skipped = _mend(uneven, separator, head, lines.max(initial=0))
    if not mended:
        return table.columns, lines, skipped
    added = pa.table([pa.array(cells) for cells in zip(*mended.values(), strict=True)], names)
    lines = np.append(lines, list(mended))
    return pa.concat_tables([table, added]).take(lines.argsort()).columns, np.sort(lines), skipped


def _mend(
    uneven: dict[int, str], separator: str, head: Head, last_line: int
) -> tuple[dict[int, list[str]], list[str]]:
    """Pad or cut the rows that differ only by cells that are not data, and skip remarks."""
    needed = np.flatnonzero(head.numeric).max(initial=0) + 1 if head.numeric.any() else head.width
    mended, skipped = {}, []
    for line, text in uneven.items():
        cells = next(csv.reader([text], delimiter=separator), [])
        filled = [cell for cell in cells if cell.strip()]
        if not filled:
            continue
        # Below the table, a phrase is a footnote, but one word may be a name that was cut short.
        words = " ".join(filled).split()
        is_phrase = len(words) > 1 and not any(word[0].isdigit() for word in filled[1:])
        if COMMENT.match(filled[0]) or (line > last_line and is_phrase):
            skipped.append(text)
        elif len(cells) >= needed and not "".join(cells[head.width :]).strip():
            mended[line] = (cells + [""] * head.width)[: head.width]
        else:
            short = len(cells) < head.width
            hint = "the file may be cut short" if short and line > last_line else "correct it"
            raise InputError(
                f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} where the others have "
                f"{head.width}: {quoted(text)}; {hint}"
            )
    return mended, skipped


def _without_remarks(grid: Grid, numeric: np.ndarray, skipped: list[str]) -> Grid:
    """Leave out empty rows, and the comments and footnotes that a spreadsheet has padded."""
    unfilled = (grid.kinds[numeric] != Kind.NUMBER).all(axis=0)
    if not unfilled.any():
        return grid
    kept = (grid.kinds != Kind.EMPTY).any(axis=0)
    if numeric.any():
        blank = (grid.kinds[numeric] == Kind.EMPTY).all(axis=0)
        lone = (grid.kinds != Kind.EMPTY).sum(axis=0) == 1
        last_filled = np.flatnonzero(kept & ~blank).max(initial=0)
        for row in np.flatnonzero(kept & (blank | lone)):
            column = int((grid.kinds[:, row] != Kind.EMPTY).argmax())
            text = grid.texts(column)[row]
            is_footnote = row >= last_filled and lone[row] and " " in text
            if grid.kinds[column, row] == Kind.TEXT and (COMMENT.match(text) or is_footnote):
                kept[row] = False
                skipped.append(text)
    return grid if kept.all() else grid.rows(np.flatnonzero(kept))
