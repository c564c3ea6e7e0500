"""One huge measurement spoils neither the answer nor the meaning of its verdict."""

from dataclasses import replace

import array_api_strict as xp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from recovery.cases import CASES, answer, error
from scipy.sparse.linalg import aslinearoperator

import planted
from planted import Certificate, InputError, models
from planted._recovery.outliers import without_outliers
from planted.check.recovery.measurements import Entries, Grid
from planted.check.recovery.system import System
from planted.estimators import CompletionImputer, RobustPCA

FILLS = [-9999.0, 1e7, 2.0**31 - 1, -1e20, 9.96921e36, 1.7e308]


def with_values(case, values, noise=0.0):
    data = case.arguments[-1] + noise * np.random.default_rng(1).normal(
        size=case.arguments[-1].shape
    )
    at = np.flatnonzero(~np.isnan(data))
    data.flat[at[3 :: at.size // len(values)][: len(values)]] = values
    return case.with_data(data)


@pytest.mark.parametrize("values", [*([fill] for fill in FILLS), [1e13, 1e16, -1e19, 1e22, 1e25]])
def test_exact_data_is_recovered_and_the_verdict_names_what_was_left_out(case, values):
    arguments = with_values(case, values)
    result = case.solve(*arguments)
    assert error(result, case.truth) < 1e-9
    assert len(result.outliers) == len(values)
    claim = case.verify(result.certificate, *arguments).claim
    assert f"{min(map(abs, values))!r} or more taken as missing ({len(values)} in all)" in claim
    assert "says little" not in claim


def test_noisy_data_gets_the_answer_that_it_has_without_the_fill_value(case):
    clean = case.solve(noise=0.01)
    result = case.solve(*with_values(case, [9.96921e36], 0.01))
    assert result.status == "bounded"
    assert error(result, answer(clean)) < 0.1


def test_robust_pca_lists_a_region_of_fill_values_as_corrupt_on_any_device():
    case = CASES["robust-pca"]
    matrix = case.arguments[0].astype(np.float32)
    matrix[:12, :12] = 1e20
    for data in (matrix, xp.asarray(matrix, device=xp.Device("device1"))):
        result = planted.robust_pca(data)
        assert error(result, case.truth) < 1e-5
        np.testing.assert_array_equal(result.outliers, np.argwhere(matrix > 1e19))
        np.testing.assert_allclose(result.sparse[:12, :12], 1e20, rtol=1e-6)


def test_robust_pca_withstands_gross_errors_in_any_units():
    case = CASES["robust-pca"]
    (matrix,) = with_values(case, 10.0 ** np.arange(3, 60, 3))
    assert error(planted.robust_pca(1e-70 * matrix), 1e-70 * case.truth) < 1e-9


@pytest.mark.parametrize("kind", [sp.csr_array, aslinearoperator])
def test_pursuit_leaves_out_a_row_of_any_map(kind):
    case = CASES["pursuit"]
    A, b = with_values(case, [1e30])
    result = planted.basis_pursuit(kind(A), b)
    assert error(result, case.truth) < 1e-9
    assert planted.verify((kind(A), b), result.certificate)


def test_huge_values_that_are_the_signal_are_kept():
    rng = np.random.default_rng(0)
    block, units = 1e-17 * rng.normal(size=(30, 30)), np.outer(*rng.uniform(1, 2, (2, 30)))
    block[:10, :10] = 1
    units[:, 0] *= 1e12
    for solve in (planted.complete_matrix, planted.robust_pca):
        for matrix in (block, units):
            assert not solve(matrix, prove=False).outliers.size
    assert planted.basis_pursuit(np.eye(12), [1e9, *range(1, 12)], noise=0).x[0] == 1e9


def large_data():
    rng = np.random.default_rng(0)
    factor, stars = rng.normal(size=(20, 2)), rng.integers(1, 6, (40, 9))
    factor[0] *= 1e5
    yield "a variance", factor @ factor.T
    yield "prices", np.column_stack([stars, rng.choice([1e6, 2e6, 5e6], 40)])
    yield "a date", np.column_stack([stars, np.full(40, 20240101.0)])
    bell = np.exp(-(np.arange(-20, 20) ** 2) / 8)
    yield "a peak", 1e12 * np.outer(bell, bell) + 1e-3 * rng.normal(size=(40, 40))
    block = 1e-7 * rng.normal(size=(30, 30))
    block[:10, :10] = 1e10 * np.outer(*rng.uniform(1, 2, (2, 10)))
    yield "a block", block


@pytest.mark.parametrize("matrix", [pytest.param(m, id=name) for name, m in large_data()])
def test_large_data_is_kept_and_a_fill_value_beside_it_is_not(matrix):
    for kind, lam in ((Entries, None), (Grid, max(matrix.shape) ** -0.5)):
        assert not without_outliers(kind(matrix), lam).outliers.size
        filled = matrix.copy()
        filled.flat[-2] = 9.96921e36
        assert without_outliers(kind(filled), lam).outliers.tolist() == [matrix.size - 2]


def test_blurred_spikes_are_kept_in_any_units():
    blur = np.exp(-(np.subtract.outer(*[np.arange(200)] * 2) ** 2) / 8)
    assert not without_outliers(System(blur, 1e10 * (blur[:, 40] + blur[:, 55]))).outliers.size


@pytest.mark.parametrize(("size", "fill"), [(1, -999), (15, -9999), (15, np.float32(-9999.9))])
def test_a_usual_marker_among_ratings_or_temperatures_is_missing(size, fill):
    truth = size * np.outer(*np.random.default_rng(0).uniform(1, 2.2, (2, 16)))
    matrix = truth.copy()
    matrix[3, 4] = fill
    result = planted.complete_matrix(matrix)
    np.testing.assert_allclose(result.to_dense(), truth, rtol=1e-9)
    assert planted.verify(matrix, result.certificate)


def test_only_huge_measurements_can_be_left_out():
    matrix = CASES["robust-pca"].arguments[0].copy()
    for at, value in ((0, 1e2), (1, 1e20)):
        matrix.flat[at] = value
    for outliers, accepted in (([1], True), ([0], False), ([0, 1], False), ([1, 2], False)):
        hidden = matrix.copy()
        hidden.flat[outliers] = np.nan
        true = planted.robust_pca(hidden).certificate
        fake = replace(true, arrays=true.arrays | {"outliers": np.array(outliers)})
        assert planted.verify(matrix, fake).ok == accepted


def test_a_gap_that_one_value_has_emptied_says_so():
    matrix = CASES["robust-pca"].arguments[0].copy()
    matrix[3, 4], empty = 2.0**66, np.empty((50, 0))
    y = 0.1 * (matrix > 1e19).ravel()
    arrays = {"u": empty, "s": np.empty(0), "v": empty[:44], "y": y}
    claim = {"status": "bounded", "penalty": 1e-20, "norm": 1.0, "lam": 0.1, "gap": 1e-9}
    verdict = planted.verify(
        matrix, Certificate("robust-pca", Grid(matrix).digest(), claim, arrays)
    )
    assert "says little about that variation" in verdict.claim


def test_a_gap_that_a_tiny_penalty_has_emptied_says_so():
    A, b = np.array([[1.0, 1], [0, 0]]), np.array([0.5, 0.5])
    arrays = {"support": np.arange(2), "x": np.array([100.5, -100]), "y": np.array([0, 5e11])}
    claim = {"status": "bounded", "penalty": 1e-12, "norm": 2.0, "gap": 1e-2}
    verdict = planted.verify((A, b), Certificate("pursuit", System(A, b).digest(), claim, arrays))
    assert "the gap says little about it" in verdict.claim


@pytest.mark.parametrize("big", [10, 1e4, 1e11])
def test_offsets_cannot_enlarge_the_objective(big):
    matrix, one = np.random.default_rng(0).uniform(0.5, 0.9, (16, 16)), np.full((16, 1), 0.25)
    arrays = {"u": one, "s": np.array([16.0 * (big + 0.7)]), "v": one, "y": np.full(256, 1 / 16)}
    arrays |= {"row_offsets": np.full(16, -float(big)), "col_offsets": np.zeros(16)}
    claim = {"status": "bounded", "penalty": 0.1, "norm": 1 + 1e-10, "gap": 2 / big}
    fake = Certificate("completion", Entries(matrix).digest(), claim, arrays)
    assert "offsets do not centre" in planted.verify(matrix, fake).reason


def test_one_wrong_offset_is_pointed_out():
    rng = np.random.default_rng(0)
    matrix = np.where(rng.random((30, 30)) < 0.5, rng.uniform(0.5, 0.9, (30, 30)), np.nan)
    true = planted.complete_matrix(matrix, noise=0.1, offsets=True).certificate
    assert "offsets lie far" not in planted.verify(matrix, true).claim
    arrays = true.arrays | {"row_offsets": true.arrays["row_offsets"] + np.eye(30)[0]}
    fake = replace(true, arrays=arrays, claim=true.claim | {"gap": 1.0})
    assert "offsets lie far from the data in 1 of" in planted.verify(matrix, fake).claim


def test_offsets_that_turn_the_data_upside_down_are_pointed_out():
    effects = np.linspace(-0.2, 0.2, 16)
    matrix, empty = np.add.outer(effects, np.full(16, 0.7)), np.empty((16, 0))
    arrays = {"row_offsets": -effects / 2, "col_offsets": np.full(16, 0.7)}
    arrays |= {"u": empty, "s": np.empty(0), "v": empty, "y": np.repeat(1.5 * effects, 16) / 4}
    claim = {"status": "bounded", "penalty": 4.0, "norm": 1.0, "gap": 1e-9}
    verdict = planted.verify(
        matrix, Certificate("completion", Entries(matrix).digest(), claim, arrays)
    )
    assert "further from the data than the data's mean" in verdict.claim


@pytest.mark.parametrize("name", ["pursuit", "low-rank"])
def test_a_fill_value_in_the_map_is_refused(name):
    A, b = CASES[name].arguments
    A = A.copy()
    A.flat[7] = 9.96921e36
    for given in (A, sp.csr_array(A)) if A.ndim == 2 else (A,):
        with pytest.raises(InputError, match="marks missing data"):
            CASES[name].solve(given, b)


def test_halved_whole_numbers_are_exact():
    rng = np.random.default_rng(0)
    A = np.column_stack([rng.integers(-(10**7), 10**7, 60), np.eye(60)[:, 0], rng.normal(size=60)])
    b = (A[:, 0] + A[:, 1]) / 2
    assert planted.basis_pursuit(A, b).support.tolist() == [0, 1]
    near = planted.basis_pursuit(A, A[:, 0] / 2).certificate
    fake = replace(near, digest=System(A, b).digest(), claim=near.claim | {"gap": 1.0})
    assert "may not be an exact fit to the data as given" in planted.verify((A, b), fake).claim


def test_the_imputer_replaces_fill_values_in_old_and_new_rows():
    case = CASES["completion"]
    (matrix,) = with_values(case, [1e20])
    for training in (matrix, case.arguments[0]):
        filled = CompletionImputer().fit(training).transform(matrix)
        np.testing.assert_allclose(filled, case.truth, atol=1e-8)


def test_robust_components_place_a_row_that_has_a_fill_value():
    case = CASES["robust-pca"]
    (matrix,) = with_values(case, [9.96921e36])
    model = RobustPCA().fit(matrix)
    cleaned = model.inverse_transform(model.transform(matrix))
    np.testing.assert_allclose(cleaned, case.truth, atol=1e-6)


def test_the_imputer_reads_sparse_input_as_the_function_does():
    _, left, right = models.planted_completion((12, 10), 1, 3)
    matrix = np.triu(left @ right.T)
    frame = pd.DataFrame(matrix).astype(pd.SparseDtype(float, 0))
    np.testing.assert_array_equal(CompletionImputer(noise=0).fit_transform(frame), matrix)
    with pytest.raises(InputError, match="pads with zeros"):
        CompletionImputer().fit(sp.bsr_array(matrix, blocksize=(2, 2)))
