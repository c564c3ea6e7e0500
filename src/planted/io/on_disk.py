"""A matrix that is still in its file. Each read opens the file, so any process can read it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._data.sources import chunks_of
from ..check import Chunks, InputError
from ..check.exports import Stored, check_pointers, digest, rows_of, with_entries
from .files import reading
from .limits import check_matrix, check_sparse_shape

Opener: TypeAlias = Callable[[Path], AbstractContextManager[Any]]
"""Opens a file as a mapping from keys to arrays, and to groups of a sparse matrix's arrays."""


@dataclass(frozen=True)
class Address:
    """Where a matrix is: a file, how to open it, and the key within it."""

    path: Path
    opener: Opener
    key: str


@dataclass(frozen=True, eq=False)
class OnDisk:
    """What `chunks_of` takes: slices of rows are read on demand, with the reading options applied.

    Attributes:
        full_shape: The shape after any transposing, with no row or column left out.
        kept: The increasing indices of its rows and of its columns to read, or None for all.
        fill: The number for missing values.
    """

    address: Address
    dtype: np.dtype
    full_shape: tuple[int, ...]
    kept: tuple[np.ndarray | None, ...] = (None, None)
    transposed: bool = False
    fill: float | None = None

    ndim = 2

    @property
    def shape(self) -> tuple[int, ...]:
        sides = zip(self.full_shape, self.kept, strict=True)
        return tuple(length if kept is None else len(kept) for length, kept in sides)

    @property
    def T(self) -> Self:
        shape, kept = self.full_shape[::-1], self.kept[::-1]
        return replace(self, full_shape=shape, kept=kept, transposed=not self.transposed)

    def take(self, indices: Any, axis: int) -> Self:
        """The matrix of only these rows or columns."""
        kept, earlier = list(self.kept), self.kept[axis]
        kept[axis] = np.asarray(indices, np.intp) if earlier is None else earlier[indices]
        return replace(self, kept=tuple(kept))

    def __getitem__(self, place: tuple[slice, slice]) -> Stored:
        """A run of whole rows."""
        run, (rows, cols) = slice(*place[0].indices(self.shape[0])[:2]), self.kept
        if rows is not None:
            rows = rows[run]
            run, rows = slice(int(rows[0]), int(rows[-1]) + 1), rows - rows[0]
        values = self._read(lambda node: self._rows(node, run))
        values = values if rows is None else values[rows]
        values = values if cols is None else values[:, cols]
        return values if self.fill is None else filled(values, self.fill)

    def load(self) -> Stored:
        return self[:, :]

    def in_chunks(self, allowed: float) -> Chunks:
        return chunks_of(self, memory=allowed, name=self.address.path.name)

    def fingerprint(self) -> str:
        """Tells most files apart at little cost: the digest of the first and the last row."""
        return digest(self[:1, :]) + digest(self[-1:, :])

    def _read(self, part: Callable[[Any], Any]) -> Any:
        path = self.address.path
        with reading(path, "a matrix"), self.address.opener(path) as root:
            return part(root[self.address.key])

    def _rows(self, node: Any, run: slice) -> Stored:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class DenseOnDisk(OnDisk):
    """`tile` is the shape of the pieces in which the file holds the matrix, if it has any."""

    tile: tuple[int, ...] | None = None

    @classmethod
    def of(cls, address: Address, array: Any) -> Self:
        check_matrix(array.shape, array.dtype)
        return cls(address, array.dtype, array.shape, tile=getattr(array, "chunks", None))

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return self.tile[::-1] if self.tile and self.transposed else self.tile

    def _rows(self, node: Any, run: slice) -> Stored:
        return np.asarray(node[:, run]).T if self.transposed else np.asarray(node[run, :])


@dataclass(frozen=True, eq=False)
class SparseOnDisk(OnDisk):
    """A group of the arrays `data`, `indices` and `indptr`."""

    by_columns: bool = False

    @classmethod
    def of(cls, address: Address, group: Any, sides: Any, *, by_columns: bool) -> Self:
        shape, data, indices = tuple(map(int, sides)), group["data"], group["indices"]
        check_matrix(shape, data.dtype)
        check_sparse_shape(shape, data.shape[0])
        pointers = group["indptr"][...]
        if not (
            {pointers.dtype.kind, indices.dtype.kind} <= set("iu")
            and pointers.shape == (shape[by_columns] + 1,)
            and pointers[0] == 0
            and (pointers[1:] >= pointers[:-1]).all()
            and data.shape == indices.shape == (pointers[-1],)
        ):
            raise InputError(
                f"it declares a sparse matrix of {shape[0]:,} x {shape[1]:,} with "
                f"{data.shape[0]:,} entries, but its indices and pointers do not fit that"
            )
        return cls(address, data.dtype, shape, by_columns=by_columns)

    @property
    def format(self) -> str:
        return "csr" if self.by_columns == self.transposed else "csc"

    @property
    def group(self) -> dict[str, np.ndarray]:
        """The pointers of the lines that are kept, as a backed AnnData's matrix gives them."""
        lengths = np.diff(self._read(lambda node: node["indptr"][...]).astype(np.int64))
        kept = self.kept[self.format == "csc"]
        return {"indptr": np.append(0, np.cumsum(lengths if kept is None else lengths[kept]))}

    def in_chunks(self, allowed: float) -> Chunks:
        if self.format == "csc":
            stored, wanted = ("rows", "columns") if self.transposed else ("columns", "rows")
            raise InputError(
                f"{self.address.path.name} is stored by {stored}, so it cannot be read in chunks "
                f"of {wanted}; {'leave out' if self.transposed else 'give'} --transpose, save it "
                f"by {wanted}, or load it whole with a larger --memory"
            )
        return super().in_chunks(allowed)

    def _rows(self, node: Any, run: slice) -> Stored:
        height, width = self.full_shape
        if self.format == "csr":
            return _lines(node, run, width)
        return rows_of(_lines(node, slice(0, width), height).T.tocsr(), run)


def filled(values: Stored, fill: float) -> Stored:
    """The matrix with `fill` for NaN, in float64 if its own type would round that number."""
    stored = values if isinstance(values, np.ndarray) else values.data
    if not (missing := np.isnan(stored)).any():
        return values
    with np.errstate(over="ignore"):
        is_exact = float(stored.dtype.type(fill)) == fill
    return with_entries(values, np.where(missing, fill if is_exact else np.float64(fill), stored))


def _lines(group: Any, run: slice, length: int) -> sp.csr_array:
    pointers = group["indptr"][run.start : run.stop + 1]
    used = slice(int(pointers[0]), int(pointers[-1]))
    parts = group["data"][used], group["indices"][used], pointers - pointers[0]
    lines = sp.csr_array(parts, shape=(run.stop - run.start, length))
    check_pointers(lines)
    return lines
