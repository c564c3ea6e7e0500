"""What the recovery functions return."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.result import Result
from .._text import counted
from ..check import InputError
from .groups import unconnected_count


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recovered(Result):
    """An answer to a problem of recovery.

    Attributes:
        exact: Whether it fits the data to rounding level.
        noise: The standard deviation of one measurement, as given or estimated; zero if exact.
        penalty: The τ of the objective ‖solution‖ + ‖residual‖²/2τ; zero for an exact fit.
        outliers: The measurements that were taken as missing, since they are huge beside the
            others, as fill values are. Each is an index, or an entry's row and column.
    """

    exact: bool
    noise: float
    penalty: float
    outliers: np.ndarray

    def _fit(self) -> str:
        fit, count = "exact" if self.exact else f"noise={self.noise:.3g}", len(self.outliers)
        return f"{fit}, {counted(count, 'outlier')} set aside" if count else fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SparseSolution(Recovered):
    """The result of `basis_pursuit`.

    Attributes:
        x: The solution, with true zeros outside `support`.
        intercept: What is added to Ax; zero unless one was asked for.
        support: The sorted indices of its nonzeros.
        names: The names of those columns of A, or None.
        refitted: Whether `x` is least squares on its support, which no certificate covers.
        convex, convex_intercept: The solution that `status`, `gap` and `certificate` are about.
            Unless `refitted`, they are `x` and `intercept`.
        weights: The w of its objective, Σwⱼ|xⱼ| + ‖residual‖²/2τ.
    """

    x: np.ndarray
    intercept: float
    support: np.ndarray
    names: list[str] | None
    refitted: bool
    convex: np.ndarray
    convex_intercept: float
    weights: np.ndarray

    def _describe(self) -> str:
        text = f"{self.support.size:,} of {self.x.size:,} entries, {self._fit()}"
        if self.refitted:
            text += f", refitted; its convex optimum has {np.count_nonzero(self.convex):,}"
        return text


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LowRankMatrix(Recovered):
    """The matrix U diag(s) Vt, plus any offsets: from `complete_matrix` or `recover_low_rank`.

    Attributes:
        U, s, Vt: Its singular value decomposition, before offsets.
        row_offsets, col_offsets: Added to each row and each column; zeros if none were fitted.
        row_groups, col_groups: Labels that are equal where a chain of observations connects the
            two. Any other entry is unknown, and is given as NaN.
        thin_rows, thin_cols: Those with fewer observations than the rank. The data does not
            determine their entries; the objective does.
        row_names, col_names: The input's names, or None.
    """

    U: np.ndarray
    s: np.ndarray
    Vt: np.ndarray
    row_offsets: np.ndarray
    col_offsets: np.ndarray
    row_groups: np.ndarray
    col_groups: np.ndarray
    thin_rows: np.ndarray
    thin_cols: np.ndarray
    row_names: list[str] | None = None
    col_names: list[str] | None = None
    _convex: Any = None

    @property
    def refitted(self) -> bool:
        """Whether this is a refit of noisy data, which no certificate covers."""
        return self._convex is not None

    @property
    def convex(self) -> Self:
        """The result that `status`, `gap` and `certificate` are about: this, unless `refitted`."""
        return self._convex or self

    @property
    def rank(self) -> int:
        """The rank, before offsets."""
        return self.s.size

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.U), self.Vt.shape[1]

    @property
    def n_unknown(self) -> int:
        """How many entries are NaN."""
        return unconnected_count(self.row_groups, self.col_groups)

    def predict(self, rows: Any, cols: Any) -> np.ndarray:
        """The entries at (rows[k], cols[k]). The indices broadcast, as in NumPy."""
        rows, cols = _indices(rows, self.shape[0], "rows"), _indices(cols, self.shape[1], "cols")
        try:
            connected = self.row_groups[rows] == self.col_groups[cols]
        except ValueError:
            raise InputError(
                f"rows has shape {rows.shape} and cols has {cols.shape}; give one column for each "
                "row, or use numpy.ix_ for a grid"
            ) from None
        values = np.einsum("...k,...k->...", self.U[rows] * self.s, self.Vt.T[cols])
        return np.where(connected, values + self.row_offsets[rows] + self.col_offsets[cols], np.nan)

    def to_dense(self) -> np.ndarray:
        """Every entry of the model. For noisy data, observed entries are denoised too."""
        values = (self.U * self.s) @ self.Vt
        if self.row_offsets.any() or self.col_offsets.any():
            values += self.row_offsets[:, None] + self.col_offsets
        if self.n_unknown:
            values[self.row_groups[:, None] != self.col_groups] = np.nan
        return values

    def _contents(self) -> str:
        return f"rank {self.rank}"

    def _describe(self) -> str:
        parts = [f"{self.shape[0]:,} x {self.shape[1]:,}", self._contents(), self._fit()]
        if thin := self.thin_rows.size + self.thin_cols.size:
            parts.append(counted(thin, "thin line"))
        if self.n_unknown:
            parts.append(f"{self.n_unknown:,} unknown")
        if self.refitted:
            parts.append(f"refitted; its convex optimum has {self.convex._contents()}")
        return ", ".join(parts)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustSplit(LowRankMatrix):
    """The result of `robust_pca`.

    Attributes:
        low_rank: U diag(s) Vt, at missing entries too. It and `sparse` have the input's shape.
        sparse: The corruptions, outliers included, with true zeros at clean and missing entries.
        lam: The weight λ of ‖sparse‖₁.
    """

    low_rank: np.ndarray
    sparse: np.ndarray
    lam: float

    @property
    def mask(self) -> np.ndarray:
        """True at the corruptions: for a video, the foreground."""
        return self.sparse != 0

    def _contents(self) -> str:
        return f"{super()._contents()}, {np.count_nonzero(self.sparse):,} corrupt"


def _indices(values: Any, length: int, name: str) -> np.ndarray:
    indices = np.asarray(values)
    if not indices.size:
        return indices.astype(np.intp)
    if indices.dtype.kind not in "iu" or indices.min() < -length or indices.max() >= length:
        raise InputError(f"{name} must be whole numbers below {length}, counting from 0")
    return indices
