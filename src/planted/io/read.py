"""`read_matrix`: pick a file's reader, and apply the options that every format shares."""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table, as_choice, as_count, as_number
from ..check import InputError
from ..check.data import check_pointers
from .files import check_encoding, reading, suffix
from .limits import check_sparse_shape
from .names import drop_named, labelled, name_notes
from .options import ReadOptions

_COMMON = ("transpose", "drop", "fill", "row_labels", "col_labels", "encoding")
_CELLS = ("layout", "row_names", "keep", "sum_repeats", "decimal")
_LINES = (*_CELLS, "header", "skip_rows")


@dataclass(frozen=True)
class Format:
    """A kind of file: its name, its reader's home, and the options that are special to it."""

    name: str
    reader: str
    options: tuple[str, ...] = ()

    def accepts(self, option: str) -> bool:
        return option in _COMMON or option in self.options


_TEXT = Format("a text table", "text_tables:read_text_table", (*_LINES, "separator"))
_TENX_FOLDER = Format("a 10x folder", "single_cell:read_tenx_folder", ("layer",))
_WORKBOOK = Format("an Excel workbook", "spreadsheets:read_workbook", (*_LINES, "sheet"))
_PARQUET = Format("a Parquet file", "spreadsheets:read_parquet", _CELLS)
_DIMACS = Format("a DIMACS graph", "coordinates:read_dimacs")
_FORMATS = {
    ".npy": Format("a NumPy array", "arrays:read_npy"),
    ".npz": Format("a NumPy archive", "arrays:read_npz", ("variable",)),
    ".mat": Format("a MATLAB file", "arrays:read_mat", ("variable",)),
    ".mtx": Format("a MatrixMarket file", "coordinates:read_market"),
    ".h5ad": Format("an AnnData file", "single_cell:read_h5ad", ("layer",)),
    ".h5": Format("a 10x HDF5 file", "single_cell:read_tenx_h5", ("layer",)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), _WORKBOOK),
    **dict.fromkeys((".parquet", ".pq"), _PARQUET),
    **dict.fromkeys((".clq", ".col", ".dimacs"), _DIMACS),
}


def format_of(path: Path) -> Format:
    return _TENX_FOLDER if path.is_dir() else _FORMATS.get(suffix(path), _TEXT)


def read_matrix(path: str | os.PathLike[str], **options: Any) -> Table:
    """Read a matrix and its names, in the orientation in which it is stored.

    The formats are in docs/files.md. Missing values are NaN, and `notes` lists every decision
    that was made about the file.

    Args:
        path: A file, or a 10x folder.
        options: The fields of `planted.io.options.ReadOptions`, such as `transpose`, `sheet`,
            `layer` and `variable`. Messages spell them as the commands do: `--no-header` is
            `header=False`.

    Raises:
        InputError: The file is missing, damaged or ambiguous. The message says what to do.
    """
    path = Path(path)
    form = format_of(path)
    chosen = _validated(options, form)
    with reading(path, form.name), np.errstate(all="ignore"):
        table = _checked(resolve_name(f"{__package__}.{form.reader}")(path, chosen))
    if chosen.transpose:
        notes = [*table.notes, "Rows and columns were swapped, as asked."]
        table = Table(table.values.T, table.col_names, table.row_names, notes)
    table = labelled(table, chosen)
    if not form.accepts("keep"):  # Tables drop theirs earlier, since those may not be numbers.
        table = drop_named(table, chosen.drop)
    table = _filled(table, chosen.fill)
    return replace(table, notes=[*table.notes, *name_notes(table)])


def _validated(options: dict[str, Any], form: Format) -> ReadOptions:
    defaults = {field.name: field.default for field in fields(ReadOptions)}
    for name, value in options.items():
        as_choice("an option of read_matrix", name, defaults)
        if name in ("drop", "keep"):
            options[name] = (value,) if isinstance(value, str) else tuple(map(str, value))
        if options[name] != defaults[name] and not form.accepts(name):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {form.name}")
    chosen = ReadOptions(**options)
    as_choice("layout", chosen.layout, (None, "wide", "long", "edges"))
    as_choice("decimal", chosen.decimal, (None, "point", "comma"))
    as_count("skip_rows", chosen.skip_rows, least=0)
    as_number("fill", chosen.fill or 0, -1e300, 1e300)
    check_encoding(chosen.encoding)
    return chosen


def _checked(table: Table) -> Table:
    values = table.values
    if values.dtype.kind not in "biuf":
        raise InputError(f"it holds {values.dtype} values, not real numbers")
    if values.ndim == 1 and not sp.issparse(values):
        return replace(table, values=values[:, None], notes=["A vector, read as one column."])
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(f"it has the shape {values.shape}; a matrix has rows and columns")
    if isinstance(values, np.ndarray):
        return table
    check_sparse_shape(values.shape, values.nnz)
    if values.format in ("csr", "csc"):
        check_pointers(values)
    return replace(table, values=sp.csr_array(values))


def _filled(table: Table, fill: float | None) -> Table:
    stored = table.values if isinstance(table.values, np.ndarray) else table.values.data
    missing = np.isnan(stored)
    if not (count := np.count_nonzero(missing)):
        return table
    if fill is not None:
        stored[missing] = fill
    outcome = "" if fill is None else f", now {fill:g}"
    return replace(table, notes=[*table.notes, f"Missing values: {count:,}{outcome}."])
