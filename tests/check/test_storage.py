"""Neither the digest nor the verdict depends on how a matrix is stored."""

import hashlib
import struct

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from check.forgery import STORAGES, THETA, proved_run, two_blocks

import planted
from planted import verify
from planted._data import chunks
from planted.check.data import canonical
from planted.check.digest import digest


def digest_of(data):
    return digest(canonical(data))


@pytest.mark.parametrize("densities", [(0.1, 0.1), (1, 1), (0.9, 0.1), (0, 0.5)])
def test_every_storage_and_type_has_the_same_digest(densities):
    rng = np.random.default_rng(0)
    density = np.repeat(densities, [1024, 6])[:, None]
    data = rng.integers(1, 100, (1030, 4)) * (rng.random((1030, 4)) < density)
    rows, cols = np.indices(data.shape).reshape(2, -1)[:, ::-1]
    halves = np.tile(data[rows, cols] / 2, 2), (np.tile(rows, 2), np.tile(cols, 2))
    forms = [
        *(data.astype(kind) for kind in (np.uint8, np.int32, np.float16, np.float32, ">f8")),
        *(sp.csr_array(data).asformat(name) for name in ("csr", "csc", "coo", "lil", "bsr")),
        sp.csr_matrix(data.astype(np.float32)),
        sp.coo_array(halves, shape=data.shape),
        np.asfortranarray(data),
        np.repeat(data, 2, axis=1)[:, ::2],
        np.where(data == 0, -0.0, data),
        pd.DataFrame(data),
        data.tolist(),
    ]
    assert set(map(digest_of, forms)) == {digest_of(data)}


@pytest.mark.parametrize("storage", STORAGES)
def test_any_change_of_shape_or_value_changes_the_digest(storage):
    forms = []
    for data in (np.eye(4, 6), np.arange(1.0, 25).reshape(4, 6)):
        nudged = data.copy()
        nudged[0, 0] = np.nextafter(1, 2)
        forms += [data, nudged, -data, data.T, data.reshape(3, 8), data[::-1], np.pad(data, (0, 1))]
    assert len({digest_of(storage(form)) for form in forms}) == len(forms)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("data", "run"),
    [
        ([[0.0, 2.5], [1.0, 0.0]], b"D" + struct.pack("<4d", 0, 2.5, 1, 0)),
        ([[0.0, 0.0], [2.5, 0.0]], b"S" + struct.pack("<qd", 2, 2.5)),
    ],
    ids=["half full", "mostly zero"],
)
def test_the_digest_follows_the_specification(storage, data, run):
    expected = hashlib.sha256(struct.pack("<2q", 2, 2) + hashlib.sha256(run).digest())
    assert digest_of(storage(np.array(data))) == expected.hexdigest()


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("made_with", STORAGES)
def test_a_certificate_holds_for_either_storage_and_leaves_the_data_alone(signed, made_with):
    certificate = proved_run(signed, made_with)[1]
    for storage in STORAGES:
        data = storage(two_blocks(signed))
        assert verify(data, certificate).ok
        assert digest_of(data) == certificate.digest


@pytest.mark.parametrize("weighting", [None, "tfidf", "counts", "zscore"])
@pytest.mark.parametrize("storage", [*STORAGES, sp.csc_array])
def test_read_only_data_is_checked_in_several_runs(monkeypatch, weighting, storage):
    counts = np.ceil(10 * two_blocks())
    certificate = planted.find_blocks(counts, 2, theta=THETA, weighting=weighting).certificate
    monkeypatch.setattr(chunks, "_ONE_CHUNK_ENTRIES", 0)
    monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES", 32)
    monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES_PER_COLUMN", 0)
    data = storage(counts)
    for array in (data.data, data.indices, data.indptr) if sp.issparse(data) else (data,):
        array.flags.writeable = False
    assert verify(data, certificate).claim.startswith("Of 2 blocks")
    assert digest_of(data) == certificate.digest


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
def test_unsorted_repeated_and_zero_entries_are_tidied_in_a_copy(layout):
    parts = np.array([1.0, 2, 3, 0]), np.array([1, 0, 1, 0]), np.array([0, 3, 4])
    data = layout(tuple(part.copy() for part in parts), shape=(2, 2))
    assert canonical(data).data.tolist() == [2, 4]
    assert all(map(np.array_equal, parts, (data.data, data.indices, data.indptr)))


@pytest.mark.parametrize("storage", STORAGES)
def test_split_chunks_hold_each_row_once(monkeypatch, storage):
    monkeypatch.setattr(chunks, "_ONE_CHUNK_ENTRIES", 0)
    monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES", 8)
    monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES_PER_COLUMN", 0)
    data = np.outer([0, 0, 1, 0, 1, 1, 0, 0], np.ones(20))
    cuts = chunks.ParallelChunks.whole(storage(data)).split().runs
    assert len(cuts) > 2
    assert [row for run in cuts for row in range(8)[run]] == list(range(8))
    assert all(run.start < run.stop for run in cuts)


def test_a_lower_bound_for_a_large_dense_matrix_holds_for_its_sparse_form():
    rng, shape = np.random.default_rng(0), (20_000, 40)
    data = rng.random(shape) * (rng.random(shape) < 0.01)
    data[:100, :10] += np.outer(rng.uniform(0.8, 1.2, 100), rng.uniform(0.8, 1.2, 10))
    block = planted.find_block(data, theta=0.03)
    assert block.status == "proved"
    assert verify(sp.csr_array(data), block.certificate).reason == ""


@pytest.mark.parametrize("scale", [2.0**-800, 2.0**800])
def test_the_scale_of_the_data_changes_only_the_bounds(scale):
    data = two_blocks()
    block, scaled = (planted.find_block(data * s, theta=THETA) for s in (1, scale))
    assert verify(data * scale, scaled.certificate).claim == verify(data, block.certificate).claim
    assert scaled.lower_bound * scale <= block.objective
    assert scaled.objective * scale >= block.lower_bound
