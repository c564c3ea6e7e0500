"""Tells apart the formats that share HDF5 as their container, whatever the file is called."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from .._core.inputs import Table
from ..check import InputError
from .annotated import is_annotated, matrix_in, read_annotated
from .biom import is_biom, read_biom_hdf5
from .files import choose
from .hdf5 import check_hdf5, open_hdf5
from .loom import is_loom, read_loom
from .on_disk import Address
from .options import ReadOptions
from .tenx import read_tenx_h5, tenx_groups

_Reader: TypeAlias = Callable[[Path, Any, ReadOptions], Table]


def read_hdf5(path: Path, options: ReadOptions) -> Table:
    with open_hdf5(path) as file:
        check_hdf5(file, path)
        reader = _reader(file)
        unused = "layer" if reader is _read_array else "variable"
        if getattr(options, unused) is not None:
            raise InputError(f"--{unused} does not apply to this kind of HDF5 file")
        return reader(path, file, options)


def has_samples_in_columns(path: Path) -> bool:
    with open_hdf5(path) as file:
        return _reader(file) in (read_tenx_h5, read_loom, read_biom_hdf5)


def _reader(file: Any) -> _Reader:
    if is_annotated(file):
        return _read_h5ad
    if tenx_groups(file):
        return read_tenx_h5
    if is_loom(file):
        return read_loom
    if is_biom(file):
        return read_biom_hdf5
    if "umi" in file and ("barcode_idx" in file or "barcode" in file):
        raise InputError(
            "it is Cell Ranger's list of molecules, not a matrix; give the "
            "filtered_feature_bc_matrix.h5 of the same run"
        )
    if any("pandas_type" in node.attrs for node in file.values()):
        raise InputError("pandas wrote it; load it with pandas.read_hdf, and save it as Parquet")
    return _read_array


def _read_h5ad(path: Path, file: Any, options: ReadOptions) -> Table:
    return read_annotated(path, open_hdf5, file, options)


def _read_array(path: Path, file: Any, options: ReadOptions) -> Table:
    nodes: dict[str, Any] = {}
    file.visititems(nodes.__setitem__)
    matrices = [
        key
        for key, node in nodes.items()
        if getattr(node, "ndim", 0) == 2 and node.dtype.kind in "biuf"
    ]
    key = choose("variable", options.variable, matrices, matrices)
    matrix = matrix_in(file[key], Address(path.absolute(), open_hdf5, key))
    return Table(matrix, notes=[f"Read the variable {key!r} of an HDF5 file."])
