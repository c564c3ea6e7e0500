"""Zarr stores: one array, a group of arrays, or AnnData's layout."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._core.inputs import Table
from ..check import InputError
from .annotated import is_annotated, matrix_in, read_annotated
from .files import choose
from .limits import ALWAYS_ALLOWED_BYTES, check_expansion
from .on_disk import Address
from .options import ReadOptions


def read_zarr(path: Path, options: ReadOptions) -> Table:
    with _open_store(path) as store:
        root, key, notes = store[""], "", []
        if not _is_matrix(root) and is_annotated(root):
            return read_annotated(path, _open_store, root, options, _check)
        if options.layer is not None:
            raise InputError("it is not an AnnData store, so --layer does not apply")
        if not _is_matrix(root):
            members = sorted(root.members(max_depth=None), key=lambda member: member[0])
            matrices = [name for name, node in members if _is_matrix(node)]
            key = choose("variable", options.variable, matrices, matrices)
            notes = [f"Read the variable {key!r}."]
        _check(store[key])
        return Table(matrix_in(store[key], Address(path.absolute(), _open_store, key)), notes=notes)


class _Store:
    """A store's nodes by key. The root, which may itself be an array, has the empty key."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __getitem__(self, key: str) -> Any:
        import zarr

        return zarr.open(zarr.storage.LocalStore(self.path, read_only=True), mode="r", path=key)


@contextmanager
def _open_store(path: Path) -> Iterator[_Store]:
    yield _Store(path)


def _is_matrix(node: Any) -> bool:
    if hasattr(node, "dtype"):
        return node.ndim == 2 or not node.path
    return node.attrs.get("encoding-type") in ("csr_matrix", "csc_matrix")


def _check(node: Any) -> None:
    """Refuse arrays whose reading would run code, or take far more memory than they do disk."""
    for array in [node] if hasattr(node, "dtype") else node.array_values():
        if any(getattr(c, "codec_id", "") == "pickle" for c in array.filters + array.compressors):
            raise InputError("it holds pickled objects, which are never read")
        tile = array.shards or array.chunks
        expanded = max(array.size, math.prod(tile)) * array.dtype.itemsize
        if expanded > ALWAYS_ALLOWED_BYTES:  # Measuring the store lists all its files.
            check_expansion(expanded, array.nbytes_stored())
