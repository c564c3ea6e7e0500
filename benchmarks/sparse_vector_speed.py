"""Times `sparsest_vector` and `sparse_basis` beside their peers, and the default proof."""

import tracemalloc
import warnings

import harness
import numpy as np
from sklearn.decomposition import DictionaryLearning, FastICA
from threadpoolctl import threadpool_limits

import planted
from planted.models import planted_subspace


def algorithm_4_3(basis):
    q = np.linalg.qr(basis)[0]
    weights = np.einsum("ij,ij->i", q, q) - q.shape[1] / len(q)
    return q @ np.linalg.eigh((q.T * weights) @ q)[1][:, -1:]


def fastica(basis):
    """It is faster on one thread."""
    with threadpool_limits(1):
        return FastICA(random_state=0).fit_transform(basis)


def dictionary_learning(basis):
    return DictionaryLearning(basis.shape[1], random_state=0).fit_transform(basis)


def vector(basis):
    return planted.sparsest_vector(basis, prove=False).vector[:, None]


def whole_basis(basis):
    return planted.sparse_basis(basis).vectors


def worst_error(found, truth):
    """The largest distance from a true unit column to the nearest found one."""
    found = found / np.maximum(np.linalg.norm(found, axis=0), 1e-300)
    overlaps = truth.T @ found
    places = np.abs(overlaps).argmax(axis=1)
    signs = np.sign(overlaps[np.arange(places.size), places])
    return np.linalg.norm(found[:, places] * signs - truth, axis=0).max()


def extra_memory(call, basis):
    tracemalloc.start()
    call(basis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / basis.nbytes


RACES = {
    "tall": (vector, 10**6, 100, 0.1, "QR, Gram and `eigh`", algorithm_4_3),
    "ica": (vector, 10_000, 100, 0.1, "FastICA", fastica),
    "basis": (whole_basis, 20_000, 100, 0.3, "FastICA", fastica),
    "dictionary": (whole_basis, 2000, 25, 0.3, "DictionaryLearning", dictionary_learning),
}
PROOFS = {
    "sparse": (2000, 100, 0.05),
    "usual": (2000, 50, 0.1),
    "dense": (2000, 20, 0.2),
    "wide": (2000, 300, 0.1),
    "tall": (10**6, 100, 0.1),
}


def peers(options):
    warnings.filterwarnings("ignore", message=".*converge")
    harness.header(
        "Task", "Peer", "Ours", "Peer's", "Ratio", "Errors, ours and peer's", "Our extra memory"
    )
    for name in harness.chosen(options, RACES):
        call, n, d, density, label, peer = RACES[name]
        n_sparse = 1 if call is vector else d
        basis, truth = planted_subspace(n, d, density, n_sparse=n_sparse, orthonormal=name == "ica")
        call(basis)
        seconds, found = harness.timed(call, basis, repeats=7)
        peer_seconds, estimate = harness.warm(peer, basis)
        harness.row(
            f"Sparse {'vector' if call is vector else 'basis'}, {n:,} × {d}, density {density}",
            label,
            harness.duration(seconds),
            harness.duration(peer_seconds),
            harness.ratio(peer_seconds, seconds),
            f"{worst_error(found, truth):.0e} and {worst_error(estimate, truth):.2g}",
            f"{extra_memory(call, basis):.0%} of the input",
        )


def proofs(options):
    harness.header("Basis, density", "Status", "Bound", "Search", "With the proof", "`verify`")
    for name in harness.chosen(options, PROOFS):
        n, d, density = PROOFS[name]
        basis = planted_subspace(n, d, density, orthonormal=False).basis
        search = harness.warm(vector, basis)[0]
        seconds, result = harness.warm(planted.sparsest_vector, basis)
        check, verdict = harness.warm(planted.verify, basis, result.certificate)
        assert verdict.ok
        harness.row(
            f"{n:,} × {d}, {density}",
            f"`{result.status}`",
            f"{result.lower_bound:,} of {result.support.size:,}",
            *map(harness.duration, (search, seconds, check)),
        )


if __name__ == "__main__":
    harness.main(__doc__, [peers, proofs])
