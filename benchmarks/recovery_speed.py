"""Time the recovery functions, proof included, beside their peers, as ratios in one run.

    python benchmarks/recovery_speed.py pursuit | lasso | completion | large | robust | noisy

Needs adelie, celer, spgl1, spalor, rpca, pyrpca and CVXPY. A peer gets its input in the layout that
it likes best, and the fastest of several settings that reaches the accuracy. Times are the best of
a few runs, or of one where a run takes over a second.
"""

import argparse
import contextlib
import io
import time
import tracemalloc
import warnings

import numpy as np

import planted
from planted import models

ACCURACY = 1e-8


def timed(call):
    times = []
    while len(times) < 7 and sum(times) < 1:
        began = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            value = call()
        times.append(time.perf_counter() - began)
    return min(times), value


def compare(title, ours, answer, error, peers, accuracy=ACCURACY):
    """`peers` maps a name to calls with different settings, each of which returns an answer."""
    ours()
    seconds, result = timed(ours)
    print(f"{title}: {seconds * 1e3:.1f} ms, error {error(answer(result)):.1e}, {result}")
    for name, calls in peers.items():
        runs = [(took, error(value)) for took, value in map(timed, calls)]
        accurate = [run for run in runs if run[1] <= accuracy]
        took, miss = min(accurate) if accurate else min(runs, key=lambda run: run[1])
        print(f"  {name}: {took * 1e3:.1f} ms, error {miss:.1e}, ratio {took / seconds:.2f}")


def distance_from(truth):
    return lambda value: np.linalg.norm(value - truth) / np.linalg.norm(truth)


def lasso_peers(A, b):
    """Each takes τ and a tolerance, and minimises ‖x‖₁ + ‖Ax - b‖²/2τ."""
    import adelie
    import celer

    columns, top = np.asfortranarray(A), np.abs(A.T @ b).max()

    def by_adelie(penalty, tolerance, steps=6):
        path = np.geomspace(top / 2, penalty, steps) / len(b)
        options = {"intercept": False, "early_exit": False, "progress_bar": False}
        state = adelie.grpnet(
            columns, adelie.glm.gaussian(b), lmda_path=path, tol=tolerance, **options
        )
        return state.betas[-1].toarray().ravel()

    def by_celer(penalty, tolerance):
        model = celer.Lasso(penalty / len(b), tol=tolerance, fit_intercept=False)
        return model.fit(columns, b).coef_

    return by_adelie, by_celer, top


