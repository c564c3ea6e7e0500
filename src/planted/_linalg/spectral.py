"""Leading singular triplets by subspace iteration, which gains most from a warm start.

Ritz values are estimates from below. They steer searches, and are never used as bounds.
"""

from dataclasses import dataclass

import numpy as np

from .operators import LowRank, Operator


@dataclass(frozen=True)
class Triplets:
    """Singular values, largest first, with their vectors as columns."""

    u: np.ndarray
    values: np.ndarray
    v: np.ndarray

    @property
    def top(self) -> float:
        return float(self.values[0]) if self.values.size else 0.0

    def __getitem__(self, which: slice | np.ndarray) -> "Triplets":
        return Triplets(self.u[:, which], self.values[which], self.v[:, which])

    def count_above(self, level: float) -> int:
        return int(np.count_nonzero(self.values > level))

    def excess(self, level: float) -> LowRank:
        """The part of the spectrum above `level`: the proximal map of the nuclear norm."""
        count = self.count_above(level)
        sizes = (self.values[:count] - level).astype(self.u.dtype)
        return LowRank(self.u[:, :count] * sizes, self.v[:, :count])


def _roots(gram: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The square roots of a Gram matrix's eigenvalues above a relative floor, and their vectors."""
    squares, vectors = np.linalg.eigh(gram)
    keep = np.flatnonzero(squares > floor * squares.max(initial=0))[::-1]
    return np.sqrt(squares[keep]), vectors[:, keep]


def orthonormal(block: np.ndarray) -> np.ndarray:
    """A nearly orthonormal basis for the directions of a tall block that rounding leaves clear."""
    gram = (block.T @ block).astype(np.float64)
    # Columns of very different lengths are no trouble once they are scaled alike.
    scales = 1 / np.sqrt(gram.diagonal() + 1e-14 * gram.diagonal().max(initial=0) + 1e-300)
    values, vectors = _roots(gram * scales * scales[:, None], 30 * np.finfo(block.dtype).eps)
    return block @ (scales[:, None] * vectors / values).astype(block.dtype)


def subspace_step(operator: Operator, v: np.ndarray) -> Triplets:
    """Ritz triplets after one product with each side, from right vectors `v`."""
    return ritz_triplets(operator, operator.times(v))


def ritz_triplets(operator: Operator, left: np.ndarray) -> Triplets:
    """Those whose left vectors are in the span of `left`."""
    basis = orthonormal(left)
    image = operator.transposed_times(basis)
    values, vectors = _roots((image.T @ image).astype(np.float64), 1e-10)
    u = basis @ vectors.astype(left.dtype)
    return Triplets(u, values, image @ (vectors / values).astype(left.dtype))


def across(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """`block` less its part along the orthonormal columns of `basis`."""
    return block - basis @ (basis.T @ block)


def chebyshev(operator: Operator, v: np.ndarray, edge: float, degree: int) -> np.ndarray:
    """`v` with its parts along the singular values above `edge` magnified."""
    last, scale = None, v.dtype.type(4 / edge**2)
    for _ in range(degree):
        image = scale * operator.transposed_times(operator.times(v)) - 2 * v
        following = image / 2 if last is None else image - last
        length = np.linalg.norm(following) or v.dtype.type(1)
        last, v = v / length, following / length
    return v


def widened(v: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """The first `width` columns of `v`, made up with random ones orthogonal to them."""
    missing = width - v.shape[1]
    if missing <= 0:
        return np.ascontiguousarray(v[:, :width])
    fresh = rng.random((len(v), missing), dtype=np.float32).astype(v.dtype) - 0.5
    return np.concatenate([v, across(fresh, v) * (12 / len(v)) ** 0.5], axis=1)


def dense_triplets(values: np.ndarray) -> Triplets:
    u, singular_values, vt = np.linalg.svd(values, full_matrices=False)
    return Triplets(u, singular_values, vt.T)


def low_rank_triplets(matrix: LowRank) -> Triplets:
    """The decomposition of a factored matrix, less rounding noise. Zero rows stay exactly zero."""
    rows, cols = matrix.support()
    (left, left_rest), (right, right_rest) = map(
        np.linalg.qr, (matrix.left[rows], matrix.right[cols])
    )
    core = dense_triplets(left_rest @ right_rest.T)
    keep = core.values > 1e-12 * core.top
    vectors = LowRank(left @ core.u[:, keep], right @ core.v[:, keep])
    vectors = vectors.padded(rows, cols, (len(matrix.left), len(matrix.right)))
    return Triplets(vectors.left, core.values[keep], vectors.right)
