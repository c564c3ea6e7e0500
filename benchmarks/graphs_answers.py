"""How good the graph answers are: against exact searches, on planted models, and on public data."""

import argparse
from collections import Counter
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
from blocks_common import timed
from sklearn.cluster import SpectralClustering
from sklearn.metrics import normalized_mutual_info_score

import planted
from planted import models

# The instances' known clique numbers.
OPTIMA = {
    "brock200_2": 12,
    "brock400_2": 29,
    "p_hat300-1": 8,
    "san200_0.7_1": 30,
    "san400_0.5_1": 13,
}


def tally(name, cases):
    """Each case is the data, the result, its objective and the true optimum."""
    counts = Counter()
    for data, found, objective, optimum in cases:
        optimal = objective >= optimum - 1e-9
        false = found.upper_bound < optimum or (found.status == "proved" and not optimal)
        counts.update({str(found.status): 1, "optimal": int(optimal), "false claims": int(false)})
        counts["rechecked"] += planted.verify(data, found.certificate).ok
    print(name, dict(counts))


def small(options):
    rng = np.random.default_rng(0)

    def clique(seed):
        n = int(rng.integers(8, 61))
        size = int(rng.integers(2, n // 3 + 1))
        A = models.planted_clique(n, size, p=rng.uniform(0.1, 0.9), rng=seed).adjacency
        found = planted.find_clique(A)
        return A, found, found.nodes.size, nx.max_weight_clique(nx.from_numpy_array(A), None)[1]

    def biclique(seed):
        shape = int(rng.integers(3, 14)), int(rng.integers(3, 25))
        A = models.planted_biclique(shape, (2, 2), p=rng.uniform(0.1, 0.9), rng=seed).adjacency
        subsets = np.array(list(product((0, 1), repeat=len(A))), float)
        heights = subsets.sum(axis=1)
        optimum = (heights * (subsets @ A == heights[:, None]).sum(axis=1)).max()
        found = planted.find_biclique(A)
        return A, found, found.rows.size * found.cols.size, optimum

    def clusters(seed):
        n, k = int(rng.integers(5, 10)), int(rng.integers(2, 4))
        noise = rng.standard_normal((n, n))
        W = noise + noise.T + rng.uniform(0, 6) * models.planted_clusters(n, k, rng=seed).adjacency
        members = np.array(list(product(range(k), repeat=n)))[:, None, :] == np.arange(k)[:, None]
        members = members[members.any(axis=2).all(axis=1)].astype(float)
        optimum = ((members @ W * members).sum(axis=2) / members.sum(axis=2)).sum(axis=1).max()
        found = planted.find_clusters(W, k)
        return W, found, found.objective, optimum

    for case in (clique, biclique, clusters):
        tally(case.__name__, map(case, range(500)))


def planted_cliques(options):
    for size in options.sizes:
        counts = Counter()
        for seed in range(options.seeds):
            A, nodes = models.planted_clique(options.nodes, size, rng=seed)
            found = planted.find_clique(A, prove=not options.no_prove)
            counts.update({"found": int(np.isin(nodes, found.nodes).all()), str(found.status): 1})
        print(f"size {size} in G({options.nodes}, 1/2), {options.seeds} seeds:", dict(counts))


def dimacs(options):
    for name, optimum in OPTIMA.items():
        graph = planted.read_matrix(options.data / "dimacs" / f"{name}.clq")
        seconds, found = timed(planted.find_clique, graph)
        others = [planted.find_clique(graph, prove=False, rng=s).nodes.size for s in range(10)]
        print(
            f"{name}: found {found.nodes.size}, optimum {optimum}, bound {found.upper_bound}, "
            f"{found.status}, {seconds:.2f} s; optimal in {others.count(optimum)} of 10 seeds"
        )


def football(options):
    A = np.load(options.data / "football" / "matrix.npy").astype(float)
    truth = (options.data / "football" / "row_labels.txt").read_text().splitlines()
    for seed in range(5):
        found = planted.find_clusters(A, 12, rng=seed)
        peer = SpectralClustering(12, affinity="precomputed", random_state=seed).fit_predict(A)
        ours, theirs = (normalized_mutual_info_score(truth, x) for x in (found.labels, peer))
        print(f"seed {seed}: NMI {ours:.4f}, SpectralClustering {theirs:.4f}; {found}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (small, planted_cliques, dimacs, football)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of data sets")
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[36])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--no-prove", action="store_true")
    arguments = parser.parse_args()
    for chosen in arguments.parts:
        parts[chosen](arguments)
