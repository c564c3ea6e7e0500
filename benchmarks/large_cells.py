"""The default call on many cells, from raw counts to labels, beside scanpy from counts to Leiden.

Each cell is two cells of one type in `pbmc`, added, with each count kept with probability ½.
"""

import os
import resource
import signal
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import anndata
import h5py
import numpy as np
import scipy.sparse as sp
from blocks_common import Data
from harness import chosen, duration, header, main, ratio, row, timed
from sklearn.metrics import adjusted_mutual_info_score as agreement

import planted

BATCH = 10_000


def batches(options, count, rare=None):
    """Counts and types, a batch at a time. The type numbered `rare` has 1% of the cells."""
    data, rng = Data(options), np.random.default_rng(0)
    source, types = sp.csr_array(data.raw("pbmc")), np.unique(data.labels("pbmc"), False, True)[1]
    shares = np.bincount(types) / types.size
    if rare is not None:
        shares *= 0.99 / (1 - shares[rare])
        shares[rare] = 0.01
    order, sizes = np.argsort(types, kind="stable"), np.bincount(types)
    for first in range(0, count, BATCH):
        drawn = rng.choice(sizes.size, min(BATCH, count - first), p=shares)
        pairs = order[(np.cumsum(sizes) - sizes)[drawn] + rng.integers(sizes[[drawn, drawn]])]
        counts = source[pairs[0]] + source[pairs[1]]
        counts.data = rng.binomial(counts.data.astype(np.int64), 0.5).astype(np.float32)
        counts.eliminate_zeros()
        yield counts, drawn


def cells(options, count, rare=None):
    counts, types = zip(*batches(options, count, rare), strict=True)
    return sp.vstack(counts, format="csr"), np.concatenate(types)


def labelled(counts, prove=False, progress=None):
    blocks = planted.find_blocks(counts, weighting="counts", prove=prove, progress=progress)
    return blocks, blocks.labels()


class Watch:
    """Notes when progress is reported, and shows each block, since a run takes minutes."""

    def __init__(self):
        self.times, self.passes = [time.perf_counter()], 0

    def __call__(self, progress):
        self.times.append(time.perf_counter())
        if progress.stage == "passes":
            self.passes = progress.done + 1
        elif progress.stage == "blocks":
            block, seconds = progress.result, duration(self.times[-1] - self.times[0])
            print(
                f"block {progress.done}: {block.rows.size:,} × {block.cols.size}, {block.status}, "
                f"after {seconds} and {self.passes} passes",
                file=sys.stderr,
            )


def leiden(counts):
    """The steps of scanpy's clustering tutorial."""
    import scanpy as sc

    adata = anndata.AnnData(sp.csr_matrix(counts, copy=True))
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.highly_variable_genes(adata, n_top_genes=2000)
    sc.pp.pca(adata)
    sc.pp.neighbors(adata)
    sc.tl.leiden(adata, flavor="igraph", n_iterations=2)
    return adata.obs["leiden"].to_numpy()


def in_memory(options):
    header(
        "Cells", "scanpy", "No proofs", "Ratio", "With proofs", "Ratio", "AMI", "scanpy's AMI",
        "Peak memory without proofs, over the matrix's",
    )  # fmt: skip
    for count in map(int, chosen(options, ("100000",))):
        counts, types = cells(options, count)
        leiden(counts[:10_000]), labelled(counts[:30_000], True)  # Both compile on first use.
        theirs, peer = timed(leiden, counts)
        search, (_, labels) = timed(labelled, counts)
        proving, _ = timed(labelled, counts, True)
        tracemalloc.start()
        labelled(counts)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(
            f"{count:,}", duration(theirs), duration(search), ratio(theirs, search),
            duration(proving), ratio(theirs, proving), f"{agreement(types, labels):.2f}",
            f"{agreement(types, peer):.2f}", f"{peak / (8 * counts.nnz):.1f}",
        )  # fmt: skip


