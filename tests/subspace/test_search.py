"""The default search, against planted truths and brute force."""

import numpy as np
import pytest
import scipy.linalg as la
from subspace.oracles import awkward_null, minimal_supports, sparse_columns

import planted
from planted.models import planted_subspace


def assert_recovers(basis, model, **options):
    result = planted.sparsest_vector(basis, prove=False, **options)
    assert result.exact
    assert result.status == "unproved"
    np.testing.assert_array_equal(result.support, model.support)
    np.testing.assert_array_equal(np.flatnonzero(result.vector), model.support)
    return result


@pytest.mark.parametrize(
    ("n", "d", "density", "nonzeros"),
    [
        (800, 300, 0.1, "gaussian"),
        (800, 120, 0.3, "gaussian"),
        (800, 130, 0.1, "signs"),
        (800, 12, 0.45, "signs"),
        (2000, 30, 0.45, "signs"),
        (600, 4, 0.8, "gaussian"),
        (1000, 8, 0.85, "gaussian"),
        (300, 2, 0.6, "gaussian"),
        (300, 40, 1 / 300, "gaussian"),
        (30_000, 20, 0.2, "gaussian"),
        (30_000, 20, 0.0001, "gaussian"),
    ],
)
def test_finds_the_planted_vector(n, d, density, nonzeros):
    model = planted_subspace(n, d, density, nonzeros=nonzeros, rng=1)
    result = assert_recovers(model.basis, model)
    assert abs(result.vector @ model.vector) == pytest.approx(1, abs=1e-12)
    np.testing.assert_allclose(model.basis @ result.coefficients, result.vector, atol=1e-12)


@pytest.mark.parametrize("n", [500, 6000])
@pytest.mark.parametrize("change", ["ill-conditioned", "dependent", "rows", "columns", "all"])
def test_any_basis_gives_the_same_support(change, n):
    rng = np.random.default_rng(2)
    model = planted_subspace(n, 20, 0.1, rng=rng)
    basis = model.basis
    if change in ("ill-conditioned", "all"):
        basis = basis * np.logspace(0, -9, 20) @ la.qr(rng.standard_normal((20, 20)))[0]
    if change in ("dependent", "all"):
        basis = basis @ rng.standard_normal((20, 31))
    if change in ("rows", "all"):
        basis = basis * 10 ** rng.uniform(-80, 80, (n, 1))
    if change in ("columns", "all"):
        basis = basis * 10 ** rng.uniform(-20, 20, basis.shape[1])
    assert assert_recovers(basis, model).rank == 20


@pytest.mark.parametrize("n", [300, 9000])
def test_zero_rows_stay_zero_through_orthonormalising(n):
    model = planted_subspace(n, 6, 0.1)
    basis = la.orth(np.pad(model.basis, ((4, 0), (0, 0))) @ np.tri(6))
    assert basis[:4].any()
    result = planted.sparsest_vector(basis)
    np.testing.assert_array_equal(result.support, model.support + 4)
    assert "taken as zero" in planted.verify(basis, result.certificate).claim


def test_a_tiny_row_of_the_data_still_counts():
    model = planted_subspace(300, 6, 0.1)
    model.basis[model.support[0]] *= 1e-20
    assert_recovers(model.basis, model)


def test_zero_and_repeated_rows_keep_their_places():
    model = planted_subspace(400, 15, 0.1)
    rows = np.random.default_rng(0).integers(400, size=900)
    factors = np.resize([1, -3, 0, 0.7], (900, 1))
    result = planted.sparsest_vector(model.basis[rows] * factors)
    truth = model.vector[rows] * factors[:, 0]
    np.testing.assert_array_equal(result.support, np.flatnonzero(truth))


