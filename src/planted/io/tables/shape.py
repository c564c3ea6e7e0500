"""What a table's rows of data look like, and how the rows above them compare."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...check import InputError
from ..files import listed
from .lines import Row
from .numbers import Kind
from .words import LABEL, UNITS, label_likeness

_COMPARED_ROWS = 20


@dataclass(frozen=True)
class Shape:
    """The commonest form among a table's first rows.

    Attributes:
        rows: The rows that have it.
        width, filled_width: Their number of cells, with and without empty ones at the end.
        numeric: Whether each column holds mostly numbers.
    """

    rows: list[Row]
    width: int
    filled_width: int
    numeric: np.ndarray

    @classmethod
    def of(cls, rows: list[Row]) -> "Shape":
        plain = [row for row in rows if not row.is_comment] or rows
        data = [row for row in plain if Kind.NUMBER in row.kinds] or plain
        # The later rows are the less likely to be titles, so they win ties and set the kinds.
        width = Counter(len(row.cells) for row in reversed(data)).most_common(1)[0][0]
        data = [row for row in data if len(row.cells) == width]
        later = data[len(data) // 3 :]
        kinds = np.array([bytearray(row.kinds) for row in later])
        numbers, texts = (kinds == Kind.NUMBER).sum(axis=0), (kinds == Kind.TEXT).sum(axis=0)
        return cls(data, width, max(len(row.trimmed) for row in later), numbers > texts)

    def count(self, row: Row, kind: Kind) -> int:
        """The cells of this kind that a row has in the columns of numbers."""
        # A header that is one cell short starts above the second column.
        numeric = self.numeric[1:] if len(row.cells) == self.width - 1 else self.numeric
        kinds = np.frombuffer(row.kinds, np.uint8)[: len(numeric)]
        return int(np.sum((kinds == kind) & numeric[: len(kinds)]))

    @cached_property
    def _usual_numbers(self) -> float:
        return float(np.median([self.count(row, Kind.NUMBER) for row in self.rows]))

    def is_solid(self, row: Row) -> bool:
        """Whether a row is as full of numbers as the data is."""
        numbers = self.count(row, Kind.NUMBER)
        fits = len(row.cells) >= self.filled_width - 1 and (row in self.rows or not row.is_remark)
        return fits and 2 * numbers > self._usual_numbers and numbers > self.count(row, Kind.TEXT)

    def is_wordy(self, row: Row) -> bool:
        """Whether a row has words where the data has numbers, as a header does."""
        fits = self.filled_width - 1 <= len(row.cells) and len(row.trimmed) <= self.width
        least = max(1, self.count(row, Kind.NUMBER), int(self.numeric.sum()) // 4)
        return fits and self.count(row, Kind.TEXT) >= least

    def may_be_data(self, row: Row, below_header: bool) -> bool:
        """Whether a row above the first solid one is data with gaps or faults."""
        name, texts = row.cells[0], self.count(row, Kind.TEXT)
        if row.is_remark:
            return False
        if self.count(row, Kind.NUMBER):
            return below_header or Kind.TEXT not in row.kinds or len(row.cells) == self.width
        if not below_header:
            return bool(name and self.count(row, Kind.MISSING) and not texts)
        is_annotation = texts >= 3 or not name or LABEL.fullmatch(name) or UNITS.fullmatch(name)
        return len(row.cells) >= self.filled_width and not is_annotation

    def names_columns(self, row: Row) -> bool:
        """Whether the first row of numbers is a header: years, doses or indices."""
        rest = [other for other in self.rows if other.line > row.line][:_COMPARED_ROWS]
        if not rest:
            return False
        corner, named = row.cells[0], not self.numeric[0]
        if named and (len(row.cells) == self.width - 1 or row.is_comment > rest[0].is_comment):
            return True
        if len(row.cells) != self.width:
            return False
        lines = np.array([[_float(cell) for cell in line.cells] for line in (row, *rest)])
        first, others = lines[0, self.numeric], lines[1:, self.numeric]
        distinct = len(set(row.trimmed)) == len(row.trimmed) >= self.filled_width
        has_label = LABEL.fullmatch(corner) and all(o.cells[0] not in ("", corner) for o in rest)
        if has_label and distinct and (named or corner or (np.diff(first[1:]) > 0).all()):
            return True
        likeness = label_likeness(first, others, least_rise=3 if named else 7)
        stands_out = distinct and named and _wholeness(first) == 1 and _wholeness(others) < 0.1
        may_be_corner = not corner and _wholeness(lines[1:, 0]) == 1 and distinct
        if likeness == 1 or (not likeness and (stands_out or may_be_corner)):
            raise InputError(
                f"line {row.line} ({listed(row.trimmed, 4)}) could be column names or data; give "
                "--header or --no-header"
            )
        return likeness == 2


def _float(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _wholeness(values: np.ndarray) -> float:
    return float(np.mean(values == np.round(values)))
