"""A table's names: adding them, dropping by them, and noting what is odd about them."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._core.inputs import Table
from ..check import InputError
from .files import listed, read_lines, reading
from .options import ReadOptions

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(rf"\n(\d\d?-{_MONTH}|{_MONTH}-\d\d?|\d{{4}}-\d\d-\d\d)(?=\n)")


def drop_named(table: Table, unwanted: tuple[str, ...]) -> Table:
    """The table without the rows and columns that have these names."""
    if not unwanted:
        return table
    values, sides = table.values, [table.row_names, table.col_names]
    if unknown := sorted(set(unwanted).difference(*filter(None, sides))):
        raise InputError(f"--drop names {listed(unknown)}, but no row or column has that name")
    for axis, names in enumerate(sides):
        if names is not None:
            kept = [index for index, name in enumerate(names) if name not in unwanted]
            if not kept:
                raise InputError(f"--drop leaves no {('row', 'column')[axis]}")
            values = taken(values, kept, axis)
            sides[axis] = [names[index] for index in kept]
    return Table(values, sides[0], sides[1], [*table.notes, f"Left out {listed(unwanted)}."])


def taken(values: Any, kept: Any, axis: int) -> Any:
    """Only these rows, for axis 0, or columns."""
    if len(kept) == values.shape[axis]:
        return values
    if hasattr(values, "take"):
        return values.take(kept, axis)
    return values[:, kept] if axis else values[kept]


def labelled(table: Table, options: ReadOptions) -> Table:
    sides = [table.row_names, table.col_names]
    for axis, file in enumerate((options.row_labels, options.col_labels)):
        if file is not None:
            with reading(Path(file), "a list of names"):
                names, length = read_lines(Path(file), options.encoding), table.values.shape[axis]
                if len(names) != length:
                    side = ("rows", "columns")[axis]
                    raise InputError(f"it has {len(names):,} names for {length:,} {side}")
            sides[axis] = names
    return replace(table, row_names=sides[0], col_names=sides[1])


def name_notes(table: Table) -> list[str]:
    notes = []
    for side, names in (("row", table.row_names or []), ("column", table.col_names or [])):
        if len(set(names)) < len(names):
            repeated = [name for name, count in Counter(names).items() if count > 1]
            notes.append(f"Duplicate {side} names, all kept: {listed(repeated)}.")
        lines = "\n".join(["", *names, ""])
        dates = _DATE.findall(lines) if "-" in lines else []
        if 0 < len(dates) < len(names) / 2:
            notes.append(
                f"Some {side} names look like dates, as when a spreadsheet has converted gene "
                f"names: {listed(list(dict.fromkeys(dates)))}. They are kept as they are."
            )
    return notes
