"""Every graph function, on inputs that nothing was tuned on, beside the fastest peer."""

import warnings
from functools import partial

import networkx as nx
import numpy as np
import scipy.sparse as sp
from graphs_common import (
    as_igraph,
    cliquematch_search,
    compile_kernels,
    networkit_search,
    peer_duration,
    peer_ratio,
    power_law,
    within,
)
from harness import chosen, duration, header, main, ratio, row, timed
from sklearn.cluster import SpectralClustering

import planted
from planted import models

SEED = 2718
LIMIT = 2

clique = partial(models.planted_clique, rng=SEED)
biclique = partial(models.planted_biclique, rng=SEED)
clustered = partial(models.planted_clusters, rng=SEED)


def networkx_graph():
    return nx.powerlaw_cluster_graph(8000, 6, 0.5, seed=SEED)


CLIQUES = {
    "9 in G(40, ½)": lambda: clique(40, 9)[0],
    "G(250, ½)": lambda: clique(250, 0)[0],
    "G(120, 0.85)": lambda: clique(120, 0, p=0.85)[0],
    "70 in G(700, ½), float32": lambda: clique(700, 70)[0].astype(np.float32),
    "130 in G(2200, ½)": lambda: clique(2200, 130)[0],
    "Power law, 15,000 nodes": lambda: power_law(15_000, 16, SEED),
    "Power law, 150,000 nodes": lambda: power_law(150_000, 16, SEED),
    "Sparse noise, 80,000 nodes": lambda: clique(80_000, 0, p=2e-4, sparse=True)[0],
    "NetworkX, 8,000 nodes": networkx_graph,
}
BICLIQUES = {
    "6 × 9 in 20 × 30": lambda: biclique((20, 30), (6, 9))[0],
    "90 × 45 in 900 × 300": lambda: biclique((900, 300), (90, 45))[0],
    "110 × 260 in 900 × 3000": lambda: biclique((900, 3000), (110, 260))[0],
    "Noise, 150 × 400": lambda: biclique((150, 400), (0, 0))[0],
    "Power law, 15,000 nodes": CLIQUES["Power law, 15,000 nodes"],
    "Power law, 150,000 nodes": CLIQUES["Power law, 150,000 nodes"],
    "Sparse noise, 80,000 nodes": CLIQUES["Sparse noise, 80,000 nodes"],
    "NetworkX, 8,000 nodes": networkx_graph,
}
CLUSTERS = {
    "3 in 36 nodes": lambda: (clustered(36, 3, p_in=0.9)[0], 3),
    "5 in 450 nodes": lambda: (clustered(450, 5)[0], 5),
    "5 in 1,400 nodes, float32": lambda: (clustered(1400, 5)[0].astype(np.float32), 5),
    "5 faint in 450 nodes": lambda: (clustered(450, 5, p_in=0.4)[0], 5),
    "Noise, 450 nodes": lambda: (clustered(450, 1, p_in=0.3)[0], 5),
    "Power law, 15,000 nodes": lambda: (power_law(15_000, 16, SEED), 6),
    "Power law, 150,000 nodes": lambda: (power_law(150_000, 16, SEED), 6),
    "NetworkX, 8,000 nodes": lambda: (networkx_graph(), 6),
}


def both_ways(function, *arguments):
    """Our seconds without and with proofs, and the result with them."""
    runs = []
    for prove in (False, True):
        run = timed(function, *arguments, prove=prove)
        runs.append(run if run[0] > 0.3 else timed(function, *arguments, prove=prove, repeats=3))
    return runs[0][0], *runs[1]


def as_matrix(G):
    return nx.to_scipy_sparse_array(G, dtype=float) if isinstance(G, nx.Graph) else G


def fastest(peers):
    runs = {name: within(LIMIT, prepare) for name, prepare in peers.items()}
    name = min(runs, key=lambda name: runs[name][0])
    return "All" if runs[name][1] is None else name, *runs[name]


def cliques(options):
    header("`find_clique`", "Search", "With proof", "Status", "Fastest peer", "Its time", "Ratios")
    for case in chosen(options, CLIQUES):
        G = CLIQUES[case]()
        search, whole, found = both_ways(planted.find_clique, G)
        if isinstance(G, nx.Graph):
            peers = {
                "igraph": lambda G=G: lambda: as_igraph(as_matrix(G)).clique_number(),
                "cliquematch": lambda G=G: lambda: cliquematch_search(as_matrix(G))(),
                "NetworKit": lambda G=G: lambda: networkit_search(as_matrix(G))(),
                "NetworkX": lambda G=G: lambda: max(nx.find_cliques(G), key=len),
            }
        else:
            peers = {
                "igraph": lambda G=G: as_igraph(G).clique_number,
                "cliquematch": partial(cliquematch_search, G),
                "NetworKit": partial(networkit_search, G),
            }
        name, *peer = fastest(peers)
        assert peer[1] is None or found.nodes.size == (
            peer[1] if name == "igraph" else len(peer[1])
        )
        ratios = ", ".join(peer_ratio(*peer, ours) for ours in (search, whole))
        cells = duration(search), duration(whole), f"`{found.status}`"
        row(case, *cells, name, peer_duration(*peer), ratios)


def bicliques(options):
    header("`find_biclique`", "Search", "With proof", "Status", "One pass", "Passes")
    for case in chosen(options, BICLIQUES):
        G = BICLIQUES[case]()
        search, whole, found = both_ways(planted.find_biclique, G)
        # The least that any method does: list each column's rows.
        one = timed(lambda G=G: sp.csc_array(as_matrix(G)), repeats=3)[0]
        cells = duration(search), duration(whole), f"`{found.status}`", duration(one)
        row(case, *cells, f"{search / one:.1f}, {whole / one:.1f}")


def total_density(W, labels):
    members = (labels[:, None] == np.unique(labels)).astype(float)
    return float(((W @ members * members).sum(axis=0) / members.sum(axis=0)).sum())


def spectral_clustering(G, k, solver):
    W = as_matrix(G)
    if sp.issparse(W):
        W = sp.csr_array((W.data, W.indices.astype(np.int32), W.indptr.astype(np.int32)))
    model = SpectralClustering(
        k, affinity="precomputed", eigen_solver=solver, assign_labels="cluster_qr", random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit_predict(W)


def clusters(options):
    names = (
        "Search",
        "With proof",
        "Status",
        "SpectralClustering",
        "Ratios",
        "Objective, ours / its",
    )
    header("`find_clusters`", *names)
    for case in chosen(options, CLUSTERS):
        G, k = CLUSTERS[case]()
        search, whole, found = both_ways(planted.find_clusters, G, k)
        # ARPACK's mode here factorises the graph, which takes minutes for the large ones.
        solvers = ["lobpcg", "arpack"] if isinstance(G, np.ndarray) else ["lobpcg"]
        runs = [timed(spectral_clustering, G, k, solver) for solver in solvers]
        runs += [timed(spectral_clustering, G, k, s) for s in solvers * 2 if runs[0][0] < 0.3]
        peer, labels = min(runs, key=lambda run: run[0])
        cells = duration(search), duration(whole), f"`{found.status}`", duration(peer)
        objectives = f"{found.objective:.1f} / {total_density(as_matrix(G), labels):.1f}"
        row(case, *cells, f"{ratio(peer, search)}, {ratio(peer, whole)}", objectives)


if __name__ == "__main__":
    compile_kernels()
    main(__doc__, [cliques, bicliques, clusters])