def pursuit_case(shape, k, seed):
    import spgl1
    from sklearn.linear_model import orthogonal_mp

    A, b, x = models.planted_signal(shape, k, rng=seed)
    by_adelie, by_celer, top = lasso_peers(A, b)
    columns = np.asfortranarray(A)

    def refitted(estimate):
        # A lasso is biased, so it reaches the accuracy soonest by least squares on its support.
        support = np.argsort(-np.abs(estimate))[: min(np.count_nonzero(estimate), len(b) * 3 // 4)]
        chosen, result = columns[:, support], np.zeros(shape[1])
        result[support] = np.linalg.solve(chosen.T @ chosen, chosen.T @ b)
        return result

    levels = [(1e-2, 1e-7), (1e-3, 1e-8), (1e-4, 1e-10), (1e-5, 1e-12)]
    peers = {
        "adelie": [lambda s=s, t=t: refitted(by_adelie(s * top, t)) for s, t in levels],
        "celer": [lambda s=s: refitted(by_celer(s * top, s / 100)) for s, _ in levels[:3]],
        "OMP": [lambda: orthogonal_mp(columns, b, tol=1e-13 * (b @ b))],
        "spgl1": [lambda: spgl1.spg_bp(A, b, opt_tol=1e-9, bp_tol=1e-9, iter_lim=5000)[0]],
    }
    title = f"pursuit {shape}, k = {k}"
    compare(title, lambda: planted.basis_pursuit(A, b), lambda r: r.x, distance_from(x), peers)


def pursuit(seed):
    for shape, k in (((1000, 4000), 80), ((1000, 4000), 240), ((600, 5000), 70)):
        pursuit_case(shape, k, seed)


def lasso_case(k, seed):
    A, b, _ = models.planted_signal((1000, 4000), k, noise=0.01, rng=seed)
    penalty = planted.basis_pursuit(A, b, noise=0.01).penalty
    by_adelie, by_celer, _ = lasso_peers(A, b)

    def gap(x):
        residual = b - A @ x
        y = residual / max(penalty, np.abs(A.T @ residual).max())
        objective = np.abs(x).sum() + residual @ residual / (2 * penalty)
        return 1 - (b @ y - penalty * (y @ y) / 2) / objective

    peers = {
        "adelie": [lambda t=t: by_adelie(penalty, t) for t in (1e-14, 1e-16, 1e-18, 1e-20)],
        "celer": [lambda t=t: by_celer(penalty, t) for t in (1e-7, 1e-8, 1e-9)],
    }
    title, ours = f"lasso, k = {k}", lambda: planted.basis_pursuit(A, b, noise=0.01)
    compare(title, ours, lambda r: r.x, gap, peers, 1e-6)


def lasso(seed):
    for k in (80, 240):
        lasso_case(k, seed)


def by_scs(matrix, penalty=0.0, lam=None, eps=1e-9):
    import cvxpy as cp

    X = cp.Variable(matrix.shape)
    if lam:
        loss = cp.sum(cp.huber(matrix - X, lam * penalty))
    else:
        known = matrix.tocoo()
        residual = X[known.row, known.col] - known.data
        loss = cp.sum_squares(residual)
    if penalty:
        problem = cp.Problem(cp.Minimize(cp.normNuc(X) + loss / (2 * penalty)))
    else:
        problem = cp.Problem(cp.Minimize(cp.normNuc(X)), [residual == 0])
    problem.solve(solver="SCS", eps=eps)
    return X.value


def completion_case(side, rank, seed):
    from spalor.algorithms.mc_algorithms import lmafit

    matrix, left, right = models.planted_completion((side, side), rank, 6, rng=seed)
    known = matrix.tocoo()

    def by_lmafit():
        first, second = lmafit(side, side, rank, np.array(known.coords), known.data)[:2]
        return first @ second.T

    peers = {"LMaFit": [by_lmafit]} if side > 200 else {"SCS": [lambda: by_scs(matrix)]}
    title, ours = f"completion {side}², rank {rank}", lambda: planted.complete_matrix(matrix)
    compare(title, ours, lambda r: r.to_dense(), distance_from(left @ right.T), peers)


def completion(seed):
    for side, rank in ((1000, 10), (150, 3), (700, 6)):
        completion_case(side, rank, seed)


def large(seed):
    for side in (5000, 20_000):
        matrix, left, right = models.planted_completion((side, side), 10, 8, rng=seed)
        tracemalloc.start()
        seconds, result = timed(lambda matrix=matrix: planted.complete_matrix(matrix))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows, cols = np.random.default_rng(seed).integers(side, size=(2, 100_000))
        error = distance_from((left[rows] * right[cols]).sum(axis=1))(result.predict(rows, cols))
        print(
            f"completion {side}²: {seconds:.1f} s, error {error:.1e}, {result}, peak "
            f"{peak / 1e6:.0f} MB, {peak / matrix.nnz:.0f} bytes for each of {matrix.nnz:,} entries"
        )


def robust_case(shape, rank, corrupt, seed, slow_peer):
    import pyrpca
    import rpca

    matrix, low_rank, _ = models.planted_corruption(shape, rank, corrupt, rng=seed)

    def by_rpca(tolerance):
        # It centres the columns, which adds one to the rank.
        model = rpca.RobustPCA(rank + 1, tol=tolerance, verbose=False).fit(matrix)
        return model.low_rank_ + model.mean_

    peers = {"rpca": [lambda t=t: by_rpca(t) for t in (1e-9, 1e-10)[: 1 + slow_peer]]}
    if slow_peer:
        lam = max(shape) ** -0.5
        peers["pyrpca"] = [lambda: pyrpca.rpca_pcp_ialm(matrix, lam, tol=1e-9, verbose=False)[0]]
    title, ours = f"robust {shape}, {corrupt:.0%} corrupt", lambda: planted.robust_pca(matrix)
    compare(title, ours, lambda r: r.low_rank, distance_from(low_rank), peers)


def robust(seed):
    robust_case((1000, 1000), 10, 0.1, seed, True)
    robust_case((2000, 400), 5, 0.05, seed, False)
    robust_case((1000, 1000), 10, 0.4, seed, False)


def noisy(seed):
    """Of the matrix peers, only CVXPY solves these. The error is the distance from our optimum."""
    known = models.planted_completion((100, 100), 3, 6, noise=0.1, rng=seed).matrix
    corrupt = models.planted_corruption((60, 60), 3, noise=0.1, rng=seed).matrix
    for solver, matrix in ((planted.complete_matrix, known), (planted.robust_pca, corrupt)):
        result = solver(matrix, noise=0.1)
        problem = matrix, result.penalty, getattr(result, "lam", None)
        compare(
            f"noisy {solver.__name__}",
            lambda solver=solver, matrix=matrix: solver(matrix, noise=0.1),
            lambda r: r.to_dense(),
            distance_from(result.to_dense()),
            {"SCS": [lambda problem=problem: by_scs(*problem, eps=1e-5)]},
        )


if __name__ == "__main__":
    cases = {f.__name__: f for f in (pursuit, lasso, completion, large, robust, noisy)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", choices=cases)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in arguments.cases:
        cases[case](arguments.seed)
