"""The strengths that the same search reaches in randomised copies of the residual.

A copy keeps each column's values and variance, each row's fill and scale, and the lines that are
mere duplicates. It gets a background of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...._linalg.operators import LowRank, Operator
from ....check.blocks import Background, first_duplicates, signature_weights
from ...matrix.dense import DenseMatrix
from ...matrix.interface import Matrix
from ...matrix.sparse import SparseMatrix
from ...matrix.vectors import Vectors
from ...matrix.vectorwise import Vectorwise
from ...null import Significance, gumbel_tail
from . import tuning
from .climb import Met, Starts, climb_together, from_lines, thinness
from .gaps import observed_part, shuffler_around
from .grid import grid_thetas
from .residual import ExcessResidual, column_energies

_DRAWS, _STARTS, _STEPS = 3, 4, 16
# Neighbouring θ give much the same test, so a whole grid counts as this many.
_TESTS = 3
_FEW_DUPLICATES = 0.8  # the share of rows that are distinct


@dataclass(frozen=True)
class Null:
    """`logs` has the best values' logarithms after `taken_out` blocks.

    It is by draw, sign and θ, and then of any block and of those that are not thin. `energy` is
    the residual's sum of squares.
    """

    thetas: np.ndarray
    signs: tuple[int, ...]
    logs: np.ndarray
    taken_out: int
    energy: float

    @classmethod
    def draw(cls, residual: ExcessResidual, signs: tuple[int, ...]) -> "Null":
        # A fixed stream, or a block that only just passes would come and go with the seed.
        rng = np.random.default_rng(len(residual.deflations))
        grid = grid_thetas(residual.matrix.shape)
        thetas = np.unique(np.append(grid[::2], grid[-1]))
        energies = residual.column_energies()
        copy = _copier(residual, energies, thetas.size * _STARTS)
        logs = np.log([_best_values(*copy(rng), thetas, signs) + 1e-300 for _ in range(_DRAWS)])
        return cls(thetas, signs, logs, len(residual.deflations), float(energies.sum()))

    def significance(
        self, theta: float, sign: int, value: float, u: np.ndarray, v: np.ndarray
    ) -> Significance:
        """By Gumbel's law for a maximum. A few draws fix its spread only when pooled."""
        area = float(np.abs(u).sum() * np.abs(v).sum())
        # One strong line in a copy says little about a block of many.
        drawn = self.logs[..., int(thinness(u, v) <= 0.75 * tuning.THIN)]

        def at_theta(values: np.ndarray) -> float:
            return float(np.interp(np.log(theta), np.log(self.thetas), values))

        logs = np.array([at_theta(draw[self.signs.index(sign)]) for draw in drawn])
        variances = drawn.var(axis=0, ddof=1).mean(axis=0)
        pooled = np.convolve(np.pad(variances, 1, "edge"), [0.25, 0.5, 0.25], "valid")
        # A block of a few entries can be a rare meeting of outliers, which a few draws would miss.
        spread = max(at_theta(pooled) ** 0.5, tuning.LEAST_SPREAD, 0.3 / area)
        score = (np.log(value) - logs.mean()) / (spread * (1 + 1 / _DRAWS) ** 0.5)
        return Significance(min(1.0, _TESTS * len(self.signs) * gumbel_tail(score)), np.exp(logs))


@dataclass(frozen=True)
class _Repeats:
    """Line i is a duplicate of kept line `sources[i]`. `extra` are the lines that were not kept."""

    kept: np.ndarray
    sources: np.ndarray
    extra: np.ndarray

    @classmethod
    def of(cls, signatures: np.ndarray) -> "_Repeats":
        """Of lines with equal signatures."""
        first = first_duplicates(signatures)
        kept, sources = np.unique(first, return_inverse=True)
        return cls(kept, sources, np.flatnonzero(first != np.arange(first.size)))

    def repeated(self, x: np.ndarray) -> np.ndarray:
        return x.T.take(self.sources, axis=-1).T if self.extra.size else x

    def merged(self, x: np.ndarray) -> np.ndarray:
        """The adjoint of `repeated`."""
        if not self.extra.size:
            return x
        sums = x.T.take(self.kept, axis=-1).T
        np.add.at(sums, self.sources[self.extra], x[self.extra])
        return sums


@dataclass(frozen=True)
class _Copy:
    """The transpose of `shuffled`, with its duplicates put back and its columns scaled."""

    shuffled: Operator
    rows: _Repeats
    cols: _Repeats
    scales: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.sources.size, self.cols.sources.size

    def times(self, x: np.ndarray) -> np.ndarray:
        x = self.cols.merged(x.astype(np.float32, copy=False) * self.scales[:, None])
        return self.rows.repeated(self.shuffled.transposed_times(x))

    def transposed_times(self, x: np.ndarray) -> np.ndarray:
        x = self.rows.merged(x.astype(np.float32, copy=False))
        return self.cols.repeated(self.shuffled.times(x)) * self.scales[:, None]

    def written_out(self) -> Operator:
        """As a matrix of its own if it is dense, since climbs read that more quickly."""
        if not isinstance(self.shuffled, DenseMatrix):
            return self
        values = self.rows.repeated(self.cols.repeated(self.shuffled.values).T)
        return DenseMatrix(values * self.scales)


