"""The checker refuses false claims about graphs, whatever the evidence."""

from dataclasses import replace
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from graphs.oracles import altered, biclique_edges, clique_number, partitions, total_density

from planted import Certificate, find_biclique, find_clique, find_clusters, verify
from planted._graphs.clique.search import CliqueSearch
from planted._graphs.clusters.witness import ExactDuals
from planted.check.digest import digest
from planted.check.graphs import clusters as theorem
from planted.check.graphs import exhaustion
from planted.check.graphs.biclique import folded, peeled
from planted.check.graphs.graph import undirected_edges
from planted.check.rounding import above, exact_sum
from planted.models import planted_biclique, planted_clique, planted_clusters

CLIQUE, RANDOM = planted_clique(200, 29).adjacency, planted_clique(100, 0).adjacency
BICLIQUE = planted_biclique((40, 50), (12, 14)).adjacency
CLEAR, VAGUE = (planted_clusters(24, 3, p_in=p).adjacency for p in (0.95, 0.4))


@pytest.fixture(scope="module")
def cases():
    cycle = nx.to_numpy_array(nx.cycle_graph(6))
    return {
        "matrix": (CLIQUE, find_clique(CLIQUE).certificate),
        "exhaustion": (RANDOM, find_clique(RANDOM).certificate),
        "colouring": (cycle, find_clique(cycle).certificate),
        "biclique": (BICLIQUE, find_biclique(BICLIQUE).certificate),
        "proof": (CLEAR, find_clusters(CLEAR, 3).certificate),
        "bound": (VAGUE, find_clusters(VAGUE, 3).certificate),
    }


def test_each_clique_case_has_its_witness(cases):
    kinds = ["matrix", "exhaustion", "colouring"]
    assert [cases[kind][1].claim["witness"] for kind in kinds] == kinds


def test_every_field_is_needed_and_examined(cases):
    for data, certificate in cases.values():
        assert verify(data, certificate)
        assert "other data" in verify(data[::-1, ::-1][1:, 1:], certificate).reason
        assert not verify(data, altered(certificate, extra=np.zeros(1)))
        for part in ("claim", "arrays"):
            fields = getattr(certificate, part)
            for name, value in fields.items():
                wrong = [None, "x", np.nan, True]
                if part == "arrays":
                    wrong += [value[1:], value * np.nan, value[None]]
                versions = [fields | {name: other} for other in wrong]
                versions.append({key: v for key, v in fields.items() if key != name})
                assert not any(verify(data, replace(certificate, **{part: v})) for v in versions)


@pytest.mark.parametrize(
    ("case", "change", "reason"),
    [
        ("matrix", lambda c: {"nodes": np.arange(29)}, "not a clique"),
        ("matrix", lambda c: {"nodes": c.arrays["nodes"][1:]}, "not maximal"),
        ("matrix", lambda c: {"ranks": np.arange(200.0)}, "too many later neighbours"),
        ("matrix", lambda c: {"entries": 0 * c.arrays["entries"]}, "eigenvalue above"),
        ("matrix", lambda c: {"upper_bound": 30}, "status"),
        ("matrix", lambda c: {"upper_bound": 29.5, "status": "bounded"}, "whole number"),
        ("colouring", lambda c: {"colours": np.arange(6.0)}, "too many colours"),
        ("colouring", lambda c: {"colours": np.zeros(6)}, "one colour"),
        ("biclique", lambda c: {"rows": c.arrays["rows"][1:]}, "not a maximal biclique"),
        ("biclique", lambda c: {"entries": 0.99 * c.arrays["entries"] + 0.3}, "norm is above"),
        ("proof", lambda c: {"level": 100}, "negative multiplier"),
        ("proof", lambda c: {"level": -100}, "no gap"),
        ("proof", lambda c: {"entries": c.arrays["entries"] + 1e-9}, "inside a cluster"),
        ("proof", lambda c: {"upper_bound": c.claim["objective"]}, "upper bound"),
        ("proof", lambda c: {"k": 4}, "labels"),
        ("bound", lambda c: {"objective": c.claim["objective"] + 1e-9}, "objective"),
        ("bound", lambda c: {"upper_bound": c.claim["upper_bound"] - 1e-6}, "upper bound"),
        ("bound", lambda c: {"level": c.claim["level"] - 1e-6}, "eigenvalue above"),
        ("bound", lambda c: {"entries": c.arrays["entries"] - 1e-9}, "negative multiplier"),
    ],
)
def test_a_changed_claim_is_rejected(cases, case, change, reason):
    data, certificate = cases[case]
    assert reason in verify(data, altered(certificate, **change(certificate))).reason


