"""Passes, bytes and memory on a Dask cluster of two workers on this machine.

The chunks are files in a temporary folder, which needs 5 GB. Reads are counted where the files
are opened. Passes are those that a search for blocks reports: over the files, or over any copy or
part that the workers hold. Bytes are counted on the loopback interface, so other programs should
be quiet. Linux only.
"""

import re
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import scipy.sparse as sp
from distributed import Client, LocalCluster
from harness import chosen, duration, header, main, row, timed

import planted

WORKER_MEMORY = 500_000_000
CHUNK_ROWS = 1024
COLUMNS = ("Matrix", "Call", "Exact", "Status", "Reads", "Passes", "Sent", "Largest worker")


class Stored:
    """A matrix in files, as a Dask array that notes every read."""

    def __init__(self, folder, rows, make_chunk, step=CHUNK_ROWS):
        self.log, self.bytes, self.entries, parts = folder / "reads", 0, 0, []
        for start in range(0, rows, step):
            chunk = make_chunk(slice(start, min(start + step, rows)), np.random.default_rng(start))
            sparse, path = sp.issparse(chunk), folder / f"{start}.npz"
            arrays = (chunk.data, chunk.indices, chunk.indptr) if sparse else (chunk,)
            with path.open("wb") as file:
                for array in arrays:
                    np.save(file, array)
            self.bytes, self.entries = self.bytes + path.stat().st_size, self.entries + chunk.size
            later = dask.delayed(load)(path, self.log, chunk.shape, sparse)
            parts.append(da.from_delayed(later, chunk.shape, meta=chunk[:0, :0].copy()))
        self.array, self.count = da.concatenate(parts), len(parts)
        self.name = f"{rows:,} × {chunk.shape[1]:,}{', sparse' * sparse}, {size(self.bytes)}"

    def measure(self, client, function, *arguments, **options):
        """The result; and the reads, passes, bytes sent, largest worker's bytes, and seconds."""
        self.log.write_bytes(b"")
        passes = set()
        if function is planted.find_blocks:
            options["progress"] = lambda step: step.stage == "passes" and passes.add(step.done)
        workers, sent = set(client.nthreads()), loopback_bytes()
        seconds, result = timed(function, self.array, *arguments, **options)
        sent = loopback_bytes() - sent
        assert set(client.nthreads()) == workers, "a worker passed its limit and was restarted"
        peak = max(client.run(peak_bytes).values())
        return result, (self.log.stat().st_size / self.count, len(passes), sent, peak, seconds)