def _copier(
    residual: ExcessResidual, energies: np.ndarray, count: int
) -> Callable[[np.random.Generator], tuple[Vectorwise, Vectors, Vectors]]:
    """Copies less their backgrounds, each with `count` rows and columns to start from."""
    source, gaps = residual.to_shuffle, residual.gaps
    if gaps is not None:
        source = observed_part(gaps, source)
        energies = source.energies(0.0)[1]
    weights = [signature_weights(side) for side in source.shape]
    of_rows = residual.base.times(weights[1])[:, 0]
    of_cols, members = residual.base.transposed_times(weights[0])[:, 0], residual.members
    if isinstance(source, DenseMatrix | SparseMatrix):
        # Or a block that only just passes would come and go with the order of the lines.
        source, row_order, col_order = _sorted(source)
        of_rows, members = of_rows[row_order], members[row_order]
        of_cols, energies = of_cols[col_order], energies[col_order]
        gaps = None if gaps is None else gaps[np.ix_(row_order, col_order)]
    rows, cols = _Repeats.of(of_rows), _Repeats.of(of_cols)
    if residual.sparse is not None and rows.kept.size > _FEW_DUPLICATES * source.shape[0]:
        # A few duplicates would only make a copy's best block a pair of equal rows.
        rows = _Repeats.of(np.arange(source.shape[0], dtype=float))
    if rows.extra.size or cols.extra.size:
        source = source.restrict(rows.kept, cols.kept)
    places = np.arange(count)
    if gaps is None:
        shuffle = source.shuffler(True)
    else:
        shuffle = shuffler_around(gaps[np.ix_(rows.kept, cols.kept)], source)

    def fitted(copy: _Copy) -> LowRank:
        fit = Background.fit(copy, 1.0, residual.model, members)
        return LowRank(fit.left, fit.right)

    def draw(rng: np.random.Generator) -> tuple[Vectorwise, Vectors, Vectors]:
        shuffled = shuffle(rng)
        products = shuffled if isinstance(shuffled, DenseMatrix) else Vectorwise.plain(shuffled)
        copy = _Copy(products, rows, cols, np.ones(energies.size, np.float32))
        plain = cols.repeated(shuffled.energies(0.0)[0]) * (rows.sources.size / rows.kept.size)
        own = np.maximum(column_energies(copy, plain, fitted(copy)), 1e-4 * plain + 1e-300)
        copy = replace(copy, scales=np.sqrt(np.minimum(energies / own, 1e4)).astype(np.float32))
        starts = Starts.of(shuffled, transposed=True)
        lines = (
            side.repeated(starts.lines(axis, places).dense())
            for axis, side in enumerate((rows, cols))
        )
        of_rows, of_cols = (Vectors.of(side / np.linalg.norm(side, axis=0)) for side in lines)
        return Vectorwise.of(copy.written_out(), fitted(copy)), of_rows, of_cols

    return draw


def _sorted(matrix: DenseMatrix | SparseMatrix) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """With its lines in an order that their values decide; and that order, for each side."""
    of_rows, of_cols = (side.astype(np.float64)[:, None] for side in matrix.energies(0.0))
    # A weighting can make one side's energies equal, so each side borrows from the other.
    of_cols = np.sqrt(of_cols) + matrix.transposed_times(np.sqrt(of_rows))
    of_rows = of_rows + matrix.times(np.sqrt(np.abs(of_cols)))
    rows, cols = (np.argsort(side[:, 0], kind="stable") for side in (of_rows, of_cols))
    if isinstance(matrix, DenseMatrix):
        return DenseMatrix(matrix.values[np.ix_(rows, cols)]), rows, cols
    return matrix.restrict(rows, cols), rows, cols


def _best_values(
    copy: Vectorwise, rows: Vectors, cols: Vectors, thetas: np.ndarray, signs: tuple[int, ...]
) -> np.ndarray:
    """By sign and θ. As in the real search, each θ then goes on from every other's best block."""
    values = []
    for sign in signs:
        v = from_lines(copy, rows, cols, np.full(len(rows), sign))
        # Every θ has the heaviest row and column, and others of its own.
        own = np.arange(len(rows)).reshape(thetas.size, -1) * (np.arange(_STARTS) > 0)
        v = v[np.hstack([own, own + len(rows)]).ravel()]
        broad = np.zeros(thetas.size)
        for _ in range(2):
            groups = np.repeat(np.arange(thetas.size), len(v) // thetas.size)
            signed = np.full(groups.size, sign)
            found = climb_together(copy, Met.untried(v), thetas[groups], signed, groups, _STEPS)
            reached = found.values.reshape(thetas.size, -1)
            is_broad = found.thinness().reshape(reached.shape) <= tuning.THIN
            broad = np.maximum(broad, (reached * is_broad).max(axis=1))
            best = reached.argmax(axis=1) + reached.shape[1] * np.arange(thetas.size)
            v = found.v[np.tile(best, thetas.size)]
        strongest = reached.max(axis=1)
        values.append(np.column_stack([strongest, broad.clip(tuning.BROAD_NULL * strongest)]))
    return np.array(values)
