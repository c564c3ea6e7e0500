"""`find_clusters`, against brute force and CVXPY."""

import cvxpy as cp
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from graphs.oracles import partitions, total_density
from sklearn.metrics import adjusted_rand_score

from planted import InputError, find_clusters, verify
from planted._graphs import api
from planted._graphs.clusters import relaxation
from planted.models import planted_clusters


def test_clusters_agree_with_brute_force():
    rng, proved = np.random.default_rng(0), 0
    for seed in range(100):
        n = int(rng.integers(3, 8))
        k = int(rng.integers(1, n + 1))
        noise = rng.integers(-2 * (seed % 2), 3, (n, n))
        W = (noise + noise.T) + rng.integers(8) * planted_clusters(n, k, rng=seed).adjacency
        found = find_clusters(W, k)
        values = sorted(total_density(W, labels) for labels in partitions(n, k))
        assert total_density(W, found.labels) == values[-1] <= found.upper_bound
        assert found.objective == pytest.approx(float(values[-1]))
        assert verify(W, found.certificate).gap == found.gap
        if found.status == "proved":
            proved += 1
            assert len(values) == 1 or values[-2] < values[-1]
    assert proved > 60


@pytest.mark.parametrize(("p_in", "status"), [(0.95, "proved"), (0.5, "bounded")])
def test_the_bound_is_the_relaxations_optimum(p_in, status):
    W = planted_clusters(45, 3, p_in=p_in).adjacency
    X = cp.Variable(W.shape, PSD=True)
    constraints = [X >= 0, cp.sum(X, axis=1) == 1, cp.trace(X) == 3]
    optimum = cp.Problem(cp.Maximize(cp.trace(W @ X)), constraints).solve(solver=cp.SCS, eps=1e-6)
    found = find_clusters(W, 3)
    assert found.status == status
    assert optimum * (1 - 1e-5) < found.upper_bound < optimum * 1.002


@pytest.mark.parametrize(("n", "p_in", "stages"), [(200, 0.8, 0), (200, 0.66, 1), (450, 0.7, 0)])
def test_planted_clusters_are_proved(n, p_in, stages):
    (W, labels), seen = planted_clusters(n, 4, p_in=p_in), set()
    found = find_clusters(W, 4, progress=lambda step: seen.add(step.stage))
    assert (found.status, adjusted_rand_score(labels, found.labels)) == ("proved", 1)
    assert len(seen) == stages


@pytest.mark.parametrize("kind", ["faint", "repelling", "hubs"])
def test_following_the_leading_vectors_loses_little_of_the_bound(monkeypatch, kind):
    W = planted_clusters(120, 3, p_in=0.4).adjacency
    if kind == "repelling":
        W[:60, :60] -= 2
    elif kind == "hubs":
        W = nx.to_numpy_array(nx.barabasi_albert_graph(120, 3, seed=0))
    found = find_clusters(W, 3)
    monkeypatch.setattr(relaxation, "_SPARE_DIRECTIONS", len(W))
    solved = find_clusters(W, 3, prove=np.inf)
    gap = solved.upper_bound - solved.objective
    assert abs(found.upper_bound - solved.upper_bound) < 0.05 * gap


def test_no_single_move_improves_the_partition():
    noise = np.random.default_rng(0).standard_normal((25, 25))
    W = noise + noise.T
    found = find_clusters(W, 4, prove=False)
    for node, cluster in np.ndindex(25, 4):
        moved = np.where(np.arange(25) == node, cluster, found.labels)
        if np.unique(moved).size == 4:
            assert total_density(W, moved) <= found.objective + 1e-9


def test_a_tie_is_never_called_unique():
    found = find_clusters(np.kron(np.eye(3), np.ones((4, 4))), 2)
    assert found.status == "bounded"
    assert found.gap < 1e-3


def test_a_huge_repulsion_keeps_the_bound_true():
    W = np.kron(np.eye(2), np.ones((20, 20)))
    W[0, 39] = W[39, 0] = -1e10
    found = find_clusters(W, 2)
    assert found.objective <= found.upper_bound >= 40


@pytest.mark.parametrize("scale", [1000, 1e-5, 1e150, 1e-150])
@pytest.mark.parametrize("p_in", [0.95, 0.45])
def test_the_scale_does_not_matter(scale, p_in):
    W = planted_clusters(30, 3, p_in=p_in).adjacency
    plain, scaled = find_clusters(W, 3), find_clusters(W * scale, 3)
    assert (scaled.status, scaled.labels.tolist()) == (plain.status, plain.labels.tolist())
    assert scaled.upper_bound / scale == pytest.approx(plain.upper_bound, rel=1e-3)
    assert verify(W * scale, scaled.certificate)


@pytest.mark.parametrize("W", [np.zeros((5, 5)), np.full((5, 5), 3), 1 - np.eye(5), np.eye(5)])
def test_equal_weights_give_nothing(W):
    found = find_clusters(W, 2)
    assert (found.status, found.labels.tolist(), found.certificate) == ("nothing", [-1] * 5, None)


def test_asymmetry_at_rounding_level_is_allowed():
    rng = np.random.default_rng(0)
    W = np.corrcoef(np.repeat(rng.standard_normal((3, 50)), 6, 0) + rng.random((18, 50)))
    W += 1e-8 * rng.random(W.shape)
    assert find_clusters(W, 3).status == "proved"


def test_large_sparse_graphs_are_clustered_without_a_bound(monkeypatch):
    monkeypatch.setattr(api, "MOST_STORED", 100)
    W, labels = planted_clusters(600, 3, p_in=0.1, p_out=0.005)
    found = find_clusters(sp.csr_array(W), 3)
    assert (found.status, found.gap) == ("unproved", np.inf)
    assert adjusted_rand_score(labels, found.labels) == 1


@pytest.mark.parametrize("k", [0, 5, 2.0, True])
def test_an_impossible_k_is_refused(k):
    with pytest.raises(InputError, match=r"k (is|must)"):
        find_clusters(np.ones((4, 4)), k)


def test_a_huge_weight_is_refused_or_its_effect_on_the_gap_is_stated():
    weights = np.random.default_rng(0).random((20, 20))
    weights += weights.T
    weights[0, 1] = weights[1, 0] = 1e6
    assert "says little" in verify(weights, find_clusters(weights, 3).certificate).claim
    weights[0, 1] = weights[1, 0] = 9.96921e36
    with pytest.raises(InputError, match=r"9\.97e\+36"):
        find_clusters(weights, 3)
