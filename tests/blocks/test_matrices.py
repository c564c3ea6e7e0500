"""Every implementation of the matrix interface agrees with plain NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from blocks.storages import on_device

from planted import chunks_of
from planted._blocks.matrix.box import Box
from planted._blocks.matrix.device import DeviceMatrix
from planted._blocks.matrix.offset import OffsetMatrix
from planted._blocks.matrix.storage import as_matrix
from planted._linalg.operators import LowRank

TAU = 0.2


@pytest.fixture(params=[(1, 1), (7, 130), (700, 450)], ids=str)
def shape(request):
    return request.param


@pytest.fixture(
    params=[
        offset + storage
        for offset in ("", "offset ")
        for storage in ("dense", "sparse", "device", "dense chunks", "sparse chunks")
    ]
)
def both(request, shape):
    """The same values behind the interface and in an array."""
    rng = np.random.default_rng(0)
    values = rng.random(shape) * (rng.random(shape) < 0.7)
    centre = low_rank(shape, 2 * ("offset" in request.param), 0.2)
    stored = values if "dense" in request.param else sp.csr_array(values)
    if "chunks" in request.param:
        stored = chunks_of([stored[:3], stored[3:]], memory=2**20)
    matrix = as_matrix(stored, LowRank.zero(shape), True)
    if "device" in request.param:
        matrix = DeviceMatrix(on_device(values))
    return OffsetMatrix.of(matrix, centre) if centre.rank else matrix, values - centre.to_dense()


def clipped(guess, values, sign):
    return np.clip(guess, None if sign < 0 else values - TAU, None if sign > 0 else values + TAU)


def low_rank(shape, rank, size, seed=1):
    rng = np.random.default_rng(seed)
    # Rows of unequal lengths, so that some are pruned and others not.
    return LowRank(
        *(size * rng.standard_normal((n, rank)) * rng.random((n, 1)) ** 2 for n in shape)
    )


@pytest.mark.parametrize(
    ("dtype", "width"), [("f8", 1), ("f8", 3), ("f4", 5), ("f4", 16), ("f4", 40)]
)
@pytest.mark.parametrize("share", [0.05, 1])
def test_products(both, dtype, width, share):
    matrix, values = both
    rng = np.random.default_rng(2)
    for product, array in ((matrix.times, values), (matrix.transposed_times, values.T)):
        length = array.shape[1]
        x = (rng.standard_normal((length, width)) * (rng.random((length, 1)) < share)).astype(dtype)
        assert product(x).dtype == dtype
        np.testing.assert_allclose(product(x), array @ x, atol=2000 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("rank", "sign"), [(0, 0), (3, 0), (21, 0), (21, 1), (3, -1)])
def test_overflow(both, rank, sign):
    matrix, values = both
    guess = low_rank(values.shape, rank, 0.8, seed=3).astype(np.float32)
    skip_rows, skip_cols = (np.arange(side) % 3 == 1 for side in values.shape)
    expected = guess.to_dense() - clipped(guess.to_dense(), values, sign)
    expected[np.ix_(skip_rows, skip_cols)] = 0
    overflow = matrix.overflow(guess, Box(TAU, sign), skip_rows, skip_cols)
    rows, cols = (np.eye(side, dtype=np.float32) for side in values.shape)
    np.testing.assert_allclose(overflow.times(cols), expected, atol=1e-5)
    np.testing.assert_allclose(overflow.transposed_times(rows), expected.T, atol=1e-5)


@pytest.mark.parametrize(("size", "sign"), [(0.05, 0), (0.8, 0), (0.8, 1), (0.05, -1)])
def test_balance(both, size, sign):
    matrix, values = both
    rng = np.random.default_rng(4)
    guess, v = low_rank(values.shape, 4, size, seed=5), rng.standard_normal(values.shape[1])
    v /= np.linalg.norm(v)
    targets = values @ v + rng.uniform(-0.99, 0.99, len(values)) ** 5 * TAU * np.abs(v).sum()
    roots = matrix.balance(guess, Box(TAU, sign), v, targets, np.zeros(len(values)))
    witness = clipped(guess.to_dense() + np.outer(roots, v), values, sign)
    np.testing.assert_allclose(witness @ v, targets, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("sign", "slack"), [(1, 1e-2), (-1, 1e-2), (0, 1e-2), (1, 1e-8)])
def test_balance_crosses_a_long_flat_stretch(both, dtype, sign, slack):
    """A row that nearly joins the block has its root just past where its last entry is clipped."""
    matrix, values = both
    v, side = np.geomspace(1, 1e-4, values.shape[1]), sign or 1
    v /= np.linalg.norm(v)
    guess = low_rank(values.shape, 4, 0.8, seed=5).astype(dtype)
    targets = values @ v - side * (1 - slack) * TAU * v.sum()
    starts = -side * np.geomspace(1, 1e6, len(values))
    roots = matrix.balance(guess, Box(TAU, sign), v, targets, starts)
    witness = clipped(guess.to_dense() + np.outer(roots, v), values, sign)
    tolerance = 2e-3 if dtype == np.float32 else 1e-11
    np.testing.assert_allclose(witness @ v, targets, rtol=0, atol=tolerance * TAU * v.sum())


def test_restriction(both):
    matrix, values = both
    rows, cols = (np.flatnonzero(np.arange(side) % 10 != 1) for side in values.shape)
    expected = values[np.ix_(rows, cols)]
    np.testing.assert_allclose(matrix.restrict(rows, cols).T.to_dense(), expected.T, atol=1e-15)
    np.testing.assert_allclose(
        matrix.window(rows, cols).times(np.eye(cols.size)), expected, atol=1e-15
    )


def held(values, storage, nonnegative):
    if storage == "device":
        return DeviceMatrix(on_device(values))
    if storage == "numpy namespace":  # which assigns by arrays of indices, as CuPy does
        return DeviceMatrix(values)
    stored = values if "dense" in storage else sp.csr_array(values)
    if "chunks" in storage:
        stored = chunks_of([stored[:70], stored[70:]])
    return as_matrix(stored, LowRank.zero(values.shape), nonnegative)


STORAGES = ["dense", "sparse", "device", "numpy namespace", "dense chunks", "sparse chunks"]


@pytest.mark.parametrize("storage", STORAGES)
def test_a_shuffle_keeps_columns_and_row_scales_and_breaks_blocks(storage):
    rng = np.random.default_rng(6)
    fills, scales = rng.uniform(0.1, 0.9, (200, 1)), rng.lognormal(0, 1, (200, 1))
    values = rng.uniform(1, 2, (200, 300)) * (rng.random((200, 300)) < fills) * scales
    values[0] = 0
    matrix = held(values, storage, True)
    plain, scaled = (matrix.shuffler(keep)(rng).to_dense().T for keep in (False, True))
    np.testing.assert_allclose(np.sort(plain, axis=0), np.sort(values, axis=0), rtol=1e-7)
    assert abs(np.corrcoef(plain[1:].ravel(), values[1:].ravel())[0, 1]) < 0.02
    assert np.corrcoef(scaled.sum(axis=1), values.sum(axis=1))[0, 1] > 0.98
    assert not plain[0].any()
    assert not scaled[0].any()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("nonnegative", [True, False])
def test_products_follow_repeated_deflation(storage, nonnegative):
    rng = np.random.default_rng(7)
    values = rng.random((500, 300))
    matrix = held(values, storage, nonnegative)
    for _ in range(4):
        w, h = (rng.random(side) * (rng.random(side) < 0.1) for side in values.shape)
        matrix, values = matrix.deflated(w, h, nonnegative), values - np.outer(w, h)
        values = values.clip(0) if nonnegative else values
        for dtype in ("f4", "f8"):
            u, v = w[:, None].astype(dtype), h[:, None].astype(dtype)
            np.testing.assert_allclose(matrix.times(v), values @ v, atol=1e-4)
            np.testing.assert_allclose(matrix.transposed_times(u), values.T @ u, atol=1e-4)
