"""Reads a table's lines as the matrix's rows: which columns are names, annotations and data."""

from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ..._core.inputs import Table
from ...check import InputError
from ..files import listed, quoted
from ..names import expanded, matching
from ..options import ReadOptions
from .grid import Grid
from .numbers import Kind
from .quantities import refuse_mixed_quantities
from .row_names import find_names, is_decorated
from .words import ANNOTATION, COUNTER, GENOME, LOCUS, PEDIGREE, STATISTIC, TOOL_ANNOTATION, TOTAL

_SAMPLE = 200
_EDGE = 8


def read_wide(grid: Grid, options: ReadOptions) -> Table:
    notes: list[str] = []
    columns = _filled_columns(grid, options, notes)
    chosen = set(matching(options.columns, grid.names)) if options.columns else set()
    # A column of numbers that was asked for by name is data.
    if columns and grid.name(columns[0]) in options.columns and grid.count(Kind.NUMBER)[columns[0]]:
        options = replace(options, row_names=bool(options.row_names))
    keys, names = find_names(grid, columns, options, notes)
    columns = [j for j in columns if j not in keys]
    if options.columns:
        columns = [j for j in columns if j in chosen]
        options = replace(options, keep=(*options.keep, *options.columns))
        notes.append(f"Read only the columns that match {listed(options.columns)}.")
    columns = _data_columns(grid, columns, options, notes)
    if not (options.columns or options.legacy):
        refuse_mixed_quantities([grid.name(j) for j in columns])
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
    headings = [grid.header[j] for j in np.flatnonzero(empty)] if grid.header else []
    if named := [name for name in headings if name and name not in options.drop]:
        notes.append(f"Left out empty columns: {listed(named)}.")
    if options.drop:
        notes.append(f"Left out {listed(options.drop)}.")
    return [j for j in np.flatnonzero(~empty).tolist() if grid.name(j) not in options.drop]


def _data_columns(
    grid: Grid, columns: list[int], options: ReadOptions, notes: list[str]
) -> list[int]:
    texts, numbers = grid.count(Kind.TEXT), grid.count(Kind.NUMBER, Kind.DOUBTFUL)
    truths = grid.count(Kind.TRUTH) * numbers[columns].any()
    in_genome = any(GENOME.fullmatch(name) for name in (grid.header or [])[:10])
    pedigree = len(PEDIGREE) * ((grid.header or [])[: len(PEDIGREE)] == PEDIGREE)
    keep, is_summary = set(options.keep), _summary_test(grid.header or [])
    if options.row_names is False and columns and numbers[columns[0]]:
        keep.add(grid.name(columns[0]))

    def is_words(j: int) -> bool:
        if not texts[j]:
            return j in grid.categories or bool(truths[j] and not numbers[j])
        # "<LOD" in most cells does not make a column of measurements an annotation.
        spellings = len(set(grid.texts(j))) - len(np.unique(grid.values[j], equal_nan=True)) + 1
        return (not numbers[j] or spellings > numbers[j]) and not is_decorated(grid, j)

    def is_annotation(j: int) -> bool:
        name = grid.name(j)
        known = ANNOTATION.fullmatch(name) or is_summary(name)
        known = known or (not options.legacy and (j < pedigree or TOOL_ANNOTATION.fullmatch(name)))
        return name not in keep and bool(
            j in words or known or (in_genome and LOCUS.fullmatch(name))
        )

    # Headings count only at the table's edges: between data, "class" or "total" is a word counted.
    suspects = [*np.flatnonzero(texts + truths).tolist(), *grid.categories]
    words = {
        j for j in set(columns).intersection(suspects) if grid.name(j) not in keep and is_words(j)
    }
    left_out = words | _at_edges(columns, is_annotation)
    if left_out:
        names = listed([grid.name(j) for j in sorted(left_out)], 10)
        undo = " Give --keep NAME for any that is data." * bool(left_out - words)
        notes.append(f"Left out annotation columns: {names}.{undo}")
    return [j for j in columns if j not in left_out]


def _summary_test(names: list[str]) -> Callable[[str], object]:
    has_total = any(map(TOTAL.fullmatch, names[:_EDGE] + names[-_EDGE:]))
    patterns = (TOTAL, COUNTER, STATISTIC) if has_total else (COUNTER,)
    return lambda name: any(pattern.fullmatch(name) for pattern in patterns)


def _at_edges(places: list[int] | range, test: Callable[[int], object]) -> set[int]:
    return {*takewhile(test, places), *takewhile(test, reversed(places))}


def _data_rows(
    grid: Grid, names: list[str] | None, options: ReadOptions, notes: list[str]
) -> np.ndarray | slice:
    """The rows that are neither totals nor named by --drop."""
    unwanted = set(expanded(options.drop, names or []))
    if unknown := sorted(unwanted and unwanted.difference(grid.names, names or [])):
        raise InputError(f"--drop names {listed(unknown)}, but no row or column has that name")
    if names is None:
        return slice(None)

    is_summary = _summary_test(names)
    left_out = _at_edges(
        range(len(names)), lambda row: names[row] not in options.keep and is_summary(names[row])
    )
    if left_out:
        summaries = listed([names[row] for row in sorted(left_out)])
        notes.append(f"Left out summary rows: {summaries}. Give --keep NAME for any that is data.")
    if options.drop:
        left_out |= {row for row, name in enumerate(names) if name in unwanted}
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
