"""Finds where a table's data starts, and which of the rows above it names the columns."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from ...check import InputError
from ..files import listed, quoted
from ..options import ReadOptions
from .lines import Row
from .numbers import Kind
from .words import KEY, LABEL, WEIGHT, label_likeness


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


@dataclass(frozen=True)
class _Shape:
    """What the data rows among the first rows look like."""

    rows: list[Row]
    width: int
    filled_width: int
    numeric: np.ndarray

    @classmethod
    def of(cls, rows: list[Row]) -> "_Shape":
        plain = [row for row in rows if not row.is_comment] or rows
        data = [row for row in plain if Kind.NUMBER in row.kinds] or plain
        # Ties go to the later rows, which are the less likely to be titles.
        width = Counter(len(row.cells) for row in reversed(data)).most_common(1)[0][0]
        data = [row for row in data if len(row.cells) == width]
        kinds = np.array([row.kinds for row in data[len(data) // 3 :]])
        numbers, texts = (kinds == Kind.NUMBER).sum(axis=0), (kinds == Kind.TEXT).sum(axis=0)
        filled_width = max(len(row.trimmed) for row in data[len(data) // 3 :])
        return cls(data, width, filled_width, numbers > texts)

    def count(self, row: Row, kind: Kind) -> int:
        """The cells of this kind that a row has in the columns of numbers."""
        # A header that is one cell short starts above the second column.
        numeric = self.numeric[1:] if len(row.cells) == self.width - 1 else self.numeric
        return sum(k == kind and n for k, n in zip(row.kinds, numeric.tolist(), strict=False))


def find_header(head: list[Row], options: ReadOptions) -> Head:
    rows = [row for row in head if row.trimmed]
    if not rows:
        raise InputError("it has no data")
    shape = _Shape.of(rows)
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


def _above_words(shape: _Shape, options: ReadOptions) -> tuple[Row | None, int, list[str]]:
    """A table without numbers can only be a list of pairs."""
    first = shape.rows[0]
    known = all(KEY.fullmatch(cell) or WEIGHT.fullmatch(cell) for cell in first.trimmed)
    if options.header or (options.header is None and (known or len(shape.rows) == 1)):
        return first, first.line + 1, []
    hint = "" if options.header is False else " Give --header if it names the columns."
    return None, first.line, [f"Line {first.line} was read as data.{hint}"]


def _above_numbers(
    head: list[Row], shape: _Shape, options: ReadOptions
) -> tuple[Row | None, int, list[str]]:
    """The header, the first line that may be data, and notes."""
    rows = [row for row in head if row.trimmed]
    usual = np.median([shape.count(row, Kind.NUMBER) for row in shape.rows])
    solid = next(row for row in rows if _is_solid(row, shape, usual))
    above = [row for row in head if row.line < solid.line]
    header = None if options.header is False else _best_header(above, shape)
    notes = []
    if header is None and options.header is not False:
        if options.header or _names_columns(solid, shape):
            note = f"Line {solid.line} holds numbers, and was read as column names."
            return solid, solid.line + 1, [] if options.header else [f"{note} (See --no-header.)"]
        header = _commented_header(above, shape)
        if header is None:
            _refuse_uneven_header(above, shape)
            notes.append(f"No header: line {solid.line} was read as data. (See --header.)")
    # Rows with gaps come before the first solid one, and are data too.
    after = [row for row in rows if row.line > (header.line if header else 0)]
    first = next(row for row in after if row is solid or _may_be_data(row, shape, bool(header)))
    return header, first.line, notes


def _is_remark(row: Row) -> bool:
    """Whether a row is a comment, as opposed to data with a name such as #tag."""
    return row.is_comment and (" " in row.cells[0] or not row.cells[0].strip("#%/`"))


def _is_solid(row: Row, shape: _Shape, usual_numbers: float) -> bool:
    numbers = shape.count(row, Kind.NUMBER)
    fits = len(row.cells) >= shape.filled_width - 1 and (row in shape.rows or not _is_remark(row))
    return fits and 2 * numbers > usual_numbers and numbers > shape.count(row, Kind.TEXT)


