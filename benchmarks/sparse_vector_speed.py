"""Times `sparsest_vector` and `sparse_basis` beside their peers, in one run.

python benchmarks/sparse_vector_speed.py [tall ica proof basis dictionary] [--other-sizes]
"""

import argparse
import time
import tracemalloc
import warnings

import numpy as np
from sklearn.decomposition import DictionaryLearning, FastICA

import planted
from planted.models import planted_subspace


def timed(call, repeats=1):
    """The result, and the median of the seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return result, float(np.median(seconds))


def ours(model):
    def call():
        return planted.sparsest_vector(model.basis, prove=False)

    call()
    result, seconds = timed(call, 7)
    assert result.exact
    assert np.array_equal(result.support, model.support)
    return call, seconds


def report(label, peer_name, peer_seconds, seconds, note):
    print(
        f"{label}: planted {seconds:.3g} s, {peer_name} {peer_seconds:.3g} s, "
        f"{peer_seconds / seconds:.3g}x; {note}",
        flush=True,
    )


def worst_error(found, truth):
    """The largest distance from a true unit column to the nearest found one."""
    found = found / np.maximum(np.linalg.norm(found, axis=0), 1e-300)
    overlaps = truth.T @ found
    places = np.abs(overlaps).argmax(axis=1)
    signs = np.sign(overlaps[np.arange(places.size), places])
    return np.linalg.norm(found[:, places] * signs - truth, axis=0).max()


def tall(n, d):
    model = planted_subspace(n, d, 0.1, orthonormal=False)

    def algorithm_4_3():
        q = np.linalg.qr(model.basis)[0]
        weights = np.einsum("ij,ij->i", q, q) - d / n
        return q @ np.linalg.eigh((q.T * weights) @ q)[1][:, -1]

    call, seconds = ours(model)
    tracemalloc.start()
    call()
    share = tracemalloc.get_traced_memory()[1] / model.basis.nbytes
    tracemalloc.stop()
    note = f"extra memory {share:.1%} of the input"
    report(f"{n} x {d}", "QR, Gram and eigh", timed(algorithm_4_3)[1], seconds, note)


def ica(n, d):
    for seed in range(3):
        model = planted_subspace(n, d, 0.1, rng=seed)
        sources, peer = timed(lambda m=model: FastICA(random_state=0).fit_transform(m.basis))
        note = f"FastICA's error {worst_error(sources, model.vectors):.1e}"
        report(f"{n} x {d}", "FastICA", peer, ours(model)[1], note)


def proof(*cases):
    for n, d, density in cases:
        basis = planted_subspace(n, d, density, orthonormal=False).basis
        without = timed(lambda b=basis: planted.sparsest_vector(b, prove=False))[1]
        result, seconds = timed(lambda b=basis: planted.sparsest_vector(b))
        verdict, check = timed(lambda b=basis, r=result: planted.verify(b, r.certificate))
        assert verdict.ok
        print(
            f"{n} x {d}, density {density}: {result.status}, bound {result.lower_bound} of "
            f"{result.support.size}; search {without:.2g} s, with proof {seconds:.2g} s, "
            f"verify {check:.2g} s",
            flush=True,
        )


def against(peer, n, d, seeds):
    for seed in range(seeds):
        model = planted_subspace(n, d, 0.3, n_sparse=d, orthonormal=False, rng=seed)
        result, seconds = timed(lambda m=model: planted.sparse_basis(m.basis), 3)
        assert result.exact
        codes, peer_seconds = timed(lambda m=model: peer.fit_transform(m.basis))
        errors = (worst_error(found, model.vectors) for found in (result.vectors, codes))
        note = "errors {:.1e} and {:.1e}".format(*errors)
        report(f"{n} x {d}", type(peer).__name__, peer_seconds, seconds, note)


def basis(n, d):
    against(FastICA(random_state=0), n, d, seeds=3)


def dictionary(n, d):
    against(DictionaryLearning(d, random_state=0), n, d, seeds=1)


# Each benchmark's arguments: the stated sizes, and sizes that nothing was tuned on.
BENCHMARKS = {
    tall: ((10**6, 100), (300_000, 160)),
    ica: ((10_000, 100), (30_000, 60)),
    proof: (
        ((2000, 100, 0.05), (2000, 50, 0.1), (2000, 20, 0.2), (2000, 300, 0.1), (10**6, 100, 0.1)),
        ((5000, 80, 0.05), (20_000, 600, 0.01), (300_000, 12, 0.15)),
    ),
    basis: ((20_000, 100), (30_000, 160)),
    dictionary: ((2000, 25), (1500, 15)),
}


def main():
    names = [benchmark.__name__ for benchmark in BENCHMARKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=names)
    parser.add_argument("--other-sizes", action="store_true")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*converge")
    planted.sparsest_vector(planted_subspace(100, 4).basis)
    for benchmark, sizes in BENCHMARKS.items():
        if benchmark.__name__ in options.names:
            benchmark(*sizes[options.other_sizes])


if __name__ == "__main__":
    main()
