"""The theorem for the sparsest vector in a subspace. See docs/sparse-vector-theorem.md."""

from .proof import Proof, check_subspace

__all__ = ["Proof", "check_subspace"]
