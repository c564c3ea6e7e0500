"""--memory, --scheduler and --device say where the work runs, and never what the result is."""

import json
import socket
import sys
import tracemalloc
from pathlib import Path

import anndata
import array_api_strict as strict
import numpy as np
import pytest
import scipy.sparse as sp
import zarr

from planted import models
from planted._data import device
from planted.check import Chunks
from planted.check.data import canonical
from planted.io.on_disk import OnDisk
from planted.jobs import scheduler

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEARCH = "-k 2 --theta 0.05"
SMALL = "--memory 1MiB"


def matrix(shape=(150, 80)):
    values = np.random.default_rng(0).poisson(0.7, shape).astype(float)
    values[:30, :20] += 9
    values[100:120, 40:60] += 6
    return values


WRITERS = {
    "a.npy": np.save,
    "a.zarr": lambda path, x: zarr.create_array(path, data=x, chunks=(50, x.shape[1])),
    "a.h5ad": lambda path, x: anndata.AnnData(sp.csr_matrix(x)).write_h5ad(path),
}


def essence(outcome):
    """The supports, their names and the statuses."""
    assert outcome.status == 0, outcome.err
    record = json.loads(outcome.out)
    keys = ("rows", "cols", "row_names", "status", "support", "exact")
    parts = record.get("blocks") or record.get("vectors") or [{}]
    corrupt = sorted(
        zip(record.get("corrupt_rows", ()), record.get("corrupt_cols", ()), strict=True)
    )
    return record["status"], record["settings"], corrupt, [list(map(p.get, keys)) for p in parts]


@pytest.fixture
def never_gathered(monkeypatch):
    """Call it to allow only working sets, from then on, of a matrix of this shape."""
    to_memory = Chunks.to_memory

    def start(*shape):
        def refuse(chunks):
            assert chunks.shape != shape, "the matrix was gathered"
            return to_memory(chunks)

        monkeypatch.setattr(Chunks, "to_memory", refuse)
        monkeypatch.setattr(OnDisk, "load", None)

    return start


@pytest.mark.parametrize("name", WRITERS)
def test_blocks_in_chunks_are_those_in_memory(planted, name, never_gathered):
    WRITERS[name](name, matrix((300, 80)))
    line = f"blocks {name} {SEARCH} --image-shape 8x10 --json"
    loaded = planted(f"{line} -o loaded")
    never_gathered(300, 80)
    chunked = planted(f"{line} -o out {SMALL}")
    assert ("Left on disk" in loaded.err, "Left on disk" in chunked.err) == (False, True)
    assert essence(chunked) == essence(loaded)
    assert essence(chunked)[0] == "proved"
    for folder in ("out", "loaded"):
        assert planted(f"verify {name} {folder} {SMALL}").status == 0


def test_peak_memory_stays_far_below_the_matrix(planted):
    np.save("small.npy", matrix())
    anndata.AnnData(values := matrix((4096, 1000))).write_h5ad("a.h5ad")
    line = "-k 1 --theta 0.05 --json --overwrite -o out"
    planted(f"blocks small.npy {line} {SMALL}")  # Imports take memory too.
    expected = essence(planted(f"blocks a.h5ad {line}"))
    tracemalloc.start()
    try:
        found = essence(planted(f"blocks a.h5ad {line} --memory 32MiB"))
        assert planted("verify a.h5ad out --memory 32MiB").status == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found, peak < values.nbytes / 3) == (expected, True), peak


def test_a_file_too_large_for_the_machine_is_chunked_by_default(planted, monkeypatch):
    monkeypatch.setattr("planted.io.memory._machine_memory", lambda: 2**21)
    np.save("a.npy", matrix())
    assert "Left on disk" in planted("blocks a.npy -k 1 --theta 0.05 --no-prove").err


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_sparse_vector_in_chunks_is_the_one_in_memory(planted, never_gathered, dtype):
    np.save("a.npy", models.planted_subspace(3000, 5, 0.02).basis.astype(dtype))
    loaded = essence(planted("sparse-vector a.npy --json"))
    never_gathered(3000, 5)
    assert essence(planted(f"sparse-vector a.npy --json -o out {SMALL}")) == loaded
    assert planted(f"verify a.npy out {SMALL}").status == 0


