"""Reads a table's lines as the matrix's rows: which columns are names, annotations and data."""

import re
from collections.abc import Callable
from itertools import takewhile

import numpy as np

from ..._core.inputs import Table
from ...check import InputError
from ..files import listed, quoted
from ..options import ReadOptions
from .grid import Grid
from .numbers import Kind
from .words import ANNOTATION, COUNTER, GENOME, ID, LABEL, LOCUS, TOTAL, label_likeness

# A number with a currency, a percent sign, brackets or a unit: data, but not as it stands.
_DECORATED = re.compile(r"[^\w]{0,3}\d[\d.,\s]*(?:[^\w]{1,2}|\s\w{1,3})?")
_SAMPLE = 200


def read_wide(grid: Grid, options: ReadOptions) -> Table:
    notes: list[str] = []
    columns = _filled_columns(grid, options, notes)
    names_column = _names_column(grid, columns, options, notes)
    columns = _data_columns(grid, [j for j in columns if j != names_column], options, notes)
    names = None if names_column is None else grid.texts(names_column)
    rows = _data_rows(grid, names, options, notes)
    if not columns or not len(grid.lines[rows]):
        raise InputError("it has no numbers; for a column of texts, use `planted topics`")
    grid.require_numbers(columns, rows)

    values = grid.values[_as_slice(columns)][:, rows].T
    if names is not None and not isinstance(rows, slice):
        names = [names[row] for row in rows]
    header = grid.header and [grid.header[j] for j in columns]
    _refuse_unnamed_total(values, names, "row", options)
    _refuse_unnamed_total(values.T, header, "column", options)
    return Table(values, names, header, notes)


def _as_slice(columns: list[int]) -> slice | list[int]:
    """The same columns, without a copy where they are adjacent."""
    adjacent = columns[-1] - columns[0] == len(columns) - 1
    return slice(columns[0], columns[-1] + 1) if adjacent else columns


def _filled_columns(grid: Grid, options: ReadOptions, notes: list[str]) -> list[int]:
    empty = grid.count(Kind.EMPTY) == len(grid.lines)
    # Between columns of numbers, an empty one is missing data, unless it has no heading.
    if len(numeric := np.flatnonzero(grid.count(Kind.NUMBER) > grid.count(Kind.TEXT))):
        for j in np.flatnonzero(empty):
            empty[j] = not (numeric[0] < j < numeric[-1] and (not grid.header or grid.header[j]))
    if named := [grid.header[j] for j in np.flatnonzero(empty) if grid.header and grid.header[j]]:
        notes.append(f"Left out empty columns: {listed(named)}.")
    if options.drop:
        notes.append(f"Left out {listed(options.drop)}.")
    return [j for j in np.flatnonzero(~empty).tolist() if grid.name(j) not in options.drop]


def _names_column(
    grid: Grid, columns: list[int], options: ReadOptions, notes: list[str]
) -> int | None:
    if options.row_names is False or not columns:
        return None
    first = columns[0]
    if options.row_names:
        return first
    texts, numbers = grid.count(Kind.TEXT), grid.count(Kind.NUMBER, Kind.DOUBTFUL)
    wordy = [j for j in columns if texts[j] > numbers[j] and not _is_decorated(grid, j)]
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
    likeness = label_likeness(values[:_SAMPLE], grid.values[others[:_SAMPLE], :_SAMPLE])
    if likeness and not (likeness == 2 and grid.header) and _is_distinct(grid, column):
        raise InputError(
            f"{grid.title(column)} ({listed(grid.texts(column)[:3])}, ...) could be "
            "row names or data; give --row-names or --no-row-names"
        )
    return likeness == 2 and _is_distinct(grid, column)


def _is_distinct(grid: Grid, column: int) -> bool:
    return len(set(grid.texts(column))) == len(grid.lines)


def _is_decorated(grid: Grid, column: int) -> bool:
    rows = np.flatnonzero(grid.kinds[column, :_SAMPLE] == Kind.TEXT)
    texts = grid.texts(column)
    return 2 * sum(bool(_DECORATED.fullmatch(texts[row])) for row in rows) > len(rows)


