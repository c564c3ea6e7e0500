"""`read_matrix`: pick a file's reader, and apply the options that every format shares."""

import math
import os
from dataclasses import dataclass, fields, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.inputs import Table, as_choice, as_count, as_number
from .._text import counted
from ..check import Chunks, InputError
from ..check.exports import check_pointers
from .files import check_encoding, quoted, reading, suffix
from .limits import check_matrix, check_sparse_shape
from .memory import allowance, fits
from .names import drop_named, labelled, name_notes
from .on_disk import OnDisk, filled
from .options import ReadOptions

CHUNKED_FORMATS = "Only .npy, .h5ad and .h5 files and Zarr stores can be read in chunks"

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
_TENX_FOLDER = Format("a 10x folder", "tenx:read_tenx_folder", ("layer",))
_ZARR = Format("a Zarr store", "zarr_stores:read_zarr", ("layer", "variable"))
_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")
_WORKBOOK = Format("an Excel workbook", "spreadsheets:read_workbook", (*_LINES, "sheet"))
_PARQUET = Format("a Parquet file", "spreadsheets:read_parquet", _CELLS)
_DIMACS = Format("a DIMACS graph", "coordinates:read_dimacs")
_FORMATS = {
    ".npy": Format("a NumPy array", "arrays:read_npy"),
    ".npz": Format("a NumPy archive", "arrays:read_npz", ("variable",)),
    ".mat": Format("a MATLAB file", "arrays:read_mat", ("variable",)),
    ".mtx": Format("a MatrixMarket file", "coordinates:read_market"),
    ".h5ad": Format("an AnnData file", "annotated:read_h5ad", ("layer",)),
    ".h5": Format("a 10x HDF5 file", "tenx:read_tenx_h5", ("layer",)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), _WORKBOOK),
    **dict.fromkeys((".parquet", ".pq"), _PARQUET),
    **dict.fromkeys((".clq", ".col", ".dimacs"), _DIMACS),
}


def format_of(path: Path) -> Format:
    if not path.is_dir():
        return _FORMATS.get(suffix(path), _TEXT)
    is_zarr = suffix(path) == ".zarr" or any((path / mark).is_file() for mark in _ZARR_MARKS)
    return _ZARR if is_zarr else _TENX_FOLDER


def read_matrix(
    path: str | os.PathLike[str], *, memory: float | str | None = None, **options: Any
) -> Table:
    """Read a matrix and its names, in the orientation in which it is stored.

    The formats are in docs/files.md. Missing values are NaN, and `notes` lists every decision
    that was made about the file.

    Args:
        path: A file, a Zarr store or a 10x folder.
        memory: The allowance, in bytes or as a size such as "2GB"; "auto" is half the machine's.
            A .npy, .h5ad, .h5 or Zarr matrix that is too large for it stays on disk, and `values`
            is then `Chunks`. By default the matrix is loaded, whatever its size.
        options: The fields of `planted.io.options.ReadOptions`, such as `transpose`, `sheet`,
            `layer` and `variable`. Messages spell them as the commands do: `--no-header` is
            `header=False`.

    Raises:
        InputError: The file is missing, damaged or ambiguous. The message says what to do.
    """
    allowed = math.inf if memory is None else allowance(memory)
    table = open_matrix(Path(path), options)
    values = table.values
    if isinstance(values, OnDisk):
        if not fits(values, allowed):
            chunks = values.in_chunks(allowed)
            return replace(table, values=chunks, notes=[*table.notes, *chunk_notes(values, chunks)])
        table = replace(table, values=replace(values, fill=None).load())
    elif not fits(values, allowed):
        table.notes.append(f"Loaded whole, though too large for --memory. {CHUNKED_FORMATS}.")
    return _filled(table, options.get("fill"))


def open_matrix(path: Path, options: dict[str, Any]) -> Table:
    """The table, with values that are `OnDisk` if the format allows, and else not yet filled."""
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
    if isinstance(table.values, OnDisk):
        table = replace(table, values=replace(table.values, fill=chosen.fill))
    return replace(table, notes=[*table.notes, *name_notes(table)])


def chunk_notes(source: OnDisk, chunks: Chunks) -> list[str]:
    notes = [f"Left on disk, and read in {counted(len(chunks.runs), 'chunk')}. (See --memory.)"]
    if source.fill is not None:
        notes.append(f"Any missing values are {source.fill:g}.")
    tile = getattr(source, "chunks", None) or (1,)
    if (readings := min(tile[0], source.shape[0]) // chunks.runs[0].stop) > 2:
        notes.append(
            f"It is stored in pieces {tile[0]:,} rows tall, so each pass decodes it about "
            f"{readings:,} times; save it in pieces of fewer rows."
        )
    return notes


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
    if values.ndim == 1 and isinstance(values, np.ndarray):
        table = replace(table, values=values[:, None], notes=["A vector, read as one column."])
    check_matrix(table.values.shape, values.dtype)
    if not sp.issparse(values):
        return table
    check_sparse_shape(values.shape, values.nnz)
    if values.format in ("csr", "csc"):
        check_pointers(values)
    return replace(table, values=sp.csr_array(values))


def _filled(table: Table, fill: float | None) -> Table:
    values = sp.csr_array(table.values) if sp.issparse(table.values) else table.values
    stored = values if isinstance(values, np.ndarray) else values.data
    if stored.dtype.kind != "f" or not np.isnan(stored.min(initial=0)):
        return table
    missing = np.isnan(stored)
    count = np.count_nonzero(missing)
    if fill is not None:
        note = f"Missing values: {count:,}, now {fill:g}."
        return replace(table, values=filled(values, fill), notes=[*table.notes, note])
    first = missing.argmax()
    if isinstance(values, np.ndarray):
        place = np.unravel_index(first, values.shape)
    else:
        place = tuple(side[first] for side in values.tocoo().coords)
    row, column = (
        quoted(names[index]) if names else f"{index} (counting from 0)"
        for index, names in zip(place, (table.row_names, table.col_names), strict=True)
    )
    note = f"Missing values: {count:,}, the first in row {row}, column {column}."
    return replace(table, notes=[*table.notes, f"{note} (See --fill and --drop.)"])
