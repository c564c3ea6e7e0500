"""What the graph benchmarks share: graphs that are like real ones, and the peers."""

import multiprocessing

import cliquematch
import cvxpy as cp
import igraph
import networkit
import numpy as np
import scipy.sparse as sp
from harness import duration, ratio, timed

import planted
from planted import models


def power_law(n, mean_degree, rng):
    """Chung and Lu's model, with degrees of exponent 2.3."""
    rng, weights = np.random.default_rng(rng), np.arange(1, n + 1) ** (-1 / 1.3)
    ends = rng.permutation(n)[rng.choice(n, (2, n * mean_degree // 2), p=weights / weights.sum())]
    ends = ends[:, ends[0] != ends[1]]
    directed = sp.csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(n, n))
    return (directed + directed.T).astype(bool).astype(float)


def compile_kernels():
    graph = models.planted_clique(40, 0).adjacency
    planted.find_biclique(graph), planted.find_clusters(graph, 3)
    planted.find_clique(models.planted_clique(200, 0, p=0.9).adjacency, prove=False)


def edge_list(adjacency):
    return np.column_stack(sp.triu(adjacency).nonzero())


def as_igraph(adjacency):
    return igraph.Graph(adjacency.shape[0], edge_list(adjacency).tolist())


def cliquematch_search(adjacency):
    """Its exact search, on a graph that is already built. A graph can be searched only once."""
    edges = edge_list(adjacency).astype(np.uint64) + 1
    graph = cliquematch.Graph.from_edgelist(edges, adjacency.shape[0])
    return lambda: graph.get_max_clique(use_heuristic=True, use_dfs=True)


def networkit_search(adjacency):
    """Its maximal cliques, pruned to the largest, on a graph that is already built."""
    ends = tuple(np.ascontiguousarray(edge_list(adjacency).T, np.uint64))
    graph = networkit.GraphFromCoo(ends, n=adjacency.shape[0])
    return lambda: networkit.clique.MaximalCliques(graph, maximumOnly=True).run().getCliques()[0]


def scs_relaxation(W, k):
    X = cp.Variable(W.shape, PSD=True)
    constraints = [X >= 0, cp.sum(X, axis=1) == 1, cp.trace(X) == k]
    return cp.Problem(cp.Maximize(cp.sum(cp.multiply(W, X))), constraints).solve(solver=cp.SCS)


def within(limit, prepare):
    """The seconds and the result of the call that `prepare` returns, in a process of its own.

    A quick call is prepared and made again, for its best time. One that is stopped gives `limit`
    and None.
    """

    def work():
        for _ in range(3):
            call = prepare()
            sender.send("ready")
            sender.send(timed(call))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    sender.close()
    runs = []
    while len(runs) < 3 and not (runs and runs[-1][0] > 0.1):
        receiver.recv()
        runs.append(receiver.recv() if receiver.poll(limit) else (limit, None))
    process.kill()
    process.join()
    return min(runs, key=lambda run: run[0])


def peer_duration(seconds, result):
    return ("over " if result is None else "") + duration(seconds)


def peer_ratio(seconds, result, ours):
    return ("over " if result is None else "") + ratio(seconds, ours)
