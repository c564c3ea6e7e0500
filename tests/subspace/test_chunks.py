"""Bases in chunks give the answers that they give in memory, in few passes."""

import tracemalloc
from collections import Counter
from dataclasses import replace
from functools import cache

import dask.array as da
import numpy as np
import pytest
import scipy.linalg as la
import scipy.sparse as sp
from subspace.oracles import sparse_columns

import planted
from planted._core.inputs import Table
from planted._subspace import sample, significance, witness
from planted.check.subspace import nearby
from planted.models import planted_subspace

N, D, CHUNK = 12_288, 8, 2048
MEMORY = 512 * CHUNK * D


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """At these limits, a small basis is as tall as one of millions of rows."""
    monkeypatch.setattr(sample, "_MOST_ROWS", 2500)
    monkeypatch.setattr(significance, "_MOST_ENTRIES", 16 * 500)
    monkeypatch.setattr(witness, "_USUAL_WORK", 4e9)


@cache
def basis(kind):
    rng = np.random.default_rng(1)
    if kind == "null":
        return planted_subspace(N, D, n_sparse=0).basis
    if kind in ("noisy", "noisy, scaled rows"):
        rows = planted_subspace(N, D, 0.1, nonzeros="signs", noise=1e-3).basis
        return rows if kind == "noisy" else rows * 10 ** rng.uniform(-3, 3, (N, 1))
    if kind in ("missed", "several"):
        vectors = sparse_columns(N, [500, 2 if kind == "missed" else 490], rng)
        return np.hstack([vectors, rng.standard_normal((N, D - 2))]) @ rng.standard_normal((D, D))
    if kind == "dependent":
        return planted_subspace(N, D - 2, 0.02).basis @ rng.standard_normal((D - 2, D))
    exact = planted_subspace(N, D, 0.02).basis
    if kind == "tiny rows":
        return la.orth(exact * (np.arange(N) >= D)[:, None] @ np.tri(D))
    return exact.astype(np.float32) if kind == "float32" else exact


class Counted:
    """An array in a store, which counts the reads of each run of rows."""

    def __init__(self, array):
        self.array, self.shape, self.reads = array, array.shape, Counter()

    def __getitem__(self, key):
        self.reads[key[0].start] += 1
        return self.array[key]

    def passes(self, call, *arguments, **options):
        chunks = planted.chunks_of(self, memory=MEMORY)
        self.reads.clear()
        result = call(chunks, *arguments, **options)
        return result, self.reads.total() / len(chunks.runs)


def assert_same(found, expected):
    assert (found.status, found.exact, found.rank) == (
        expected.status,
        expected.exact,
        expected.rank,
    )
    assert found.lower_bound == expected.lower_bound
    np.testing.assert_array_equal(found.support, expected.support)
    np.testing.assert_allclose(found.vector, expected.vector, atol=1e-9)


def assert_interchangeable(data, array):
    """Returns the status, which is the same in memory, and so is what the certificate proves."""
    found, expected = planted.sparsest_vector(data), planted.sparsest_vector(array)
    assert_same(found, expected)
    if expected.exact:
        assert planted.verify(array, found.certificate)
        assert planted.verify(data, expected.certificate)
    return found.status


@pytest.mark.parametrize(
    ("kind", "most"),
    [
        ("exact", 2),
        ("float32", 2),
        ("tiny rows", 2),
        ("several", 2),
        ("dependent", 3),
        ("missed", 3 + 2 * CHUNK / N),
        ("noisy", 3),
        ("noisy, scaled rows", 3),
        ("null", 1),
    ],
)
def test_passes_without_a_proof(kind, most):
    found, passes = Counted(basis(kind)).passes(planted.sparsest_vector, prove=False)
    assert_same(found, planted.sparsest_vector(basis(kind), prove=False))
    assert (found.status == "nothing") == (kind == "null")
    assert 1 <= passes <= most


