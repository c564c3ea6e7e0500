"""One small exact instance of each problem, behind one interface."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import planted
from planted import models


class Case(NamedTuple):
    """`arguments[-1]` is the measured data, and any argument before it is the measuring map."""

    solver: Callable
    arguments: tuple
    truth: np.ndarray

    def solve(self, *arguments, **options):
        return self.solver(*(arguments or self.arguments), **options)

    def with_data(self, data):
        return (*self.arguments[:-1], data)

    def verify(self, certificate, *arguments):
        arguments = arguments or self.arguments
        return planted.verify(arguments if len(arguments) > 1 else arguments[0], certificate)


def answer(result):
    return result.x if hasattr(result, "x") else result.to_dense()


def error(result, truth):
    return np.linalg.norm(answer(result) - truth) / np.linalg.norm(truth)


def with_nan(sparse):
    dense, known = np.full(sparse.shape, np.nan), sparse.tocoo()
    dense[known.coords] = known.data
    return dense


def _cases():
    A, b, x = models.planted_signal((40, 90), 5)
    known, left, right = models.planted_completion((30, 24), 2, 5)
    sensors, measured, matrix = models.planted_measurements((10, 8), 1, 60)
    corrupt, low_rank, _ = models.planted_corruption((50, 44), 2, 0.06)
    return {
        "pursuit": Case(planted.basis_pursuit, (A, b), x),
        "completion": Case(planted.complete_matrix, (with_nan(known),), left @ right.T),
        "low-rank": Case(planted.recover_low_rank, (sensors, measured), matrix),
        "robust-pca": Case(planted.robust_pca, (corrupt,), low_rank),
    }


CASES = _cases()
