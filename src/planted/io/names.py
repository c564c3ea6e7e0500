"""A table's names: adding them, dropping by them, and noting what is odd about them."""

import csv
import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table
from ..check import InputError
from .files import listed, read_lines, reading, suffix
from .options import ReadOptions

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(rf"\n(\d\d?-{_MONTH}|{_MONTH}-\d\d?|\d{{4}}-\d\d-\d\d)(?=\n)")
_SYMBOL = re.compile(r"gene[\W_]?(?:short[\W_]?)?(?:name|symbol)s?|symbol", re.IGNORECASE)


def numbered(texts: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct names, sorted if all are numbers and else as met, and each text's place."""
    names = list(dict.fromkeys(texts))
    if all(name.isdecimal() for name in names):
        names.sort(key=lambda name: (len(digits := name.lstrip("0")), digits))
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[text] for text in texts])


def joined(*parts: Sequence[str]) -> list[str]:
    """One name from the several keys of each row."""
    return ["/".join(filter(None, keys)) for keys in zip(*parts, strict=True)]


def expanded(patterns: Iterable[str], names: Sequence[str]) -> tuple[str, ...]:
    """The names that the patterns match. One that is itself a name, or matches none, stays."""
    found: list[str] = []
    for pattern in patterns:
        matches = []
        if ("*" in pattern or "?" in pattern) and pattern not in names:
            # Brackets are common in headings, so they are not special.
            matches = list(dict.fromkeys(fnmatch.filter(names, pattern.replace("[", "[[]"))))
        found += matches or [pattern]
    return tuple(found)


def matching(patterns: tuple[str, ...], names: Sequence[str]) -> list[int]:
    """The places of the columns that --columns chooses."""
    wanted = set(expanded(patterns, names))
    if unknown := sorted(wanted.difference(names)):
        every = listed(names, 20) or "no names"
        raise InputError(f"--columns {listed(unknown)} matches no column; it has {every}")
    return [place for place, name in enumerate(names) if name in wanted]


def selected(table: Table, patterns: tuple[str, ...], axis: int = 1) -> Table:
    """The table with only the columns, or for axis 0 the rows, that the patterns match."""
    if not patterns:
        return table
    sides = [table.row_names, table.col_names]
    names = sides[axis] or []
    kept = matching(patterns, names)
    sides[axis] = [names[index] for index in kept]
    note = f"Read {len(kept):,} of the file's {len(names):,} columns, as asked."
    return _cut(table, taken(table.values, kept, axis), sides, note)


def _cut(table: Table, values: Any, sides: list[list[str] | None], note: str) -> Table:
    notes = [*table.notes, note]
    return replace(table, values=values, row_names=sides[0], col_names=sides[1], notes=notes)


def drop_named(table: Table, patterns: tuple[str, ...]) -> Table:
    """The table without the rows and columns that have these names."""
    if not patterns:
        return table
    values, sides = table.values, [table.row_names, table.col_names]
    unwanted = dict.fromkeys(expanded(patterns, [*(sides[0] or ()), *(sides[1] or ())]))
    if unknown := sorted(set(unwanted).difference(*filter(None, sides))):
        raise InputError(f"--drop names {listed(unknown)}, but no row or column has that name")
    for axis, names in enumerate(sides):
        if names is not None:
            kept = [index for index, name in enumerate(names) if name not in unwanted]
            if not kept:
                raise InputError(f"--drop leaves no {('row', 'column')[axis]}")
            values = taken(values, kept, axis)
            sides[axis] = [names[index] for index in kept]
    return _cut(table, values, sides, f"Left out {listed([*unwanted])}.")


def taken(values: Any, kept: Any, axis: int) -> Any:
    """Only these rows, for axis 0, or columns."""
    if len(kept) == values.shape[axis]:
        return values
    if hasattr(values, "take"):
        return values.take(kept, axis)
    return values[:, kept] if axis else values[kept]


def labelled(table: Table, options: ReadOptions) -> Table:
    sides, notes = [table.row_names, table.col_names], table.notes.copy()
    for axis, file in enumerate((options.row_labels, options.col_labels)):
        if file is not None:
            with reading(Path(file), "a list of names"):
                length = table.values.shape[axis]
                names = read_lines(Path(file), options.encoding)
                if not options.legacy:
                    names = names_in(Path(file), names, length, notes)
                if len(names) != length:
                    side = ("rows", "columns")[axis]
                    raise InputError(f"it has {len(names):,} names for {length:,} {side}")
            sides[axis] = names
    return replace(table, row_names=sides[0], col_names=sides[1], notes=notes)


def names_in(file: Path, lines: list[str], length: int, notes: list[str]) -> list[str]:
    """The `length` names that a file's lines give, though it has a header or other columns."""
    if suffix(file) == ".csv":
        rows = [cells or [""] for cells in csv.reader(lines)]
        if len(set(map(len, rows))) > 1:  # The commas are within names.
            rows = [[line] for line in lines]
    else:
        rows = [line.split("\t") for line in lines]
    width, column = min(map(len, rows), default=1), 0
    if suffix(file) == ".bed" and width > 2:
        return [f"{chromosome}:{start}-{end}" for chromosome, start, end, *_ in rows]
    if len(rows) == length + 1 and width > 1:
        header, *rows = rows
        counts_rows = not header[0] and all(row[0].isdecimal() for row in rows)
        symbols = (j for j in range(width) if _SYMBOL.fullmatch(header[j]))
        column = next(symbols, int(counts_rows))
    elif width > 1 and re.search(r"(features|genes)\.tsv", file.name.lower()):
        column = 1  # 10x gives an id, a symbol and a type.
    if width > 1:
        notes.append(f"Names are from column {column + 1} of {file.name}.")
    return [row[column] for row in rows]


def name_notes(table: Table) -> list[str]:
    notes = []
    for side, names in (("row", table.row_names or []), ("column", table.col_names or [])):
        if len(set(names)) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            notes.append(f"Duplicate {side} names, all kept: {listed(repeated)}.")
        lines = "\n".join(["", *names, ""])
        dates = _DATE.findall(lines) if "-" in lines else []
        if 0 < len(dates) < len(names) / 2:
            notes.append(
                f"Some {side} names look like dates, as when a spreadsheet has converted gene "
                f"names: {listed(list(dict.fromkeys(dates)))}. They are kept as they are."
            )
    return notes
