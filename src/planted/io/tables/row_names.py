"""Decides which column of a wide table, if any, names the rows."""

import re

import numpy as np

from ...check import InputError
from ..files import listed
from ..names import joined
from ..options import ReadOptions
from .grid import Grid
from .numbers import Kind
from .words import ANNOTATION, ID, LABEL, LEVEL, label_likeness

# A number with a currency, a percent sign, brackets or a unit: data, but not as it stands.
_DECORATED = re.compile(r"[^\w]{0,3}\d[\d.,\s]*(?:[^\w]{1,2}|\s\w{1,3})?")
_SAMPLE = 200
_MOST_KEYS = 4


def find_names(
    grid: Grid, columns: list[int], options: ReadOptions, notes: list[str]
) -> tuple[list[int], list[str] | None]:
    """The columns that name the rows, and the names."""
    keys = [j for j in grid.index if j in columns and grid.name(j) not in options.keep]
    if not keys or options.row_names is False:
        own_notes: list[str] = []
        column = _names_column(grid, columns, options, own_notes)
        if column is None:
            return [], None
        keys = [column]
        if options.row_names is None and not options.legacy:
            keys = _distinct_keys(grid, columns, column, (*options.keep, *options.columns))
        if keys == [column]:
            notes += own_notes
            return keys, grid.texts(column)
    if len(keys) > 1 or not grid.index:
        notes.append(f"Row names are from {' and '.join(map(grid.title, keys))}.")
    return keys, joined(*map(grid.texts, keys))


def _distinct_keys(grid: Grid, columns: list[int], column: int, kept: tuple[str, ...]) -> list[int]:
    """In place of a column that only groups the rows, those from there on that tell them apart."""
    if 2 * len(set(grid.texts(column))) > len(grid.lines):
        return [column]
    keys = [column]
    for j in columns[columns.index(column) + 1 :][: _MOST_KEYS - 1]:
        if grid.name(j) in kept or not _may_be_key(grid, j, column):
            break
        keys.append(j)
        if _is_distinct(grid, j):
            return [j] if _is_labelling(grid, column) else keys
        if len(set(joined(*map(grid.texts, keys)))) == len(grid.lines):
            return keys
    return [column]


def _may_be_key(grid: Grid, column: int, first: int) -> bool:
    if grid.count(Kind.TEXT)[column] > grid.count(Kind.NUMBER)[column]:
        return not is_decorated(grid, column)
    # A measured time or dose differs in each row. One that was set comes again in each group.
    is_set = 2 * len(set(grid.texts(column))) <= len(grid.lines) or len(set(grid.texts(first))) == 1
    return is_set and bool(LEVEL.fullmatch(grid.name(column)))


def _is_labelling(grid: Grid, column: int) -> bool:
    """Whether the column would be left out as an annotation."""
    return not grid.count(Kind.NUMBER)[column] or bool(ANNOTATION.fullmatch(grid.name(column)))


def _names_column(
    grid: Grid, columns: list[int], options: ReadOptions, notes: list[str]
) -> int | None:
    """The column among `columns`. One that only counts the rows is removed from them."""
    if options.row_names is False or not columns:
        return None
    first = columns[0]
    if options.row_names:
        return first
    texts, numbers = grid.count(Kind.TEXT), grid.count(Kind.NUMBER, Kind.DOUBTFUL)
    wordy = [j for j in columns if texts[j] > numbers[j] and not is_decorated(grid, j)]
    column: int | None = first
    if first not in wordy:
        last_id = columns[-1] if ID.fullmatch(grid.name(columns[-1])) else None
        best = max(wordy, key=lambda j: len(set(grid.texts(j))), default=last_id)
        if not _holds_labels(grid, first, [j for j in columns[1:] if j not in wordy]):
            column = best
        elif best is not None and grid.counts_rows(first) and _is_distinct(grid, best):
            notes.append("Left out the first column, which only counts the rows.")
            column = best
            columns.remove(first)
        else:
            notes.append(
                f"Row names are from {grid.title(first)}, which holds numbers; give "
                "--no-row-names if it is data."
            )
            return first
    if column is not None:
        notes.append(f"Row names are from {grid.title(column)}.")
    return column


def _holds_labels(grid: Grid, column: int, others: list[int]) -> bool:
    """Whether a first column of numbers names the rows."""
    if not others:
        return False
    values = grid.values[column]
    if grid.header and LABEL.fullmatch(grid.header[column]):
        return True
    if any(re.match(r"0\d", text) for text in grid.texts(column)[:_SAMPLE]):
        return True
    if grid.count(Kind.TEXT)[column]:
        known = values[~np.isnan(values)]
        return (
            grid.count(Kind.TEXT)[column] > 1 and _is_distinct(grid, column) and all(known % 1 == 0)
        )
    if not np.array_equal(values, np.round(values)):
        return False
    rest = grid.values[others[:_SAMPLE], :_SAMPLE]
    likeness = label_likeness(values[:_SAMPLE], rest) or _could_be_ids(values[:_SAMPLE], rest)
    if likeness and not (likeness == 2 and grid.header) and _is_distinct(grid, column):
        raise InputError(
            f"{grid.title(column)} ({listed(grid.texts(column)[:3])}, ...) could be "
            "row names or data; give --row-names or --no-row-names"
        )
    return likeness == 2 and _is_distinct(grid, column)


def _could_be_ids(values: np.ndarray, rest: np.ndarray) -> bool:
    """Many whole numbers, mostly far larger than the data, as database keys are."""
    known = np.abs(rest[np.isfinite(rest)])
    if len(values) < 20 or not known.size:
        return False
    return bool(np.quantile(values, 0.1) > 0 and np.median(values) > 10 * np.quantile(known, 0.75))


def _is_distinct(grid: Grid, column: int) -> bool:
    return len(set(grid.texts(column))) == len(grid.lines)


def is_decorated(grid: Grid, column: int) -> bool:
    """Whether the column's words are mostly numbers with something attached."""
    rows = np.flatnonzero(grid.kinds[column, :_SAMPLE] == Kind.TEXT)
    texts = grid.texts(column)
    return 2 * sum(bool(_DECORATED.fullmatch(texts[row])) for row in rows) > len(rows)