def load(path, log, shape, sparse):
    with log.open("ab") as file:
        file.write(b".")
    with path.open("rb") as file:
        if sparse:
            return sp.csr_array(tuple(np.load(file) for _ in range(3)), shape=shape)
        return np.load(file)


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def peak_bytes():
    """Not `ru_maxrss`, which a worker inherits from the process that starts it."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def size(count):
    if count >= 999.5e9:
        return f"{count / 1e12:.2g} TB"
    return f"{count / 1e9:.3g} GB" if count >= 999.5e6 else f"{count / 1e6:.3g} MB"


def report(stored, call, exact, result, figures):
    reads, passes, sent, peak, _ = figures
    cells = f"{reads:.3g}" if reads < 100 else round(reads), passes or "", size(sent), size(peak)
    row(stored.name, call, exact, f"`{result.status}`", *cells)


@contextmanager
def cluster(memory=WORKER_MEMORY):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "memory_limit": memory,
    }
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        Client(workers) as client,
    ):
        yield Path(folder), client


def ten_blocks(folder, shape, block, density=None):
    """Blocks of mean 1 in uniform noise; or of mean 3 in Poisson noise of this density."""
    rng = np.random.default_rng(0)
    u, v = (np.zeros((side, 10)) for side in shape)
    for factor, count in zip((u, v), block, strict=True):
        lines = rng.permutation(len(factor))[: 10 * count]
        factor[lines, np.arange(lines.size) % 10] = rng.uniform(0.8, 1.2, lines.size)

    def make_chunk(run, rng):
        sides = run.stop - run.start, shape[1]
        if density is None:
            return u[run] @ v.T + rng.random(sides)
        signal = sp.csr_array(3 * u[run]) @ sp.csr_array(v.T)
        signal.data = rng.poisson(signal.data) * 1.0
        count = rng.poisson(density * sides[0] * sides[1])
        places = tuple(rng.integers(side, size=count, dtype=np.int32) for side in sides)
        return (signal + sp.csr_array((np.ones(count), places), shape=sides)).sorted_indices()

    truth = {(*np.flatnonzero(a), -1, *np.flatnonzero(b)) for a, b in zip(u.T, v.T, strict=True)}

    def exact(blocks):
        return f"{len(truth & {(*b.rows, -1, *b.cols) for b in blocks})} of {len(blocks)}"

    # This puts the level midway between the means of the noise and of a block.
    theta = (1 if density else 2) / (block[0] * block[1]) ** 0.5
    return Stored(folder, shape[0], make_chunk), exact, theta


def tall_basis(folder, rows, width):
    rng = np.random.default_rng(0)
    vector = rng.standard_normal(rows) * (rng.random(rows) < 0.01)
    rotation = np.linalg.qr(rng.standard_normal((width, width)))[0]

    def make_chunk(run, rng):
        others = rng.standard_normal((run.stop - run.start, width - 1))
        return np.column_stack([vector[run], others]) @ rotation

    return Stored(folder, rows, make_chunk, 16 * CHUNK_ROWS), np.flatnonzero(vector)


def blocks_case(shape, block, calls, memory=WORKER_MEMORY):
    with cluster(memory) as (folder, client):
        stored, exact, theta = ten_blocks(folder, shape, block)
        options = {
            "10 blocks, θ given, no proofs": {"n_blocks": 10, "theta": theta, "prove": False},
            "1 block, θ given": {"n_blocks": 1, "theta": theta},
            "10 blocks, θ given": {"n_blocks": 10, "theta": theta},
            "No options": {},
        }
        for call in calls:
            blocks, figures = stored.measure(client, planted.find_blocks, **options[call])
            report(stored, call, exact(blocks), blocks, figures)


def vector_case(rows, width):
    with cluster() as (folder, client):
        stored, support = tall_basis(folder, rows, width)
        for call, prove in (("Sparse vector, no proof", False), ("Sparse vector", True)):
            found, figures = stored.measure(client, planted.sparsest_vector, prove=prove)
            exact = "yes" if np.array_equal(found.support, support) else "no"
            report(stored, call, exact, found, figures)


def dense(options):
    """The 4 GB matrices are four times the workers' combined limit."""
    calls = "10 blocks, θ given, no proofs", "1 block, θ given", "10 blocks, θ given", "No options"
    cases = {
        "blocks": partial(blocks_case, (250_000, 2000), (1000, 20), calls[:2]),
        "vector": partial(vector_case, 5_000_000, 100),
        "defaults": partial(blocks_case, (12_000, 1000), (400, 40), calls[::2] + calls[3:]),
        "kept": partial(blocks_case, (20_000, 1000), (400, 40), calls[3:], 1_500_000_000),
        "unkept": partial(blocks_case, (20_000, 1000), (400, 40), calls[3:]),
    }
    header(*COLUMNS)
    for name in chosen(options, cases):
        cases[name]()


def projection(_):
    """Scales what one sparse run measured. Vectors with an item per row dominate the bytes."""
    workers, nonzeros, link = 100, 1e11, 10e9 / 8
    header(*COLUMNS)
    with cluster() as (folder, client):
        stored, exact, theta = ten_blocks(folder, (50_000, 30_000), (500, 100), density=1 / 30)
        options = {"theta": theta, "prove": False}
        blocks, figures = stored.measure(client, planted.find_blocks, 10, **options)
        report(stored, "10 blocks, θ given, no proofs", exact(blocks), blocks, figures)
    (reads, _, sent, _, seconds), scale = figures, nonzeros / stored.entries
    working, sending = seconds * scale * 2 / workers, sent * scale / link
    print(f"\nThat run took {duration(seconds)}.\n")
    header("**Projection**", "Reads", "Read", "Sent", "Workers' time", "Time to send, at 10 Gb/s")
    row(
        f"{workers} such workers, 10¹¹ nonzeros in {stored.array.shape[0] * scale:.1e} rows",
        round(reads), size(reads * stored.bytes * scale), size(sent * scale),
        f"{working / 60:.0f} min", f"{sending / 60:.0f} min",
    )  # fmt: skip


if __name__ == "__main__":
    main(__doc__, [dense, projection])
