"""`find_clique` and `find_biclique`, against exact searches and planted answers."""

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from graphs.oracles import biclique_edges, clique_number
from scipy.sparse.linalg import ArpackNoConvergence

from planted import find_biclique, find_clique, find_clusters, verify
from planted._graphs import spectrum, witness
from planted._graphs.biclique import witness as biclique_witness
from planted._graphs.clique import exhaustion, search
from planted._graphs.clique import witness as clique_witness
from planted._graphs.clique.peeling import Peeling
from planted._graphs.clique.polish import maximal
from planted._graphs.clusters import search as clusters_search
from planted.check.graphs.graph import undirected_edges
from planted.models import planted_biclique, planted_clique


@pytest.fixture
def without_exhaustion(monkeypatch):
    """Small graphs then take the path of those that are too hard to search."""
    monkeypatch.setattr(exhaustion, "MOST_NEIGHBOURS", 0)


@pytest.mark.parametrize("exhaustive", [True, False])
def test_cliques_agree_with_networkx(request, exhaustive):
    if not exhaustive:
        request.getfixturevalue("without_exhaustion")
    rng, statuses = np.random.default_rng(0), []
    for seed in range(150):
        n = int(rng.integers(4, 40))
        A = planted_clique(n, int(rng.integers(2, n // 2 + 1)), p=rng.random(), rng=seed).adjacency
        found = find_clique(A)
        assert found.nodes.size == clique_number(A) <= found.upper_bound
        assert A[np.ix_(found.nodes, found.nodes)].sum() == found.nodes.size * (
            found.nodes.size - 1
        )
        assert (found.status == "proved") == (found.upper_bound == found.nodes.size)
        assert verify(A, found.certificate).gap == found.gap
        statuses.append(found.status)
    assert statuses.count("proved") > (149 if exhaustive else 130)


@pytest.mark.parametrize(("n", "p"), [(180, 0.45), (3000, 0.004)])
def test_a_graph_without_structure_is_proved_by_exhaustion(n, p):
    A = planted_clique(n, 0, p=p, sparse=True).adjacency
    size = max(map(len, nx.find_cliques(nx.from_scipy_sparse_array(A))))
    found = find_clique(A)
    assert (found.nodes.size, found.certificate.claim["witness"]) == (size, "exhaustion")
    assert find_clique(A, prove=False).nodes.size == size


def test_an_exhaustion_that_is_cut_short_goes_on_where_it_stopped(monkeypatch):
    A = planted_clique(150, 0, p=0.7).adjacency
    expected, stages = find_clique(A), set()
    monkeypatch.setattr(search, "_FIRST_EXHAUSTION", 1000)
    found = find_clique(A, progress=lambda step: stages.add(step.stage))
    assert (found.status, found.nodes.size) == ("proved", expected.nodes.size)
    assert "local search" in stages


def test_bicliques_agree_with_brute_force():
    rng, statuses = np.random.default_rng(1), []
    for seed in range(120):
        shape = int(rng.integers(2, 11)), int(rng.integers(2, 16))
        A = planted_biclique(shape, (1, 1), p=rng.random(), rng=seed).adjacency
        if seed % 3 == 0:
            A = planted_clique(shape[0], 2, p=rng.random() ** 2, rng=seed).adjacency
        found = find_biclique(A)
        assert A[np.ix_(found.rows, found.cols)].all()
        size, best = found.rows.size * found.cols.size, biclique_edges(A)
        assert size <= best <= found.upper_bound
        assert verify(A, found.certificate).gap == found.gap
        statuses.append((size == best, found.status == "proved"))
    assert (np.sum(statuses, axis=0) > (115, 90)).all()


@pytest.mark.usefixtures("without_exhaustion")
def test_the_bound_is_lovasz_theta():
    A = planted_clique(70, 0, p=0.8, rng=1).adjacency
    X = cp.Variable(A.shape, PSD=True)
    constraints = [cp.trace(X) == 1, cp.multiply(1 - A - np.eye(70), X) == 0]
    theta = cp.Problem(cp.Maximize(cp.sum(X)), constraints).solve(solver=cp.SCS)
    found = find_clique(A)
    assert (found.status, found.upper_bound) == ("bounded", int(theta))


@pytest.mark.parametrize(("n", "size"), [(300, 42), (300, 22)])
@pytest.mark.usefixtures("without_exhaustion")
def test_a_planted_clique_is_proved(n, size):
    A, nodes = planted_clique(n, size)
    found = find_clique(A)
    assert (found.status, found.nodes.tolist(), found.gap) == ("proved", nodes.tolist(), 0)
    assert found.certificate.claim["witness"] == "matrix"


@pytest.mark.usefixtures("without_exhaustion")
def test_a_clique_below_the_relaxations_reach_is_still_found():
    A, nodes = planted_clique(500, 18)
    found = find_clique(A, prove=False)
    assert (found.status, found.nodes.tolist()) == ("unproved", nodes.tolist())
    assert (found.gap, found.upper_bound, found.certificate) == (np.inf, np.inf, None)


@pytest.mark.parametrize(("shape", "block"), [((150, 300), (20, 35)), ((300, 120), (30, 18))])
def test_a_planted_biclique_is_proved(shape, block):
    A, rows, cols = planted_biclique(shape, block)
    found = find_biclique(A)
    assert found.status == "proved"
    assert (found.rows.tolist(), found.cols.tolist()) == (rows.tolist(), cols.tolist())


def test_a_bipartite_graph_keeps_its_sides_and_is_proved():
    A, rows, cols = planted_biclique((60, 80), (14, 18))
    graph = nx.bipartite.from_biadjacency_matrix(sp.csr_array(A))
    backwards = nx.Graph()
    backwards.add_nodes_from(reversed(list(graph.nodes(data=True))))
    backwards.add_edges_from(graph.edges)
    for G in (graph, backwards):
        found = find_biclique(G)
        assert (found.status, set(found.rows), set(found.cols)) == ("proved", {*rows}, {*cols + 60})
        assert "no node on both sides" in verify(G, found.certificate).claim


def test_a_biclique_and_its_mirror_image_are_proved_together():
    A = planted_clique(120, 0).adjacency
    A[:22, 22:47] = A[22:47, :22] = 1
    found = find_biclique(A)
    assert (found.status, found.upper_bound) == ("proved", 22 * 25)


def test_sparse_graphs_are_proved_by_peeling():
    A, nodes = planted_clique(50_000, 20, p=1e-4, sparse=True)
    found = find_clique(A)
    assert (found.status, found.nodes.tolist()) == ("proved", nodes.tolist())
    assert found.certificate.arrays["colours"].size == 0
    A, rows, _ = planted_biclique((50_000, 40_000), (15, 20), p=1e-4, sparse=True)
    found = find_biclique(A)
    assert (found.status, found.rows.tolist()) == ("proved", rows.tolist())
    assert verify(A, found.certificate)


def test_the_order_of_peeling_gives_the_core_numbers():
    graph = nx.powerlaw_cluster_graph(200, 4, 0.5, seed=0)
    graph.add_edges_from(nx.complete_graph(9).edges)
    peeling = Peeling.of(undirected_edges(nx.to_numpy_array(graph)))
    cores = dict(
        zip(peeling.nodes[::-1], np.maximum.accumulate(peeling.degrees[::-1]), strict=True)
    )
    assert cores == nx.core_number(graph)


@pytest.mark.parametrize("limit", ["stored", "searched"])
@pytest.mark.usefixtures("without_exhaustion")
def test_cores_beyond_the_size_limits_are_still_bounded(monkeypatch, limit):
    if limit == "stored":
        monkeypatch.setattr(clique_witness, "MOST_STORED", 10)
        monkeypatch.setattr(biclique_witness, "MOST_STORED", 10)
    else:
        monkeypatch.setattr(spectrum, "_MOST_STEP_WORK", 10)
    A = planted_clique(80, 0).adjacency
    found = find_clique(A)
    assert found.status == "bounded"
    assert clique_number(A) < found.upper_bound < 25
    found = find_biclique(A[:12])
    assert found.status == "bounded"
    assert biclique_edges(A[:12]) < found.upper_bound < A[:12].sum()


@pytest.mark.usefixtures("without_exhaustion")
def test_an_eigensolver_that_fails_only_weakens_the_answer(monkeypatch):
    failures = []

    def fail(*_, **__):
        failures.append(1)
        raise ArpackNoConvergence("no convergence", np.empty(0), np.empty((0, 0)))

    for module in (witness, clusters_search):
        monkeypatch.setattr(module, "eigsh", fail)
    monkeypatch.setattr(spectrum, "_MOST_STEP_WORK", 10)
    monkeypatch.setattr(clusters_search, "_MOST_DENSE_NODES", 0)
    A = planted_clique(80, 0).adjacency
    for data, find in ((A, find_clique), (A[:12], find_biclique)):
        found = find(data)
        assert found.status == "bounded"
        assert verify(data, found.certificate)
    assert set(find_clusters(A, 2).labels) == {0, 1}
    assert len(failures) == 3


@pytest.mark.usefixtures("without_exhaustion")
def test_a_failed_proof_corrects_a_poor_search(monkeypatch):
    A, nodes = planted_clique(150, 30)
    outsider = np.setdiff1d(np.arange(150), nodes)[:1]

    poor = maximal(undirected_edges(A), outsider, -A[:, nodes].sum(axis=1))
    monkeypatch.setattr(search, "maximal", lambda *_: poor)
    found = find_clique(A)
    assert (found.status, found.nodes.tolist()) == ("proved", nodes.tolist())


def test_a_spent_budget_shows_in_the_status():
    A, nodes = planted_clique(300, 22)
    found = find_clique(A, prove=1e-9)
    assert (found.status, found.nodes.tolist()) == ("bounded", nodes.tolist())
    assert found.gap == pytest.approx(1 - 22 / found.upper_bound)


def test_ties_give_one_answer_and_no_claim_of_uniqueness():
    A = np.kron(np.eye(2), np.ones((4, 4)))
    first, second = find_clique(A), find_clique(A)
    assert (first.status, first.nodes.tolist()) == ("proved", second.nodes.tolist())
    assert "no clique is larger" in verify(A, first.certificate).claim
