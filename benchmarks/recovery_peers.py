"""The peers of the recovery functions, and how they are timed.

Needs adelie, celer, spgl1, spalor, rpca, pyrpca and CVXPY. Each function here maps a peer's name to
calls with different settings, which return its answer. Its input is in the layout that it likes.
"""

import contextlib
import io
import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from harness import timed

ACCURACY = 1e-8


class Run(NamedTuple):
    name: str
    seconds: float
    error: float
    accurate: bool

    @property
    def label(self):
        return self.name if self.accurate else f"{self.name} (error {self.error:.2g})"


def clocked(call):
    """The median of up to nine calls after a first, unless that takes over a second."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        seconds, value = timed(call)
        if seconds > 1:
            return seconds, value
        return timed(call, repeats=int(np.clip(0.5 / seconds, 1, 9)))


def best(runs):
    """The fastest that is accurate, or else the most accurate."""
    return min(runs, key=lambda run: (0, run.seconds) if run.accurate else (1, run.error))


def race(peers, error, accuracy=ACCURACY):
    """Each peer's best run. Its settings go from the fastest to the most accurate."""
    for name, calls in peers.items():
        runs = []
        for seconds, value in map(clocked, calls):
            miss = error(value)
            runs.append(Run(name, seconds, miss, miss <= accuracy))
            if runs[-1].accurate:
                break
        yield best(runs)


def distance_from(truth):
    return lambda value: np.linalg.norm(value - truth) / np.linalg.norm(truth)


def _in_columns(A):
    return sp.csc_matrix(A) if sp.issparse(A) else np.asfortranarray(A)


def _by_adelie(columns, b, top, penalty, tolerance):
    import adelie

    matrix = adelie.matrix.sparse(columns, method="naive") if sp.issparse(columns) else columns
    path = (np.geomspace(top / 2, penalty, 6) / len(b)).astype(b.dtype)
    options = {"intercept": False, "early_exit": False, "progress_bar": False}
    state = adelie.grpnet(matrix, adelie.glm.gaussian(b), lmda_path=path, tol=tolerance, **options)
    return state.betas[-1].toarray().ravel()


def _by_celer(columns, b, penalty, tolerance):
    import celer

    return celer.Lasso(penalty / len(b), tol=tolerance, fit_intercept=False).fit(columns, b).coef_


def spgl1(A, b):
    from spgl1 import spg_bp

    return {"spgl1": [lambda: spg_bp(A, b, opt_tol=1e-9, bp_tol=1e-9, iter_lim=5000)[0]]}


def exact_pursuit(A, b):
    from sklearn.linear_model import orthogonal_mp

    columns, top = _in_columns(A), np.abs(A.T @ b).max()

    def refitted(estimate):
        # A lasso is biased, so it reaches the accuracy soonest by least squares on its support.
        support = np.argsort(-np.abs(estimate))[: min(np.count_nonzero(estimate), len(b) * 3 // 4)]
        chosen, result = columns[:, support], np.zeros(A.shape[1])
        gram = chosen.T @ chosen
        result[support] = np.linalg.solve(gram.toarray() if sp.issparse(A) else gram, chosen.T @ b)
        return result

    levels = [(1e-2, 1e-7), (1e-3, 1e-8), (1e-4, 1e-10), (1e-5, 1e-12)]
    peers = {
        "adelie": [
            lambda s=s, t=t: refitted(_by_adelie(columns, b, top, s * top, t)) for s, t in levels
        ],
        "celer": [
            lambda s=s: refitted(_by_celer(columns, b, s * top, s / 100)) for s, _ in levels[:3]
        ],
    }
    if not sp.issparse(A):
        tolerance = max(1e-13, 10 * np.finfo(b.dtype).eps) * (b @ b)
        peers["OMP"] = [lambda: orthogonal_mp(columns, b, tol=tolerance)]
    return peers


def lasso(A, b, penalty):
    columns, top = _in_columns(A), np.abs(A.T @ b).max()
    tolerances = 1e-14, 1e-16, 1e-18, 1e-20
    return {
        "adelie": [lambda t=t: _by_adelie(columns, b, top, penalty, t) for t in tolerances],
        "celer": [lambda t=t: _by_celer(columns, b, penalty, t) for t in (1e-7, 1e-8, 1e-9)],
    }


def lasso_gap(A, b, penalty):
    def gap(x):
        residual = b - A @ x
        y = residual / max(penalty, np.abs(A.T @ residual).max())
        objective = np.abs(x).sum() + residual @ residual / (2 * penalty)
        return 1 - (b @ y - penalty * (y @ y) / 2) / objective

    return gap


def cross_validated_lasso(A, b):
    """On a short path with three folds, which is far cheaper than its defaults."""
    from sklearn.linear_model import LassoCV

    columns, model = _in_columns(A), LassoCV(alphas=8, eps=0.02, cv=3, fit_intercept=False)
    return {"LassoCV": [lambda: model.fit(columns, b).coef_]}


def _by_scs(shape, residual_of, penalty, lam, eps):
    import cvxpy as cp

    X = cp.Variable(shape)
    residual = residual_of(X)
    if penalty:
        loss = cp.sum(cp.huber(residual, lam * penalty)) if lam else cp.sum_squares(residual)
        problem = cp.Problem(cp.Minimize(cp.normNuc(X) + loss / (2 * penalty)))
    else:
        problem = cp.Problem(cp.Minimize(cp.normNuc(X)), [residual == 0])
    problem.solve(solver="SCS", eps=eps)
    return X.value


def scs(shape, residual_of, penalty=0.0, lam=None):
    eps = 1e-5 if penalty else 1e-9
    return {"SCS": [lambda: _by_scs(shape, residual_of, penalty, lam, eps)]}


def scs_on_entries(matrix, penalty=0.0):
    known = matrix.tocoo()
    return scs(matrix.shape, lambda X: X[known.row, known.col] - known.data, penalty)


def lmafit(matrix, rank):
    from spalor.algorithms import mc_algorithms

    known = matrix.tocoo()

    def run():
        arguments = *matrix.shape, rank, np.array(known.coords), known.data
        first, second = mc_algorithms.lmafit(*arguments)[:2]
        return first @ second.T

    return {"LMaFit": [run]}


def rpca(matrix, rank, tolerances=(1e-9, 1e-10), steps=(100,)):
    from rpca import RobustPCA

    def run(tolerance, most):
        # It centres the columns, which adds one to the rank.
        model = RobustPCA(rank + 1, max_iter=most, tol=tolerance, verbose=False).fit(matrix)
        return model.low_rank_ + model.mean_

    return {"rpca": [lambda t=t, most=most: run(t, most) for t in tolerances for most in steps]}


def pyrpca(matrix):
    from pyrpca import rpca_pcp_ialm

    lam = max(matrix.shape) ** -0.5
    return {"pyrpca": [lambda: rpca_pcp_ialm(matrix, lam, tol=1e-9, verbose=False)[0]]}


def imputers(values):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer

    return {
        "KNNImputer": [lambda: KNNImputer().fit_transform(values)],
        "IterativeImputer": [
            lambda n=n: IterativeImputer(max_iter=n).fit_transform(values) for n in (2, 10)
        ],
    }
