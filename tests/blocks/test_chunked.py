"""Blocks of matrices that are on disk or on a cluster are those that are found in memory."""

import os
import signal
import tracemalloc
from contextlib import suppress

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from blocks.storages import Counted, outline

import planted
from planted._blocks import polish, search
from planted._blocks.matrix import chunk_tasks, chunked
from planted._data.cluster import DaskWorkers, dask_chunks
from planted.check import chunks as plain_chunks
from planted.check.exports import ByRow
from planted.models import planted_blocks

DENSE = planted_blocks((900, 200), (40, 15), 2, rng=1).matrix
SIGNED = planted_blocks((900, 200), (40, 15), 2, strength=3, noise="gaussian", rng=2).matrix
COUNTS = planted_blocks(
    (1200, 300), (50, 20), 2, strength=3, noise="poisson", noise_level=0.05
).matrix
CASES = {
    "dense": (DENSE, None),
    "signed": (SIGNED, None),
    "sparse": (COUNTS, None),
    "signed sparse": (sp.csr_array(SIGNED * (abs(SIGNED) > 1)), None),
    "tiny units": (DENSE * 1e-40, None),
    "tfidf": (COUNTS, "tfidf"),
    "counts": (COUNTS, "counts"),
    "zscore": (DENSE, "zscore"),
    "sparse zscore": (COUNTS, "zscore"),
}


def in_chunks(A, memory):
    """Three ragged chunks, of which nothing is kept if `memory` is small."""
    return planted.chunks_of([A[:101], A[101:700], A[700:]], memory=memory)


def in_dask(A, rows=333):
    if not sp.issparse(A):
        return da.from_array(A, chunks=(rows, -1))
    return da.from_array(A.toarray(), chunks=(rows, -1)).map_blocks(sp.csr_array, meta=A[:0, :0])


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("memory", [2**20, 2**30])
def test_the_same_blocks_and_proofs_as_in_memory(case, memory):
    A, weighting = CASES[case]
    expected = planted.find_blocks(A, 2, weighting=weighting)
    found = planted.find_blocks(in_chunks(A, memory), 2, weighting=weighting)
    assert outline(found) == outline(expected)
    np.testing.assert_allclose(found.W @ found.H, expected.W @ expected.H, rtol=1e-6)
    assert planted.verify(A, found.certificate).ok
    assert planted.verify(in_chunks(A, memory), expected.certificate).ok


@pytest.mark.parametrize("case", ["dense", "signed", "sparse", "signed sparse"])
def test_strips_that_stay_with_the_workers(monkeypatch, case):
    monkeypatch.setattr(chunked, "GATHERED_ENTRIES", 1500)
    A = CASES[case][0]
    found = planted.find_blocks(in_chunks(A, 2**30), 2)
    assert outline(found) == outline(planted.find_blocks(A, 2))
    assert found.status == "proved"


@pytest.mark.parametrize("case", ["dense", "signed", "sparse", "signed sparse"])
def test_a_run_stops_by_itself_though_the_rows_are_sorted(case):
    A = CASES[case][0]
    A = A[np.argsort(-planted.find_blocks(A, 2, prove=False).W @ [2, 1], kind="stable")]
    found = planted.find_blocks(in_chunks(A, 2**20), prove=False)
    assert outline(found) == outline(planted.find_blocks(A, prove=False))
    assert len(found) == 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", ["cauchy", "lognormal", "totals"])
def test_a_sample_stands_in_for_heavy_tails_and_unequal_totals(noise, seed):
    rng, shape = np.random.default_rng(seed), (2000, 60)
    totals = np.outer(rng.lognormal(0, 0.6, shape[0]), rng.lognormal(0, 0.9, shape[1]))
    A = {
        "cauchy": rng.standard_cauchy(shape),
        "lognormal": rng.lognormal(0, 1.5, shape),
        "totals": rng.poisson(3 * totals),
    }[noise]
    found = planted.find_blocks(in_chunks(A, 2**20), prove=False)
    assert not found


def test_constant_and_zero_matrices():
    for value in (0.0, 2.0):
        assert planted.find_block(in_chunks(np.full((800, 5), value), 2**20)).status == "nothing"


def test_the_other_block_functions():
    A = DENSE[:, :60]
    ours, expected = (planted.solve_laros(data, 0.05) for data in (in_chunks(A, 2**20), A))
    assert ours.objective == pytest.approx(expected.objective, rel=2e-6)
    paths = (planted.theta_path(data, [0.01, 0.05]) for data in (in_chunks(A, 2**20), A))
    assert outline(next(paths)) == outline(next(paths))


@pytest.fixture
def counts_as_large(monkeypatch):
    """Small matrices are searched as those are that need chunks."""
    for module in (search, polish):
        monkeypatch.setattr(module, "LARGE_ENTRIES", 0)
    monkeypatch.setattr(polish, "_LEAST_CORE_ENTRIES", 0)


@pytest.mark.usefixtures("counts_as_large")
@pytest.mark.parametrize(("noise", "side"), [("uniform", 25), ("uniform", 70), ("poisson", 30)])
def test_ten_blocks_in_four_times_the_memory_take_at_most_sixty_passes(monkeypatch, noise, side):
    monkeypatch.setattr(plain_chunks, "_CHUNKS_IN_MEMORY", 1)  # Fewer chunks make the test quicker.
    level, strength = (1, 1.3) if noise == "uniform" else (0.1, 3)
    options = {"strength": strength, "noise": noise, "noise_level": level}
    A, rows, _ = planted_blocks((1500, 1400), (side, side), 10, **options)
    store = Counted(A)
    chunks = planted.chunks_of(store, memory=max(2 * A.size, 2**20))
    found = planted.find_blocks(chunks, 10, theta=1 / side, prove=False)
    assert {tuple(b.rows) for b in found} == {tuple(np.flatnonzero(row)) for row in rows}
    assert 2 < store.passes <= 60


