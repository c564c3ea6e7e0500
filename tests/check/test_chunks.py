"""Nothing depends on how a matrix is cut into chunks, or on where they are."""

import pickle
import tracemalloc
from dataclasses import replace
from fractions import Fraction

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from check import exact, stores
from check.forgery import STORAGES, altered, forge, readdressed, two_blocks, unchecked
from check.problems import NAMES, example
from check.stores import STORES, chunkings, cut, lazy

import planted
from planted import verify
from planted._data import sources, workers
from planted._data.chunks import ParallelChunks
from planted._data.sources import as_chunks, chunks_of
from planted.check import Chunks, InputError, norms
from planted.check.blocks import Residual, Solution, Witness, dual
from planted.check.chunks import runs_between
from planted.check.data import canonical, entries, padded, with_entries
from planted.check.digest import digest
from planted.check.errors import Rejected
from planted.check.fields import Fields
from planted.check.norms import MatrixBall
from planted.check.weighting import apply_weighting

storages = pytest.mark.parametrize("storage", STORAGES)
BLOCKS = [name for name in NAMES if name.startswith("blocks")]
FOUR = np.arange(4)


def dense(matrix):
    matrix = matrix.to_memory() if isinstance(matrix, Chunks) else matrix
    return matrix.toarray() if sp.issparse(matrix) else matrix