def _may_be_data(row: Row, shape: _Shape, below_header: bool) -> bool:
    if _is_remark(row):
        return False
    if shape.count(row, Kind.NUMBER):
        return below_header or Kind.TEXT not in row.kinds or len(row.cells) == shape.width
    return bool(row.cells[0] and shape.count(row, Kind.MISSING) and not shape.count(row, Kind.TEXT))


def _is_wordy(row: Row, shape: _Shape) -> bool:
    fits = shape.filled_width - 1 <= len(row.cells) and len(row.trimmed) <= shape.width
    texts = shape.count(row, Kind.TEXT)
    return fits and texts >= max(1, shape.count(row, Kind.NUMBER), shape.numeric.sum() // 4)


def _best_header(above: list[Row], shape: _Shape) -> Row | None:
    """Of the rows of words next to the data, the most varied. Groups and units repeat."""
    candidates = [row for row in reversed(above) if not row.is_comment]
    while candidates and not _is_wordy(candidates[0], shape):
        candidates.pop(0)
    run = [row for row in takewhile(lambda row: row.trimmed, candidates) if _is_wordy(row, shape)]
    best = max(reversed(run), key=lambda row: len(set(row.cells) - {""}), default=None)
    if best is None or len(best.trimmed) > 1 or shape.filled_width == 1 + (len(best.cells) == 1):
        return best
    return best if shape.filled_width == 1 else None


def _commented_header(above: list[Row], shape: _Shape) -> Row | None:
    """NumPy, BIOM and SNAP write the header as the last comment."""
    if not above or not above[-1].is_comment:
        return None
    cells = [above[-1].cells[0].lstrip("#% "), *above[-1].cells[1:]]
    if not cells[0] and len(cells) > shape.width:
        cells = cells[1:]
    row = Row(above[-1].line, cells)
    return row if len(row.trimmed) == shape.filled_width > 1 else None


def _names_columns(row: Row, shape: _Shape) -> bool:
    """Whether the first row, though it holds numbers, is a header: years, doses or indices."""
    rest = [other for other in shape.rows if other.line > row.line]
    if not rest:
        return False
    corner, named = row.cells[0], not shape.numeric[0]
    if named and (len(row.cells) == shape.width - 1 or row.is_comment > rest[0].is_comment):
        return True
    if LABEL.fullmatch(corner) and all(other.cells[0] not in ("", corner) for other in rest):
        distinct = len(set(row.trimmed)) == len(row.trimmed) >= shape.filled_width
        if distinct and (named or corner or _counts_up(row.trimmed[1:])):
            return True
    if len(row.cells) != shape.width:
        return False
    lines = np.array([[_float(cell) for cell in line.cells] for line in (row, *rest[:20])])
    likeness = label_likeness(lines[0, shape.numeric], lines[1:, shape.numeric])
    if likeness == 1 or (not corner and not likeness and not named and _is_index(lines[1:, 0])):
        raise InputError(
            f"line {row.line} ({listed(row.trimmed, 4)}) could be column names or data; give "
            "--header or --no-header"
        )
    return likeness == 2


def _float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _counts_up(cells: list[str]) -> bool:
    return bool((np.diff([_float(cell) for cell in cells]) > 0).all())


def _is_index(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all()) and np.unique(values).size == values.size


def _refuse_uneven_header(above: list[Row], shape: _Shape) -> None:
    if above and not above[-1].is_comment and len(above[-1].trimmed) > 1:
        row = above[-1]
        if Kind.NUMBER not in row.kinds and len(row.cells) != shape.width:
            raise InputError(
                f"line {row.line} has {len(row.trimmed)} names, from {quoted(row.cells[0])}, but "
                f"the rows below have {shape.width} cells; put names with spaces in quotes, or "
                f"give --separator, or --skip-rows {row.line} if it is a title"
            )


def _column_names(header: Row, shape: _Shape, notes: list[str]) -> list[str]:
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
