"""Awkward and bad input, for all four problems."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from recovery.cases import CASES, answer, error
from scipy.sparse.linalg import LinearOperator

import planted
from planted import InputError, models


@pytest.mark.parametrize("scale", [1, 1e8, 1e-8, 1e150, 1e-150])
def test_rescaling_changes_only_the_scale(case, scale):
    arguments = case.with_data(case.arguments[-1] * scale)
    result = case.solve(*arguments)
    assert (result.status, result.exact, result.noise) == ("proved", True, 0)
    np.testing.assert_allclose(answer(result) / scale, case.truth, atol=1e-10)
    assert case.verify(result.certificate, *arguments).delta < 1e-9


@pytest.mark.parametrize("scale", [1e8, 1e-150])
def test_rescaling_noisy_data_changes_only_the_scale(case, scale):
    data = case.arguments[-1]
    data = data + 0.02 * np.random.default_rng(0).normal(size=data.shape)
    plain, scaled = (case.solve(*case.with_data(data * factor)) for factor in (1, scale))
    assert plain.status == scaled.status == "bounded"
    assert plain.gap < 1e-4
    assert 0.01 < plain.noise < 0.04
    assert scaled.noise / scale == pytest.approx(plain.noise, rel=1e-3)
    np.testing.assert_allclose(answer(scaled) / scale, answer(plain), atol=1e-3)


@pytest.mark.parametrize("name", ["pursuit", "low-rank"])
@pytest.mark.parametrize("scale", [1e-150, 3e-5, 3e4, 1e150])
def test_the_map_may_have_any_scale(name, scale):
    case = CASES[name]
    result = case.solve(case.arguments[0] * scale, case.arguments[1])
    assert result.status == "proved"
    np.testing.assert_allclose(answer(result) * scale, case.truth, atol=1e-10)


def test_float32_data_is_proved_at_its_own_level(case):
    single = [argument.astype(np.float32) for argument in case.arguments]
    result = case.solve(*single)
    assert result.status == "proved"
    assert error(result, case.truth) < 1e-6
    assert 1e-9 < case.verify(result.certificate, *(a.astype(float) for a in single)).delta < 1e-6


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.float16])
def test_small_types_count_as_their_values(dtype):
    values = (np.outer([1, 2, 1, 2, 2, 1], [100, 50, 100, 120, 70]) * 1.0).astype(dtype)
    for solver in (planted.complete_matrix, planted.robust_pca):
        result, wide = solver(values), solver(values.astype(float))
        assert result.status == wide.status
        np.testing.assert_array_equal(result.to_dense(), wide.to_dense())


def test_any_layout_works_and_is_left_alone(case, tmp_path):
    def mapped(values):
        np.save(path := tmp_path / f"{values.ndim}.npy", values)
        return np.load(path, mmap_mode="r")

    for layout in (np.asfortranarray, lambda values: np.repeat(values, 2, -1)[..., ::2], mapped):
        arguments = [layout(argument) for argument in case.arguments]
        for argument in arguments:
            argument.flags.writeable = False
        result = case.solve(*arguments)
        assert error(result, case.truth) < 1e-10
        assert case.verify(result.certificate)


def test_results_repeat_and_pickle(case):
    seen = []
    first, second = case.solve(), pickle.loads(pickle.dumps(case.solve(progress=seen.append)))
    np.testing.assert_array_equal(answer(first), answer(second))
    assert "exact" in repr(second)
    assert {step.stage for step in seen} == {"search", "proof"}


def test_no_proof_is_made_unless_asked(case):
    result = case.solve(prove=False)
    assert (result.status, result.gap, result.certificate) == ("unproved", np.inf, None)
    assert error(result, case.truth) < 1e-10


def test_zeros_are_nothing(case):
    result = case.solve(*case.with_data(case.arguments[-1] * 0))
    assert (result.status, result.certificate) == ("nothing", None)
    assert not answer(result).any()


@pytest.mark.parametrize("noise", [30, 1e6])
def test_drowned_data_is_nothing_and_that_is_checked(case, noise):
    result, unchecked = (case.solve(noise=noise, prove=prove) for prove in (True, False))
    assert (result.status, unchecked.status, unchecked.certificate) == ("nothing", "nothing", None)
    assert not answer(result).any()
    assert case.verify(result.certificate).gap == result.gap < 1e-5


def test_infinity_is_refused_with_its_place(case):
    data = case.arguments[-1].copy()
    data[3] = np.inf
    with pytest.raises(InputError, match="row 3, column 0"):
        case.solve(*case.with_data(data))


@pytest.mark.parametrize(
    "options",
    [{"noise": -1}, {"noise": "x"}, {"noise": 1, "penalty": 1}, {"method": "x"}, {"rng": -1}],
)
def test_bad_options_are_named(case, options):
    with pytest.raises(InputError, match=next(iter(options))):
        case.solve(**options)


@pytest.mark.parametrize("data", [[], [[1, 2], [3]], "text", None, np.ones((2, 2), complex)])
def test_what_is_not_a_real_array_is_refused(case, data):
    with pytest.raises(InputError):
        case.solve(*case.with_data(data))


def test_sizes_that_disagree_are_both_given():
    with pytest.raises(InputError, match=r"\(4,\).* 3 measurements"):
        planted.basis_pursuit(np.ones((3, 5)), np.ones(4))
    with pytest.raises(InputError, match="m matrices"):
        planted.recover_low_rank(np.ones((3, 5)), np.ones(3))
    with pytest.raises(InputError, match="no observed entry"):
        planted.complete_matrix(np.full((3, 3), np.nan))
    with pytest.raises(InputError, match="1 NaN"):
        planted.basis_pursuit(np.array([[1, np.nan]]), [1])


def test_an_inconsistent_system_points_to_noise():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(30, 12)), rng.normal(size=30)
    repeated = np.repeat(rng.normal(size=(15, 60)), 2, axis=0)
    calls = [(planted.basis_pursuit, matrix) for matrix in (A, repeated, sp.csr_array(A), 0 * A)]
    for solver, matrix in [*calls, (planted.recover_low_rank, A.reshape(30, 4, 3))]:
        with pytest.raises(InputError, match=r"inconsistent.*noise="):
            solver(matrix, b, noise=0)
        assert not solver(matrix, b).exact


def test_names_travel_as_typed():
    A, b = CASES["pursuit"].arguments
    names = [f"{j:03}" for j in range(A.shape[1])]
    result = planted.basis_pursuit(pd.DataFrame(A, columns=names), pd.Series(b))
    assert result.names == [names[j] for j in result.support]
    frame = pd.DataFrame([[1, 2], [2, None]], ["NA", "nan"], ["007", "007"]).astype("Int64")
    completed = planted.complete_matrix(frame)
    assert (completed.row_names, completed.col_names) == (["NA", "nan"], ["007", "007"])
    assert completed.predict(1, 1) == pytest.approx(4)


def test_untidy_sparse_input_is_unchanged_and_stored_zeros_are_observed():
    parts = np.array([0.0, 1, 2, 0, 3]), np.array([1, 0, 0, 1, 0]), np.array([0, 2, 4, 5])
    matrix = sp.csr_array(tuple(part.copy() for part in parts), shape=(3, 2))
    result = planted.complete_matrix(matrix)
    np.testing.assert_allclose(result.to_dense(), [[1, 0], [2, 0], [3, 0]], atol=1e-12)
    assert planted.verify(np.ma.masked_equal([[1, 0], [2, 0], [3, 9]], 9), result.certificate)
    assert planted.basis_pursuit(matrix, [1, 2, 3]).support.tolist() == [0]
    assert planted.robust_pca(matrix).exact
    for now, before in zip((matrix.data, matrix.indices, matrix.indptr), parts, strict=True):
        np.testing.assert_array_equal(now, before)


def test_sparse_input_that_hides_what_was_observed_is_refused():
    with pytest.raises(InputError, match="repeats 1"):
        planted.complete_matrix(sp.coo_array(([3.0, 3], ([0, 0], [1, 1])), shape=(2, 2)))
    with pytest.raises(InputError, match="pads with zeros"):
        planted.complete_matrix(sp.eye_array(3))


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("last", [2, 0])
def test_wild_pointers_are_refused(layout, last):
    wild = layout(np.eye(2))
    wild.indptr[1:] = 10**6, last
    for solver in (planted.complete_matrix, planted.robust_pca):
        with pytest.raises(InputError, match="not a valid sparse"):
            solver(wild)
    with pytest.raises(InputError, match="not a valid sparse"):
        planted.basis_pursuit(wild, [1, 1])


def test_sparse_measurements_are_validated():
    b = sp.csr_array(np.array([1.0, 0]))
    assert planted.basis_pursuit(np.eye(2), b).support.tolist() == [0]
    b.indptr[1] = 10**6
    with pytest.raises(InputError, match="b is not a valid sparse"):
        planted.basis_pursuit(np.eye(2), b)


def test_a_sparse_frames_zeros_are_observed():
    frame = pd.DataFrame([[1.0, 0], [2, 0]])
    proof = planted.complete_matrix(frame.astype(pd.SparseDtype(float, 0))).certificate
    assert planted.verify(frame, proof)


def test_large_sparse_input_stays_sparse():
    matrix = models.planted_completion((5000, 5000), 1, 25).matrix
    A = sp.random_array((3000, 20_000), density=0.005, rng=0, format="csr")
    tracemalloc.start()
    results = planted.complete_matrix(matrix), planted.basis_pursuit(A, A[:, :9] @ np.ones(9))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [result.status for result in results] == ["proved", "proved"]
    assert peak < 5000 * 5000 * 8 / 3


def test_a_faulty_operator_is_refused():
    A, b = CASES["pursuit"].arguments
    with pytest.raises(InputError, match="rmatvec"):
        planted.basis_pursuit(LinearOperator(A.shape, lambda x: A @ x), b)
    with pytest.raises(InputError, match="not the transpose"):
        planted.basis_pursuit(LinearOperator(A.shape, lambda x: A @ x, lambda y: 2 * y @ A), b)
    with pytest.raises(InputError, match="imaginary parts"):
        planted.basis_pursuit(LinearOperator(A.shape, lambda x: 1j * A @ x, lambda y: y @ A), b)


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (6, 1), (2, 2), (4, 3)])
@pytest.mark.parametrize("fill", ["constant", "random", "one entry"])
@pytest.mark.parametrize("noise", [None, 0.01])
def test_tiny_matrices_get_a_checked_answer(shape, fill, noise):
    values = {
        "constant": np.full(shape, 2.0),
        "random": np.random.default_rng(1).normal(size=shape),
        "one entry": np.eye(1, shape[0] * shape[1]).reshape(shape),
    }[fill]
    system, sensing = (values, values.sum(axis=1)), (np.eye(values.size), values.ravel())
    for solver, data in (
        (planted.basis_pursuit, system),
        (planted.recover_low_rank, (sensing[0].reshape(-1, *shape), sensing[1])),
        (planted.complete_matrix, (values,)),
        (planted.robust_pca, (values,)),
    ):
        result = solver(*data, noise=noise)
        assert result.exact == (noise is None)
        assert planted.verify(data if len(data) > 1 else data[0], result.certificate)
