"""Speed and memory of the block functions, beside their peers in the same run.

python benchmarks/blocks_speed.py --data DIR [PART...]
"""

import tracemalloc

import cvxpy as cp
import numpy as np
import splitting_peer
from blocks_common import main, masks, nmf, proofs, recoveries, timed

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


def splitting(data, chosen):
    for name in chosen("frey", "planted"):
        if name == "frey":
            A, theta = data.prepared(name), 0.002
        else:
            A, theta = planted_blocks((1000, 1000), (40, 40)).matrix, 1 / 40
        ours, block = warmed(planted.find_block, A, theta=theta, repeats=21)
        theirs, (objective, steps) = timed(
            splitting_peer.solve, A, theta, *splitting_peer.tune(A, theta)
        )
        assert abs(objective / block.objective - 1) < 2e-6
        print(
            f"{name}: {ours * 1e3:.1f} ms, {block.status}; splitting {theirs:.2f} s in "
            f"{steps} steps; {theirs / ours:.0f}x"
        )


def scs(*_):
    A, theta = planted_blocks((120, 120), (15, 15)).matrix, 1 / 15
    X = cp.Variable(A.shape)
    objective = cp.Minimize(cp.normNuc(X) + theta * cp.sum(cp.abs(X)))
    theirs, _ = timed(cp.Problem(objective, [cp.sum(cp.multiply(A, X)) >= 1]).solve, solver=cp.SCS)
    ours, block = warmed(planted.find_block, A, theta=theta, repeats=101)
    print(
        f"120 x 120: {ours * 1e3:.2f} ms, {block.status}; SCS {theirs:.2f} s; {theirs / ours:.0f}x"
    )


def fixed_theta(data, _):
    A = data.prepared("bbc")
    theirs, _ = timed(nmf, A, 20, repeats=3)
    for theta in (0.003, 0.01):
        ours, blocks = warmed(planted.find_blocks, A, 10, theta=theta)
        peak = peak_bytes(planted.find_blocks, A, 10, theta=theta)
        print(
            f"bbc at {theta}: {ours:.2f} s, {ours / theirs:.1f}x NMF's {theirs:.2f} s; "
            f"peak {peak / 1e6:.0f} MB, dense copy {np.prod(A.shape) * 8 / 1e6:.0f} MB; "
            f"{proofs(blocks)}"
        )


def twenty(data, chosen):
    for name in chosen("frey", "bbc", "newsgroups", "pbmc"):
        A, repeats = data.prepared(name), 3 if name in ("frey", "bbc") else 1
        theirs, _ = timed(nmf, A, 20, repeats=repeats)
        search, _ = warmed(planted.find_blocks, A, 20, prove=False, repeats=3)
        proving, blocks = warmed(planted.find_blocks, A, 20, repeats=repeats)
        print(
            f"{name}: NMF {theirs:.2f} s; search {search:.2f} s, {theirs / search:.1f}x faster; "
            f"with proofs {proving:.1f} s, {proving / theirs:.1f}x NMF's time; {proofs(blocks)}"
        )


def stopping(data, chosen):
    for name in chosen("frey", "bbc", "pbmc", "swimmer", "biclusters-noisy", "planted"):
        A = (
            planted_blocks((1000, 1000), (40, 40)).matrix
            if name == "planted"
            else data.prepared(name)
        )
        automatic, blocks = warmed(planted.find_blocks, A, prove=False)
        given, _ = timed(planted.find_blocks, A, len(blocks), prove=False, repeats=3)
        print(
            f"{name}: {len(blocks)} blocks, {automatic:.2f} s, "
            f"{automatic / given:.1f}x the search alone"
        )


def factorisation(data, chosen):
    for name in chosen("golub", "bbc", "newsgroups", "pbmc"):
        A, rank = data.prepared(name), len(set(data.labels(name)))
        repeats = 9 if name in ("golub", "bbc") else 1
        theirs, peer = timed(nmf, A, rank, repeats=repeats)
        ours, model = warmed(BlockNMF(rank).fit, A, repeats=repeats)
        error = model.reconstruction_err_ / peer.reconstruction_err_ - 1
        print(
            f"{name}: {ours:.3f} s, NMF {theirs:.3f} s, {theirs / ours:.1f}x faster; error "
            f"{error:+.2%}"
        )


def large(_, chosen):
    for nonzeros in map(float, chosen("2e6", "2e7", "1e8")):
        # The same densities at every size: each side grows as the square root of the nonzeros.
        scale = (nonzeros / 2e7) ** 0.5
        shape, block = (
            np.rint(scale * np.array(sides)).astype(int) for sides in ((2e5, 5e4), (1000, 250))
        )
        A, rows, cols = planted_blocks(shape, block, 10, noise="poisson", noise_level=0.00184)
        size = A.data.nbytes + A.indices.nbytes + A.indptr.nbytes
        theirs, peer = timed(nmf, A, 10)
        search, _ = warmed(planted.find_blocks, A, 10, prove=False)
        tracemalloc.start()
        ours, blocks = timed(planted.find_blocks, A, 10)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{A.nnz:.1e} nonzeros: NMF {theirs:.1f} s in {peer.n_iter_} steps; search "
            f"{search:.1f} s; "
            f"with proofs {ours:.1f} s, peak {peak / size:.1f}x the matrix; "
            f"{(recoveries(masks(blocks), rows, cols) == 1).sum()} exact, {proofs(blocks)}"
        )


if __name__ == "__main__":
    main(__doc__, [splitting, scs, fixed_theta, twenty, stopping, factorisation, large])
