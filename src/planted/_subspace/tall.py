"""The only code that touches all rows of the basis: row samples, products and Gram matrices."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._core.inputs import MatrixLike, as_table
from .._linalg.jit import kernel
from .._linalg.threads import over_rows
from ..check import InputError
from ..check.data import Stored, canonical
from ..check.subspace.rows import DUST, dense_rows, rounding_level, row_blocks, without_dust

MAX_COLUMNS = 5000


class Tall:
    """An n x d basis, read in place and never written.

    A large array is not scanned for NaN in advance, since that would double the cost of a solve.
    Every pass and every sample checks what it reads, and `validate` covers a call without one.
    """

    def __init__(self, data: MatrixLike) -> None:
        self.names: list[str] | None = None
        self.drops_dust = False
        self._validated = not _is_plain_array(data)
        if self._validated:
            table = as_table(data)
            data, self.names = table.values, table.row_names
        self.values: Stored = np.asarray(data) if isinstance(data, np.ndarray) else data
        self.shape: tuple[int, int] = self.values.shape
        if self.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"the basis has {self.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}; its "
                "vectors must be the columns, so transpose it if they are the rows"
            )

    @cached_property
    def level(self) -> float:
        """Anything smaller than this, relative to its row, may be a rounding error."""
        return rounding_level(self.values)

    def validate(self) -> None:
        if not self._validated:
            self.measure(np.zeros(self.shape[1]), np.ones(self.shape[1]))

    def take(self, which: np.ndarray | slice) -> np.ndarray:
        """Some rows in float64, not to be written."""
        with np.errstate(over="ignore"):
            rows = dense_rows(self.values, which)
        if not self._validated:
            self._require_finite(rows)
        # A row's first entry rules out nearly every row, at no cost.
        suspects = rows[np.abs(rows[:, 0]) <= DUST]
        if self._meets_dust(np.abs(suspects).max(axis=1)):
            return without_dust(rows)
        return rows

    def _meets_dust(self, peaks: np.ndarray) -> bool:
        """Whether rows with these largest sizes include some that are to be read as zero."""
        met = bool(((peaks > 0) & (peaks <= DUST)).any()) and self._is_dusty
        self.drops_dust |= met
        return met

    @cached_property
    def _is_dusty(self) -> bool:
        """Tiny rows are rounding errors if the basis is orthonormal and no row is in between."""
        probe = np.cos(np.arange(self.shape[1]))
        image = np.zeros_like(probe)
        for block in row_blocks(self.shape):
            rows = dense_rows(self.values, block)
            peaks = np.abs(rows).max(axis=1)
            if not (peaks < 2).all() or ((peaks > DUST) & (peaks < 1000 * DUST)).any():
                return False
            image += (rows @ probe) @ rows
        return bool(np.abs(image - probe).max() < 16 * self.level)

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """One pass."""
        for block in row_blocks(self.shape):
            yield block, self.take(block)
        self._validated = True

    def times(self, x: np.ndarray) -> np.ndarray:
        result = np.empty((self.shape[0], *x.shape[1:]))
        for block, rows in self.blocks():
            np.matmul(rows, x, out=result[block])
        return result

    def gram(self, transform: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """YᵀY, where `transform` turns any block of rows into the same rows of Y."""
        parts = (transform(rows) for _, rows in self.blocks())
        return np.asarray(sum(part.T @ part for part in parts))

    def measure(self, x: np.ndarray, col_scales: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """B x and |B| col_scales, in one pass at the speed of memory."""
        products, sizes = np.empty(self.shape[0]), np.empty(self.shape[0])
        values = self.values
        in_place = (
            isinstance(values, np.ndarray)
            and values.flags.c_contiguous
            and values.dtype in (np.float32, np.float64)
        )

        def fill(start: int, stop: int) -> None:
            count = stop - start
            for block in [slice(0, count)] if in_place else row_blocks((count, self.shape[1])):
                at = slice(start + block.start, start + block.stop)
                rows = (values[at] if in_place else dense_rows(values, at)).view()
                # One compiled version then serves read-only data too.
                rows.flags.writeable = False
                _measure(rows, x, col_scales, products[at], sizes[at])

        over_rows(self.shape[0], self.shape[0] * self.shape[1] // 8, fill)
        self._require_finite(sizes)
        self._require_finite(products)
        self._validated = True
        suspects = np.flatnonzero(sizes <= DUST * col_scales.sum())
        suspects = suspects[sizes[suspects] > 0]
        if suspects.size and self._is_dusty:
            dust = suspects[~self.take(suspects).any(axis=1)]
            products[dust] = sizes[dust] = 0
        return products, sizes

    def _require_finite(self, numbers: np.ndarray) -> None:
        if not np.isfinite(numbers).all():
            canonical(self.values)
            raise InputError("the matrix's entries are so large that sums overflow; rescale it")


def _is_plain_array(data: Any) -> bool:
    """Whether finiteness is all that is left to check."""
    is_array = type(data) in (np.ndarray, np.memmap)
    return is_array and data.ndim == 2 and data.size > 0 and data.dtype.kind in "biuf"


@kernel
def _measure(
    rows: np.ndarray, x: np.ndarray, col_scales: np.ndarray, products: np.ndarray, sizes: np.ndarray
) -> None:
    for i in range(rows.shape[0]):
        product, size = 0.0, 0.0
        for j in range(rows.shape[1]):
            product += rows[i, j] * x[j]
            size += abs(rows[i, j]) * col_scales[j]
        products[i], sizes[i] = product, size
