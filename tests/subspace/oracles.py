"""Answers found without the library, and data to try it on."""

from fractions import Fraction
from itertools import combinations

import numpy as np


def minimal_supports(basis):
    """The supports of all the sparsest vectors, by trying every support in order of size."""
    rank = np.linalg.matrix_rank(basis, 1e-9)
    for size in range(1, len(basis) + 1):
        supports = list(combinations(range(len(basis)), size))
        keep = np.ones((len(supports), len(basis), 1))
        np.put_along_axis(keep[..., 0], np.array(supports), 0, axis=1)
        ranks = np.linalg.matrix_rank(keep * basis, 1e-9)
        if (ranks < rank).any():
            return [support for support, left in zip(supports, ranks, strict=True) if left < rank]
    raise AssertionError("the basis is zero")


def exact_rank(rows):
    """The rank of floats taken as exact rationals."""
    rows, rank = [[Fraction(value) for value in row] for row in rows.tolist()], 0
    while rows:
        row = rows.pop()
        pivot = next((index for index, value in enumerate(row) if value), None)
        if pivot is not None:
            rank += 1
            rows = [
                [a - other[pivot] / row[pivot] * b for a, b in zip(other, row, strict=True)]
                for other in rows
            ]
    return rank


def sparse_columns(n, sizes, rng, overlap=True):
    columns, order = np.zeros((n, len(sizes))), rng.permutation(n)
    for column, size, end in zip(columns.T, sizes, np.cumsum(sizes), strict=True):
        support = rng.choice(n, size, replace=False) if overlap else order[end - size : end]
        column[support] = rng.standard_normal(size)
    return columns


def awkward_null(seed, shapes=((24, 3), (40, 10), (150, 2), (150, 6), (200, 20))):
    """A random subspace whose rows are, by turns, scaled, zero and repeated, in a skewed basis."""
    rng = np.random.default_rng([seed, 17])
    n, d = shapes[rng.integers(len(shapes))]
    basis = rng.standard_normal((n, d))
    if seed & 1:
        basis = np.vstack([basis, basis[rng.integers(n, size=n // 3)]])
    if seed & 2:
        basis *= np.exp(rng.choice([0.1, 0.5, 3]) * rng.standard_normal((len(basis), 1)))
    if seed & 4:
        basis[rng.random(len(basis)) < 0.2] = 0
    return basis * np.logspace(0, -3, d) @ np.linalg.qr(rng.standard_normal((d, d)))[0]
