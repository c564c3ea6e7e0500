"""The compiled climbs on sparse vectors, against dense arithmetic."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import brentq

from planted._blocks.matrix.dense import DenseMatrix
from planted._blocks.matrix.offset import OffsetMatrix
from planted._blocks.matrix.sparse import SparseMatrix
from planted._blocks.matrix.vectors import Vectors
from planted._blocks.matrix.vectorwise import Vectorwise
from planted._blocks.polish import Pair
from planted._blocks.rules.automatic.climb import Met, climb_together
from planted._blocks.rules.automatic.residual import ExcessResidual
from planted._data import threads
from planted._linalg.operators import LowRank
from planted.check.blocks import Background

SHAPE = 301, 135


def units(length, count, density, rng, signed=False):
    x = rng.normal(size=(length, count)) * (rng.random((length, count)) < density)
    x[rng.integers(length, size=count), np.arange(count)] = 1
    return (x if signed else np.abs(x)) / np.linalg.norm(x, axis=0)


def best_value(product, cost, sign):
    """The s at which the soft-thresholded product has length s."""
    sizes = sign * product if sign else np.abs(product)
    return brentq(lambda s: np.linalg.norm(np.maximum(sizes - cost * s, 0)) - s, 0, 1e4)


def storages(A):
    sparse = SparseMatrix.of(A)
    return sparse, DenseMatrix(A.toarray()), OffsetMatrix.of(sparse, LowRank.zero(A.shape))


@pytest.mark.parametrize("filled", [0.15, 0.5])
@pytest.mark.parametrize("density", [0.01, 0.05, 1])
@pytest.mark.parametrize("count", [1, 37])
def test_products(filled, density, count, monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_WORK", 100)
    rng = np.random.default_rng(0)
    A = sp.random_array(SHAPE, density=filled, format="csr", rng=rng)
    offset = LowRank(*(rng.random((side, 17)) for side in SHAPE))
    exact = A.toarray() - offset.to_dense()
    y, x = (units(side, count, density, rng, signed=True) for side in SHAPE)
    for base in storages(A):
        matrix = Vectorwise.of(base, offset)
        np.testing.assert_allclose(matrix.times(x), exact @ x, atol=1e-4)
        np.testing.assert_allclose(matrix.transposed_times(y), exact.T @ y, atol=1e-4)


def deflated(A, base, model, batches, rng):
    """A residual after each of some blocks: high, low, mixed, and nearly all background."""
    members = np.eye(batches)[np.arange(SHAPE[0]) % batches]
    fit = Background.fit(DenseMatrix(A.toarray()), 1.0, model, members)
    centre = LowRank(fit.left, fit.right)
    if isinstance(base, DenseMatrix):
        base, centre = DenseMatrix(base.values - centre.to_dense()), LowRank.zero(SHAPE, float)
    residual = ExcessResidual(
        OffsetMatrix.of(base, centre), True, base=base, centre=centre, sparse=None, model=model,
        members=members, background=fit,
    )  # fmt: skip
    for at in range(18):
        u, v = (units(side, 1, 0.95 if at == 3 else 0.1, rng, at == 2)[:, 0] for side in SHAPE)
        pair = Pair(-u if at == 1 else u, v, 1.0)
        residual.take_out([*residual.deflations, residual.deflation(0.05, pair)])
        left, right = residual.background.refitted()
        yield residual, A.toarray() - fit.left @ fit.right.T - left @ right.T


@pytest.mark.parametrize("storage", [0, 1])
@pytest.mark.parametrize(
    ("model", "batches"), [("level", 1), ("additive", 1), ("additive", 3), ("proportional", 2)]
)
def test_steps_in_a_residual(storage, model, batches):
    rng = np.random.default_rng(0)
    A = sp.random_array(SHAPE, density=0.1, format="csr", rng=rng)
    thetas, signs = np.geomspace(0.003, 0.3, 6), np.array([1, -1, 0, 1, 1, 1])
    snapshots = []
    for residual, exact in deflated(A, storages(A)[storage], model, batches, rng):
        snapshots.append((residual.matrix, exact))
        for side, dense in ((residual.single.of_cols, exact), (residual.single.of_rows, exact.T)):
            x = units(dense.shape[1], 6, 0.1, rng)
            products, costs = dense @ x, thetas * x.sum(axis=0)
            np.testing.assert_allclose(side.product(x), products, atol=1e-5)
            best = np.array(list(map(best_value, products.T, costs, signs)))
            for guess in (0, 0.5, 1, 30):
                values = guess * best
                found = side.step(Vectors.of(x), thetas, signs, values).dense()
                reached = (found * products).sum(axis=0) / (1 + costs * np.abs(found).sum(axis=0))
                np.testing.assert_allclose([values, reached], [best, best], rtol=2e-3)
                np.testing.assert_allclose(values, reached, rtol=1e-4)
                assert (found * signs >= 0).all()
    # A proof may still be reading an earlier residual.
    for matrix, exact in snapshots:
        np.testing.assert_allclose(matrix.to_dense(), exact, atol=1e-10)


def two_blocks():
    A = sp.random_array(SHAPE, density=0.05, format="lil", rng=0)
    A[:20, :10], A[20:40, 10:20] = 2, 1
    return sp.csr_array(A)


@pytest.mark.parametrize("least_work", [100, 10**12])
def test_climbs_are_the_same_in_any_storage_and_on_any_threads(least_work, monkeypatch):
    A, groups = two_blocks(), np.arange(40) % 2
    begun = Met.untried(Vectors.of(units(SHAPE[1], 40, 0.3, np.random.default_rng(0))))
    thetas = np.array([0.05, 0.1])
    monkeypatch.setattr(threads, "_LEAST_WORK", least_work)
    for base in storages(A):
        found = climb_together(
            Vectorwise.plain(base), begun, thetas[groups], 0 * groups + 1, groups
        )
        u, v = found.u.dense(), found.v.dense()
        values = (u * (A @ v)).sum(axis=0) / (1 + thetas[groups] * u.sum(axis=0) * v.sum(axis=0))
        np.testing.assert_allclose(found.values, values, rtol=1e-4)
        flat = 2 * 200**0.5 / (1 + thetas * 200**0.5)
        np.testing.assert_allclose(found.values.reshape(-1, 2).max(axis=0), flat, rtol=1e-4)


def test_a_known_block_is_climbed_only_if_it_might_win():
    """The first was the best, but has fallen. The second now wins, and the third cannot."""
    v = Vectors.of(np.eye(SHAPE[1])[:, [10, 0, 100]])
    stale, zeros = np.array([30.0, 16.0, 3.0]), np.zeros(3, int)
    matrix = Vectorwise.plain(SparseMatrix.of(two_blocks()))
    found = climb_together(matrix, Met(v, stale, stale), zeros + 0.05, zeros + 1, zeros)
    assert found.climbed.tolist() == [True, True, False]
    assert np.flatnonzero(found.v.column(found.values.argmax())).tolist() == list(range(10))


def test_distinct_blocks():
    rng = np.random.default_rng(0)
    v = np.repeat(units(500, 10, 0.1, rng, signed=True), 6, axis=1) * rng.choice([-1, 1], 60)
    v += units(500, 60, 0.1, rng) * rng.uniform(0, 0.3, 60)
    v /= np.linalg.norm(v, axis=0)
    values = -np.sort(-rng.random(60))[order := rng.permutation(60)]
    alike = (np.abs(v.T @ v) > 0.98) & (order[:, None] < order)
    expected = np.flatnonzero(~alike.any(axis=0))
    found = Met(Vectors.of(v), values, values).distinct(0.98)
    assert 10 < expected.size < 50
    np.testing.assert_allclose(found.v.dense(), v[:, expected[np.argsort(order[expected])]], 1e-6)
