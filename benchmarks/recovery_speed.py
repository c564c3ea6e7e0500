"""Time the recovery functions, proof included, beside all their peers on the standard problems."""

import tracemalloc
from functools import partial

import numpy as np
import recovery_peers as peers
from harness import chosen, duration, header, main, ratio, row, timed
from recovery_peers import ACCURACY, clocked, distance_from, race

import planted
from planted import models

LASSO_PENALTY = 0.01 * (2 * np.log(4000)) ** 0.5
SEED = 1


def compare(options, cases):
    """A case gives our call, the peers, a measure of error, and how small that must be."""
    header("Problem", "Time", "Status", "Peers")
    for name in chosen(options, cases):
        ours, rivals, error, accuracy = cases[name]()
        ours()
        seconds, result = clocked(ours)
        answer = result.x if hasattr(result, "x") else result.to_dense()
        assert error(answer) <= min(accuracy, 1e-10 if result.exact else 1)
        runs = sorted(race(rivals, error, accuracy), key=lambda run: run.seconds)
        ratios = ", ".join(f"{run.label} {ratio(run.seconds, seconds)}" for run in runs)
        row(name, duration(seconds), f"`{result.status}`", ratios)


def pursuit(options):
    def exact(shape, k):
        A, b, x = models.planted_signal(shape, k, rng=SEED)
        rivals = peers.exact_pursuit(A, b) | peers.spgl1(A, b)
        return partial(planted.basis_pursuit, A, b), rivals, distance_from(x), ACCURACY

    def lasso(k):
        A, b, _ = models.planted_signal((1000, 4000), k, noise=0.01, rng=SEED)
        ours = partial(planted.basis_pursuit, A, b, penalty=LASSO_PENALTY)
        problem = A, b, LASSO_PENALTY
        return ours, peers.lasso(*problem), peers.lasso_gap(*problem), 1e-6

    cases = {
        "80 in 1000 × 4000": partial(exact, (1000, 4000), 80),
        "240 in 1000 × 4000": partial(exact, (1000, 4000), 240),
        "70 in 600 × 5000": partial(exact, (600, 5000), 70),
        "80 in 1000 × 4000, noise 0.01": partial(lasso, 80),
        "240 in 1000 × 4000, noise 0.01": partial(lasso, 240),
    }
    compare(options, cases)


def completion(options):
    def exact(side, rank):
        matrix, left, right = models.planted_completion((side, side), rank, 6, rng=SEED)
        rivals = peers.lmafit(matrix, rank) if side > 200 else peers.scs_on_entries(matrix)
        ours = partial(planted.complete_matrix, matrix)
        return ours, rivals, distance_from(left @ right.T), ACCURACY

    def noisy():
        matrix = models.planted_completion((100, 100), 3, 6, noise=0.1, rng=SEED).matrix
        result = (ours := partial(planted.complete_matrix, matrix, noise=0.1, method="convex"))()
        rivals = peers.scs_on_entries(matrix, result.penalty)
        return ours, rivals, distance_from(result.to_dense()), 1e-3

    cases = {
        "1000², rank 10": partial(exact, 1000, 10),
        "150², rank 3": partial(exact, 150, 3),
        "100², rank 3, noise 0.1": noisy,
    }
    compare(options, cases)


def large(options):
    header("Completion at rank 10", "Observations", "Time", "Status", "Peak memory", "Bytes each")
    sides = {"5000²": 5000, "20,000²": 20_000}
    planted.complete_matrix(models.planted_completion((40, 40), 1).matrix)
    for name in chosen(options, sides):
        matrix, left, right = models.planted_completion((sides[name],) * 2, 10, 8, rng=SEED)
        tracemalloc.start()
        seconds, result = timed(planted.complete_matrix, matrix)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows, cols = np.random.default_rng(SEED).integers(sides[name], size=(2, 100_000))
        truth = (left[rows] * right[cols]).sum(axis=1)
        assert distance_from(truth)(result.predict(rows, cols)) < 1e-10
        memory = f"{peak / 1e6:.0f} MB", f"{peak / matrix.nnz:.0f}"
        row(name, f"{matrix.nnz:,}", duration(seconds), f"`{result.status}`", *memory)


def robust(options):
    def exact(shape, rank, corrupt, everyone=False):
        matrix, truth, _ = models.planted_corruption(shape, rank, corrupt, rng=SEED)
        rivals = peers.rpca(matrix, rank, (1e-9, 1e-10) if corrupt < 0.3 else (1e-9,))
        rivals |= peers.pyrpca(matrix) if everyone else {}
        return partial(planted.robust_pca, matrix), rivals, distance_from(truth), ACCURACY

    def noisy():
        matrix = models.planted_corruption((60, 60), 3, noise=0.1, rng=SEED).matrix
        result = (ours := partial(planted.robust_pca, matrix, noise=0.1, method="convex"))()
        rivals = peers.scs(matrix.shape, lambda X: matrix - X, result.penalty, result.lam)
        return ours, rivals, distance_from(result.low_rank), 1e-3

    cases = {
        "1000², rank 10, 10% corrupt": partial(exact, (1000, 1000), 10, 0.1, everyone=True),
        "1000², rank 10, 40% corrupt": partial(exact, (1000, 1000), 10, 0.4),
        "60², rank 3, noise 0.1": noisy,
    }
    compare(options, cases)


if __name__ == "__main__":
    main(__doc__, [pursuit, completion, large, robust])
