"""The search for a high or a low block, against a general-purpose optimiser and planted answers."""

import numpy as np
import pytest
from scipy.optimize import minimize

from planted._blocks.matrix.dense import DenseMatrix
from planted._blocks.polish import polished
from planted._blocks.search import Search
from planted._blocks.shrink import shrink


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_batch_mixes_signs_and_costs(dtype):
    y = np.random.default_rng(0).normal(size=(40, 6))
    signs, costs = np.array([1, -1, 0, 1, -1, 0]), np.array([0.1, 0.1, 0.1, 0.7, 0.7, 0.7])
    values = np.zeros(6)
    for _ in range(3):
        u = y.astype(dtype)
        totals = shrink(u, costs, values, signs)
    assert (u * signs >= 0).all()
    np.testing.assert_allclose(totals, np.abs(u).sum(axis=0), rtol=1e-5)
    for column, (sign, cost) in enumerate(zip(signs, costs, strict=True)):
        gains = sign * y[:, column] if sign else np.abs(y[:, column])

        def loss(x, gains=gains, cost=cost):
            return -(gains @ x) / (np.linalg.norm(x) + cost * x.sum())

        best = minimize(loss, np.maximum(gains, 0), bounds=[(0, None)] * 40, tol=1e-13)
        assert values[column] == pytest.approx(-best.fun, rel=1e-5)


@pytest.mark.parametrize("shape", [(60, 50), (600, 400)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_stronger_block_of_the_other_sign_is_passed_over(shape, sign):
    rng = np.random.default_rng(0)
    A = 0.1 * rng.normal(size=shape)
    A[:10, :8] += sign
    A[10:25, :8] -= 2 * sign
    matrix = DenseMatrix(A)
    pair = polished(matrix, 0.1, Search.cold(shape, rng, sign).best(matrix, 0.1))
    assert (pair.rows.tolist(), pair.cols.tolist()) == (list(range(10)), list(range(8)))
    assert pair.sign == sign
    assert (sign * pair.u >= 0).all()
    assert (pair.v >= 0).all()
    assert pair.value == pytest.approx(pair.u @ A @ pair.v / (1 + 0.1 * pair.area))


def test_a_positive_matrix_has_no_low_block():
    rng = np.random.default_rng(0)
    assert Search.cold((9, 7), rng, -1).best(DenseMatrix(rng.random((9, 7))), 0.1) is None
