"""What the subspace functions return."""

from dataclasses import dataclass

import numpy as np

from .._core.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SparseVector(Result):
    """The sparsest vector found in a subspace. Under `nothing`, it is zero.

    Attributes:
        vector: Of unit length, with its largest entry positive, and true zeros if `exact`.
        support: The sorted indices of its nonzeros; an estimate unless `exact`.
        names: The support's names, or None if the matrix had none.
        coefficients: B @ coefficients is the vector, to rounding. None for a null space.
        exact: Whether the zeros hold to rounding level, and are too many to be chance.
        rank: The subspace's dimension: the basis's numerical rank, or the matrix's nullity.
        lower_bound: No nonzero vector has fewer nonzeros; 1 without a certificate.
    """

    vector: np.ndarray
    support: np.ndarray
    names: list[str] | None
    coefficients: np.ndarray | None
    exact: bool
    rank: int
    lower_bound: int

    def _describe(self) -> str:
        about = "" if self.exact or not self.support.size else "about "
        return f"{about}{self.support.size} of {self.vector.size} nonzero, rank {self.rank}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Detection(Result):
    """Whether a subspace holds a sparse vector. It keeps its certificate under `nothing`.

    Attributes:
        detected: Whether `p_value` is at most the level asked for.
        p_value: The chance of such evidence in a random subspace, whatever its rows' scales.
        min_support: Every nonzero vector has this many nonzeros; 1 without a certificate.
        rank: The subspace's dimension.
    """

    detected: bool
    p_value: float
    min_support: int
    rank: int

    def _describe(self) -> str:
        return f"detected={self.detected}, p={self.p_value:.2g}, min_support={self.min_support}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SparseBasis(Result):
    """A basis of sparse vectors, the sparsest first. No proof is attempted.

    Attributes:
        vectors: n x rank, with unit columns whose largest entries are positive.
        coefficients: d x rank, with B @ coefficients = vectors to rounding. None for a null space.
        exact_vectors: For each vector, whether it has true zeros, too many to be chance.
        names: The names of the vectors' entries, or None if the matrix had none.
    """

    vectors: np.ndarray
    coefficients: np.ndarray | None
    exact_vectors: np.ndarray
    names: list[str] | None

    @property
    def rank(self) -> int:
        """The number of vectors: the subspace's dimension."""
        return self.vectors.shape[1]

    @property
    def exact(self) -> bool:
        """Whether there are vectors, and all of them are exact."""
        return bool(self.rank and self.exact_vectors.all())

    def _describe(self) -> str:
        return f"{len(self.vectors)} x {self.rank}, {np.count_nonzero(self.exact_vectors)} exact"
