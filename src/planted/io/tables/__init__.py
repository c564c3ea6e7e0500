"""Tables as people save them. Arrow splits and parses the cells; this decides what they are.

The steps: find the separator (`lines`), find the header (`header`), parse every cell below it
(`body`, `numbers`, `plain`), and read the lines as entries (`long`) or as rows (`wide`).
"""

from dataclasses import replace

from ..._core.inputs import Table
from ..options import ReadOptions
from .body import read_grid
from .grid import Grid
from .header import find_header
from .lines import head_rows, separate
from .long import read_long
from .wide import read_wide


def parse_table(raw: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 text as a table."""
    raw, separator, skip, notes = separate(raw, options)
    head = find_header(head_rows(raw, separator, skip), options)
    grid, grid_notes = read_grid(raw, separator, head, options)
    return interpret(grid, options, [*notes, *head.notes, *grid_notes])


def interpret(grid: Grid, options: ReadOptions, notes: list[str]) -> Table:
    table = read_long(grid, options) or read_wide(grid, options)
    return replace(table, notes=[*notes, *table.notes])
