"""Reads a table's lines as single entries: (row, column, value) triplets, ratings and edges."""

import re
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..._core.inputs import Table
from ...check import InputError
from ..files import listed
from ..names import drop_named
from ..options import ReadOptions
from .grid import Grid
from .numbers import Kind
from .words import KEY, NODE, RATING, TIMESTAMP, TOTAL, WEIGHT

_GRAPH = re.compile(r"\b(graph|edges?|nodes?|network)\b", re.IGNORECASE)
_MOST_COLUMNS = 8
_UNIX_TIME = 1e8
# Among as many random pairs, this many would coincide. If none does, they are coordinates.
_TELLING_COINCIDENCES = 5


@dataclass(frozen=True)
class _Roles:
    """The two columns that place an entry, those that could hold its value, and the rest."""

    keys: list[int]
    values: list[int]
    others: list[int]
    timed: bool


def read_long(grid: Grid, options: ReadOptions) -> Table | None:
    """The matrix whose entries the lines give, or None if the lines are its rows."""
    layout: str | None = options.layout
    if layout == "wide" or (not layout and (options.row_names is not None or _is_wide(grid))):
        return None
    whole_grid, grid = grid, _without_total(grid, options)
    roles = _roles(grid, options)
    layout = layout or _guess_layout(grid, roles)
    if layout == "wide":
        return None
    if len(roles.keys) < 2:
        raise InputError(f"--layout {layout} needs two columns of names")
    if len(roles.values) > 1:
        candidates = listed([grid.name(j) for j in roles.values])
        raise InputError(f"the values could be in any of {candidates}; --drop all but one")
    grid.require_numbers(roles.values)
    for key in roles.keys:
        if "" in grid.texts(key):
            line = grid.lines[grid.texts(key).index("")]
            raise InputError(f"line {line} has no name in {grid.title(key)}")
    table = _graph(grid, roles, options) if layout == "edges" else _entries(grid, roles, options)
    table = drop_named(table, tuple(set(options.drop) - {*map(grid.name, roles.others)}))
    if roles.others:
        table.notes.append(f"Left out columns: {listed([grid.name(j) for j in roles.others])}.")
    if grid is not whole_grid:
        table.notes.append(f"Left out the total in line {whole_grid.lines[-1]}.")
    return table


def _without_total(grid: Grid, options: ReadOptions) -> Grid:
    name = grid.texts(0)[-1]
    is_total = len(grid.lines) > 1 and TOTAL.fullmatch(name) and name not in options.keep
    is_name = Kind.TEXT in grid.kinds[1:2, -1] or name in grid.texts(0)[:-1]
    return grid.rows(np.arange(len(grid.lines) - 1)) if is_total and not is_name else grid


def _is_wide(grid: Grid) -> bool:
    return int(np.sum(grid.count(Kind.EMPTY) < len(grid.lines))) > _MOST_COLUMNS


def _roles(grid: Grid, options: ReadOptions) -> _Roles:
    filled = np.flatnonzero(grid.count(Kind.EMPTY) < len(grid.lines)).tolist()
    columns = [j for j in filled if grid.name(j) not in options.drop]
    if len(columns) > 3 and grid.header and not grid.header[0] and grid.counts_rows(0):
        columns = [j for j in columns if j]  # The line numbers that R and pandas write.
    wordy = grid.count(Kind.TEXT) > grid.count(Kind.NUMBER, Kind.DOUBTFUL)

    def is_time(j: int) -> bool:
        if grid.header and grid.header[j]:
            may_be_key = j in columns[:2] and grid.header[j].lower() != "timestamp"
            return bool(TIMESTAMP.fullmatch(grid.header[j])) and not may_be_key
        return j == columns[-1] and bool((grid.values[j] >= _UNIX_TIME).all())

    times = [j for j in columns if len(columns) > 3 and is_time(j)]
    rest = [j for j in columns if j not in times]
    # Keys are the first two columns, unless those are plainly values or remarks.
    ranked = sorted(
        rest,
        key=lambda j: (
            bool(WEIGHT.fullmatch(grid.name(j))),
            not (j in rest[:2] or wordy[j] or KEY.fullmatch(grid.name(j))),
            not (wordy[j] or KEY.fullmatch(grid.name(j))) and len(rest) == 3,
        ),
    )
    keys = sorted(ranked[:2])
    values = [j for j in rest if j not in keys and not wordy[j]]
    others = [j for j in filled if j not in keys and j not in values]
    return _Roles(keys, values, others, bool(times))


