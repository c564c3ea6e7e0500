"""AnnData's layout, which is the same in HDF5 and in Zarr. Only the chosen layer is read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table
from ..check import InputError
from .files import choose, listed
from .hdf5 import check_hdf5, open_hdf5
from .on_disk import Address, DenseOnDisk, OnDisk, Opener, SparseOnDisk
from .options import ReadOptions


def read_h5ad(path: Path, options: ReadOptions) -> Table:
    with open_hdf5(path) as file:
        check_hdf5(file, path)
        if not is_annotated(file):
            raise InputError("it is HDF5, but has no `obs` and `var`; name a 10x file .h5")
        return read_annotated(path, open_hdf5, file, options.layer)


def is_annotated(root: Any) -> bool:
    return "obs" in root and "var" in root


def read_annotated(
    path: Path,
    opener: Opener,
    root: Any,
    layer: str | None,
    check: Callable[[Any], None] = lambda node: None,
) -> Table:
    """`check` sees each group or array before any of its values is read."""
    keys = {name: f"layers/{name}" for name in sorted(root.get("layers", ()))}
    # Before version 0.7, AnnData wrote "raw.X".
    for name, key in (("X", "X"), ("raw", "raw/X"), ("raw", "raw.X")):
        if key in root and root[key].attrs.get("encoding-type") != "null":
            keys.setdefault(name, key)
    name = choose("layer", layer, list(keys), ["X"] if "X" in keys else list(keys))
    key = keys[name]
    check(root[key])
    matrix = matrix_in(root[key], Address(path.absolute(), opener, key))
    frames = "obs", key.replace("X", "var") if key.startswith("raw") else "var"
    cells, genes = (_index(root[frame], check) for frame in frames)
    if (len(cells), len(genes)) != matrix.shape:
        raise InputError(
            f"it names {len(cells):,} cells and {len(genes):,} genes, but {name!r} is "
            f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"
        )
    notes = [f"Read {name!r}, with cells in rows and genes in columns."]
    if others := [other for other in keys if other != name]:
        notes.append(f"--layer can also read {listed(others)}.")
    return Table(matrix, cells, genes, notes)


def matrix_in(node: Any, address: Address) -> OnDisk:
    """An array, or a group that holds a sparse matrix."""
    if hasattr(node, "dtype"):
        return DenseOnDisk.of(address, node)
    layout = _text(node.attrs.get("h5sparse_format", node.attrs.get("encoding-type")))
    if layout.removesuffix("_matrix") not in ("csr", "csc"):
        raise InputError(f"{address.key!r} is neither an array nor a CSR or CSC matrix")
    shape = node.attrs.get("shape", node.attrs.get("h5sparse_shape"))
    return SparseOnDisk.of(address, node, shape, by_columns=layout.startswith("csc"))


def strings(array: Any) -> list[str]:
    return [_text(item) for item in array[...].tolist()]


def _text(item: object) -> str:
    return item.decode() if isinstance(item, bytes) else str(item)


def _index(frame: Any, check: Callable[[Any], None]) -> list[str]:
    """The names of a stored DataFrame's rows. Before version 0.7, it was an array of records."""
    index = frame if hasattr(frame, "dtype") else frame[_text(frame.attrs["_index"])]
    check(index)
    if hasattr(index, "dtype"):
        return strings(index[...][index.dtype.names[0]] if index.dtype.names else index)
    if "codes" in index:
        return np.array([*strings(index["categories"]), ""])[index["codes"][...]].tolist()
    return strings(index["values"])
