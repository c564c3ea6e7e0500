"""Excel workbooks."""

import re
import zipfile
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from .._core.inputs import Table
from .files import choose, listed
from .limits import check_expansion, check_zip
from .options import ReadOptions
from .tables import parse_table
from .tables.lines import as_tab_separated
from .tables.numbers import Kind, kind_of

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_BYTES_PER_CELL = 32
_SAMPLE_ROWS = 50


def read_workbook(path: Path, options: ReadOptions) -> Table:
    names, sheets = read_sheets(path, options.sheet)
    filled = [name for name, rows in sheets.items() if rows]
    numeric = [name for name in filled if _has_numbers(sheets[name])]
    name = choose("sheet", options.sheet, names, numeric or filled)
    raw = as_tab_separated([cell_text(cell) for cell in row] for row in sheets[name])
    table = parse_table(raw, replace(options, separator="\t"))
    return replace(table, notes=[sheet_note(name, names), *table.notes])


def read_sheets(path: Path, wanted: str | None) -> tuple[list[str], dict[str, list[list]]]:
    """The names of all the sheets, and the cells of the one that is `wanted`, or of all."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    if zipfile.is_zipfile(path):
        check_zip(path)
        _check_extents(path)
    with CalamineWorkbook.from_path(path) as book:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
            if wanted in (None, name)
        }
    return names, sheets


def sheet_note(name: str, names: list[str]) -> str:
    others = [other for other in names if other != name]
    return f"Read the sheet {name!r}" + (f", and not {listed(others)}." if others else ".")


def _check_extents(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".xml") and (places := _FILLED_CELL.findall(archive.read(name))):
                letters = max({column for column, _ in places}, key=lambda c: (len(c), c))
                width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
                cells = width * max(int(row) for _, row in places)
                check_expansion(_BYTES_PER_CELL * cells, path.stat().st_size)


def _has_numbers(rows: list[list]) -> bool:
    """Whether a sheet holds a table of numbers, as opposed to notes."""
    counts = [
        sum(kind_of(cell_text(cell).strip()) == Kind.NUMBER for cell in row[:_SAMPLE_ROWS])
        for row in rows[:_SAMPLE_ROWS]
    ]
    return sum(count > 1 for count in counts) > 1 or sum(counts) > 4


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A typed 1.234 is not in doubt, so it is spelled as thousands never are.
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)
