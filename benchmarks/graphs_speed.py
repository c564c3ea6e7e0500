"""The graph functions, proofs included, beside igraph and CVXPY. Needs igraph installed."""

import argparse
import multiprocessing
import statistics
from itertools import product

import cvxpy as cp
import igraph
import numpy as np
import scipy.sparse as sp
from blocks_common import timed

import planted
from planted import models


def as_igraph(adjacency):
    return igraph.Graph(adjacency.shape[0], np.column_stack(sp.triu(adjacency).nonzero()).tolist())


def within(limit, function):
    """Whether the function finished in a process of its own, and its seconds, at most `limit`."""
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    seconds = timed(process.join, limit)[0]
    finished = not process.is_alive()
    process.kill()
    return finished, seconds


def dense(options):
    A = models.planted_clique(1000, 80).adjacency
    ours, found = timed(planted.find_clique, A, repeats=7)
    finished, peer = within(options.timeout, as_igraph(A).clique_number)
    state = "" if finished else " (timed out)"
    print(f"{found}: {ours:.3f} s; igraph {peer:.1f} s{state}; {peer / ours:.0f}x faster")
    for n, size in ((1000, 50), (1000, 36), (2000, 120)):
        ours, found = timed(planted.find_clique, models.planted_clique(n, size).adjacency)
        print(f"n = {n}, {found}: {ours:.2f} s")
    for size in (80, 42):
        A = models.planted_biclique((1000, 1000), (size, size)).adjacency
        ours, found = timed(planted.find_biclique, A)
        print(f"1000 x 1000, {found}: {ours:.2f} s")


def sparse(options):
    for n in (20_000, 100_000, 500_000):
        A = models.planted_clique(n, 50, p=2e6 / n**2, sparse=True).adjacency
        ours, found = timed(planted.find_clique, A, repeats=5)
        peer = timed(as_igraph(A).coreness, repeats=5)[0]
        print(
            f"n = {n:,}, {A.nnz // 2:,} edges, {found}: {ours:.3f} s; igraph's cores {peer:.3f} s; "
            f"{ours / peer:.1f}x the time"
        )


def relaxation(W, k):
    X = cp.Variable(W.shape, PSD=True)
    constraints = [X >= 0, cp.sum(X, axis=1) == 1, cp.trace(X) == k]
    return cp.Problem(cp.Maximize(cp.sum(cp.multiply(W, X))), constraints).solve(solver=cp.SCS)


def clusters(options):
    for k, p_in in product(options.k, options.p_in):
        times = []
        for seed in range(options.seeds):
            W = models.planted_clusters(200, k, p_in=p_in, rng=seed).adjacency
            ours, found = timed(planted.find_clusters, W, k, repeats=7)
            peer, optimum = timed(relaxation, W, k)
            times.append((ours, peer, peer / ours))
            print(
                f"  {found}, bound {found.upper_bound:.3f}; SCS {optimum:.3f}; {peer / ours:.0f}x"
            )
        ours, peer, ratio = map(statistics.median, zip(*times, strict=True))
        print(f"k = {k}, p_in = {p_in}: {ours * 1e3:.1f} ms; SCS {peer:.2f} s; {ratio:.0f}x faster")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (dense, sparse, clusters)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--timeout", type=float, default=15, help="seconds for igraph's search")
    parser.add_argument("--seeds", type=int, default=3, help="graphs for each case of clusters")
    parser.add_argument("-k", type=int, nargs="+", default=[4])
    parser.add_argument("--p-in", type=float, nargs="+", default=[0.8, 0.7])
    arguments = parser.parse_args()
    warm = models.planted_clique(90, 0).adjacency
    planted.find_clique(warm), planted.find_biclique(warm), planted.find_clusters(warm, 2)
    for chosen in arguments.parts:
        parts[chosen](arguments)
