"""What is recovered, and what is admitted to be unknown."""

import numpy as np
import pytest
import scipy.sparse as sp
from recovery.cases import CASES, error, with_nan
from scipy.linalg import block_diag

import planted
from planted import InputError, models


@pytest.mark.parametrize(
    "model",
    [{}, {"sensing": "bernoulli"}, {"sensing": "fourier"}, {"correlation": 0.95}],
)
def test_every_kind_of_sensing(model):
    A, b, x = models.planted_signal((200, 600), 20, **model)
    result = planted.basis_pursuit(A, b)
    assert result.status == "proved"
    assert error(result, x) < 1e-10
    verdict = planted.verify((A, b), result.certificate)
    assert ("rmatvec" in verdict.claim) == (model.get("sensing") == "fourier")


def test_columns_of_any_length_and_entries_of_any_size():
    A, _, x = models.planted_signal((60, 150), 6)
    A = np.hstack([A * np.geomspace(0.5, 2, 150), np.zeros((60, 1))])
    x = np.append(x, 0)
    x[x != 0] = np.geomspace(1, 1e-8, 6)
    result = planted.basis_pursuit(A, A @ x)
    assert result.status == "proved"
    np.testing.assert_allclose(result.x, x, rtol=1e-6)


def test_a_repeated_column_is_never_called_unique():
    (A, b), x = CASES["pursuit"].arguments, CASES["pursuit"].truth
    result = planted.basis_pursuit(np.hstack([A, A[:, x != 0][:, :1]]), b)
    assert (result.status, result.exact) == ("bounded", True)
    assert result.gap < 1e-8


def test_a_sparser_fit_than_the_optimum_is_bounded():
    A, b, x = models.planted_signal((200, 800), 62)
    sparse, convex = planted.basis_pursuit(A, b), planted.basis_pursuit(A, b, method="convex")
    assert (sparse.status, sparse.exact, convex.status) == ("bounded", True, "proved")
    assert error(sparse, x) < 1e-10
    assert sparse.gap == pytest.approx(1 - np.abs(convex.x).sum() / np.abs(x).sum(), rel=0.01)


def test_a_lower_rank_than_the_optimum_is_bounded():
    sensors, b, truth = models.planted_measurements((12, 10), 2, 50)
    low, convex = (planted.recover_low_rank(sensors, b, method=m) for m in ("auto", "convex"))
    assert (low.status, low.exact, convex.exact) == ("bounded", True, True)
    assert error(low, truth) < 1e-10
    assert convex.gap < 1e-4
    assert low.gap == pytest.approx(1 - convex.s.sum() / low.s.sum(), rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_condition_number_1000(seed):
    matrix, left, right = models.planted_completion((200, 160), 4, 7, condition=1000, rng=seed)
    result = planted.complete_matrix(matrix)
    assert (result.status, result.rank) == ("proved", 4)
    assert error(result, left @ right.T) < 1e-10


@pytest.mark.parametrize(
    "model", [{"corrupt": 0.4}, {"missing": 0.2, "condition": 1000}, {"size": 1e9}, {"size": 0.01}]
)
def test_hard_corruption(model):
    matrix, low_rank, sparse = models.planted_corruption((200, 200), 3, **model)
    result = planted.robust_pca(matrix)
    assert (result.status, result.rank) == ("proved", 3)
    assert error(result, low_rank) < 1e-10
    np.testing.assert_array_equal(result.sparse != 0, sparse != 0)


@pytest.mark.parametrize("noise", [1e-9, 1e-6, 1e-3])
def test_faint_noise_is_measured_and_bounded_closely(case, noise):
    data = case.arguments[-1]
    noisy = data + noise * np.random.default_rng(0).normal(size=data.shape)
    result = case.solve(*case.with_data(noisy))
    assert result.noise == pytest.approx(noise, rel=0.5)
    assert result.gap < 1e-4
    assert error(result, case.truth) < 10 * noise


def test_a_sparse_matrix_has_no_low_rank_part_and_a_block_does():
    spikes = planted.robust_pca(np.eye(30))
    assert (spikes.status, spikes.rank) == ("proved", 0)
    block = planted.robust_pca(block_diag(np.ones((12, 12)), np.zeros((28, 28))))
    assert (block.status, block.rank, block.sparse.any()) == ("proved", 1, False)


def test_entries_are_nan_exactly_where_no_chain_connects_them():
    known, truth = CASES["completion"].arguments[0], CASES["completion"].truth
    values = np.full((61, 49), np.nan)
    values[:30, :24], values[30:60, 24:48] = known, 2 * known
    connected = block_diag(np.ones((30, 24)), np.ones((30, 24)), 0) > 0
    result = planted.complete_matrix(values)
    dense = result.to_dense()
    np.testing.assert_array_equal(~np.isnan(dense), connected)
    np.testing.assert_allclose(dense[connected], np.append(truth, 2 * truth), atol=1e-9)
    np.testing.assert_allclose(result.predict(*np.indices(values.shape)), dense, atol=1e-12)
    assert result.n_unknown == np.count_nonzero(~connected)
    assert result.status == "bounded"


def test_robust_pca_leaves_an_unobserved_column_unknown():
    matrix = CASES["robust-pca"].arguments[0].copy()
    matrix[:, 5] = np.nan
    result = planted.robust_pca(matrix)
    assert result.status == "proved"
    np.testing.assert_array_equal(np.isnan(result.low_rank), np.isnan(matrix))


def test_a_thin_row_is_reported():
    values, truth = CASES["completion"].arguments[0].copy(), CASES["completion"].truth
    values[4, np.flatnonzero(~np.isnan(values[4]))[1:]] = np.nan
    result = planted.complete_matrix(values)
    assert (result.rank, result.thin_rows.tolist(), result.thin_cols.size) == (2, [4], 0)
    assert result.status == "bounded"
    np.testing.assert_allclose(np.delete(result.to_dense() - truth, 4, 0), 0, atol=1e-10)


@pytest.mark.parametrize("indices", [([0.5], [0]), ([30], [0]), ([0, 1], [0, 1, 2])])
def test_predict_refuses_bad_indices(indices):
    with pytest.raises(InputError, match="rows"):
        CASES["completion"].solve().predict(*indices)


def test_ratings_get_offsets_and_centred_data_does_not():
    rng = np.random.default_rng(0)
    known, left, right = models.planted_completion((150, 100), 2, 6, noise=0.7)
    truth = left @ right.T / 2 + 3.5 + rng.normal(size=(150, 1)) / 2 + rng.normal(size=100) / 2
    ratings = with_nan(known) - left @ right.T + truth
    chosen, without = (planted.complete_matrix(ratings, offsets=o) for o in (None, False))
    assert chosen.col_offsets.any()
    assert error(chosen, truth) < error(without, truth)
    assert "offsets" in planted.verify(ratings, chosen.certificate).claim
    assert not planted.complete_matrix(sp.coo_array(known), noise=0.7).col_offsets.any()
