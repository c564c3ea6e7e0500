"""Small data and certificates cannot make the checker ask for a great deal of memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator

import planted
from planted import Certificate, InputError
from planted.check.data import MAX_SIDE
from planted.check.recovery.face import MAX_PROVED_RANK
from planted.check.recovery.measurements import Entries
from planted.check.recovery.pursuit import MAX_PROVED_SUPPORT
from planted.check.recovery.system import as_system

CLAIM = {"status": "proved", "penalty": 0.0, "norm": 0.5, "gap": 1.0}


@pytest.fixture(autouse=True)
def little_memory():
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**26


def full_support_verdict(A, status):
    b = np.full(A.shape[0], 0.5)
    arrays = {"support": np.arange(b.size), "x": b, "y": 2 * b}
    claim = CLAIM | {"status": status, "norm": 1e3}
    return planted.verify((A, b), Certificate("pursuit", as_system(A, b).digest(), claim, arrays))


def test_a_large_support_is_bounded_but_not_proved():
    A = sp.eye_array(MAX_PROVED_SUPPORT + 1, format="csr")
    assert "support is too large" in full_support_verdict(A, "proved").reason
    assert full_support_verdict(A, "bounded")


def test_an_operators_columns_are_not_formed_past_the_limit():
    A = LinearOperator((2**14 + 1,) * 2, np.copy, np.copy, dtype=float)
    assert "too large to check for an operator" in full_support_verdict(A, "bounded").reason


def test_a_short_operator_is_not_asked_for_a_product_with_every_column():
    products, count = [], 2**14 + 1
    A = LinearOperator(
        (1, count), lambda x: products.append(1) or x.sum(), lambda y: y.repeat(count), dtype=float
    )
    arrays = {"support": np.arange(count), "x": np.full(count, 0.5 / count), "y": np.ones(1)}
    claim = CLAIM | {"status": "bounded", "norm": 1e3}
    proof = Certificate("pursuit", as_system(A, [0.5]).digest(), claim, arrays)
    assert "too large to check for an operator" in planted.verify((A, [0.5]), proof).reason
    assert len(products) < 5


def test_a_side_past_the_limit_is_refused():
    shape = (1, MAX_SIDE + 1)
    operator = LinearOperator(shape, np.copy, np.copy, dtype=float)
    for A in (operator, np.broadcast_to(1.0, shape), sp.coo_array(shape)):
        with pytest.raises(InputError, match=f"{MAX_SIDE:,}"):
            as_system(A, [1.0])
    with pytest.raises(InputError, match=f"{MAX_SIDE:,}"):
        Entries(sp.coo_array(shape[::-1]))


def test_a_large_sparse_matrix_is_not_made_dense():
    matrix = sp.eye_array(100_000, format="csr")
    with pytest.raises(InputError, match="too many"):
        planted.robust_pca(matrix)
    with pytest.raises(InputError, match="too many"):
        planted.verify(matrix, Certificate("robust-pca", "", {}, {}))


@pytest.mark.parametrize("problem", ["completion", "robust-pca"])
def test_a_large_sparse_frame_is_not_made_dense(problem):
    column = pd.arrays.SparseArray(np.eye(1, 2**20)[0], fill_value=0.0)
    frame = pd.DataFrame(dict.fromkeys(range(257), column))
    with pytest.raises(InputError, match="too many"):
        planted.verify(frame, Certificate(problem, "", {}, {}))


def test_a_high_rank_is_not_proved():
    unit = np.eye(MAX_PROVED_RANK + 1)
    arrays = {"u": unit, "s": np.full(len(unit), 0.5), "v": unit, "y": unit.ravel()}
    proof = Certificate("completion", Entries(unit).digest(), CLAIM, arrays)
    assert "rank is above" in planted.verify(unit, proof).reason


def test_the_gram_matrix_of_a_face_is_formed_in_blocks():
    # All 528 products of two columns would take 42 MB on each side.
    side, rank = 10_000, 32
    u, v = np.random.default_rng(0).normal(size=(2, side, rank)) / side**0.5
    gram, error = Entries(sp.eye_array(side, format="csr")).face_gram(u, v, np.ones(side, bool))
    S = np.random.default_rng(1).normal(size=(rank, rank))
    exact = (((u @ S) * v).sum(axis=1) ** 2).sum()
    assert abs(S.ravel() @ gram @ S.ravel() - exact) <= error * (S**2).sum()