@pytest.mark.parametrize("overlap", [True, False])
@pytest.mark.parametrize(("n", "d"), [(600, 3), (600, 25), (20_000, 12)])
def test_the_sparsest_of_several_wins(n, d, overlap):
    rng = np.random.default_rng(d)
    vectors = sparse_columns(n, [n // 6, n // 10, n // 8], rng, overlap=overlap)
    # Signs make the sparsest vector the least prominent by its kurtosis.
    vectors[:, 1] = np.sign(vectors[:, 1])
    basis = np.hstack([vectors, rng.standard_normal((n, d - 3))]) @ rng.standard_normal((d, d))
    result = planted.sparsest_vector(basis, prove=False)
    np.testing.assert_array_equal(result.support, np.flatnonzero(vectors[:, 1]))


def test_a_vector_that_the_sample_misses_beats_one_that_it_sees():
    rng = np.random.default_rng(0)
    vectors = sparse_columns(40_000, [4000, 3], rng)
    basis = np.hstack([vectors, rng.standard_normal((40_000, 6))]) @ rng.standard_normal((8, 8))
    support = planted.sparsest_vector(basis, prove=False).support
    np.testing.assert_array_equal(support, np.flatnonzero(vectors[:, 1]))


@pytest.mark.parametrize("seed", range(25))
def test_tiny_cases_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    basis = rng.standard_normal((11, 4))
    basis[:, :2] = sparse_columns(11, rng.integers(1, 6, 2), rng)
    basis = basis @ rng.standard_normal((4, 4))
    result = planted.sparsest_vector(basis)
    assert tuple(result.support) in minimal_supports(basis)


@pytest.mark.parametrize("seed", range(40))
def test_random_subspaces_hold_nothing(seed):
    result = planted.sparsest_vector(awkward_null(seed))
    assert (result.status, result.exact, result.certificate) == ("nothing", False, None)
    assert not result.support.size
    assert not result.vector.any()


def test_a_few_dependent_rows_are_not_a_sparse_vector():
    basis = planted_subspace(20, 10, n_sparse=0).basis
    basis[2:4] = np.array([[1, 2], [3, -1]]) @ basis[:2]
    assert planted.sparsest_vector(basis).status == "nothing"


@pytest.mark.parametrize("noise", [1e-9, 1e-4, 0.05])
@pytest.mark.parametrize(
    ("n", "d", "density"), [(1000, 30, 0.1), (1000, 10, 0.01), (600, 4, 0.6), (9000, 8, 0.1)]
)
def test_noise_gives_an_estimate_near_the_least_squares_one(n, d, density, noise):
    model = planted_subspace(n, d, density, nonzeros="signs", noise=noise)
    result = planted.sparsest_vector(model.basis)
    assert (result.status, result.exact, result.certificate) == ("unproved", False, None)
    assert np.setxor1d(result.support, model.support).size <= noise * model.support.size
    told_the_support = la.svd(np.delete(model.basis, model.support, 0), full_matrices=False)[2][-1]
    oracle = model.basis @ told_the_support
    errors = [la.norm(v - (v @ model.vector) * model.vector) for v in (result.vector, oracle)]
    assert errors[0] < 1.02 * errors[1]


def test_noise_with_unequal_row_scales():
    model = planted_subspace(1000, 20, 0.1, nonzeros="signs", noise=1e-3)
    scales = 10 ** np.random.default_rng(0).uniform(-3, 3, (1000, 1))
    result = planted.sparsest_vector(model.basis * scales)
    assert not result.exact
    np.testing.assert_array_equal(result.support, model.support)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_null_space_is_searched_and_proved(dtype):
    model = planted_subspace(120, 6, 0.1)
    rng = np.random.default_rng(0)
    equations = (rng.standard_normal((130, 114)) @ la.null_space(model.basis.T).T).astype(dtype)
    result = planted.sparsest_vector(equations, null_space=True)
    assert (result.status, result.rank, result.coefficients) == ("proved", 6, None)
    np.testing.assert_array_equal(result.support, model.support)
    assert abs(result.vector @ model.vector) == pytest.approx(1, abs=1e-8)
    assert "null space" in planted.verify(equations, result.certificate).claim


def test_the_null_space_of_a_graph_gives_its_shortest_cycle():
    ring = [(i, (i + 1) % 40) for i in range(40)]
    edges = [*ring, (0, 20), (5, 27), (10, 13), (16, 33), (22, 37)]
    incidence = np.zeros((40, len(edges)))
    for index, ends in enumerate(edges):
        incidence[ends, index] = 1, -1
    result = planted.sparsest_vector(incidence, null_space=True)
    assert [edges[index] for index in result.support] == [(10, 11), (11, 12), (12, 13), (10, 13)]


def test_an_empty_null_space_holds_nothing():
    result = planted.sparsest_vector(planted_subspace(30, 5).basis, null_space=True)
    assert (result.status, result.rank, result.vector.size) == ("nothing", 0, 5)


def test_effort_sets_the_number_of_starts():
    basis = planted_subspace(100, 8, n_sparse=0).basis
    totals = []
    for effort in (1, 3):
        steps = []
        planted.sparsest_vector(basis, effort=effort, progress=steps.append)
        assert steps[-1].done == steps[-1].total
        totals.append(steps[-1].total)
    assert totals[1] == 3 * totals[0]