def _data_columns(
    grid: Grid, columns: list[int], options: ReadOptions, notes: list[str]
) -> list[int]:
    texts, numbers = grid.count(Kind.TEXT), grid.count(Kind.NUMBER, Kind.DOUBTFUL)
    truths = grid.count(Kind.TRUTH) * numbers[columns].any()
    in_genome = any(GENOME.fullmatch(name) for name in (grid.header or [])[:10])
    keep = set(options.keep)
    if options.row_names is False and columns and numbers[columns[0]]:
        keep.add(grid.name(columns[0]))

    def is_words(j: int) -> bool:
        if not texts[j]:
            return bool(truths[j] and not numbers[j])
        # "<LOD" in most cells does not make a column of measurements an annotation.
        spellings = len(set(grid.texts(j))) - len(np.unique(grid.values[j], equal_nan=True)) + 1
        return (not numbers[j] or spellings > numbers[j]) and not _is_decorated(grid, j)

    def is_annotation(j: int) -> bool:
        name = grid.name(j)
        known = ANNOTATION.fullmatch(name) or TOTAL.fullmatch(name)
        return name not in keep and bool(
            j in words or known or (in_genome and LOCUS.fullmatch(name))
        )

    # Headings count only at the table's edges: between data, "class" or "total" is a word counted.
    suspects = np.flatnonzero(texts + truths).tolist()
    words = {
        j for j in set(columns).intersection(suspects) if grid.name(j) not in keep and is_words(j)
    }
    left_out = words | _at_edges(columns, is_annotation)
    if left_out:
        names = listed([grid.name(j) for j in sorted(left_out)], 10)
        undo = " Give --keep NAME for any that is data." * bool(left_out - words)
        notes.append(f"Left out annotation columns: {names}.{undo}")
    return [j for j in columns if j not in left_out]


def _at_edges(places: list[int] | range, test: Callable[[int], object]) -> set[int]:
    return {*takewhile(test, places), *takewhile(test, reversed(places))}


def _data_rows(
    grid: Grid, names: list[str] | None, options: ReadOptions, notes: list[str]
) -> np.ndarray | slice:
    """The rows that are neither totals nor named by --drop."""
    known = [*map(grid.name, range(len(grid.cells))), *(names or [])] if options.drop else []
    if unknown := sorted(set(options.drop).difference(known)):
        raise InputError(f"--drop names {listed(unknown)}, but no row or column has that name")
    if names is None:
        return slice(None)

    def is_summary(row: int) -> bool:
        name = names[row]
        return name not in options.keep and bool(TOTAL.fullmatch(name) or COUNTER.fullmatch(name))

    left_out = _at_edges(range(len(names)), is_summary)
    if left_out:
        summaries = listed([names[row] for row in sorted(left_out)])
        notes.append(f"Left out summary rows: {summaries}. Give --keep NAME for any that is data.")
    if options.drop:
        left_out |= {row for row, name in enumerate(names) if name in options.drop}
    return np.delete(np.arange(len(names)), list(left_out)) if left_out else slice(None)


def _refuse_unnamed_total(
    values: np.ndarray, names: list[str] | None, side: str, options: ReadOptions
) -> None:
    """A total in another language, or with no name, would be the strongest row of every block."""
    if names is None or min(len(values) - 1, values.shape[1]) < 3 or names[-1] in options.keep:
        return
    with np.errstate(all="ignore"):
        last, parts = values[-1, :_SAMPLE], values[:-1, :_SAMPLE]
        if np.allclose(last, parts.sum(axis=0), rtol=1e-6, atol=0) and (
            np.count_nonzero(parts, axis=0).max() > 1 and np.unique(last).size > 1
        ):
            name = quoted(names[-1])
            raise InputError(
                f"the last {side}, {name}, is the sum of the others; give --drop {name} if it is "
                f"a total, or --keep {name} if it is data"
            )
