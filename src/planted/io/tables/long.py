"""Reads a table's lines as single entries: (row, column, value) triplets, ratings and edges."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ..._core.inputs import Table
from ...check import InputError
from ..coordinates import mirrored
from ..files import listed
from ..names import drop_named, matching, numbered
from ..options import ReadOptions
from .grid import Grid
from .numbers import Kind
from .words import KEY, NODE, PAIR_KEY, RATING, TIMESTAMP, TOTAL, WEIGHT

_GRAPH = re.compile(r"\b(graph|edges?|nodes?|network)\b", re.IGNORECASE)
_MOST_COLUMNS = 8
_UNIX_TIME = 1e8
# Among as many random pairs, this many would coincide. If none does, they are coordinates.
_TELLING_COINCIDENCES = 5
_TELLING_LINES = 5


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
    if layout == "baskets":
        raise InputError("--layout baskets is for text files and workbooks")
    has_index = grid.index and not _has_old_line_numbers(grid)
    has_rows = options.row_names is not None or has_index or options.columns or _is_wide(grid)
    if layout == "wide" or (layout in (None, "bipartite") and has_rows):
        return None
    whole_grid, grid = grid, _without_total(grid, options)
    roles = _roles(grid, options)
    if layout == "bipartite":
        layout = _two_sided_layout(grid, roles)
    if not (layout or options.legacy) and _lists_members(grid, roles):
        layout = "long"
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
    if not (grid.header or roles.values or options.legacy) and options.header is None:
        _refuse_likely_header(grid, roles)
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


def _has_old_line_numbers(grid: Grid) -> bool:
    """Whether a frame was filtered before it was saved, so that its numbers have gaps."""
    unnamed, *headings = (grid.header or ["none"])[:3]
    are_keys = len(headings) == 2 and all(map(PAIR_KEY.fullmatch, headings))
    return are_keys and not unnamed and grid.count(Kind.NUMBER)[0] == len(grid.lines)


def _roles(grid: Grid, options: ReadOptions) -> _Roles:
    filled = np.flatnonzero(grid.count(Kind.EMPTY) < len(grid.lines)).tolist()
    columns = [j for j in filled if grid.name(j) not in options.drop]
    if options.columns:
        columns = sorted(set(columns).intersection(matching(options.columns, grid.names)))
    counts_rows = len(columns) > 3 and grid.header and not grid.header[0] and grid.counts_rows(0)
    if counts_rows or (not options.legacy and _has_old_line_numbers(grid)):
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


def _is_wordy(grid: Grid, column: int) -> bool:
    return bool(grid.count(Kind.TEXT)[column] > grid.count(Kind.NUMBER)[column])


def _may_be_entries(grid: Grid, roles: _Roles) -> bool:
    """Whether there are two columns of words or whole numbers, and at most one of values."""
    return (len(roles.keys) == 2 and len(roles.values) < 2) and all(
        _is_wordy(grid, j) or np.array_equal(grid.values[j], np.round(grid.values[j]))
        for j in roles.keys
    )


def _lists_members(grid: Grid, roles: _Roles) -> bool:
    """Whether lines such as `17,milk` put items in numbered baskets, and are not counts."""
    if not _may_be_entries(grid, roles):
        return False
    (first, second), lines = roles.keys, len(grid.lines)
    baskets, items = (set(grid.texts(j)) for j in roles.keys)
    if _is_wordy(grid, first) and _is_wordy(grid, second):
        return _names_two_sides(grid, roles) and not (roles.values or baskets & items)
    if lines in (len(baskets), len(items)):
        return False
    in_runs = np.count_nonzero(np.diff(grid.values[first])) == len(baskets) - 1
    return _names_two_sides(grid, roles) or (
        in_runs and not roles.values and _is_wordy(grid, second)
    )


def _names_two_sides(grid: Grid, roles: _Roles) -> bool:
    headings = _keys(grid, roles)
    if headings[0] == headings[1] or _GRAPH.search(grid.comments):
        return False
    return all(PAIR_KEY.fullmatch(name) and not NODE.fullmatch(name) for name in headings)


def _two_sided_layout(grid: Grid, roles: _Roles) -> str:
    """The layout of a bipartite graph. Its sides may use the same numbers for different nodes."""
    if not _may_be_entries(grid, roles):
        return "wide"
    columns = [grid.texts(j) for j in roles.keys]
    left, right = map(set, columns)
    if right <= {"0", "1"} and (left <= {"0", "1"} or len(left) == len(grid.lines)):
        return "wide"  # A narrow adjacency matrix.
    pairs = set(zip(*columns, strict=True))
    if not left & right or all(a != b and (b, a) in pairs for a, b in pairs):
        return "long"
    if all(map(str.isdecimal, left | right)):
        sides = [np.unique(grid.values[j]) for j in roles.keys]
        count_up = all(side[0] in (0, 1) and np.ptp(side) == len(side) - 1 for side in sides)
        if sides[0][0] == sides[1][0] and (count_up or any(a == b for a, b in pairs)):
            return "long"
    if _names_two_sides(grid, roles):
        return "long"
    raise InputError(
        f"both columns have {listed(sorted(left & right), 3)}; give --layout long if they are two "
        "sides with names of their own, or --layout edges if a name is one node in both"
    )


def _keys(grid: Grid, roles: _Roles) -> list[str]:
    return [grid.name(j) for j in roles.keys]


def _refuse_likely_header(grid: Grid, roles: _Roles) -> None:
    """A first pair of words that never come again, where all other words do, may be a header."""
    columns = [grid.texts(j) for j in roles.keys]
    times = Counter(columns[0] + columns[1])
    lonely = [times[a] == times[b] == 1 for a, b in zip(*columns, strict=True)]
    are_words = (grid.kinds[roles.keys, 0] == Kind.TEXT).all()
    if are_words and lonely[0] and len(lonely) > _TELLING_LINES * sum(lonely):
        raise InputError(
            f"line {grid.lines[0]} ({listed([column[0] for column in columns])}) could be column "
            "names or data; give --header or --no-header"
        )


def _guess_layout(grid: Grid, roles: _Roles) -> str:
    if not _may_be_entries(grid, roles):
        return "wide"
    headings, lines = _keys(grid, roles), len(grid.lines)
    wordy = [_is_wordy(grid, j) for j in roles.keys]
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


def _entries(grid: Grid, roles: _Roles, options: ReadOptions) -> Table:
    (row_names, rows), (col_names, cols) = (numbered(grid.texts(j)) for j in roles.keys)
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
    # Two sides that are both numbered from 1 have equal names by chance.
    is_stated = options.layout is not None or all(map(str.isdecimal, row_names))
    two_sided = is_stated and not options.legacy
    return Table(matrix, row_names, col_names, notes, two_sided)


def _graph(grid: Grid, roles: _Roles, options: ReadOptions) -> Table:
    names, ends = numbered(grid.texts(roles.keys[0]) + grid.texts(roles.keys[1]))
    shape = len(names), len(names)
    ends = ends.reshape(2, -1)
    upper = _matrix(grid, roles, ends.min(axis=0), ends.max(axis=0), shape, options)
    note = f"An edge list, read as an undirected graph of {len(names):,} nodes. (See --layout.)"
    return Table(mirrored(upper, keep_zeros=not options.legacy), names, names.copy(), [note])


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