@pytest.mark.parametrize("kind", ["exact", "float32", "tiny rows"])
def test_a_proof_and_its_check_each_take_two_passes(kind):
    store = Counted(basis(kind))
    found, passes = store.passes(planted.sparsest_vector)
    assert (found.status, passes) == ("proved", 4)
    verdict, passes = store.passes(planted.verify, found.certificate)
    assert (verdict.ok, passes) == (True, 2)
    assert verdict.claim == planted.verify(basis(kind), found.certificate).claim
    assert ("taken as zero" in verdict.claim) == (kind == "tiny rows")


@pytest.mark.parametrize(("kind", "most"), [("exact", 4), ("null", 3)])
@pytest.mark.parametrize("method", ["auto", "degree4"])
def test_detection_is_the_same(method, kind, most):
    found, passes = Counted(basis(kind)).passes(planted.detect_sparse_vector, method=method)
    expected = planted.detect_sparse_vector(basis(kind), method=method)
    assert (found.p_value, found.min_support) == (expected.p_value, expected.min_support)
    assert found.detected == (kind == "exact")
    assert passes <= most
    assert planted.verify(basis(kind), found.certificate)


def test_groups_beyond_the_working_set_take_more_passes(monkeypatch):
    certificate = planted.detect_sparse_vector(basis("null"), method="degree4").certificate
    groups = np.array_split(np.random.default_rng(0).permutation(N)[:1200], 12)
    arrays = {name: certificate.arrays[name] for name in ("col_scales", "kept", "table")}
    for index, rows in enumerate(groups):
        arrays |= {f"group{index}/rows": np.sort(rows), f"group{index}/weights": np.ones(100)}
    claim = certificate.claim | {"groups": [{"test": "coherence", "support": 2}] * 12}
    certificate = replace(certificate, claim=claim | {"lower_bound": 24}, arrays=arrays)
    monkeypatch.setattr(nearby, "HELD_ENTRIES", 400 * D)
    verdict, passes = Counted(basis("null")).passes(planted.verify, certificate)
    assert (verdict.ok, passes) == (True, 1 + 3)


@pytest.mark.parametrize("row", [0, CHUNK, N - 1])
def test_a_false_zero_is_seen_in_any_chunk(row):
    data = basis("exact").copy()
    good = planted.sparsest_vector(data).certificate
    assert row not in good.arrays["support"]
    data[row, 0] *= 1 + 1e-7
    forged = replace(good, digest=planted.check.digest.digest(data))
    verdict = planted.verify(np.array_split(data, 6), forged)
    assert "rounding level" in verdict.reason


@pytest.mark.parametrize("held", [1, 30, 10**6])
def test_an_ill_conditioned_proof_holds_in_any_chunks(held, monkeypatch):
    """Here the support's rows are read too, though the look ahead does not list them."""
    rng = np.random.default_rng(0)
    data = planted_subspace(400, D, 0.1).basis * np.logspace(0, -9, D) @ la.orth(rng.random((D, D)))
    found = planted.sparsest_vector(data)
    assert found.status == "proved"
    monkeypatch.setattr(nearby, "HELD_ENTRIES", held * D)
    expected = planted.verify(data, found.certificate).claim
    for cuts in ([1], [7, 8, 300], range(13, 400, 13)):
        chunks = np.split(data, cuts)
        assert planted.verify(chunks, found.certificate).claim == expected
        assert planted.verify(list(map(sp.csr_array, chunks)), found.certificate).claim == expected


def test_one_chunk_of_doubles_sets_the_rounding_level():
    data = basis("float32").astype(np.float64)
    good = planted.sparsest_vector(data).certificate
    data[CHUNK + 1, 0] *= 1 + 1e-12
    forged = replace(good, digest=planted.check.digest.digest(data))
    assert "rounding level" in planted.verify(np.array_split(data, 6), forged).reason
    assert not planted.sparsest_vector(np.array_split(data, 6)).exact