def rare_type(options):
    header("The type that is 1% of 100,000 cells", "F1 of its best block", "F1 of its best label")
    names = np.unique(Data(options).labels("pbmc")).tolist()
    for name in chosen(options, names):
        counts, types = cells(options, 100_000, names.index(name))
        is_rare, (blocks, labels) = types == names.index(name), labelled(counts)
        scores = (
            max(2 * (is_rare & found).sum() / (is_rare.sum() + found.sum()) for found in sets)
            for sets in ([block.u != 0 for block in blocks], labels == np.unique(labels)[:, None])
        )
        row(name, *(f"{score:.2f}" for score in scores))


@contextmanager
def written(options, count):
    """An `.h5ad` file's path, and the types. A million cells take 6 GB, and a run 10 GB more."""
    with tempfile.TemporaryDirectory() as folder:
        path, types = Path(folder, "cells.h5ad"), []
        with h5py.File(path, "w") as file:
            for counts, drawn in batches(options, count):
                if types:
                    anndata.io.sparse_dataset(file["X"]).append(counts)
                else:
                    anndata.io.write_elem(file, "X", counts)
                types.append(drawn)
        yield path, np.concatenate(types)


def backed(options):
    """Run it alone, since the peak is the process's."""
    header(
        "Cells in a backed `.h5ad`", "With proofs", "Over the first", "Blocks", "Proved", "AMI",
        "Peak of the process", "Longest wait for progress",
    )  # fmt: skip
    # Compiles the kernels.
    labelled(planted.chunks_of(cells(options, 20_000)[0], memory=2**27), True)
    seconds = []
    for count in map(int, chosen(options, ("100000", "1000000"))):
        with written(options, count) as (path, types), h5py.File(path) as file:
            blocks, labels = labelled(anndata.io.sparse_dataset(file["X"]), True, watch := Watch())
            times = [*watch.times, time.perf_counter()]
        seconds.append(times[-1] - times[0])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        row(
            f"{count:,}", duration(seconds[-1]), f"{seconds[-1] / seconds[0]:.1f}×", len(blocks),
            sum(block.status == "proved" for block in blocks), f"{agreement(types, labels):.2f}",
            f"{peak:.1f} GB", duration(np.diff(times).max()),
        )  # fmt: skip


def on_cluster(options):
    """Two workers with 8 GB each read the file. One is killed as the third block is found."""
    from distributed import Client, LocalCluster

    def outline(blocks):
        return [(block.rows.tolist(), block.cols.tolist(), block.status) for block in blocks]

    def kill_a_worker(progress):
        watch(progress)
        if (progress.stage, progress.done) == ("proofs", 2):
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[-1], signal.SIGKILL)

    def processor_seconds():
        return np.array([time.process_time(), sum(client.run(time.process_time).values())])

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": "8GB"}
    [count] = map(int, options.only or ["200000"])
    with (
        written(options, count) as (path, types),
        h5py.File(path) as file,
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as workers,
        Client(workers) as client,
    ):
        killed, lazy = [], anndata.experimental.read_elem_lazy(file["X"], (8192, None))
        before = processor_seconds()
        unbroken, (expected, labels) = timed(labelled, lazy, True, Watch())
        caller, working = processor_seconds() - before
        header("Cells on Dask", "With proofs", "Blocks", "AMI", "Workers killed", "Same result")
        row(
            f"{count:,}",
            duration(unbroken),
            len(expected),
            f"{agreement(types, labels):.2f}",
            0,
            "",
        )
        watch = Watch()
        seconds, (blocks, again) = timed(labelled, lazy, True, kill_a_worker)
    same = "yes" if outline(blocks) == outline(expected) and (again == labels).all() else "**no**"
    row(
        f"{count:,}",
        duration(seconds),
        len(blocks),
        f"{agreement(types, again):.2f}",
        len(killed),
        same,
    )
    print(
        f"\nThe workers computed for {duration(working)}, and the caller for {duration(caller)}.\n"
    )
    header("**Projection** to 100 workers", "Workers' time", "Caller's time, at most")
    for total in (10**6, 10**7):
        scale = total / count / 60
        row(f"{total:,} cells", f"{working * scale / 100:.2g} min", f"{caller * scale:.2g} min")


if __name__ == "__main__":
    main(__doc__, [in_memory, rare_type, backed, on_cluster])
