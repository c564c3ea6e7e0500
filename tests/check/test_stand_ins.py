"""The compiled tasks on a sparse chunk give the same bits as the checker's own."""

import numpy as np
import pytest
import scipy.sparse as sp

import planted
from planted._blocks.checking import stand_ins
from planted.check import exports as plain
from planted.models import planted_blocks

FASTER = dict(stand_ins.STAND_INS)
VALUES = {
    "small counts": lambda rng, size: rng.integers(1, 5, size),
    "counts on both sides of the limit": lambda rng, size: rng.integers(58, 68, size),
    "every small count": lambda rng, size: np.arange(size) % 70 + 1,
    "fractions and counts": lambda rng, size: rng.integers(1, 200, size) / 2,
    "huge and tiny": lambda rng, size: 10.0 ** rng.integers(-100, 100, size),
    "signed": lambda rng, size: rng.choice([-70, -2, -0.5, 2], size),
}


def assert_same(task, chunk, *arguments):
    expected, found = task(chunk, *arguments), FASTER[task](chunk, *arguments)
    assert found.shape == expected.shape
    if sp.issparse(expected):
        np.testing.assert_array_equal(found.indptr, expected.indptr)
        np.testing.assert_array_equal(found.indices, expected.indices)
        found, expected = found.data, expected.data
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("density", [0, 0.1, 1])
def test_every_task(kind, index, density):
    rng, (rows, cols) = np.random.default_rng(0), (30, 90)
    filled = rng.random((rows, cols)) < density * (np.arange(rows) % 7 > 0)[:, None]
    filled[:, 0] = False
    chunk = sp.csr_array(filled * VALUES[kind](rng, filled.size).reshape(rows, cols), dtype=float)
    chunk.indices, chunk.indptr = chunk.indices.astype(index), chunk.indptr.astype(index)
    of_rows, of_cols = (rng.random(side) * (rng.random(side) < 0.8) for side in chunk.shape)
    keys = np.union1d(0, plain.distinct_shares(chunk, of_rows))
    tables = of_rows, keys, rng.random(keys.size) * (keys != 0)
    assert_same(plain.distinct_shares, chunk, of_rows)
    assert_same(plain.log_shares, chunk, *tables)
    assert_same(plain.scaled_log_shares, chunk, *tables, of_cols)
    assert_same(plain.column_offsets, chunk, of_cols, 2.0 ** rng.integers(-3, 3, cols))
    for scales in ((of_rows, of_cols), (of_rows,), (None, of_cols)):
        assert_same(plain.rescale, chunk, *scales)
    for wanted in (of_rows > 0.5, of_rows >= 0, of_rows < 0):
        for places in (np.flatnonzero(of_cols), *(np.arange(at, cols) for at in (0, 1, cols - 1))):
            assert_same(plain.submatrix, chunk, wanted, places)


@pytest.mark.parametrize("value", [0.5, 3.0, 99.0])
def test_a_value_that_the_table_lacks_is_refused(value):
    chunk, keys = sp.csr_array([[1.0, value]]), np.array([0.0, 1, 2])
    with pytest.raises(planted.InputError, match="changed between two passes"):
        FASTER[plain.log_shares](chunk, np.ones(1), keys, keys)


@pytest.mark.parametrize("weighting", ["counts", "tfidf"])
@pytest.mark.parametrize("layout", [sp.csr_array, sp.csr_array.toarray])
def test_a_run_is_the_same_with_them(monkeypatch, weighting, layout):
    options = {"strength": 3, "noise": "poisson", "noise_level": 0.05}
    A = layout(sp.csr_array(planted_blocks((600, 200), (50, 20), **options).matrix))
    expected = planted.find_blocks(A, 1, weighting=weighting)
    monkeypatch.setattr(stand_ins, "_SMALL_ENTRIES", 0)
    found = planted.find_blocks(A, 1, weighting=weighting)
    np.testing.assert_array_equal(found.W, expected.W)
    assert planted.verify(A, found.certificate).ok
