"""Chunks that are kept between passes, in memory or in a temporary file."""

import errno
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from blocks.storages import Counted, outline

import planted
from planted._data import chunks as chunks_module
from planted._data import passes, spill, workers
from planted._data.spill import Packed, Spill
from planted.models import planted_blocks

COUNTS = planted_blocks(
    (2000, 300), (60, 20), 2, strength=3, noise="poisson", noise_level=0.05
).matrix


@pytest.fixture
def files_everything(monkeypatch):
    monkeypatch.setattr(workers, "_FILED_BYTES_PER_SECOND", np.inf)
    clock = iter(range(10**9))
    monkeypatch.setattr(workers.time, "thread_time", lambda: next(clock))


def doubled(store):
    chunks = planted.chunks_of(store, memory=2**20)
    chunks = replace(chunks, size=COUNTS.nnz).derived(lambda chunk: 2 * chunk)
    store.reads.clear()
    return chunks


def test_values_come_back_whole_and_cannot_change_the_file():
    values = [np.arange(7, dtype=np.int8), np.empty((0, 3)), np.ones((3, 5)).T, np.arange(9.0)[::2]]
    file = Spill()
    places = [file.write(Packed.of(value)) for value in (*values, values)]
    for place, value in zip(places, values, strict=False):
        file.read(place)[...] = -1
        np.testing.assert_array_equal(file.read(place), value, strict=True)
    for read, value in zip(file.read(places[-1]), values, strict=True):
        assert read.flags.aligned
        np.testing.assert_array_equal(read, value, strict=True)


@pytest.mark.usefixtures("files_everything")
def test_a_costly_sparse_matrix_is_worked_out_once():
    chunks = doubled(store := Counted(COUNTS))
    for _ in range(3):
        assert (chunks.to_memory() != 2 * COUNTS).nnz == 0
    assert store.passes == 1


def test_a_cheap_one_is_not_filed(monkeypatch):
    monkeypatch.setattr(workers.time, "thread_time", lambda: 0)
    chunks = doubled(store := Counted(COUNTS))
    chunks.to_memory(), chunks.to_memory()
    assert store.passes == 2


@pytest.mark.usefixtures("files_everything")
def test_a_full_disk_costs_passes_unless_counts_need_it(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill.tempfile, "TemporaryFile", full)
    chunks = doubled(store := Counted(COUNTS))
    assert (chunks.to_memory() != chunks.to_memory()).nnz == 0
    assert store.passes == 2
    assert (chunks.stored(COUNTS.nnz).to_memory() != 2 * COUNTS).nnz == 0
    with pytest.raises(planted.InputError, match="TMPDIR"):
        planted.find_blocks(planted.chunks_of(COUNTS, memory=2**20), weighting="counts")


@pytest.mark.usefixtures("files_everything")
def test_filed_witnesses_give_the_same_proofs():
    found = planted.find_blocks(planted.chunks_of([COUNTS[:700], COUNTS[700:]], memory=2**20), 2)
    assert outline(found) == outline(planted.find_blocks(COUNTS, 2))
    assert planted.verify(COUNTS, found.certificate).ok


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csr_array.toarray])
def test_regrouping_by_columns_reads_each_chunk_once(layout):
    store = Counted(layout(sp.csr_array(COUNTS)))
    chunks = replace(planted.chunks_of(store, memory=2**20), size=COUNTS.nnz)
    store.reads.clear()
    columns = chunks.transposed([slice(at, at + 30) for at in range(0, 300, 30)]).to_memory()
    assert (sp.csr_array(columns) != COUNTS.T).nnz == 0
    assert store.passes == 1


@pytest.mark.parametrize("is_slow", [False, True])
def test_only_a_slow_store_is_copied(monkeypatch, is_slow):
    monkeypatch.setattr(workers, "_SLOW_STORE_BYTES_PER_SECOND", np.inf if is_slow else 1e-9)
    chunks = planted.chunks_of(store := Counted(COUNTS), memory=2**20)
    store.reads.clear()
    assert outline(planted.find_blocks(chunks, 1)) == outline(planted.find_blocks(COUNTS, 1))
    assert store.passes == 2 if is_slow else store.passes > 10


def test_a_long_pass_repeats_its_report(monkeypatch):
    chunks, reports = planted.chunks_of(COUNTS, memory=2**20), []
    monkeypatch.setattr(passes, "_QUIET_SECONDS", 0)
    with passes.counting_passes(reports.append):
        chunks.total(np.sum), chunks.total(np.sum)
    assert reports == sorted(reports)
    assert min(reports.count(0), reports.count(1)) > 1


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csr_array.toarray])
def test_a_matrix_that_fits_but_is_not_gathered_is_read_twice(monkeypatch, layout):
    monkeypatch.setattr(chunks_module, "_MATRICES_GATHERED", np.inf)
    store = Counted(layout(sp.csr_array(COUNTS)))
    chunks = planted.chunks_of(store)
    store.reads.clear()
    assert planted.find_blocks(chunks).status == "proved"
    assert store.passes == 2