def _guess_layout(grid: Grid, roles: _Roles) -> str:
    if len(roles.keys) < 2 or len(roles.values) > 1:
        return "wide"
    headings, lines = [grid.name(j) for j in roles.keys], len(grid.lines)
    wordy = [grid.count(Kind.TEXT)[j] > grid.count(Kind.NUMBER)[j] for j in roles.keys]
    whole = [np.array_equal(grid.values[j], np.round(grid.values[j])) for j in roles.keys]
    if not all(is_words or is_whole for is_words, is_whole in zip(wordy, whole, strict=True)):
        return "wide"
    if all(map(NODE.fullmatch, headings)) or (_GRAPH.search(grid.comments) and not any(wordy)):
        return "edges"
    first, second = (set(grid.texts(j)) for j in roles.keys)
    if not roles.values and not all(wordy) and any(wordy):
        return "wide"  # Names and one column of counts.
    named = all(map(KEY.fullmatch, headings))
    if named and any(RATING.fullmatch(grid.name(j)) for j in roles.values):
        return "long"
    if len(first) == lines and (roles.values or not all(wordy)):
        return "wide"
    if not roles.values and all(wordy):
        return "edges" if first & second else "long" if len(first) < lines else "wide"
    if named or (roles.timed and roles.values) or (all(wordy) and len(second) < lines):
        return "long"
    pairs = len(set(zip(*map(grid.texts, roles.keys), strict=True)))
    if pairs < lines or len(second) == lines:
        return "wide"
    if any(wordy) and 2 * len(first) <= lines and 2 * len(second) <= lines:
        return "long"
    coincidences = lines**2 / (2 * len(first) * len(second))
    if not grid.header and not roles.values and coincidences > _TELLING_COINCIDENCES:
        return "edges"
    if coincidences > _TELLING_COINCIDENCES or (not grid.header and lines >= 10 and not any(wordy)):
        raise InputError(
            f"no pair in columns {listed(headings)} comes twice, so each line could be one entry; "
            "give --layout long (row, column, value), --layout edges (a graph) or --layout wide "
            "(each line is a row)"
        )
    return "wide"


def _numbered(texts: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct names, sorted if all are numbers and else as met, and each text's place."""
    names = list(dict.fromkeys(texts))
    if all(name.isdecimal() for name in names):
        names.sort(key=lambda name: (len(digits := name.lstrip("0")), digits))
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[text] for text in texts])


def _entries(grid: Grid, roles: _Roles, options: ReadOptions) -> Table:
    (row_names, rows), (col_names, cols) = (_numbered(grid.texts(j)) for j in roles.keys)
    matrix = _matrix(grid, roles, rows, cols, (len(row_names), len(col_names)), options)
    rated = roles.timed or any(RATING.fullmatch(grid.name(j)) for j in roles.values)
    row, col, *value = map(grid.title, roles.keys + roles.values)
    notes = [
        f"A long table: rows from {row}, columns from {col}, and "
        f"{f'values from {value[0]}' if value else 'a 1 for each line'}. (See --layout.)",
        "Pairs that are not listed are missing; blocks count them as zero."
        if rated
        else "Pairs that are not listed are zero.",
    ]
    return Table(matrix, row_names, col_names, notes)


def _graph(grid: Grid, roles: _Roles, options: ReadOptions) -> Table:
    names, ends = _numbered(grid.texts(roles.keys[0]) + grid.texts(roles.keys[1]))
    shape = len(names), len(names)
    ends = ends.reshape(2, -1)
    upper = _matrix(grid, roles, ends.min(axis=0), ends.max(axis=0), shape, options)
    note = f"An edge list, read as an undirected graph of {len(names):,} nodes. (See --layout.)"
    return Table(upper + sp.triu(upper, 1).T, names, names.copy(), [note])


def _matrix(
    grid: Grid,
    roles: _Roles,
    rows: np.ndarray,
    cols: np.ndarray,
    shape: tuple[int, int],
    options: ReadOptions,
) -> sp.csr_array:
    """The entries. Listed zeros are stored, since an absent rating is not a zero."""
    values = grid.values[roles.values[0]] if roles.values else np.ones(len(rows))
    if options.sum_repeats:
        return sp.csr_array((values, (rows, cols)), shape=shape)
    _, first, same_as = np.unique(rows * shape[1] + cols, return_index=True, return_inverse=True)
    if roles.values and len(first) < len(rows):
        earlier = first[same_as]
        for later in np.flatnonzero(earlier != np.arange(len(rows))):
            pair, was = ([grid.texts(j)[at] for j in roles.keys] for at in (later, earlier[later]))
            # An edge may be listed once each way, if the weights agree.
            if pair == was or values[later] != values[earlier[later]]:
                raise InputError(
                    f"lines {grid.lines[earlier[later]]} and {grid.lines[later]} both give a value "
                    f"for {listed(pair)}; remove one, or give --sum-repeats"
                    + ", or --layout long if direction matters" * (pair != was)
                    + ", or --layout wide if each line is a row" * (options.layout is None)
                )
    return sp.csr_array((values[first], (rows[first], cols[first])), shape=shape)