def patchy(rows=2100, cols=5):
    """Its digest has a dense run, a sparse one and a short one."""
    rng = np.random.default_rng(0)
    density = np.where(np.arange(rows) // 1024 == 1, 0.1, 0.7)[:, None]
    return np.where(rng.random((rows, cols)) < density, rng.standard_normal((rows, cols)), -0.0)


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


class Counted(workers.Workers):
    passes = 0

    def results(self, pending):
        self.passes += 1
        return super().results(pending)


class Distant(workers.Workers):
    """As on a cluster: each task has its own copy of its arguments, and sums go by a tree."""

    def results(self, pending):
        return (workers._value(pickle.loads(pickle.dumps(item))) for item in pending)

    def remembered(self, pending, _):
        return pending

    def total(self, pending):
        values = list(self.results(pending))[::-1]
        while len(values) > 1:
            values.append(values.pop(0) + values.pop(0))
        return values[0]


def test_every_chunking_has_the_same_digest_and_values():
    matrix = patchy()
    forms = [*chunkings(matrix), cut(matrix, [1023, 1024, 1025, 2048])]
    for storage in STORAGES:
        forms += [lazy(storage(matrix), 130), lazy(storage(matrix), 130, Distant(0))]
    for form in map(as_chunks, forms):
        assert digest(form) == digest(matrix)
        np.testing.assert_array_equal(dense(form), matrix)


@pytest.mark.parametrize("store", STORES)
def test_every_store_has_the_same_digest_and_values(store, tmp_path):
    matrix = patchy().astype(np.float32)
    source = store(matrix, tmp_path)
    small = chunks_of(source, memory=2**20)
    assert len(small.runs) > 1
    for form in (small, as_chunks(source), as_chunks([matrix[:0], source])):
        assert digest(form) == digest(canonical(matrix))
        np.testing.assert_array_equal(dense(form), matrix)


def test_tables_are_read_by_their_values():
    frame = pd.DataFrame(two_blocks()[:, :3], columns=["format", "group", "chunks"])
    for form in (frame, [frame[:5], frame[5:]], chunks_of(frame)):
        np.testing.assert_array_equal(dense(chunks_of(form)), frame)


@pytest.mark.parametrize("name", BLOCKS)
def test_every_chunking_has_the_same_verdict(name):
    data, certificate = example(name)
    expected = verify(data, certificate)
    assert expected.ok
    distant = [lazy(storage(dense(data)), 5, Distant(0)) for storage in STORAGES]
    for form in (*chunkings(dense(data)), *distant):
        assert verify(form, certificate) == expected


@pytest.mark.parametrize("store", STORES)
def test_every_store_has_the_same_verdict(store, tmp_path):
    data, certificate = example("blocks, counts")
    source = store(dense(data), tmp_path)
    for form in (source, chunks_of(source)):
        assert verify(form, certificate) == verify(data, certificate)


@pytest.mark.parametrize("name", ["tfidf", "counts", "zscore"])
def test_tables_made_on_any_chunking_give_the_same_matrix_on_another(name):
    counts = np.random.default_rng(0).poisson(0.8, (40, 9)) * 1.0
    counts[1:9], counts[:, 2] = 0, 0
    for form in map(as_chunks, chunkings(counts)):
        made = apply_weighting(form, name)
        checked = apply_weighting(counts, name, Fields(made.tables, "the file"))
        np.testing.assert_array_equal(dense(made.chunks), checked.values)
        np.testing.assert_allclose(checked.values, apply_weighting(counts, name).values, 1e-13)


def test_a_weighting_refuses_data_that_changes_in_its_last_bit():
    counts = np.arange(1.0, 13).reshape(4, 3)
    chunks = lazy(counts, 4)
    weighted = apply_weighting(chunks, "tfidf")
    for row in (0, -1):
        counts[row] = np.nextafter(counts[row], 99)
        with pytest.raises(InputError, match="changed between two passes"):
            weighted.chunks.to_memory()
        counts[row] = np.rint(counts[row])


@storages
def test_regrouped_chunks_against_numpy(storage):
    matrix = patchy(23, 7)
    for chunks in (lazy(storage(matrix), 4), as_chunks(cut(matrix, [1, 1, 20], [storage]))):
        chunks = chunks.then(abs)
        for multiple in (1, 3, 4, 10, 100):
            aligned = chunks.aligned(multiple)
            assert all(run.start % multiple == 0 for run in aligned.runs)
            for run, part in zip(aligned.runs, aligned.each(dense), strict=True):
                np.testing.assert_array_equal(part, np.abs(matrix[run]))
            assert aligned.shape == matrix.shape
        runs = runs_between([2, 3, 12], 23)
        for run, section in zip(runs, chunks.sections(runs), strict=True):
            np.testing.assert_array_equal(dense(section), np.abs(matrix[run]))
            np.testing.assert_allclose(
                section.transposed_times(matrix[run, 0]), matrix[run, 0] @ np.abs(matrix[run])
            )
        for starts in ([], [1, 2], range(7)):
            transposed = chunks.transposed(runs_between(starts, 7))
            assert transposed.shape == (7, 23)
            assert digest(transposed) == digest(np.abs(matrix.T).copy())
        for rows, cols in (([0, 21, 22], [1, 6]), ([9], range(7)), (range(23), [3])):
            part = chunks.restricted(np.array(rows), np.array(cols))
            for run, values in zip(part.runs, part.each(dense), strict=True):
                np.testing.assert_array_equal(values, np.abs(matrix[np.ix_(rows, cols)])[run])


@storages
def test_a_pass_that_rounds_otherwise_is_within_the_norm_and_the_error(monkeypatch, storage):
    # L is exactly zero, but a BLAS may get it wrong by gamma times the size of its terms.
    rng, residual = np.random.default_rng(0), Residual.of(lazy(storage(np.full((7, 6), 2.0**-15))))
    left, right = np.full((7, 2), 1e6), np.tile([1e6, -1e6], (6, 1))
    one = np.array([0])
    solution = Solution(0.3, one, one, *(padded(np.ones((1, 1)), one, side) for side in (7, 6)))
    place = (dual, "_clip_dense") if storage is np.asarray else (dual.SparseClip, "__call__")
    clip, slip = getattr(*place), [0.0]

    def on_another_machine(*arguments):
        result = dense(clip(*arguments))
        return storage(result + slip[0] * rng.choice([-1, 1], result.shape))

    monkeypatch.setattr(*place, on_another_machine)
    operator = dual.witness_operator(residual, solution, Witness(1.0, False, 1.0, left, right))
    slip[0] = 2e12 * 2.0**-52
    stored = exact.rational(operator.chunks.to_memory())
    assert 0 < exact.squared_length(stored) <= Fraction(operator.stored_norm) ** 2
    assert exact.squared_length(exact.held(operator)) <= Fraction(operator.error) ** 2


@storages
@pytest.mark.parametrize("shape", [(8, 4), (4, 8)])
def test_norm_tests_on_chunks_that_differ_from_pass_to_pass(storage, shape):
    rng = np.random.default_rng(0)
    matrix, left, right = (rng.standard_normal(s) for s in (shape, (shape[0], 1), (shape[1], 1)))
    limit = exact.last_false_limit(exact.rational(matrix) + exact.low_rank(left, right))

    def shaken(chunk):
        return with_entries(chunk, entries(chunk) + rng.uniform(-1e-11, 1e-11, entries(chunk).size))

    chunks = lazy(storage(matrix)).then(shaken)
    operator = MatrixBall(chunks, left, right, 6e-11, 1.01 * np.linalg.norm(matrix))

    def lanczos(operator, limit):
        try:
            return norms.lanczos_norm_test(norms.Recurrence(operator, 32), limit, 1e-13)
        except Rejected:
            return False

    for accepts in (norms.cholesky_norm_test, lanczos):
        assert not any(accepts(operator, limit) for _ in range(8))
        assert accepts(operator, limit * (1 + 1e-6))


@pytest.mark.parametrize("shape", [(9, 4), (4, 9)])
def test_a_lanczos_step_is_one_pass(monkeypatch, shape):
    monkeypatch.setattr(norms, "_LANCZOS_STEPS", 3)
    matrix, counted = np.random.default_rng(0).standard_normal(shape), Counted(0)
    operator = MatrixBall(lazy(matrix, 3, counted), matrix[:, :0], matrix.T[:, :0], 0.0, 99.0)
    counted.passes = 0
    assert not norms.lanczos_norm_test(
        norms.Recurrence(operator, 8), 1.01 * np.linalg.norm(matrix, 2), 1e-13
    )
    assert counted.passes == 3


@storages
def test_a_narrow_matrix_out_of_core_takes_one_pass_and_no_chance(monkeypatch, storage):
    monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
    monkeypatch.setattr(norms, "_CHOLESKY_SPARSE_ENTRIES", 0)
    monkeypatch.setattr(norms, "_GRAM_TILE_ENTRIES", 8)
    rng, counted = np.random.default_rng(0), Counted(0)
    matrix, left, right = (rng.standard_normal(shape) for shape in ((15, 4), (15, 1), (4, 1)))
    limit = exact.last_false_limit(exact.rational(matrix) + exact.low_rank(left, right))
    operator = MatrixBall(lazy(storage(matrix), 5, counted), left, right, 0.0, 99.0)
    counted.passes = 0
    assert norms.require_norm_below(operator, limit * (1 + 1e-9), 1e-12) == 0
    assert counted.passes == 1
    with pytest.raises(Rejected):
        norms.require_norm_below(operator, limit, 1e-12)


@storages
@pytest.mark.parametrize("randomised", [False, True])
def test_forgeries_are_rejected_on_chunks(monkeypatch, storage, randomised):
    if randomised:
        monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
        for name in ("_CHOLESKY_SPARSE_ENTRIES", "_NARROW", "_NARROW_DENSE"):
            monkeypatch.setattr(norms, name, 0)
    block = two_blocks()[:4, :4]
    for lead in (1e-2, 0, -1e-9):
        data = sp.block_diag([block * (1 + lead), block, block / 2]).toarray()
        certificate, chunks = forge(data, FOUR, FOUR), lazy(storage(data), 5)
        objective = 1.0000001 * certificate.claim["blocks"][0]["objective"]
        certificate = altered(certificate, objective=objective, lower_bound=0.0)
        assert (verify(chunks, certificate).failure_probability > 0) == randomised
        claim = certificate.claim["blocks"][0]
        limits = claim["norm_bound"], claim["tau"] / claim["theta"] * (1 - 1e-9)
        claims = ({"status": "proved", "norm_bound": b} for b in limits)
        assert any(verify(chunks, altered(certificate, **c)) for c in claims) == (lead > 0)


@storages
def test_a_rival_in_any_chunk_is_seen(storage):
    data, certificate = example("blocks")
    for row in range(4, len(data)):
        other = data.copy()
        other[row] = data[0]
        assert "other data" in verify(lazy(storage(other)), certificate).reason
        assert verify(lazy(storage(other)), readdressed(certificate, other)).reason[:7] == "block 1"


def test_the_limits_on_clipped_zeros_are_for_the_whole_matrix(monkeypatch):
    data, one, ones = sp.eye_array(100).tocsr(), np.ones((1, 1)), np.ones((100, 1))
    certificate = unchecked(data, [0], [0], one, one, ones, ones)
    monkeypatch.setattr(dual, "max_clipped_zeros", lambda _: 3000)
    assert "clips too many" in verify(lazy(data, 20, Distant(0)), certificate).reason
    monkeypatch.setattr(dual, "_max_searched_entries", lambda _: 3000)
    assert "to search" in verify(lazy(data, 20), certificate).reason


@storages
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_value_that_is_not_finite_is_placed_in_the_whole_matrix(storage, value):
    matrix = patchy()
    matrix[2050, 3] = value
    for form in (cut(matrix, [7, 7, 2000], [storage]), lazy(storage(matrix), 100)):
        with pytest.raises(InputError, match="row 2050, column 3"):
            verify(form, example("blocks")[1])


def broken_pointers():
    matrix = sp.csr_array(np.ones((2, 3)))
    matrix.indptr[1] = 99
    return matrix


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (np.ones((2, 4)), "from 3 to 4 columns"),
        (np.ones(3), r"a chunk of the matrix has shape \(3,\)"),
        ([[1, 2, 3]], "cannot read a list"),
        (np.ones((2, 3), complex), "starts at row 5 holds complex128"),
        (np.full((2, 3), "1"), "starts at row 5 holds <U1"),
        (np.ma.masked_all((2, 3)), "starts at row 5 has 6 masked"),
        (broken_pointers(), "starts at row 5 is not a valid sparse"),
    ],
)
def test_a_bad_chunk(chunk, message):
    with pytest.raises(InputError, match=message):
        digest(chunks_of([np.ones((5, 3)), chunk]))


