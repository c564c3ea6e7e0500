"""Splits and parses the lines below a table's header."""

import csv
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...check import InputError
from ..files import listed, quoted
from ..limits import check_expansion
from ..options import ReadOptions
from .grid import Grid
from .header import Head
from .numbers import Kind, kind_of, parse_columns, parse_numbers
from .words import COMMENT

# Arrow pays for each column in each block, so wide tables need large blocks.
_BLOCK_BYTES_PER_COLUMN = 2**13
_BLOCK_BYTES = (2**22, 2**30)
_BYTES_PER_CELL = 8


def read_grid(
    raw: bytes, separator: str, head: Head, options: ReadOptions
) -> tuple[Grid, list[str]]:
    columns, lines, skipped = _split(raw, separator, head)
    if b'"' in raw:
        _refuse_swallowed_rows(columns, lines, separator, head)
    values, kinds, mark = _parse(columns, head.numeric, options.decimal, separator == ";")
    notes = ["Numbers have a decimal comma."] if mark == "comma" else []
    header = head.names and [unicodedata.normalize("NFC", name) for name in head.names]
    grid = Grid(header, columns, values, kinds, lines, head.comments)
    grid = _without_remarks(grid, head.numeric, skipped)
    if not len(grid.lines):
        raise InputError("it has no rows of data")
    if skipped:
        notes.append(f"Skipped lines that are not data: {listed(skipped, 3)}.")
    return grid, notes


def _parse(
    columns: list[pa.ChunkedArray], numeric: np.ndarray, decimal: str | None, semicolons: bool
) -> tuple[np.ndarray, np.ndarray, str]:
    """Values, kinds and the decimal mark. Words are parsed apart, so as not to sway the mark."""
    values = np.empty((len(columns), len(columns[0])))
    kinds = np.empty(values.shape, np.int8)
    for group, parse in ((numeric, parse_numbers), (~numeric, parse_columns)):
        chosen = [columns[j] for j in np.flatnonzero(group)]
        *parsed, mark = parse(chosen, decimal, semicolons=semicolons)
        if parse is parse_numbers and mark == "comma":
            decimal = mark
        values[group], kinds[group] = (
            np.reshape(p, (len(chosen), len(columns[0]))) for p in parsed
        )
    return values, kinds, decimal or "point"


def _split(
    raw: bytes, separator: str, head: Head
) -> tuple[list[pa.ChunkedArray], np.ndarray, list[str]]:
    """The columns of text, each row's line, and the lines that were skipped."""
    if len(raw) * head.width * _BYTES_PER_CELL > 2**29:  # Else even bare line ends are harmless.
        check_expansion(
            (raw.count(b"\n") + raw.count(b"\r")) * head.width * _BYTES_PER_CELL, len(raw)
        )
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
        if len(text.strip().splitlines()) > 1:
            raise _open_quote(line)
        cells = next(csv.reader([text], delimiter=separator), [])
        filled = [cell for cell in cells if cell.strip()]
        if not filled:
            continue
        # Below the table, a phrase is a footnote, but one word may be a name that was cut short.
        kinds = [kind_of(word) for word in re.split(r"[\s,;]+", " ".join(filled).strip())]
        is_phrase = kinds.count(Kind.TEXT) > max(1, kinds.count(Kind.NUMBER))
        is_phrase = is_phrase and Kind.NUMBER not in (kind_of(cell.strip()) for cell in filled)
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


def _refuse_swallowed_rows(
    columns: list[pa.ChunkedArray], lines: np.ndarray, separator: str, head: Head
) -> None:
    """A stray quote in a name or a remark makes the lines below it part of that cell."""
    for column in (columns[j] for j in np.flatnonzero(~head.numeric)):
        for row in np.flatnonzero(pc.match_substring_regex(column, r"[\r\n]")):
            if column[row].as_py().count(separator) >= max(head.width - 1, 1):
                raise _open_quote(lines[row])


def _open_quote(line: int) -> InputError:
    return InputError(f"line {line} opens a quote that it does not close; remove or close it")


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
