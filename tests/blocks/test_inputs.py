"""The ways in which arrays trip other tools up."""

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import planted

B = np.kron(np.eye(2), np.full((3, 2), 5)) + 1
UNEQUAL = B * np.array([[1.0]] * 3 + [[2.0]] * 3)
CALLS = {
    "find_block": lambda A: planted.find_block(A, theta=0.3),
    "find_blocks": lambda A: planted.find_blocks(A, 2, theta=0.3),
    "solve_laros": lambda A: planted.solve_laros(A, 0.3),
    "theta_path": planted.theta_path,
    "verify": lambda A: planted.verify(A, planted.find_block(B, theta=0.3).certificate),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def outcome(A, theta=0.3):
    blocks = planted.find_blocks(A, 2, theta=theta)
    assert planted.verify(A, blocks.certificate).ok
    return [(block.rows.tolist(), block.cols.tolist(), block.status) for block in blocks]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("theta", [0.3, None])
def test_zero_lines_change_nothing(storage, theta):
    padded = storage(np.insert(np.insert(B, 0, 0, axis=0), 0, 0, axis=1))
    shifted = [
        ([i + 1 for i in rows], [j + 1 for j in cols], s) for rows, cols, s in outcome(B, theta)
    ]
    assert outcome(padded, theta) == shifted


@pytest.mark.parametrize("scale", [1000, 1e-5, 1e150, 1e-150, 3e4, 1e-260])
@pytest.mark.parametrize("A", [B, UNEQUAL, -UNEQUAL])
@pytest.mark.parametrize("theta", [0.3, None])
def test_scale_changes_only_the_scale(A, scale, theta):
    assert outcome(A * scale, theta) == outcome(A, theta)
    plain, scaled = (planted.find_blocks(M, 2, theta=theta) for M in (A, A * scale))
    np.testing.assert_allclose(scaled.W / scale, plain.W, atol=1e-9)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("method", ["auto", "proximal-point", "sdp"])
@pytest.mark.parametrize(("value", "theta"), [(0, None), (0, 0.3), (7, None), (-7, None)])
def test_zeros_and_constants_hold_nothing(storage, method, value, theta):
    A = storage(np.full((5, 4), value))
    block = planted.find_block(A, theta=theta, method=method)
    assert (block.status, block.rows.size, block.cols.size) == ("nothing", 0, 0)
    blocks = planted.find_blocks(A, theta=theta, method=method)
    assert (blocks.status, blocks.W.shape, blocks.H.shape) == ("nothing", (5, 0), (0, 4))


@pytest.mark.parametrize("value", [7, -7])
def test_a_constant_at_a_given_theta_is_one_block(value):
    assert outcome(np.full((5, 4), value)) == [([0, 1, 2, 3, 4], [0, 1, 2, 3], "proved")]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("theta", [0.1, None])
def test_blocks_are_not_invented(sign, storage, theta):
    A = sp.block_diag([np.outer([1, 1.1, 0.9], [3, 3.3]), sign * np.outer([1, 1.2], [1, 0.9, 1.1])])
    blocks = planted.find_blocks(storage(A.toarray()), 5, theta=theta)
    assert (len(blocks), blocks.stop_reason) == (2, planted.StopReason.EXHAUSTED)
    assert [block.cols.tolist() for block in blocks] == [[0, 1], [2, 3, 4]]
    if theta:  # Otherwise the factors are fitted above a level.
        np.testing.assert_allclose(blocks.W @ blocks.H, A.toarray(), atol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_a_tie_has_one_answer_and_is_never_called_unique(seed):
    block = planted.find_block(B, theta=0.3, rng=seed)
    assert (block.rows.tolist(), block.cols.tolist(), block.status) == (
        [0, 1, 2],
        [0, 1],
        "bounded",
    )
    assert block.gap < 1e-5


@every_call
@pytest.mark.parametrize("storage", [np.asarray, sp.csc_array, pd.DataFrame])
def test_nan_and_infinity_are_counted_and_located(call, storage):
    A = B.copy()
    A[2, 1], A[4, 0] = np.nan, -np.inf
    with pytest.raises(planted.InputError, match=r"2 NaN or infinite .* row 2, column 1"):
        call(storage(A))


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.float32, np.float16, np.int64, ">f8"])
@pytest.mark.parametrize("sparse", [False, True])
def test_narrow_types_give_the_float64_answer(dtype, sparse):
    A = (UNEQUAL > 2 if dtype is bool else UNEQUAL * 20).astype(dtype)
    data = sp.csr_array(A) if sparse and dtype not in (np.float16, ">f8") else A
    narrow, wide = (planted.find_blocks(M, 2, theta=0.3) for M in (data, A.astype(float)))
    np.testing.assert_allclose(narrow.W @ narrow.H, wide.W @ wide.H, atol=1e-9)
    assert narrow.certificate.digest == wide.certificate.digest


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize("dtype", [np.uint8, float])
def test_untidy_sparse_input_is_read_and_left_alone(layout, dtype):
    # Unsorted, with a duplicate that overflows a byte, an explicit zero, and wide indices.
    A = layout((np.array([7, 200, 100, 0, 5], dtype), [2, 0, 0, 1, 2], [0, 3, 5, 5]), shape=(3, 3))
    A.indices, A.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    before = [array.tobytes() for array in (A.data, A.indices, A.indptr)]
    blocks = planted.find_blocks(A, 2, theta=2)
    assert blocks.W[0, 0] == pytest.approx(300)
    assert [array.tobytes() for array in (A.data, A.indices, A.indptr)] == before


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("weighting", [None, "tfidf", "counts", "zscore"])
@pytest.mark.parametrize("sign", [1, -1])
def test_tidy_input_is_left_alone(storage, weighting, sign):
    values = UNEQUAL * (sign if weighting in (None, "zscore") else 1)
    A = storage(values)
    planted.find_blocks(A, 4, weighting=weighting, p_values=True)
    assert np.array_equal(sp.csr_array(A).toarray(), values)


