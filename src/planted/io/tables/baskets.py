"""Reads lines that each list some items, as shopping baskets and other transactions are kept."""

import numpy as np
import scipy.sparse as sp

from ..._core.inputs import Table
from ...check import InputError
from ..names import drop_named, numbered, selected
from ..options import ReadOptions
from .lines import Row, rows_of, separate

HINT = "If each line lists the items of one basket, give --layout baskets"


def read_baskets(raw: bytes, options: ReadOptions) -> Table:
    """A row for each line and a column for each item, with the times that the line lists it."""
    raw, separator, skip, notes = separate(raw, options)
    rows = [row for row in rows_of(raw, separator, skip) if row.trimmed and not row.is_remark]
    rows = rows[bool(options.header) :]
    if open_quote := next((row for row in rows if "\n" in "".join(row.cells)), None):
        raise InputError(f"line {open_quote.line} opens a quote that it does not close")
    baskets = [list(filter(None, row.cells[bool(options.row_names) :])) for row in rows]
    if not any(baskets):
        raise InputError("it lists no items")
    items, cols = numbered([item for basket in baskets for item in basket])
    places = np.repeat(np.arange(len(rows)), list(map(len, baskets))), cols
    counts = sp.csr_array((np.ones(len(cols)), places), shape=(len(rows), len(items)))
    names = [row.cells[0] if options.row_names else f"line {row.line}" for row in rows]
    notes.append("Each line is a basket, and each item a column. (See --header and --row-names.)")
    return drop_named(selected(Table(counts, names, items, notes), options.columns), options.drop)


def are_ragged(rows: list[Row]) -> bool:
    """Whether the lines have many lengths, as baskets do and the rows of a table do not."""
    lengths = [len(row.trimmed) for row in rows if row.trimmed and not row.is_comment]
    return len(set(lengths)) > 2 and max(map(lengths.count, lengths)) < 0.7 * len(lengths)