@pytest.mark.parametrize("store", ["zarr", "hdf5", "h5ad", "mapped", "list", "sparse"])
def test_stores(store, tmp_path):
    array, path = basis("exact"), tmp_path / "basis"
    if store == "zarr":
        data = pytest.importorskip("zarr").create_array(path, data=array, chunks=(1500, 3))
    elif store == "hdf5":
        data = pytest.importorskip("h5py").File(path, "w").create_dataset("B", data=array)
    elif store == "h5ad":
        anndata = pytest.importorskip("anndata")
        anndata.AnnData(sp.csr_matrix(array)).write_h5ad(path.with_suffix(".h5ad"))
        data = anndata.read_h5ad(path.with_suffix(".h5ad"), backed="r").X
    elif store == "mapped":
        np.save(path, array)
        data = np.load(path.with_suffix(".npy"), mmap_mode="r")
    else:
        data = [array[:5], array[5:7001], array[7001:]] if store == "list" else sp.csr_array(array)
    assert_same(planted.sparsest_vector(data), planted.sparsest_vector(array))
    assert assert_interchangeable(planted.chunks_of(data, memory=MEMORY), array) == "proved"


@pytest.mark.parametrize(
    ("kind", "status"), [("exact", "proved"), ("noisy", "unproved"), ("null", "nothing")]
)
@pytest.mark.parametrize("sparse", [False, True])
def test_on_a_cluster(cluster, sparse, kind, status):
    data = da.from_array(basis(kind), chunks=(3500, -1))
    data = data.map_blocks(sp.csr_array, meta=sp.csr_array((0, 0))) if sparse else data
    assert assert_interchangeable(data, basis(kind)) == status
    found, expected = (planted.detect_sparse_vector(b, prove=False) for b in (data, basis(kind)))
    assert found.p_value == pytest.approx(expected.p_value, rel=1e-6, abs=1e-300)


def test_the_matrix_is_never_gathered():
    array = planted_subspace(200_000, 40, 0.001, orthonormal=False).basis
    planted.sparsest_vector(array[:500])
    tracemalloc.start()
    result = planted.sparsest_vector(planted.chunks_of(array, memory=2**24), prove=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.support.size == 200
    assert peak < array.nbytes / 4


def test_a_sparse_basis_takes_two_passes():
    array = planted_subspace(N, D, 0.2, n_sparse=D).basis
    found, passes = Counted(array).passes(planted.sparse_basis)
    assert (found.exact, passes) == (True, 2)
    np.testing.assert_allclose(found.vectors, planted.sparse_basis(array).vectors, atol=1e-12)


def test_small_problems_that_need_all_rows_gather_them():
    options = {"method": "partial-trace"}
    found, passes = Counted(basis("exact")).passes(planted.sparsest_vector, **options)
    assert_same(found, planted.sparsest_vector(basis("exact"), **options))
    assert passes == 1
    model = planted_subspace(60, 4, 0.1)
    equations = np.array_split(la.null_space(model.basis.T).T, 3)
    found = planted.sparsest_vector(equations, null_space=True)
    np.testing.assert_array_equal(found.support, model.support)
    assert planted.verify(equations, found.certificate)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        (planted.sparsest_vector, {"method": "partial-trace"}),
        (planted.sparsest_vector, {"null_space": True}),
        (planted.detect_sparse_vector, {"null_space": True}),
        (planted.sparse_basis, {}),
    ],
)
def test_large_ones_are_refused_unread(call, options):
    store = Counted(np.broadcast_to(1.0, (2**22, 65)))
    with pytest.raises(planted.InputError, match="in memory"):
        call(planted.chunks_of(store), **options)
    assert list(store.reads) == [0]


def test_a_bad_entry_outside_the_samples_is_named():
    data = basis("exact").copy()
    data[N - 3, 2] = np.nan
    with pytest.raises(planted.InputError, match=f"NaN.*row {N - 3}, column 2"):
        planted.sparsest_vector(planted.chunks_of(data, memory=MEMORY))


@pytest.mark.parametrize("form", ["chunks", "dask", "device"])
def test_a_tables_names_travel(form):
    model = planted_subspace(300, 6, 0.1)
    if form == "device":
        xp = pytest.importorskip("array_api_strict")
        values = xp.asarray(model.basis, device=xp.Device("device1"))
    else:
        values = (planted.chunks_of if form == "chunks" else da.from_array)(model.basis)
    table = Table(values, [f"row {index}" for index in range(300)])
    found = planted.sparsest_vector(table)
    assert found.names == [f"row {index}" for index in model.support]
    assert planted.verify(table, found.certificate)
