"""The published algorithms against their definitions, and the claims made for them."""

from itertools import combinations_with_replacement, product
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse.linalg import ArpackError, ArpackNoConvergence

import planted
from planted._subspace import l1, sos, spectral
from planted.models import planted_subspace

METHODS = ["partial-trace", "degree4", "sos", "lp", "adm"]


def estimate(basis, method, **options):
    return planted.sparsest_vector(basis, method=method, prove=False, **options)


def projected_moments(q):
    """ΠMΠ, as the d² x d² matrix of its definition."""
    d = q.shape[1]
    lifted = np.einsum("ij,ik->ijk", q, q).reshape(len(q), d * d)
    phi = np.eye(d).ravel() / d**0.5
    projector = np.eye(d * d) - np.outer(phi, phi)
    return projector @ lifted.T @ lifted @ projector


@pytest.mark.parametrize("method", METHODS)
def test_each_method_takes_any_basis(method):
    model = planted_subspace(120, 5, 0.05)
    skewed = model.basis @ np.random.default_rng(0).standard_normal((5, 8))
    first, second = estimate(model.basis, method), estimate(skewed, method)
    assert (first.vector @ model.vector) ** 2 > 0.9
    assert first.vector @ second.vector == pytest.approx(1, abs=1e-6)
    np.testing.assert_allclose(skewed @ second.coefficients, second.vector, atol=1e-10)
    assert first.exact == (method in ("lp", "adm"))


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("d", [6, 40])
def test_partial_trace_is_algorithm_4_3(d, centred):
    q = planted_subspace(500, d, 0.1).basis
    weights = (q * q).sum(axis=1) - d / 500
    expected = q @ np.linalg.eigh(q.T * weights @ q)[1][:, -1]
    found = estimate(q, "partial-trace", centred=centred).vector
    assert abs(found @ expected) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("form", ["lifted", "paired", "implicit"])
def test_degree4_is_the_top_eigenvector_in_every_form(form, monkeypatch):
    monkeypatch.setattr(spectral, "_quartic_costs", lambda *_: {form: 1})
    q = planted_subspace(200, 9, 0.1).basis
    values, vectors = np.linalg.eigh(projected_moments(q))
    folded, axes = np.linalg.eigh(vectors[:, -1].reshape(9, 9))
    expected = q @ axes[:, np.abs(folded).argmax()]
    assert abs(estimate(q, "degree4").vector @ expected) == pytest.approx(1, abs=1e-8)
    assert spectral.quartic_top(q, np.random.default_rng(0), 1e-9)[0] == pytest.approx(values[-1])


@pytest.mark.parametrize("n_sparse", [0, 1])
def test_the_semidefinite_program_agrees_with_cvxpy(n_sparse):
    cp = pytest.importorskip("cvxpy")
    q = planted_subspace(30, 4, 0.2, n_sparse=n_sparse).basis
    monomials = {m: i for i, m in enumerate(combinations_with_replacement(range(4), 4))}
    places = [monomials[tuple(sorted(factors))] for factors in product(range(4), repeat=4)]
    matrix = cp.reshape(cp.Variable(len(monomials))[places], (16, 16), order="C")
    lifted = np.einsum("ij,ik->ijk", q, q).reshape(30, 16)
    objective = cp.Maximize(cp.trace(lifted.T @ lifted @ matrix))
    optimum = cp.Problem(objective, [matrix >> 0, cp.trace(matrix) == 1]).solve(cp.SCS, eps=1e-8)
    moments = sos.Moments(q)
    moments.solve(lambda _: None)
    assert moments.value == pytest.approx(optimum, rel=1e-3)


def test_rounding_separates_two_equal_optima():
    q = np.zeros((40, 2))
    q[:20, 0] = q[20:, 1] = 20**-0.5
    vector = estimate(q @ np.array([[0.6, 0.8], [-0.8, 0.6]]), "sos").vector
    assert np.sum(vector**4) == pytest.approx(1 / 20, rel=1e-3)


def test_the_dual_program_solves_the_primal():
    q = planted_subspace(60, 6, n_sparse=0).basis
    identity = np.eye(60)
    primal = linprog(
        np.r_[np.zeros(6), np.ones(60)],
        A_ub=np.block([[q, -identity], [-q, -identity]]),
        b_ub=np.zeros(120),
        A_eq=np.r_[q[3], np.zeros(60)][None],
        b_eq=[1],
        bounds=(None, None),
    )
    vector = q @ l1.least_l1(q, q[3])
    assert np.abs(vector / vector[3]).sum() == pytest.approx(primal.fun)


@pytest.mark.parametrize("method", ["lp", "adm"])
def test_a_vertex_of_a_random_subspace_is_not_exact(method):
    assert not estimate(planted_subspace(40, 5, n_sparse=0).basis, method).exact


@pytest.mark.parametrize(
    ("method", "shape"),
    [("sos", (100, 60)), ("lp", (5000, 100)), ("degree4", (10**5, 2000)), ("adm", (10**7, 20))],
)
def test_a_method_that_cannot_finish_names_one_that_can(method, shape):
    with pytest.raises(planted.InputError, match=r"(cannot finish|in memory).*method='auto'"):
        estimate(np.broadcast_to(1.0, shape), method)


@pytest.mark.parametrize("nonzeros", ["gaussian", "signs"])
@pytest.mark.parametrize("density", [0.1, 0.01, 0.001])
def test_theorem_1_3_correlation(density, nonzeros):
    """At d = √n / 2, the correlation is at least 1 - C ε^(1/4), and C = 1/4 is enough."""
    for seed in range(3):
        model = planted_subspace(6400, 40, density, nonzeros=nonzeros, rng=seed)
        correlation = abs(estimate(model.basis, "partial-trace").vector @ model.vector)
        assert correlation >= 1 - density**0.25 / 4


@pytest.mark.parametrize(("n", "d"), [(1000, 10), (1000, 25), (4000, 20)])
def test_lemma_2_4_null_spectrum(n, d):
    """For d² up to about n, ‖ΠMΠ‖ is about 2(1 + d/√(2n))²/n, and the spurious eigenvalue d/n."""
    q = planted_subspace(n, d, n_sparse=0).basis
    top = np.linalg.eigvalsh(projected_moments(q))[-1]
    assert n * top == pytest.approx(2 * (1 + d / (2 * n) ** 0.5) ** 2, rel=0.2)
    spurious = np.sum((q * q).sum(axis=1) ** 2) / d
    assert spurious == pytest.approx((d + 2) / n, rel=0.05)


@pytest.mark.parametrize(
    "error", [ArpackError(3), ArpackNoConvergence("no convergence", np.empty(0), np.empty((0, 0)))]
)
def test_arpack_may_fail(error, monkeypatch):
    basis = planted_subspace(600, 30, 0.02).basis

    def answers():
        found = planted.sparsest_vector(basis, method="partial-trace", prove=False)
        single = basis.astype(np.float32)
        return found.vector, spectral.quartic_top(single, np.random.default_rng(0), 1e-5)[0]

    expected, failing = answers(), Mock(side_effect=error)
    monkeypatch.setattr(spectral, "eigsh", failing)
    vector, value = answers()
    assert failing.call_count == 2
    np.testing.assert_allclose(vector, expected[0], atol=1e-7)
    assert value == pytest.approx(expected[1], rel=1e-4)