@pytest.mark.parametrize("case", ["dense", "signed", "signed sparse", "tfidf"])
@pytest.mark.parametrize("theta", [None, 0.02])
def test_polishing_on_a_core_reaches_the_same_optimum(request, case, theta):
    A, weighting = CASES[case]
    expected = planted.find_blocks(A, 2, theta=theta, weighting=weighting)
    request.getfixturevalue("counts_as_large")
    assert outline(planted.find_blocks(A, 2, theta=theta, weighting=weighting)) == outline(expected)


def test_a_memory_map_is_never_held_whole(tmp_path):
    A = planted_blocks((12_000, 1000), (100, 40), rng=3).matrix.astype(np.float32)
    np.save(tmp_path / "a.npy", A)
    planted.find_block(DENSE)  # Loading kernels takes memory too.
    tracemalloc.start()
    chunks = planted.chunks_of(np.load(tmp_path / "a.npy", mmap_mode="r"), memory=2**25)
    block = planted.find_block(chunks, theta=0.02)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (block.rows.size, block.cols.size, block.status) == (100, 40, "proved")
    assert peak < 8 * A.size / 3


@pytest.mark.parametrize("case", ["dense", "sparse"])
def test_on_a_cluster(cluster, monkeypatch, case):
    monkeypatch.setattr(chunked, "GATHERED_ENTRIES", 15_000)
    A = CASES[case][0]
    found = planted.find_blocks(in_dask(A), 2)
    assert outline(found) == outline(planted.find_blocks(A, 2))
    assert planted.verify(in_dask(A, 500), found.certificate).ok
    assert not planted.verify(in_dask(A * 2), found.certificate).ok


def test_a_worker_is_killed_between_blocks_and_within_a_pass(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("planted._data.chunks._MATRICES_GATHERED", np.inf)

    def kill_a_worker(progress):
        if progress.done == 1 and progress.stage != "passes":
            os.kill(next(iter(cluster.run(os.getpid).values())), signal.SIGKILL)

    def die_once(chunk):
        with suppress(FileExistsError):
            (tmp_path / "died").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    before = set(cluster.run(os.getpid).values())
    data = in_dask(DENSE, 50).map_blocks(die_once, meta=DENSE[:0, :0])
    found = planted.find_blocks(data, 2, progress=kill_a_worker)
    assert outline(found) == outline(planted.find_blocks(DENSE, 2))
    assert found.status == "proved"
    cluster.wait_for_workers(1, timeout=60)  # Dask does not always restart both.
    assert set(cluster.run(os.getpid).values()) != before


def test_what_memory_cannot_keep_is_left_to_the_workers_disks(cluster, tmp_path, monkeypatch):
    def noted(chunk):
        with (tmp_path / "reads").open("ab") as file:
            file.write(b".")
        return chunk

    def reads(**options):
        (tmp_path / "reads").write_bytes(b"")
        found = planted.find_blocks(data, 1, **options)
        assert outline(found) == outline(planted.find_blocks(COUNTS, 1, **options))
        return (tmp_path / "reads").stat().st_size // data.numblocks[0]

    data = in_dask(COUNTS, 600).map_blocks(noted, meta=COUNTS[:0, :0])
    monkeypatch.setattr("planted._data.chunks._MATRICES_GATHERED", np.inf)
    monkeypatch.setattr(DaskWorkers, "room", COUNTS.nnz // 3)
    assert reads() == 2
    monkeypatch.setattr(DaskWorkers, "_disk", 0)
    assert reads(prove=False) > 10


def test_an_argument_that_comes_again_is_not_sent_again(cluster):
    chunks, x = dask_chunks(in_dask(DENSE, 450), "A"), np.arange(900.0 * 40).reshape(900, 40)
    argument = ByRow(x)
    for is_sent in (True, False, False):
        share = chunks.workers.shares(argument, chunks.runs)[0]
        assert isinstance(share, np.ndarray) == is_sent
        product = chunks.total(chunk_tasks.transposed_times, argument)
        np.testing.assert_allclose(product, DENSE.T @ x)
    del argument
    assert not chunks.workers._shares


def test_dask_without_a_cluster_and_in_a_grid_of_chunks():
    block = planted.find_block(da.from_array(DENSE, chunks=(500, 120)), theta=0.05)
    assert outline([block]) == outline([planted.find_block(DENSE, theta=0.05)])


def test_faults_in_a_dask_array_are_named(cluster):
    A = DENSE.copy()
    A[700, 3] = np.inf
    with pytest.raises(planted.InputError, match="row 700, column 3"):
        planted.find_block(in_dask(A, 50))
    whole = in_dask(DENSE)
    with pytest.raises(planted.InputError, match="compute_chunk_sizes"):
        planted.find_block(whole[whole[:, 0] > 0.5])
    masked = da.ma.masked_greater(da.from_array(DENSE, chunks=(500, 120)), 2)
    with pytest.raises(planted.InputError, match="masked"):
        planted.find_block(masked, theta=0.1)
    with pytest.raises(planted.InputError, match="no-such-file"):
        planted.find_block(whole.map_blocks(lambda _: np.load("no-such-file"), meta=DENSE[:0, :0]))
