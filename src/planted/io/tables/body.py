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
from .grid import Columns, Grid
from .header import Head
from .numbers import Kind, kind_of, parse_columns, parse_numbers, plain_mark
from .plain import PlainColumns
from .words import COMMENT

# Arrow pays for each column in each block, so wide tables need large blocks.
_BLOCK_BYTES_PER_COLUMN = 2**13
_BLOCK_BYTES = (2**22, 2**30)
_BYTES_PER_CELL = 8
# A narrower table may list entries, and need its numbers as names. A wider one gains nothing.
_PLAIN_WIDTHS = range(9, 1000)
_PLAIN_BYTES = 2**20
_SAMPLE_BYTES = 2**16
_SAMPLE_COLUMNS = 20


def read_grid(
    raw: bytes, separator: str, head: Head, options: ReadOptions
) -> tuple[Grid, list[str]]:
    _check_size(raw, head.width)
    columns: Columns
    if plain := _read_plain(raw, separator, head, options.decimal):
        columns, values, kinds, mark = plain
        lines, skipped = head.start + np.arange(values.shape[1]), list[str]()
    else:
        columns, lines, skipped = _split(raw, separator, head)
        values, kinds, mark = _parse(columns, head.numeric, options.decimal, separator == ";")
    if b'"' in raw:
        _refuse_swallowed_rows(columns, lines, separator, head)
    notes = ["Numbers have a decimal comma."] if mark == "comma" else []
    header = head.names and [unicodedata.normalize("NFC", name) for name in head.names]
    grid = Grid(header, columns, values, kinds, lines, head.comments)
    grid = _without_remarks(grid, head.numeric, skipped)
    if not len(grid.lines):
        raise InputError("it has no rows of data")
    if mark == "point" and separator != "," and not (options.decimal or options.legacy):
        _doubt_thousands(grid, np.flatnonzero(head.numeric))
    if skipped:
        notes.append(f"Skipped lines that are not data: {listed(skipped, 3)}.")
    return grid, notes


def _doubt_thousands(grid: Grid, numeric: np.ndarray) -> None:
    """Mark 2.081 as doubtful if it stands among numbers such as 942, and none like 0.5 or 1200."""
    with_points, mixed = [], []
    for column in numeric.tolist():
        sizes = np.abs(grid.values[column])
        if (pointed := sizes > np.floor(sizes)).any():
            if (sizes >= 1000).any() or (sizes[pointed] < 1).any():
                return
            with_points.append(column)
            mixed += [column] * bool((sizes[~pointed] >= 10).any())
    # Only now are cells looked at, which for a long table means splitting it again.
    for column in [*mixed[:1], *with_points[:_SAMPLE_COLUMNS]] if mixed else ():
        texts = grid.texts(column)
        if not all(text[-4:-3] == "." for text in texts if "." in text[1:]):
            return
        if column == mixed[0] and not any(text.isdecimal() and len(text) > 1 for text in texts):
            return
    for column in mixed[:_SAMPLE_COLUMNS]:
        grid.kinds[column, ["." in text[1:] for text in grid.texts(column)]] = Kind.DOUBTFUL


def _check_size(raw: bytes, width: int) -> None:
    """Even a bare line end becomes a whole row of cells."""
    if len(raw) * width * _BYTES_PER_CELL > 2**29:
        codes = np.frombuffer(raw, np.uint8)
        ends = sum(int(np.count_nonzero(codes == end)) for end in b"\n\r" if end in raw)
        check_expansion(ends * width * _BYTES_PER_CELL, len(raw))


def _read_plain(
    raw: bytes, separator: str, head: Head, decimal: str | None
) -> tuple[PlainColumns, np.ndarray, np.ndarray, str] | None:
    """The columns, and what `_parse` would give, if the table suits `plain`."""
    if len(raw) < _PLAIN_BYTES or head.width not in _PLAIN_WIDTHS:
        return None
    semicolons = separator == ";"
    try:
        first = _split(raw[: raw.rfind(b"\n", 0, _SAMPLE_BYTES) + 1], separator, head)[0]
    except (InputError, pa.ArrowInvalid):
        return None
    sample = [first[j] for j in np.flatnonzero(head.numeric)]
    mark = plain_mark(sample, decimal, semicolons=semicolons)[0]
    if not (mark and len(first[0]) and (columns := PlainColumns.read(raw, separator, head, mark))):
        return None
    values = np.zeros((head.width, columns.table.num_rows))
    columns.numbers(values)
    kinds = np.isnan(values).view(np.int8) * np.int8(Kind.MISSING)
    if words := np.flatnonzero(~head.numeric).tolist():
        stated = mark if mark == "comma" else decimal
        *parsed, _ = parse_columns([columns[j] for j in words], stated, semicolons=semicolons)
        values[words], kinds[words] = (np.reshape(part, (len(words), -1)) for part in parsed)
    return columns, values, kinds, mark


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


def _refuse_swallowed_rows(columns: Columns, lines: np.ndarray, separator: str, head: Head) -> None:
    """A stray quote in a name or a remark makes the lines below it part of that cell."""
    for column in (columns[j] for j in np.flatnonzero(~head.numeric).tolist()):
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