@pytest.mark.parametrize(
    "kind", ["read-only", "strided", "fortran", "mapped", "list", "coo", "lil"]
)
def test_any_layout_works(kind, tmp_path):
    np.save(tmp_path / "A.npy", UNEQUAL)
    A = {
        "read-only": np.broadcast_to(UNEQUAL, UNEQUAL.shape),
        "strided": np.repeat(UNEQUAL, 2, axis=1)[:, ::2],
        "fortran": np.asfortranarray(UNEQUAL),
        "mapped": np.load(tmp_path / "A.npy", mmap_mode="r"),
        "list": UNEQUAL.tolist(),
        "coo": sp.coo_matrix(UNEQUAL),
        "lil": sp.lil_array(UNEQUAL),
    }[kind]
    assert outcome(A) == outcome(UNEQUAL)


def test_names_travel_as_text():
    frame = pd.DataFrame(UNEQUAL, index=["a", "b", "c", "NA", "007", "NA"], columns=[1, 2, 3, 4])
    block = planted.find_block(frame, theta=0.3)
    assert (block.row_names, block.col_names) == (["NA", "007", "NA"], ["3", "4"])
    assert planted.verify(frame, block.certificate).ok


@every_call
@pytest.mark.parametrize(
    ("A", "cause"),
    [
        (np.ones(3), "shape"),
        (np.ones((0, 3)), "shape"),
        (np.ones((2, 2), complex), "real numbers"),
        ([["a", "b"]], "real numbers"),
        ([[1, 2], [3]], "rectangular"),
        (None, "real numbers"),
        (np.ma.masked_equal(B, 1), "masked"),
        (pd.DataFrame({"gene": ["x"], "count": [1]}), "'gene'"),
        (sp.coo_array((2**40, 2)), "shape"),
    ],
)
def test_what_is_not_a_matrix_is_refused(call, A, cause):
    with pytest.raises(planted.InputError, match=cause):
        call(A)


@pytest.mark.parametrize(
    "options",
    [
        *({"theta": theta} for theta in (0, -1, np.nan, np.inf, "0.1", True)),
        *({"n_blocks": count} for count in (0, 2.5, True)),
        {"size": 0},
        {"size": 2, "theta": 0.1},
        {"method": "fast"},
        {"weighting": "tf"},
        {"prove": -1},
        {"prove": "yes"},
        {"rng": -1},
        {"progress": True},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(planted.InputError, match=next(iter(options))):
        planted.find_blocks(B, **options)


def test_common_mistakes_name_the_remedy(tmp_path):
    for mistake, remedy in (
        (lambda: planted.find_blocks("counts.csv"), "read_matrix"),
        (lambda: planted.find_blocks(anndata.AnnData(np.eye(3))), r"tl\.blocks"),
        (lambda: planted.verify(np.eye(3), tmp_path), r"certificate\.npz"),
    ):
        with pytest.raises(planted.InputError, match=remedy):
            mistake()
