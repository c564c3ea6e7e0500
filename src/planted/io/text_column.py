"""Finds the texts in a table, and their names."""

import csv
from collections import Counter
from pathlib import Path

import numpy as np

from ..check import InputError
from .files import listed, quoted, read_utf8, suffix
from .options import TextOptions
from .tables.lines import Row, first_rows, named_separator, rows_of
from .text_tables import check_is_text

_SNIFFED_ROWS = 50
_MOST_HEADING_WORDS = 4


def read_text_column(path: Path, options: TextOptions) -> tuple[list[str], list[str], list[str]]:
    """The names, the texts, and notes."""
    if suffix(path) in (".xlsx", ".xls", ".parquet", ".pdf", ".docx", ".json", ".jsonl"):
        raise InputError("topics reads CSV and TSV files, and folders of .txt files; save it so")
    raw = read_utf8(path, options.encoding)
    check_is_text(raw)
    if suffix(path) == ".txt" and not (options.separator or options.text_column):
        lines = {f"line {n}": line.decode() for n, line in enumerate(raw.splitlines(), 1) if line}
        return list(lines), list(lines.values()), ["Each line is a text. (See --separator.)"]

    separator = named_separator(options.separator) if options.separator else _separator(raw)
    rows = [
        row for row in _rows(raw, separator) if row.trimmed and not row.cells[0].startswith("```")
    ]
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
    text, name = _place(options.text_column, headings), _place(options.name_column, headings)
    text = _longest(columns, headings) if text is None else text
    if len(headings[text].split()) > _MOST_HEADING_WORDS and options.text_column is None:
        raise InputError(
            f"line {header.line} could be a heading or the first text ({quoted(headings[text])}); "
            "add a line of headings above it, or name it with --text-column"
        )
    if name is None:
        distinct = [
            j for j, cells in enumerate(columns) if j != text and len(set(cells)) == len(body)
        ]
        name = min(distinct, key=lambda j: not headings[j], default=None)
    notes = [f"Skipped the lines above line {header.line}."] if header is not rows[0] else []
    notes.append(f"Texts are from column {quoted(headings[text])}.")
    if name is None:
        return [f"line {row.line}" for row in body], columns[text], notes
    return columns[name], columns[text], [*notes, f"Their names are from {quoted(headings[name])}."]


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


def _place(name: str | None, header: list[str]) -> int | None:
    if name is not None and name not in header:
        raise InputError(f"it has no column {name!r}; it has {listed(header, 20)}")
    return None if name is None else header.index(name)


def _longest(columns: list[list[str]], header: list[str]) -> int:
    words = np.array([sum(cell.count(" ") for cell in cells) for cells in columns])
    if len(columns) > 1 and not words.any():
        raise InputError(f"none of its columns ({listed(header)}) holds texts of several words")
    rivals = np.flatnonzero(2 * words >= words.max())
    if len(rivals) > 1:
        names = listed([header[j] for j in rivals])
        raise InputError(f"the texts could be in any of {names}; give --text-column NAME")
    return int(rivals[0])
