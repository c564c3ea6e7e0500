"""Small random instances on both sides of each phase transition, judged by HiGHS and Clarabel."""

import warnings
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog

import planted
from planted import models


class Trial(NamedTuple):
    """Whether the truth is the unique optimum, whether that was proved, and any fault."""

    unique: bool
    proved: bool
    status: str
    fault: str


def _judge(data, result, answer, objective, truth, optimum, value, unique):
    """An interior-point optimum is the centre of the optimal face, so a tie moves it."""
    scale, fault = np.linalg.norm(optimum), ""
    if result.certificate and not planted.verify(data, result.certificate):
        fault = "its certificate is rejected"
    elif result.status == "proved" and np.linalg.norm(answer - optimum) > 1e-3 * scale:
        fault = "it is proved, but is not the oracle's optimum"
    elif result.certificate and objective * (1 - result.gap) > value * (1 + 1e-6):
        fault = "its bound is above the oracle's optimum"
    recovered = np.linalg.norm(answer - truth) <= 1e-10 * np.linalg.norm(truth)
    if result.status == "proved" and recovered and not unique:
        fault = fault or "it is proved, but the oracle finds another optimum"
    return Trial(unique, result.status == "proved" and recovered, str(result.status), fault)


def least_l1(A, b):
    solution = linprog(np.ones(2 * A.shape[1]), A_eq=np.hstack([A, -A]), b_eq=b)
    return np.subtract(*np.split(solution.x, 2)), solution.fun


def _is_unique_l1(A, x):
    """A dual that is strictly below 1 off the support exists, and the support has full rank."""
    on, off = A[:, x != 0].T, A[:, x == 0].T
    sides = np.hstack([np.vstack([off, -off]), -np.ones((2 * len(off), 1))])
    cost, equalities = np.eye(len(A) + 1)[-1], np.hstack([on, np.zeros((len(on), 1))])
    signs = np.sign(x[x != 0])
    peak = linprog(cost, sides, np.zeros(len(sides)), equalities, signs, (None, None)).fun
    return bool(peak is not None and peak < 1 - 1e-9 and np.linalg.matrix_rank(on) == len(on))


def pursuit_trial(seed, **options):
    rng = np.random.default_rng(seed)
    rows, sensing = int(rng.integers(15, 40)), ("gaussian", "bernoulli", "fourier")[seed % 3]
    shape, k = (rows, int(rows * rng.uniform(2, 4))), int(rows * rng.uniform(0.12, 0.6))
    model = {"sensing": sensing, "correlation": 0.9 * (seed % 2), "rng": rng}
    A, b, x = models.planted_signal(shape, k, **model)
    result, dense = planted.basis_pursuit(A, b, **options), A @ np.eye(shape[1])
    if result.penalty:
        optimum = cp.Variable(shape[1])
        value = _solved(
            cp.norm1(cp.multiply(result.weights, optimum)), dense @ optimum - b, result.penalty
        )
        objective = result.weights @ np.abs(result.convex) + _loss(
            dense @ result.convex - b, result.penalty
        )
        optimum = optimum.value
    else:
        (optimum, value), objective = least_l1(dense, b), np.abs(result.x).sum()
    return _judge((A, b), result, result.x, objective, x, optimum, value, _is_unique_l1(dense, x))


def _loss(residual, penalty):
    return np.sum(residual**2) / (2 * penalty) if penalty else 0.0


def _solved(norm, residual, penalty):
    if penalty:
        problem = cp.Problem(cp.Minimize(norm + cp.sum_squares(residual) / (2 * penalty)))
    else:
        problem = cp.Problem(cp.Minimize(norm), [residual == 0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return problem.solve(solver="CLARABEL")


def _matrix_trial(data, result, truth, sensors, b, lam=None):
    result = result.convex
    X, S = cp.Variable(truth.shape), cp.Variable(len(b))
    norm, residual = cp.normNuc(X), sensors @ cp.vec(X, order="C") - b
    answer = (result.U * result.s) @ result.Vt
    objective, misses = result.s.sum(), sensors @ answer.ravel() - b
    if lam:
        norm, residual = norm + lam * cp.norm1(S), residual + S
        objective += lam * np.abs(result.sparse).sum()
        misses += sensors @ result.sparse.ravel()
    value = _solved(norm, residual, 0)
    unique = bool(np.linalg.norm(X.value - truth) <= 1e-4 * np.linalg.norm(truth))
    if result.penalty:
        value = _solved(norm, residual, result.penalty)
    objective += _loss(misses, result.penalty)
    return _judge(data, result, answer, objective, truth, X.value, value, unique)


def _sizes(rng):
    shape, rank = tuple(rng.integers(8, 14, 2).tolist()), int(rng.integers(1, 4))
    return shape, rank, {"condition": (1, 10)[rng.integers(2)], "rng": rng}


def completion_trial(seed, **options):
    rng = np.random.default_rng(seed)
    shape, rank, model = _sizes(rng)
    share = rng.uniform(0.5, 0.98) * np.prod(shape) / (rank * (sum(shape) - rank))
    matrix, left, right = models.planted_completion(shape, rank, share, **model)
    result, known = planted.complete_matrix(matrix, offsets=False, **options), matrix.tocoo()
    sensors = np.eye(np.prod(shape))[np.ravel_multi_index(known.coords, shape)]
    return _matrix_trial(matrix, result, left @ right.T, sensors, known.data)


def low_rank_trial(seed, **options):
    rng = np.random.default_rng(seed)
    shape, rank, model = _sizes(rng)
    count = min(int(rng.uniform(1.2, 3) * rank * (sum(shape) - rank)), np.prod(shape) - 2)
    sensors, b, truth = models.planted_measurements(shape, rank, count, **model)
    result = planted.recover_low_rank(sensors, b, **options)
    return _matrix_trial((sensors, b), result, truth, sensors.reshape(count, -1), b)


def robust_trial(seed, **options):
    rng = np.random.default_rng(seed)
    shape, lam = tuple(rng.integers(11, 16, 2).tolist()), rng.uniform(0.3, 0.6)
    model = {"missing": 0.08 * (seed % 2), "rng": rng}
    rank, corrupt = 1 + (seed % 4 == 0), rng.uniform(0.01, 0.14)
    matrix, truth, _ = models.planted_corruption(shape, rank, corrupt, **model)
    result, known = planted.robust_pca(matrix, lam=lam, **options), ~np.isnan(matrix.ravel())
    sensors, b = np.eye(matrix.size)[known], matrix.ravel()[known]
    return _matrix_trial(matrix, result, truth, sensors, b, lam)


TRIALS = {
    "pursuit": pursuit_trial,
    "completion": completion_trial,
    "low-rank": low_rank_trial,
    "robust-pca": robust_trial,
}