def test_a_chunk_that_is_not_the_size_that_was_promised():
    parts = [np.ones((5, 3)), np.ones((2, 3))]
    with pytest.raises(
        InputError, match=r"row 5 has shape \(2, 3\), but was said to have \(4, 3\)"
    ):
        digest(sources.validated(parts, [5, 4], 3, workers.Workers(), "the matrix"))


@pytest.mark.parametrize(
    ("data", "memory", "message"),
    [
        ([], 2**20, "cannot read a list"),
        ("matrix.npy", 2**20, "cannot read a str"),
        ([np.ones((0, 3))], 2**20, r"shape \(0, 3\)"),
        (np.ones((2, 2, 2)), 2**20, "two dimensions"),
        *((np.eye(2), memory, "memory must be") for memory in (1000, np.nan, "1GB", True)),
    ],
)
def test_what_cannot_be_read_in_chunks(data, memory, message):
    with pytest.raises(InputError, match=message):
        chunks_of(data, memory=memory)


def test_a_store_by_columns_is_refused_with_a_remedy(tmp_path):
    with pytest.raises(InputError, match="save it as CSR"):
        chunks_of(stores.backed(patchy(), tmp_path, sp.csc_matrix))


def is_unreadable(source, message="cannot read"):
    for read in (lambda: chunks_of(source, memory=2**20), lambda: source):
        with pytest.raises(InputError, match=message):
            verify(read(), example("blocks")[1])