@pytest.mark.parametrize("size", range(3, 12))
def test_a_witness_on_the_boundary_proves_nothing(size):
    """The optimum is one more than is claimed, and the witness is singular only in exact terms."""
    A = np.zeros((2 * size + 1,) * 2)
    A[:size, :size] = A[size:, size:] = 1
    claim = {"status": "proved", "upper_bound": size}
    arrays = {"nodes": np.arange(size), "ranks": np.full(len(A), 99.0)}
    arrays["entries"] = np.zeros(size * (size + 1))
    forged = Certificate(
        "clique", digest(A - np.eye(len(A))), claim | {"witness": "matrix"}, arrays
    )
    assert "eigenvalue above" in verify(A, forged).reason

    B = A[size - 1 : size + 1]
    arrays = {"rows": np.arange(1), "cols": np.arange(size), "entries": np.zeros(0)}
    assert "norm is above" in verify(B, Certificate("biclique", digest(B), claim, arrays)).reason


def exhaustion_claim(A, ranks, bound):
    """A claim about an isolated node, which is a maximal clique that leaves room for any bound."""
    A = np.pad(A, (1, 0))
    claim = {"status": "bounded" if bound > 1 else "proved", "upper_bound": bound}
    arrays = {"nodes": np.arange(1), "ranks": len(A) + np.append(0.0, ranks)}
    return A, Certificate("clique", digest(A), claim | {"witness": "exhaustion"}, arrays)


@pytest.mark.parametrize("part_nodes", [2048, 20, 1])
def test_exhaustion_accepts_exactly_the_true_bounds(monkeypatch, part_nodes):
    monkeypatch.setattr(exhaustion, "_MOST_DENSE_NODES", 0)
    monkeypatch.setattr(exhaustion, "_PART_NODES", part_nodes)
    monkeypatch.setattr(exhaustion, "_BATCH_PATHS", 100 * part_nodes)
    rng = np.random.default_rng(part_nodes)
    for seed in range(40):
        n = int(rng.integers(2, 70 if part_nodes > 1 else 20))
        A = planted_clique(n, 2, p=0.8 * rng.random(), rng=seed).adjacency
        ranks, size = rng.integers(rng.integers(1, n), size=n), clique_number(A)
        assert verify(*exhaustion_claim(A, ranks, size))
        for bound in (1, size - 1):
            assert "clique above the bound" in verify(*exhaustion_claim(A, ranks, bound)).reason


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"_MOST_STEPS": 100, "_STEPS_PER_EDGE": 0}, "takes too long"),
        ({"_PART_NODES": 10, "_MOST_DENSE_NODES": 0, "MOST_NEIGHBOURS": 10}, "too many neighbours"),
    ],
)
def test_exhaustion_refuses_unbounded_work(monkeypatch, cases, limits, reason):
    for name, value in limits.items():
        monkeypatch.setattr(exhaustion, name, value)
    assert reason in verify(*cases["exhaustion"]).reason


def test_paths_count_towards_the_work(monkeypatch):
    """Two hubs in the middle of the order make many paths, and no triangle to ask about."""
    A = nx.to_numpy_array(nx.complete_bipartite_graph(2, 400))
    claim = exhaustion_claim(A, np.append([200.5, 200.5], np.arange(400)), 2)
    monkeypatch.setattr(exhaustion, "_PART_NODES", 10)
    monkeypatch.setattr(exhaustion, "_STEPS_PER_EDGE", 0)
    assert verify(*claim)
    monkeypatch.setattr(exhaustion, "_MOST_STEPS", 1000)
    assert "takes too long" in verify(*claim).reason


def test_a_dense_graph_is_searched_whole(monkeypatch, cases):
    monkeypatch.setattr(exhaustion, "_PART_NODES", 10)
    monkeypatch.delattr(exhaustion, "_parts")
    assert verify(*cases["exhaustion"])


@pytest.mark.parametrize(("n", "p"), [(70, 0.9), (150, 0.5), (3000, 0.01)])
def test_the_checker_needs_at_most_twice_the_steps_of_the_search(monkeypatch, n, p):
    A = planted_clique(n, 0, p=p, sparse=True).adjacency
    search = CliqueSearch(undirected_edges(A), np.random.default_rng(0), lambda _: None)
    list(search.stages())
    monkeypatch.setattr(exhaustion, "_MOST_STEPS", 2 * search._exhaustion._steps)
    monkeypatch.setattr(exhaustion, "_STEPS_PER_EDGE", 2)
    assert find_clique(A).certificate.claim["witness"] == "exhaustion"


