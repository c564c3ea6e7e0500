"""Texts in tables whose header must be found: CSV, TSV and Excel."""

import csv
from collections import Counter
from pathlib import Path

from ...check import InputError
from ..files import choose, listed, quoted, read_utf8, suffix
from ..options import TextOptions
from ..spreadsheets import cell_text, read_sheets, sheet_note
from ..tables.lines import Row, first_rows, named_separator, rows_of
from ..text_tables import check_is_text
from .corpus import Corpus, from_columns, text_place

_SNIFFED_ROWS = 50
_MOST_HEADING_WORDS = 4


def read_delimited(path: Path, options: TextOptions) -> Corpus:
    raw = read_utf8(path, options.encoding)
    check_is_text(raw)
    if suffix(path) == ".txt" and not (options.separator or options.text_column):
        lines = {f"line {n}": line.decode() for n, line in enumerate(raw.splitlines(), 1) if line}
        note = "Each line is a text. (See --separator.)"
        return Corpus(list(lines), list(lines.values()), [note])
    separator = named_separator(options.separator) if options.separator else _separator(raw)
    rows = _rows(raw, separator)
    return _from_rows([r for r in rows if r.trimmed and not r.cells[0].startswith("```")], options)


def read_sheet(path: Path, options: TextOptions) -> Corpus:
    """The sheet that was asked for, or else the one with by far the most text."""
    names, sheets = read_sheets(path, options.sheet)
    sizes = {
        name: sum(len(cell) for row in rows for cell in row if isinstance(cell, str))
        for name, rows in sheets.items()
    }
    likely = [name for name, size in sizes.items() if 4 * size >= max(sizes.values())]
    if len(likely) > 1:
        raise InputError(f"the texts could be in any of {listed(likely, 20)}; give --sheet NAME")
    name = choose("sheet", options.sheet, names, likely)
    rows = [
        Row(line, [cell_text(cell).strip() for cell in cells])
        for line, cells in enumerate(sheets[name], 1)
    ]
    corpus = _from_rows([row for row in rows if row.trimmed], options)
    return corpus._replace(notes=[sheet_note(name, names), *corpus.notes])


def _from_rows(rows: list[Row], options: TextOptions) -> Corpus:
    if not rows:
        raise InputError("it has no texts")
    header = _header(rows)
    body = [row for row in rows if row.line > header.line]
    if ragged := next((row for row in body if len(row.trimmed) > len(header.cells)), None):
        raise InputError(
            f"line {ragged.line} has {len(ragged.trimmed)} cells under {len(header.cells)} "
            "headings; put texts in quotes, or give --separator"
        )
    headings = header.cells
    columns = [[(row.cells[j:] or [""])[0] for row in body] for j in range(len(headings))]
    text = text_place(headings, columns, options)
    if len(headings[text].split()) > _MOST_HEADING_WORDS and options.text_column is None:
        raise InputError(
            f"line {header.line} could be a heading or the first text ({quoted(headings[text])}); "
            "add a line of headings above it, or name it with --text-column"
        )
    corpus = from_columns(headings, columns, text, options, [f"line {row.line}" for row in body])
    skipped = [f"Skipped the lines above line {header.line}."] * (header is not rows[0])
    return corpus._replace(notes=[*skipped, *corpus.notes])


def _rows(raw: bytes, separator: str) -> list[Row]:
    """Strictly quoted rows, since a stray quote would make one text of all that follow it."""
    rows = []
    try:
        for row in rows_of(raw, separator, strict=True, skipinitialspace=True):
            rows.append(row)
    except csv.Error as cause:
        if separator == "\t":  # Many TSV files quote nothing, so a quote is part of a text.
            return list(rows_of(raw, separator, quoting=csv.QUOTE_NONE))
        raise InputError(
            f"row {len(rows) + 1} has a stray quote; put the text in quotes, and double those in it"
        ) from cause
    return rows


def _header(rows: list[Row]) -> Row:
    """The first row that is as full as most are. Titles and comments are not."""
    filled = Counter(sum(map(bool, row.cells)) for row in rows).most_common(1)[0][0]
    width = _usual_width(rows)[0]
    full = (
        r
        for r in rows
        if len(r.cells) >= width and sum(map(bool, r.cells)) >= filled - (not r.cells[0])
    )
    return next((row for row in full if not row.is_remark), rows[0])


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and the rows that have it."""
    return (Counter(len(row.cells) for row in reversed(rows)).most_common(1) or [(1, 0)])[0]


def _separator(raw: bytes) -> str:
    """The separator that gives the most rows one width above 1. A lone column has none."""

    def evenness(separator: str) -> float:
        rows = [row for row in first_rows(raw, separator, _SNIFFED_ROWS) if row.trimmed]
        width, count = _usual_width(rows)
        return count / len(rows) if width > 1 else 0

    best = max("\t;,", key=evenness)
    return best if evenness(best) > 0.5 else "\t"
