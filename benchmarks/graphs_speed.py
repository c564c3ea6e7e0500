"""The graph functions, proofs included, beside igraph and CVXPY."""

import numpy as np
from graphs_common import (
    as_igraph,
    compile_kernels,
    peer_duration,
    peer_ratio,
    scs_relaxation,
    within,
)
from harness import chosen, duration, header, main, ratio, row, timed

import planted
from planted import models

IGRAPH_LIMIT = 10


def dense(options):
    header("In G(1000, ½)", "Time", "Status", "igraph's `clique_number`", "Faster by")
    for size in (80, 50, 36):
        A = models.planted_clique(1000, size).adjacency
        ours, found = timed(planted.find_clique, A, repeats=5 if size == 80 else 1)
        cells = "", ""
        if size == 80:
            peer = within(IGRAPH_LIMIT, lambda A=A: as_igraph(A).clique_number)
            cells = peer_duration(*peer), peer_ratio(*peer, ours)
        row(f"Clique of {size}", duration(ours), f"`{found.status}`", *cells)


def sparse(options):
    header("Nodes", "Search", "With proof", "Status", "igraph's `coreness`", "Times that")
    for n in (20_000, 100_000, 500_000):
        A = models.planted_clique(n, 50, p=2e6 / n**2, sparse=True).adjacency
        search = timed(planted.find_clique, A, prove=False, repeats=5)[0]
        whole, found = timed(planted.find_clique, A, repeats=5)
        peer = timed(as_igraph(A).coreness, repeats=5)[0]
        cells = duration(search), duration(whole), f"`{found.status}`", duration(peer)
        row(f"{n:,}", *cells, f"{search / peer:.1f}, {whole / peer:.1f}")


def clusters(options):
    header("Probability within", "Status", "Time", "SCS", "Faster by", "Bound over SCS's optimum")
    for p_in in chosen(options, ["0.8", "0.7", "0.5"]):
        runs, statuses = [], set()
        for seed in range(3):
            W = models.planted_clusters(200, 4, p_in=float(p_in), rng=seed).adjacency
            ours, found = timed(planted.find_clusters, W, 4, repeats=7)
            peer, optimum = timed(scs_relaxation, W, 4)
            runs.append((ours, peer, found.upper_bound / optimum - 1))
            statuses.add(f"`{found.status}`")
        ours, peer, _ = np.median(runs, axis=0)
        excess = f"{max(abs(run[2]) for run in runs):.2%}"
        row(
            p_in,
            ", ".join(sorted(statuses)),
            duration(ours),
            duration(peer),
            ratio(peer, ours),
            excess,
        )


if __name__ == "__main__":
    compile_kernels()
    main(__doc__, [dense, sparse, clusters])
