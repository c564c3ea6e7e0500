"""The ways that data arrives, and the ways that it goes wrong."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import planted
from planted.models import planted_subspace

CALLS = [
    planted.sparsest_vector,
    partial(planted.sparsest_vector, method="partial-trace"),
    partial(planted.detect_sparse_vector, method="degree4", prove=False),
    planted.sparse_basis,
]
MODEL = planted_subspace(300, 8, 0.1)


def whole_numbers():
    """Small whole numbers, whose first column less the second is sparse."""
    rng = np.random.default_rng(0)
    basis = rng.integers(100, 200, (200, 5))
    basis[:, 0] = basis[:, 1]
    basis[:20, 0] += rng.integers(1, 50, 20)
    return basis


def assert_proved(data, support):
    result = planted.sparsest_vector(data)
    assert result.status == "proved"
    np.testing.assert_array_equal(result.support, support)
    assert planted.verify(data, result.certificate)
    return result


@pytest.mark.parametrize("scale", [1000, 1e-5, 1e150, 1e-150, 1e300, 1e-290])
def test_the_scale_does_not_matter(scale):
    result = assert_proved(MODEL.basis * scale, MODEL.support)
    np.testing.assert_allclose(MODEL.basis * scale @ result.coefficients, result.vector, atol=1e-12)
    for call in CALLS[1:]:
        assert repr(call(MODEL.basis * scale)) == repr(call(MODEL.basis))


def test_a_zero_row_and_a_zero_column_change_nothing():
    result = assert_proved(np.pad(MODEL.basis, ((1, 0), (1, 0))), MODEL.support + 1)
    assert (result.rank, result.coefficients[0]) == (8, 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (30, 4), (5000, 3)])
@pytest.mark.parametrize("value", [0, 3.5])
def test_zeros_and_constants_hold_nothing(value, shape):
    data = np.full(shape, value)
    result = planted.sparsest_vector(data)
    assert (result.status, result.rank, result.support.size) == ("nothing", value != 0, 0)
    assert planted.detect_sparse_vector(data).status == "nothing"
    basis = planted.sparse_basis(data)
    assert (basis.rank, basis.exact) == (value != 0, False)


def test_two_equal_blocks_are_a_tie():
    result = planted.sparsest_vector(np.kron(np.eye(2), np.full((3, 2), 5)) + 1)
    assert (result.status, result.gap, result.rank, result.support.size) == ("bounded", 0, 2, 3)


def test_one_column_is_its_own_sparsest_vector():
    assert_proved(np.array([[0], [2.5], [0], [-1]]), [1, 3])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("n", [50, 20_000])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_bad_entry_is_named(bad, n, call):
    basis = planted_subspace(n, 4, n_sparse=4).basis
    basis[n - 3, 2] = bad
    with pytest.raises(planted.InputError, match=f"1 NaN or infinite.*row {n - 3}, column 2"):
        call(basis)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32, ">f8"])
def test_every_type_gives_the_answer_for_its_values(dtype):
    result = assert_proved(whole_numbers().astype(dtype), np.arange(20))
    np.testing.assert_allclose(result.vector, planted.sparsest_vector(whole_numbers() * 1.0).vector)


def test_booleans():
    basis = np.random.default_rng(0).random((300, 4)) < 0.5
    basis[:, 0] = basis[:, 1] ^ (np.arange(300) < 5)
    assert_proved(basis, np.arange(5))


def test_rounding_level_follows_the_values_not_the_type():
    single = MODEL.basis.astype(np.float32)
    certificate = assert_proved(single, MODEL.support).certificate
    assert 1e-9 < planted.verify(single.astype(np.float64), certificate).delta < 1e-6
    assert not planted.sparsest_vector(MODEL.basis.astype(np.float16)).exact


@pytest.mark.parametrize("layout", ["read-only", "strided", "fortran", "mapped", "list"])
def test_any_layout_works_and_is_not_written(layout, tmp_path):
    model = planted_subspace(3000, 4, 0.1)
    np.save(tmp_path / "basis.npy", model.basis)
    data = {
        "read-only": np.broadcast_to(model.basis.copy(), model.basis.shape),
        "strided": np.repeat(model.basis, 2, axis=1)[:, ::2],
        "fortran": np.asfortranarray(model.basis),
        "mapped": np.load(tmp_path / "basis.npy", mmap_mode="r"),
        "list": model.basis.tolist(),
    }[layout]
    assert_proved(data, model.support)
    for call in CALLS[1:]:
        call(data)
    np.testing.assert_array_equal(data, model.basis)


def test_untidy_sparse_input_is_not_changed():
    halves = np.repeat(whole_numbers()[:, ::-1], 2, axis=1) / 2
    indices = np.tile(np.repeat(np.arange(5, dtype=np.int64)[::-1], 2), 200)
    data = sp.csr_array((halves.ravel(), indices, np.arange(201) * 10), shape=(200, 5))
    before = data.data.tobytes(), data.indices.tobytes()
    certificate = assert_proved(data, np.arange(20)).certificate
    assert (data.data.tobytes(), data.indices.tobytes()) == before
    assert planted.verify(whole_numbers(), certificate)


def peak_memory(call):
    call()
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


def test_large_sparse_input_is_never_made_dense():
    rng = np.random.default_rng(0)
    columns = [sp.random_array((200_000, 1), density=1e-4, rng=rng)]
    data = sp.hstack([*columns, sp.random_array((200_000, 79), density=0.02, rng=rng)], "csr")
    result, peak = peak_memory(lambda: planted.sparsest_vector(data, prove=False))
    np.testing.assert_array_equal(result.support, np.sort(columns[0].row))
    assert peak < 200_000 * 80 * 8 / 4


def test_a_tall_array_is_not_copied():
    basis = planted_subspace(100_000, 40, orthonormal=False).basis
    result, peak = peak_memory(lambda: planted.sparsest_vector(basis, prove=False))
    assert result.exact
    assert peak < basis.nbytes / 4


def test_names_travel_and_results_pickle():
    frame = pd.DataFrame(whole_numbers(), index=["NA", "007", *map(str, range(198))])
    result = pickle.loads(pickle.dumps(assert_proved(frame, np.arange(20))))
    assert result.names[:3] == ["NA", "007", "0"]
    assert repr(result) == "SparseVector(20 of 200 nonzero, rank 5, proved)"
    assert planted.sparse_basis(frame).names == list(frame.index)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones(5), {}, "two dimensions"),
        (np.ones((0, 3)), {}, "two dimensions"),
        (np.ones((4, 2), complex), {}, "real numbers"),
        (np.ones((3, 6000)), {}, "transpose"),
        (np.ones((3, 6000)), {"null_space": True}, "too large"),
        (np.full((9, 3), 1e308) * np.tri(9, 3), {}, "rescale"),
        (MODEL.basis, {"method": "ica"}, "must be one of"),
        (MODEL.basis, {"starts": 3}, "'lp' or 'adm'"),
        (MODEL.basis, {"effort": -1}, "effort"),
        (MODEL.basis, {"prove": "yes"}, "prove"),
        (MODEL.basis, {"null_space": "yes"}, "True or False"),
    ],
)
def test_bad_arguments_name_the_remedy(data, options, message):
    with pytest.raises(planted.InputError, match=message):
        planted.sparsest_vector(data, **options)


def test_the_model_refuses_what_it_cannot_make():
    with pytest.raises(planted.InputError, match="d <= n"):
        planted_subspace(5, 8)
    with pytest.raises(planted.InputError, match="no nonzeros"):
        planted_subspace(5, 2, 0.01)
