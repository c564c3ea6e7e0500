"""Speed and memory of the block functions, beside their peers in the same run."""

import tracemalloc
from functools import partial

import cvxpy as cp
import numpy as np
import splitting_peer
from blocks_common import Data, masks, nmf, prepared, proved, recoveries
from harness import chosen, duration, header, main, ratio, row, timed

import planted
from planted.estimators import BlockNMF
from planted.models import planted_blocks


def warmed(function, A, *arguments, repeats=1, **options):
    """`timed`, after a call on a corner of the matrix has loaded the kernels."""
    function(A[:400, :400], *arguments, **options)
    return timed(function, A, *arguments, repeats=repeats, **options)


def peak_bytes(function, *arguments, **options):
    tracemalloc.start()
    function(*arguments, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def convex_peers(options):
    header("One block at a given θ", "Ours", "Status", "Peer", "Ratio")
    for name, A, theta in (
        ("`frey`, θ = 0.002", Data(options).prepared("frey"), 0.002),
        ("40 × 40 in 1000 × 1000", planted_blocks((1000, 1000), (40, 40)).matrix, 1 / 40),
    ):
        ours, block = warmed(planted.find_block, A, theta=theta, repeats=21)
        tuned = splitting_peer.tune(A, theta)
        theirs, (objective, steps) = timed(splitting_peer.solve, A, theta, *tuned)
        assert abs(objective / block.objective - 1) < 2e-6
        peer = f"Splitting with full SVDs, {steps} steps, {duration(theirs)}"
        row(name, duration(ours), f"`{block.status}`", peer, ratio(theirs, ours))

    A, theta = planted_blocks((120, 120), (15, 15)).matrix, 1 / 15
    X = cp.Variable(A.shape)
    objective = cp.Minimize(cp.normNuc(X) + theta * cp.sum(cp.abs(X)))
    theirs, _ = timed(cp.Problem(objective, [cp.sum(cp.multiply(A, X)) >= 1]).solve, solver=cp.SCS)
    ours, block = warmed(planted.find_block, A, theta=theta, repeats=101)
    peer = f"CVXPY with SCS, {duration(theirs)}"
    row("15 × 15 in 120 × 120", duration(ours), f"`{block.status}`", peer, ratio(theirs, ours))


def twenty(options):
    """Both sides start from the raw data."""
    header("20 blocks", "NMF", "No proofs", "Ratio", "With proofs", "Over NMF's time", "`proved`")
    for name in chosen(options, ("frey", "bbc", "newsgroups", "pbmc", "r8", "stackoverflow")):
        A, weighting = Data(options).raw(name), Data(options).weighting(name)
        repeats = 3 if name in ("frey", "bbc") else 1
        theirs, _ = timed(lambda A=A, name=name: nmf(prepared(A, name), 20), repeats=repeats)
        find = partial(planted.find_blocks, n_blocks=20, weighting=weighting)
        search, _ = warmed(find, A, prove=False, repeats=3)
        proving, blocks = warmed(find, A, repeats=repeats)
        row(
            f"`{name}`", duration(theirs), duration(search), ratio(theirs, search),
            duration(proving), f"{proving / theirs:.1f}", proved(blocks),
        )  # fmt: skip


def fixed_theta(options):
    A = Data(options).prepared("bbc")
    theirs, _ = timed(nmf, A, 20, repeats=3)
    header("Ten blocks of `bbc`", "With proofs", "Over NMF's time", "Peak memory", "A dense copy")
    for theta in (0.003, 0.01):
        ours, _ = warmed(planted.find_blocks, A, 10, theta=theta)
        sizes = peak_bytes(planted.find_blocks, A, 10, theta=theta), np.prod(A.shape) * 8
        megabytes = (f"{size / 1e6:.0f} MB" for size in sizes)
        row(f"θ = {theta}", duration(ours), f"{ours / theirs:.1f}", *megabytes)


def stopping(options):
    header("Stopping by itself", "Blocks", "Time, without proofs", "Over the search alone")
    for name in chosen(options, ("frey", "bbc", "pbmc", "swimmer", "planted")):
        if name == "planted":
            label, A = "40 × 40 in 1000 × 1000", planted_blocks((1000, 1000), (40, 40)).matrix
        else:
            label, A = f"`{name}`", Data(options).raw(name)
        find = partial(planted.find_blocks, weighting=Data(options).weighting(name), prove=False)
        automatic, blocks = warmed(find, A, repeats=3)
        given, _ = timed(find, A, len(blocks), repeats=3)
        row(label, len(blocks), duration(automatic), f"{automatic / given:.1f}")


def factorisation(options):
    data = Data(options)
    header("As many factors as classes", "`BlockNMF`", "NMF", "Ratio", "Error, against NMF's")
    for name in chosen(options, ("golub", "bbc", "newsgroups", "pbmc")):
        A, rank = data.prepared(name), len(set(data.labels(name)))
        repeats = 9 if name in ("golub", "bbc") else 1
        theirs, peer = timed(nmf, A, rank, repeats=repeats)
        ours, model = warmed(BlockNMF(rank).fit, A, repeats=repeats)
        error = model.reconstruction_err_ / peer.reconstruction_err_ - 1
        row(f"`{name}`", duration(ours), duration(theirs), ratio(theirs, ours), f"{error:+.2%}")


def large(options):
    names = "Nonzeros", "NMF", "No proofs", "Ratio", "With proofs", "Exact", "`proved`"
    header(*names, "Peak memory, over the matrix's")
    for nonzeros in map(float, chosen(options, ("2e6", "2e7", "1e8"))):
        # The same densities at every size: each side grows as the square root of the nonzeros.
        scale = (nonzeros / 2e7) ** 0.5
        shape, block = (
            np.rint(scale * np.array(sides)).astype(int) for sides in ((2e5, 5e4), (1000, 250))
        )
        A, rows, cols = planted_blocks(shape, block, 10, noise="poisson", noise_level=0.00184)
        size = A.data.nbytes + A.indices.nbytes + A.indptr.nbytes
        theirs, _ = timed(nmf, A, 10)
        search, _ = warmed(planted.find_blocks, A, 10, prove=False)
        tracemalloc.start()
        ours, blocks = timed(planted.find_blocks, A, 10)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        row(
            f"{A.nnz:.0e}", duration(theirs), duration(search), ratio(theirs, search),
            duration(ours), (recoveries(masks(blocks), rows, cols) == 1).sum(), proved(blocks),
            f"{peak / size:.1f}",
        )  # fmt: skip


if __name__ == "__main__":
    main(__doc__, [convex_peers, twenty, fixed_theta, stopping, factorisation, large])