def test_options_that_cannot_apply_are_refused(planted):
    np.save("graph.npy", np.ones((4, 4)) - np.eye(4))
    assert "such as 2GB" in planted("blocks graph.npy --memory 2").error
    assert "not both" in planted("blocks graph.npy --device cuda --scheduler x").error
    assert "needs an address" in planted("blocks graph.npy --scheduler", " ").error
    assert planted("clique graph.npy -o out").status == 0
    assert "rechecked in memory" in planted(f"verify graph.npy out {SMALL}").error


@pytest.fixture
def on_cluster(cluster):
    return f"--scheduler {cluster.scheduler.address} --memory 4MB"


def test_a_cluster_gives_the_same_blocks(planted, on_cluster, never_gathered, monkeypatch):
    WRITERS["a.h5ad"]("a.h5ad", matrix((300, 80)))
    line = "blocks a.h5ad -k 1 --theta 0.05 --drop 7 --json"
    expected = essence(planted(line))
    never_gathered(299, 79)
    reads, read = [], OnDisk._read
    monkeypatch.setattr(OnDisk, "_read", lambda *both: reads.append(1) or read(*both))
    assert essence(planted(f"{line} -o out {on_cluster}")) == expected
    assert len(reads) < 10  # Pointers and a few rows; the workers read the rest.
    assert planted(f"verify a.h5ad out {on_cluster}").status == 0


def test_a_cluster_gives_the_same_sparse_vector(planted, on_cluster):
    np.save("a.npy", models.planted_subspace(3000, 5, 0.02).basis)
    expected = essence(planted("sparse-vector a.npy --json"))
    assert essence(planted(f"sparse-vector a.npy --json -o out {on_cluster}")) == expected
    assert planted(f"verify a.npy out {on_cluster}").status == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that depends on the process")
def test_a_file_that_workers_cannot_read_is_refused(planted, on_cluster):
    np.save("only-here.npy", matrix())
    assert "cannot see" in planted(f"blocks /proc/self/cwd/only-here.npy {on_cluster}").error
    np.savetxt("a.csv", matrix())
    assert "Only .npy" in planted(f"blocks a.csv {on_cluster}").error


@pytest.mark.parametrize("listens", [False, True])
def test_an_unreachable_scheduler_is_an_error(planted, monkeypatch, listens):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert "cannot reach" in planted(f"blocks unread.npy --scheduler {address}").error


def test_a_scheduler_without_workers_is_an_error(planted):
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty:
        line = f"blocks unread.npy --scheduler {empty.scheduler_address}"
        assert "no workers" in planted(line).error


def test_a_missing_extra_is_named(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "`dask` extra" in planted("blocks unread.npy --scheduler unused").error


def corrupted():
    values = models.planted_corruption((40, 30), 2, 0.05).matrix
    values[5, 6] = np.nan
    return values


ON_DEVICE = {
    f"blocks a.npy {SEARCH}": matrix,
    f"blocks a.npy {SEARCH} {SMALL}": matrix,
    "topics a.txt -k 2 --theta 0.2": matrix,
    "sparse-vector a.npy": lambda: np.float32(models.planted_subspace(200, 4, 0.05).basis),
    "sparse-basis a.npy": lambda: models.planted_subspace(200, 3, n_sparse=3).basis,
    "robust-pca a.npy": corrupted,
}


@pytest.mark.parametrize("line", ON_DEVICE)
def test_without_a_gpu_nothing_is_read(planted, monkeypatch, line):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert "`gpu` extra" in planted(f"{line} --device cuda").error


@pytest.mark.parametrize("line", ON_DEVICE)
def test_a_device_gives_the_hosts_result(planted, monkeypatch, line):
    np.save("a.npy", ON_DEVICE[line]())
    Path("a.txt").write_text("cat dog fur\n" * 4 + "tax law fee\n" * 3)
    sent = []

    def to_cuda(values):
        sent.append(sp.csr_array(canonical(values)).toarray())
        return strict.asarray(sent[-1], device=strict.Device("device1"))

    monkeypatch.setattr(device, "require_cuda", lambda: None)
    monkeypatch.setattr(device, "to_cuda", to_cuda)
    expected = essence(planted(f"{line} --json"))
    assert (essence(planted(f"{line} --json -o out --device cuda")), len(sent)) == (expected, 1)
    if expected[0] == "proved":
        assert planted(f"verify {line.split()[1]} out").status == 0