def test_a_damaged_zarr_chunk(tmp_path):
    source = stores.zarr_array(patchy(), tmp_path)
    (tmp_path / "matrix.zarr/c/1/0").write_bytes(b"damaged")
    is_unreadable(source)
    with pytest.raises(InputError, match="rows 1050 to 2099 of the matrix"):
        digest(chunks_of(source, memory=2**20))


def test_a_missing_zarr_chunk_is_zeros_by_its_format_and_so_is_other_data(tmp_path):
    data, certificate = example("blocks")
    source = stores.zarr_array(data, tmp_path)
    (tmp_path / "matrix.zarr/c/1/0").unlink()
    assert verify(chunks_of(source), certificate).reason == "the certificate is for other data"


def test_a_damaged_or_closed_hdf5_file(tmp_path):
    source = stores.hdf5_array(patchy(), tmp_path)
    with (tmp_path / "matrix.h5").open("r+b") as file:
        file.seek(source.id.get_chunk_info(300).byte_offset)
        file.write(b"damaged")
    is_unreadable(source)
    chunks = chunks_of(source, memory=2**20)
    source.file.close()
    is_unreadable(source)
    with pytest.raises(InputError, match="cannot read rows 0 to"):
        digest(chunks)


@pytest.mark.parametrize("damage", ["indptr", "indices", "no indices", "no indptr", "short data"])
def test_a_damaged_backed_matrix(tmp_path, damage):
    stores.backed(patchy(), tmp_path).group.file.close()
    with h5py.File(tmp_path / "cells.h5", "r+") as file:
        group = file["X"]
        if damage in group:
            group[damage][2000] = 10**8
        elif damage == "short data":
            values = group.pop("data")[:100]
            group["data"] = values
        else:
            del group[damage.split()[1]]
        is_unreadable(anndata.io.sparse_dataset(group), "cannot read|not a valid sparse")


