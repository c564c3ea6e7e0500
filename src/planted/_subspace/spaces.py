"""The two ways to give a subspace: as the span of a matrix's columns, or as its null space."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from .._core.inputs import MatrixLike, as_chunked_table
from .._data.adapters import values_of
from .._data.chunks import ParallelChunks
from .._data.device import adopt, on_device
from .._linalg.arrays import beside
from ..check import Chunks, InputError
from ..check.exports import padded
from ..check.subspace import dense_rows, precision, rounding_level
from .balance import balance
from .relations import MOST_COLUMNS, NearNull
from .sample import ratios
from .solve import Answer
from .tall import MAX_COLUMNS, Tall
from .whiten import Columns

_MOST_ENTRIES = 2**26


class Span:
    """`tall` is the basis to search, and `names` belong to its rows.

    Attributes:
        approximate: Whether the data gives the subspace only to within noise, so that nothing
            about it is exact or can be proved.
    """

    approximate = False

    def __init__(self, data: MatrixLike) -> None:
        self.tall = Tall(data)
        self.names = self.tall.names

    def for_checker(self) -> Chunks:
        """The data that a certificate speaks of."""
        return self.tall.for_checker()

    def settle(self, answer: Answer) -> Answer:
        """An answer for `tall`, as an answer for the data."""
        return answer

    def shortened(self, answer: Answer) -> tuple[Answer, int]:
        """A settled answer, or a sparser one that holds only nearly; and the dimension."""
        return answer, answer.sample.rank

    def claim(self) -> dict[str, bool]:
        return {"null_space": False, "drops_dust": self.tall.zeroes_tiny_rows}

    def evidence(self, answer: Answer) -> dict[str, np.ndarray]:
        """What the checker needs to know the subspace, and an exact vector if there is one."""
        arrays = _columns_evidence(answer.sample.col_scales, answer.sample.columns)
        if answer.x is not None:
            arrays |= {"support": answer.support, "coefficients": answer.x}
        return arrays

    def in_data_units(self, vectors: np.ndarray) -> np.ndarray:
        return vectors


class NullSpace(Span):
    """Searches a computed basis of the null space, and judges exactness on the data itself."""

    def __init__(self, data: MatrixLike) -> None:
        table = as_chunked_table(data)
        count, width = table.values.shape
        if count * width > _MOST_ENTRIES or width - count > MAX_COLUMNS or width**2 > 2**28:
            raise InputError(
                f"the null space of a {count:,} x {width:,} matrix is too large to compute, which "
                "is done in memory; split the matrix into independent parts, or give a basis of "
                "the null space"
            )
        self._matrix, self.names = table.values.to_memory(), table.col_names
        self._level = rounding_level([precision(self._matrix)])
        self._rows, _, self._scales = balance(dense_rows(self._matrix, slice(None)))
        self._columns = Columns.of(self._rows, self._level)
        basis = self._columns.null_vectors()
        # The basis has the data's rounding errors, times the condition number.
        condition = np.linalg.norm(self._columns.whitener) * np.linalg.norm(self._rows)
        level = max(self._level, min(1e-5, self._level * condition / 1e3))
        basis[np.abs(basis) < level / 16] = 0
        if not basis.size and self._near and (near := self._near.basis()).size:
            basis, self._scales, self.approximate = near, self._near.scales, True
        basis = basis if basis.size else np.zeros((width, 1))
        given = values_of(data)
        self.tall = Tall(beside(basis, adopt(given)) if on_device(given) else basis)
        self.tall.level = level

    @cached_property
    def _near(self) -> NearNull | None:
        count, width = self._matrix.shape
        is_tall = 2 <= width <= min(count, MOST_COLUMNS)
        return NearNull(dense_rows(self._matrix, slice(None))) if is_tall else None

    def shortened(self, answer: Answer) -> tuple[Answer, int]:
        found = self._near.relation() if answer.x is None and self._near else None
        if not (found and self._near):
            return super().shortened(answer)
        values, support = found[0] * self._near.scales, np.flatnonzero(found[0])
        if 0 < answer.support.size < support.size:
            return super().shortened(answer)
        values /= values[np.abs(values).argmax()]
        return replace(answer, values=values, support=support), max(answer.sample.rank, found[1])

    def for_checker(self) -> Chunks:
        return ParallelChunks.whole(self._matrix)

    def settle(self, answer: Answer) -> Answer:
        if not answer.support.size:
            return answer
        values, support, x = answer.values, answer.support, None
        if answer.x is not None and not self.approximate:
            # The computed basis has errors where the data has none, so try without faint entries.
            clear = np.flatnonzero(np.abs(values) > self.tall.level)
            for trial in [clear, support][int(clear.size == support.size) :]:
                fitted = self._fitted(padded(values[trial], trial, values.size), trial)
                residuals = ratios(self._rows @ fitted, np.abs(self._rows).sum(axis=1), fitted, 1)
                if residuals.max() <= self._level:
                    values, support, x = fitted, trial, fitted[trial] / np.abs(fitted).max()
                    break
        values = self.in_data_units(values)
        return replace(
            answer, values=values / values[np.abs(values).argmax()], support=support, x=x
        )

    def _fitted(self, values: np.ndarray, support: np.ndarray) -> np.ndarray:
        """The null vector on this support, by least squares on the data with one entry held."""
        free = support[support != np.abs(values).argmax()]
        step = np.linalg.lstsq(self._rows[:, free], self._rows @ values)[0]
        return values - padded(step, free, values.size)

    def claim(self) -> dict[str, bool]:
        return {"null_space": True, "drops_dust": False}

    def evidence(self, answer: Answer) -> dict[str, np.ndarray]:
        arrays = super().evidence(answer)
        return arrays | _columns_evidence(self._scales, self._columns)

    def in_data_units(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors.T * (self._scales / self._scales.max())).T


def _columns_evidence(scales: np.ndarray, columns: Columns) -> dict[str, np.ndarray]:
    return {"col_scales": scales, "kept": columns.kept, "table": columns.table}


def space_of(data: MatrixLike, null_space: object) -> Span:
    if not isinstance(null_space, bool | np.bool_):
        raise InputError(f"null_space must be True or False, not {null_space!r}")
    return NullSpace(data) if null_space else Span(data)
