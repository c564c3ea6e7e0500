"""AnnData's layout, which is the same in HDF5 and in Zarr. Only the chosen layer is read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._core.inputs import Table
from ..check import InputError
from .files import choose, listed
from .on_disk import Address, DenseOnDisk, OnDisk, Opener, SparseOnDisk
from .options import ReadOptions


def is_annotated(root: Any) -> bool:
    return "obs" in root and "var" in root


def read_annotated(
    path: Path,
    opener: Opener,
    root: Any,
    options: ReadOptions,
    check: Callable[[Any], None] = lambda node: None,
) -> Table:
    """`check` sees each group or array before any of its values is read."""
    # Before version 0.7, AnnData wrote "raw.X".
    own = {
        name: key
        for name, key in (("X", "X"), ("raw", "raw.X"), ("raw", "raw/X"))
        if key in root and root[key].attrs.get("encoding-type") != "null"
    }
    name, key, others = chosen_layer(root, own, options)
    check(root[key])
    matrix = matrix_in(root[key], Address(path.absolute(), opener, key))
    frames = "obs", key.replace("X", "var") if key.startswith("raw") else "var"
    cells, genes = (_index(root, frame, check, bool(options.legacy)) for frame in frames)
    if (len(cells), len(genes)) != matrix.shape:
        raise InputError(
            f"it names {len(cells):,} cells and {len(genes):,} genes, but {name!r} is "
            f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"
        )
    note = f"Read {name!r}, with cells in rows and genes in columns."
    return Table(matrix, cells, genes, [note, *others])


def chosen_layer(
    root: Any, own: dict[str, str], options: ReadOptions
) -> tuple[str, str, list[str]]:
    """The name and the key of the matrix to read, and a note of any others.

    `own` has the keys of the format's own matrices, the main one first. A layer with the name of
    one of them goes by its whole key.
    """
    layers = {name: f"layers/{name}" for name in sorted(root.get("layers", ()))}
    keys = {key if name in own else name: key for name, key in layers.items()} | own
    if options.legacy:
        keys = own | layers
    main = [name for name in own if name != "raw"]
    name = choose("layer", options.layer, list(keys), main or list(keys))
    others = [other for other in keys if other != name]
    return name, keys[name], [f"--layer can also read {listed(others)}."] * bool(others)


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


def _index(root: Any, key: str, check: Callable[[Any], None], as_codes: bool) -> list[str]:
    """The names of a stored DataFrame's rows. Before version 0.7, it was an array of records."""
    frame = root[key]
    name = frame.dtype.names[0] if hasattr(frame, "dtype") else _text(frame.attrs["_index"])
    index = frame if hasattr(frame, "dtype") else frame[name]
    check(index)
    if not hasattr(index, "dtype"):
        if "codes" not in index:
            return strings(index["values"])
        return _decoded(index["codes"], index["categories"])
    values = index[...][name] if index.dtype.names else index
    # Version 0.7 kept a categorical's names beside the frame's columns, and earlier ones in `uns`.
    place = f"uns/{name}_categories" if index is frame else f"{key}/__categories/{name}"
    if values.dtype.kind == "i" and place in root and not as_codes:
        check(root[place])
        return _decoded(values, root[place])
    return strings(values)


def _decoded(codes: Any, categories: Any) -> list[str]:
    """The code -1 is a missing name."""
    names = categories if hasattr(categories, "dtype") else categories["values"]
    return np.array([*strings(names), ""])[codes[...]].tolist()
