"""Finds where a table's data starts, and which of the rows above it names the columns."""

import re
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

import numpy as np

from ...check import InputError
from ..files import listed, quoted
from ..options import ReadOptions
from .lines import Row
from .numbers import Kind
from .shape import Shape
from .words import KEY, LABEL, PAIR_KEY, WEIGHT


@dataclass(frozen=True)
class Head:
    """What the first rows say about a table.

    Attributes:
        names: A name for each column, or None.
        start: The line at which the data starts.
        width: The number of cells in a line of data.
        numeric: Whether each column holds mostly numbers there.
        comments: The text above the table.
    """

    names: list[str] | None
    start: int
    width: int
    numeric: np.ndarray
    comments: str = ""
    notes: list[str] = field(default_factory=list)


def find_header(head: list[Row], options: ReadOptions) -> Head:
    rows = [row for row in head if row.trimmed]
    if not rows:
        raise InputError("it has no data")
    shape = Shape.of(rows)
    if shape.numeric.any():
        header, first, notes = _above_numbers(head, shape, options)
    else:
        header, first, notes = _above_words(shape, options)
    below = [row for row in rows if row.line >= first]
    if not below:
        raise InputError("it has a header but no rows of data")
    skipped = [row for row in rows if row.line < first and row is not header]
    if skipped:
        lines = f"line {skipped[0].line}" if len(skipped) == 1 else f"{len(skipped)} lines"
        texts = [" ".join(filter(None, row.cells)) for row in skipped]
        notes.append(f"Skipped {lines} above the data: {listed(texts, 2)}.")
    names = _column_names(header, shape, notes) if header else None
    comments = " ".join(cell for row in skipped for cell in row.cells)
    return Head(names, below[0].line, shape.width, shape.numeric, comments, notes)


def _above_words(shape: Shape, options: ReadOptions) -> tuple[Row | None, int, list[str]]:
    """A table without numbers can only be a list of pairs."""
    rows = shape.rows
    if not options.legacy:  # A spreadsheet pads a title to the table's width.
        rows = [*dropwhile(lambda row: len(row.trimmed) == 1 < shape.filled_width, rows)] or rows
    first = rows[0]
    known = all(KEY.fullmatch(cell) or WEIGHT.fullmatch(cell) for cell in first.trimmed)
    # Prices and percentages are not numbers, but their header is still a header.
    starts = [re.match(r"\W*\d", row.trimmed[-1]) for row in rows[:2]]
    known = known or len(starts) == 1 or bool(starts[1] and not starts[0])
    known = known or (not options.legacy and _heads_pairs(first, rows[1:]))
    if options.header or (options.header is None and known):
        return first, first.line + 1, []
    hint = "" if options.header is False else " Give --header if it names the columns."
    return None, first.line, [f"Line {first.line} was read as data.{hint}"]


def _heads_pairs(first: Row, rest: list[Row]) -> bool:
    """Whether the first row has the usual headings, or new words that lack the digits below."""
    if all(map(PAIR_KEY.fullmatch, first.trimmed)):
        return True
    if set(first.trimmed) & {cell for row in rest for cell in row.cells}:
        return False
    has_digit = re.compile(r"\d").search
    columns = zip(first.cells, *(row.cells for row in rest), strict=True)
    return any(
        len(below) > 2 and not has_digit(cell) and all(map(has_digit, below))
        for cell, *below in columns
    )


def _above_numbers(
    head: list[Row], shape: Shape, options: ReadOptions
) -> tuple[Row | None, int, list[str]]:
    """The header, the first line that may be data, and notes."""
    rows = [row for row in head if row.trimmed]
    solid = next(filter(shape.is_solid, rows), shape.rows[-1])
    above = [row for row in head if row.line < solid.line]
    header = None if options.header is False else _best_header(above, shape)
    notes = []
    # Words that repeat or leave gaps may only group the columns that the numbers below name.
    is_grouping = header and _has_repeats(header) and LABEL.fullmatch(solid.cells[0])
    if options.header is not False and (header is None or is_grouping):
        if (options.header and not header) or shape.names_columns(solid):
            note = f"Line {solid.line} holds numbers, and was read as column names."
            return solid, solid.line + 1, [] if options.header else [f"{note} (See --no-header.)"]
        header = header or _commented_header(above, shape)
        if header is None:
            _refuse_uneven_header(above, shape)
            notes.append(f"No header: line {solid.line} was read as data. (See --header.)")
    # Rows with gaps come before the first solid one, and are data too.
    after = [row for row in rows if row.line > (header.line if header else 0)]
    first = next(row for row in after if row is solid or shape.may_be_data(row, bool(header)))
    return header, first.line, notes


def _has_repeats(row: Row) -> bool:
    return len(set(row.cells[1:]) - {""}) < len(row.cells) - 1


def _best_header(above: list[Row], shape: Shape) -> Row | None:
    """Of the rows of words next to the data, the most varied. Groups and units repeat."""
    candidates = [row for row in reversed(above) if not row.is_comment]
    while candidates and not shape.is_wordy(candidates[0]):
        candidates.pop(0)
    run = [row for row in takewhile(lambda row: row.trimmed, candidates) if shape.is_wordy(row)]
    run = [row for row in run if len(row.trimmed) > 1 or len(row.cells) == 1]  # Not padded titles.

    def variety(row: Row) -> tuple[bool, int]:
        names = row.cells[len(row.cells) == shape.width > 1 :]
        return not shape.count(row, Kind.NUMBER), len(set(names) - {""})

    return max(reversed(run), key=variety, default=None)


def _commented_header(above: list[Row], shape: Shape) -> Row | None:
    """NumPy, BIOM and SNAP write the header as the last comment."""
    if not above or not above[-1].is_comment:
        return None
    cells = [above[-1].cells[0].lstrip("#% "), *above[-1].cells[1:]]
    if not cells[0] and len(cells) > shape.width:
        cells = cells[1:]
    row = Row(above[-1].line, cells)
    return row if len(row.trimmed) == shape.filled_width > 1 else None


def _refuse_uneven_header(above: list[Row], shape: Shape) -> None:
    if above and not above[-1].is_comment and len(above[-1].trimmed) > 1:
        row = above[-1]
        if len(row.cells) > shape.width or (
            len(row.cells) < shape.width and Kind.NUMBER not in row.kinds
        ):
            raise InputError(
                f"line {row.line} has {len(row.trimmed)} names, from {quoted(row.cells[0])}, but "
                f"the rows below have {shape.width} cells; put names with spaces in quotes, or "
                f"give --separator, or --skip-rows {row.line} if it is a title"
            )


def _column_names(header: Row, shape: Shape, notes: list[str]) -> list[str]:
    names = header.trimmed
    if len(names) == shape.filled_width - 1 and names[0]:
        # R leaves out the row names' heading. In a spreadsheet, the gap moves to the far end.
        pasted = (
            shape.numeric[len(names)] and not shape.numeric[0] and not LABEL.fullmatch(names[0])
        )
        if len(header.cells) < shape.width or pasted:
            notes.append("The header is one name short, so it starts above the second column.")
            names = ["", *names]
    if len(names) > shape.width:
        raise InputError(
            f"line {header.line} has {len(names)} names, but the rows have {shape.width} cells"
        )
    return names + [""] * (shape.width - len(names))