@pytest.mark.parametrize("name", BLOCKS)
def test_the_callers_chunks_are_never_written(name):
    data, certificate = example(name)
    for storage in STORAGES:
        parts = cut(dense(data).copy(), [2, 6], [storage])
        for part in parts:
            for array in (part.data, part.indices, part.indptr) if sp.issparse(part) else (part,):
                array.flags.writeable = False
        for memory in (0, 2**30):
            chunks = replace(chunks_of(parts), workers=workers.Workers(memory))
            assert verify(chunks, certificate).ok


def test_one_dense_chunk_does_not_make_sparse_ones_dense():
    assert chunks_of([np.ones((1, 1000)), sp.csr_array((10**6, 1000))]).sparse


@pytest.mark.parametrize(
    ("shape", "density", "weighting"),
    [((1000, 3000), 1, None), ((1000, 3000), 0.3, None), ((12_000, 140), 1, "zscore")],
    ids=["wide", "wide and mostly zero", "tall"],
)
def test_memory_stays_far_below_the_matrix(monkeypatch, tmp_path, shape, density, weighting):
    monkeypatch.setattr(workers, "_TASKS_AT_ONCE", 3)
    rng = np.random.default_rng(0)
    matrix = (rng.random(shape) < density) * rng.uniform(1, 2, shape)
    matrix[0, 0] = 9
    weighted, one = apply_weighting(matrix, weighting), np.ones((1, 1))
    # This limit is below the Frobenius norm, so a norm test must run.
    size = np.linalg.norm(weighted.values - (weighted.centres if weighting else 0))
    scalars = {"tau": 1e-9, "norm_bound": 0.999 * size}
    corner = weighted.values[0, 0] - (weighted.centres[0] if weighting else 0)
    factors = matrix[:, :0], matrix.T[:, :0]
    objective = 1.25 / corner * (1 + 1e-9)
    certificate = unchecked(matrix, [0], [0], one, one, *factors, objective=objective, **scalars)
    tables = {f"weighting/{name}": table for name, table in weighted.tables.items()}
    claim = certificate.claim | {"weighting": weighting}
    certificate = replace(certificate, claim=claim, arrays=certificate.arrays | tables)

    chunks = chunks_of(stores.memory_map(matrix, tmp_path), memory=2**23)
    verdict, peak = peak_bytes(lambda: verify(chunks, certificate))
    assert verdict.reason == ""
    assert peak < matrix.nbytes / 3


@pytest.mark.parametrize("factor", [0, 0.1, 1, 10])
def test_a_split_does_not_depend_on_the_estimated_size(factor):
    matrix = canonical(sp.random_array((300, 2000), density=0.3, rng=0))
    chunks = replace(ParallelChunks.whole(matrix), size=int(factor * matrix.nnz)).split()
    assert chunks.runs == ParallelChunks.whole(matrix).split().runs
    assert len(chunks.runs) == 2
    assert (chunks.to_memory() != matrix).nnz == 0


def test_no_run_is_empty_or_out_of_range():
    assert runs_between([-1, 0, 2, 2, 5, 6], 5) == [slice(0, 2), slice(2, 5)]


def test_blocks_are_certified_after_the_gene_filter_drops_most_entries():
    counts = sp.csr_array(np.random.default_rng(0).poisson(0.3, (300, 10_000)))
    blocks = planted.find_blocks(counts, 1, weighting="counts")
    assert verify(counts, blocks.certificate)