@pytest.mark.parametrize("part_nodes", [2048, 1])
def test_any_ranks_and_colours_give_only_true_bounds(monkeypatch, part_nodes):
    """Ties, peeled nodes, isolated nodes at either end, an empty core and an empty graph."""
    monkeypatch.setattr(exhaustion, "_MOST_DENSE_NODES", 0)
    monkeypatch.setattr(exhaustion, "_PART_NODES", part_nodes)
    rng, accepted = np.random.default_rng(part_nodes), 0
    for _ in range(250):
        n = int(rng.integers(1, 9))
        A = np.triu(rng.random((n, n)) < 1.2 * rng.random() - 0.1, 1) * 1.0
        A += A.T
        size = clique_number(A)
        bound = max(size - int(rng.integers(2)), 1)
        ranks = rng.integers(-rng.integers(4), rng.integers(1, 3), size=n) - rng.integers(2)
        data, searched = exhaustion_claim(A, ranks, bound)
        later = (A * (ranks >= ranks[:, None])).sum(axis=1)
        peels, kept = (later[ranks < 0] < bound).all(), ranks >= 0
        assert verify(data, searched).ok == (peels and size <= bound)

        colours = rng.integers(bound, size=kept.sum())
        proper = not A[np.ix_(kept, kept)][colours[:, None] == colours].any()
        coloured = altered(
            searched, witness="colouring", colours=np.append(colours[:1], colours) * 1.0
        )
        if colours.size:
            assert verify(data, coloured).ok == (peels and proper)
            assert size <= bound or not (peels and proper)
            accepted += peels and proper
    assert accepted > 20


@pytest.mark.parametrize("witness", ["colouring", "exhaustion", "matrix"])
def test_an_empty_core_needs_no_evidence(witness):
    evidence = {"colouring": ["colours"], "exhaustion": [], "matrix": ["entries"]}[witness]
    arrays = {"nodes": np.arange(1), "ranks": np.zeros(3)} | dict.fromkeys(evidence, np.zeros(0))
    claim, A = {"status": "proved", "upper_bound": 1, "witness": witness}, np.zeros((3, 3))
    assert verify(A, Certificate("clique", digest(A), claim, arrays))
    A[1, 2] = A[2, 1] = 1
    assert "too many later" in verify(A, Certificate("clique", digest(A), claim, arrays)).reason


def test_folding_and_peeling_keep_a_largest_biclique():
    rng, halved = np.random.default_rng(0), 0
    for _ in range(200):
        n = int(rng.integers(1, 10))
        A = np.triu(rng.random((n, n)) < rng.random() ** 2, rng.integers(2))
        A = (A | A.T) * 1.0
        best, kept = biclique_edges(A), folded(sp.csr_array(A))
        assert (kept.toarray() <= A).all()
        assert biclique_edges(peeled(kept, best - 1).toarray()) == best
        halved += kept.nnz < A.sum()
    assert halved > 20


def test_no_witness_proves_a_tied_or_worse_partition():
    W = np.kron(np.eye(3), np.ones((2, 2)))
    for k, wanted in ((2, 0), (3, 1)):
        accepted = []
        for labels in partitions(6, k):
            value, error = theorem.total_density(W, labels)
            claim = {"status": "proved", "k": k, "objective": value - 4 * error}
            cross, level = ExactDuals(W, labels).search(range(10))
            claim |= {"upper_bound": value + 4 * error, "level": level}
            arrays = {"labels": labels * 1.0, "entries": cross[np.tril_indices(6, -1)]}
            if verify(W, Certificate("clusters", digest(W), claim, arrays)):
                accepted.append(total_density(W, labels))
        assert accepted == [6] * wanted


@pytest.mark.parametrize("seed", range(12))
def test_a_bound_within_rounding_of_the_optimum_is_never_too_low(seed):
    """Equal cliques make the relaxation tight, and a shift of the diagonal makes y cancel t."""
    rng = np.random.default_rng(seed)
    k, size = rng.integers(1, 4), rng.integers(2, 5)
    labels, weight = rng.permutation(np.arange(k * size) % k), rng.integers(1, 2**30) / 2**30
    shift = (-1) ** seed * 2.0 ** rng.integers(12)
    W = weight * (labels[:, None] == labels) + shift * np.eye(labels.size)
    value, error = theorem.total_density(W, labels)
    # For c from 0 to the weight, y = c, N = c between clusters and `exact_level` are optimal.
    y = np.full(labels.size, weight * rng.random())
    between = (labels[:, None] != labels)[np.tril_indices(y.size, -1)]
    arrays = {"labels": labels * 1.0, "y": y, "entries": y[0] * between}
    for excess in (*range(-20, 400, 7), 2**20):
        level = shift + size * (weight - y[0]) + excess * 2.0**-53 * (abs(shift) + size)
        bound = above(exact_sum(np.append(y, [level] * k)))
        claim = {"status": "bounded", "k": int(k), "level": level, "upper_bound": bound}
        claim["objective"] = value - 4 * error
        verdict = verify(W, Certificate("clusters", digest(W), claim, arrays))
        exact_level = Fraction(shift) + int(size) * (Fraction(weight) - Fraction(y[0]))
        assert not verdict or (Fraction(level) > exact_level and bound > total_density(W, labels))
    assert verdict
