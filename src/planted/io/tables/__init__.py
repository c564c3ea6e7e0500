"""Tables as people save them. Arrow splits and parses the cells; this decides what they are.

The steps: find the separator (`lines`), find the header (`header`), parse every cell below it
(`body`, `numbers`, `plain`), and read the lines as entries (`long`) or as rows (`wide`).
Lines that list items have no columns, and go their own way (`baskets`).
"""

from dataclasses import replace

from ..._core.inputs import Table
from ...check import InputError
from ..names import expanded
from ..options import ReadOptions
from . import baskets
from .body import read_grid
from .grid import Grid
from .header import find_header
from .lines import head_rows, separate
from .long import read_long
from .wide import read_wide

_SAMPLE_BYTES = 2**16


def parse_table(raw: bytes, options: ReadOptions) -> Table:
    """Read UTF-8 text as a table."""
    if options.layout == "baskets":
        return baskets.read_baskets(raw, options)
    text, separator, skip, notes = separate(raw, options)
    rows = head_rows(text, separator, skip)
    try:
        head = find_header(rows, options)
        if not (head.numeric.any() or options.layout or options.legacy) and _lists(raw, options):
            raise InputError("it is not a table, since its lines differ in length")
        grid, grid_notes = read_grid(text, separator, head, options)
        return interpret(grid, options, [*notes, *head.notes, *grid_notes])
    except InputError as cause:
        if options.layout or not _lists(raw, options):
            raise
        raise InputError(f"{cause}. {baskets.HINT}") from None


def _lists(raw: bytes, options: ReadOptions) -> bool:
    """Whether the first lines look like baskets."""
    start = raw[:_SAMPLE_BYTES].decode(errors="ignore").encode()
    text, separator, skip, _ = separate(start, replace(options, layout="baskets"))
    return baskets.are_ragged(head_rows(text, separator, skip))


def interpret(grid: Grid, options: ReadOptions, notes: list[str]) -> Table:
    options = replace(options, drop=expanded(options.drop, grid.names))
    table = read_long(grid, options) or read_wide(grid, options)
    return replace(table, notes=[*notes, *table.notes])
