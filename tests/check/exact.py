"""Exact rational arithmetic on small matrices, as the reference for the checker's bounds."""

import math
from fractions import Fraction

import numpy as np
import scipy.sparse as sp


def rational(values):
    """An object array of the Fractions that the floats stand for."""
    values = values.toarray() if sp.issparse(values) else np.asarray(values)
    return np.array([Fraction(x) for x in values.ravel().tolist()], object).reshape(values.shape)


def low_rank(left, right):
    return rational(left) @ rational(right).T


def squared_length(values):
    return sum((x * x for x in values.ravel()), Fraction(0))


def root(square):
    """A square root to 400 bits, which is far below any error that the checker allows for."""
    return Fraction(math.isqrt(square.numerator * 4**400 // square.denominator), 2**400)


def length(values):
    return root(squared_length(values))


def positive_definite(matrix):
    rest = matrix.copy()
    while len(rest):
        if rest[0, 0] <= 0:
            return False
        rest = rest[1:, 1:] - np.outer(rest[1:, 0], rest[0, 1:]) / Fraction(rest[0, 0])
    return True


def norm_is_below(matrix, limit):
    if matrix.shape[0] < matrix.shape[1]:
        matrix = matrix.T
    identity = rational(np.eye(matrix.shape[1]))
    return limit > 0 and positive_definite(Fraction(limit) ** 2 * identity - matrix.T @ matrix)


def last_false_limit(matrix):
    """The largest float that the matrix's norm is not below."""
    limit = float(np.linalg.norm(matrix.astype(float), 2))
    while not norm_is_below(matrix, limit):
        limit = math.nextafter(limit, math.inf)
    while norm_is_below(matrix, limit):
        limit = math.nextafter(limit, 0)
    return limit


def held(operator):
    """stored + left rightᵀ, for an operator."""
    return rational(operator.chunks.to_memory()) + low_rank(operator.left, operator.right)


def residual_matrix(residual):
    return rational(residual.stored.to_memory()) - low_rank(residual.left, residual.right)


def witness_matrix(residual, solution, witness):
    """Y, from its definition in docs/certificates.md."""
    data, tau = residual_matrix(residual), Fraction(witness.tau)
    result = low_rank(witness.left, witness.right)
    if solution.sign >= 0:
        result = np.maximum(result, data - tau)
    if solution.sign <= 0:
        result = np.minimum(result, data + tau)
    if witness.pinned:
        signs = low_rank(np.sign(solution.u), np.sign(solution.v))
        result = np.where(signs != 0, data - tau * signs, result)
    return result
