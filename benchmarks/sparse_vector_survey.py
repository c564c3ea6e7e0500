"""Every function and estimator for sparse vectors, beside the fastest peer that does its job.

The peers need `pip install python-picard`.
"""

import warnings
from contextlib import nullcontext
from functools import partial

import harness
import numpy as np
import scipy.sparse as sp
from picard import Picard
from sklearn.decomposition import PCA, DictionaryLearning, FastICA, SparsePCA
from threadpoolctl import ThreadpoolController

import planted
from planted.estimators import ExactDictionary, SparseRotationPCA
from planted.models import planted_subspace

SEED = 4711
# These peers are up to four times faster on one thread than on two.
ONE_THREAD = partial(ThreadpoolController().limit, limits=1)


def basis(n, d, density=0.12, dtype=float, **options):
    return planted_subspace(n, d, density, orthonormal=False, rng=SEED, **options).basis.astype(
        dtype
    )


def codes(n, d, density=0.25, **options):
    return basis(n, d, density, n_sparse=d, **options)


def sparse_rows(n, d):
    rng = np.random.default_rng(SEED)
    columns = (sp.random_array((n, k), density=p, rng=rng) for k, p in ((1, 0.002), (d - 1, 0.05)))
    mixing = sp.eye_array(d) + 0.5 * sp.eye_array(d, k=-1)
    return (sp.hstack(list(columns)) @ mixing).tocsr()


def samples(n, features, k, noise):
    """Samples whose k leading components have disjoint supports."""
    rng = np.random.default_rng(SEED)
    loadings = np.arange(features) % (2 * k) == np.arange(k)[:, None]
    return rng.standard_normal((n, k)) @ loadings + noise * rng.standard_normal((n, features))


def dense(data):
    return data.toarray() if sp.issparse(data) else data


def fastica(data):
    """With its faster way to whiten."""
    with ONE_THREAD():
        return FastICA(whiten_solver="eigh", random_state=0).fit_transform(dense(data))


def picard(data):
    with ONE_THREAD():
        return Picard(random_state=0).fit_transform(dense(data))


def pca_and_fastica(data, k):
    """Only a tall matrix's PCA gains from threads."""
    with ONE_THREAD() if data.size < 5e6 else nullcontext():
        return fastica(PCA(k, random_state=0).fit(data).components_.T)


def one_pass(data):
    return data.T @ data


FASTICA = {"FastICA": fastica}
ICA = FASTICA | {"Picard": picard}
GRAM = {"one Gram matrix": one_pass}


def vector(peers=FASTICA):
    return "`sparsest_vector`", planted.sparsest_vector, True, peers


def detect():
    return "`detect_sparse_vector`", planted.detect_sparse_vector, True, GRAM


def whole_basis(peers=ICA):
    return "`sparse_basis`", planted.sparse_basis, False, peers


def dictionary(peers=ICA):
    return "`ExactDictionary`", ExactDictionary().fit_transform, False, peers


def rotation(k, sparse_pca=True):
    peers = {"PCA and FastICA": partial(pca_and_fastica, k=k)}
    if sparse_pca:
        peers["SparsePCA"] = SparsePCA(k, random_state=0).fit
    return f"`SparseRotationPCA({k})`", SparseRotationPCA(k).fit, False, peers


LEARNING = {"DictionaryLearning": DictionaryLearning(5, random_state=0).fit_transform}

# Each case's call, what is special about its input, and the input.
CASES = {
    "vector-tiny": (vector(ICA), "", partial(basis, 150, 5)),
    "vector": (vector(), "", partial(basis, 3000, 70)),
    "vector-tall": (vector(), "", partial(basis, 30_000, 70)),
    "vector-wide": (vector(), "", partial(basis, 1500, 350)),
    "vector-float32": (vector(), "float32", partial(basis, 3000, 70, dtype=np.float32)),
    "vector-sparse": (vector(), "sparse", partial(sparse_rows, 30_000, 40)),
    "vector-noisy": (vector(), "noisy", partial(basis, 3000, 70, noise=0.03)),
    "vector-null-tiny": (vector(ICA), "no structure", partial(basis, 150, 5, n_sparse=0)),
    "vector-null": (vector(), "no structure", partial(basis, 3000, 70, n_sparse=0)),
    "vector-null-tall": (vector(), "no structure", partial(basis, 30_000, 40, n_sparse=0)),
    "detect-tiny": (detect(), "no structure", partial(basis, 150, 5, n_sparse=0)),
    "detect": (detect(), "", partial(basis, 3000, 70)),
    "detect-null": (detect(), "no structure", partial(basis, 3000, 70, n_sparse=0)),
    "basis-tiny": (whole_basis(), "", partial(codes, 150, 5)),
    "basis": (whole_basis(), "", partial(codes, 6000, 50)),
    "basis-tall": (whole_basis(), "", partial(codes, 60_000, 50)),
    "basis-wide": (whole_basis(), "", partial(codes, 6000, 160)),
    "basis-float32": (whole_basis(), "float32", partial(codes, 6000, 50, dtype=np.float32)),
    "basis-noisy": (whole_basis(), "noisy", partial(codes, 6000, 50, noise=0.05)),
    "basis-null": (whole_basis(FASTICA), "no structure", partial(basis, 6000, 50, n_sparse=0)),
    "dictionary-tiny": (dictionary(ICA | LEARNING), "", partial(codes, 150, 5)),
    "dictionary": (dictionary(), "", partial(codes, 6000, 50)),
    "dictionary-tall": (dictionary(), "", partial(codes, 60_000, 50)),
    "rotation-tiny": (rotation(3), "noisy", partial(samples, 100, 30, 3, 0.1)),
    "rotation": (rotation(8), "noisy", partial(samples, 2000, 320, 8, 0.1)),
    "rotation-exact": (rotation(8, False), "", partial(samples, 2000, 320, 8, 0)),
    "rotation-tall": (rotation(8, False), "noisy", partial(samples, 20_000, 320, 8, 0.1)),
    "rotation-wide": (rotation(8, False), "noisy", partial(samples, 500, 6400, 8, 0.1)),
}


def survey(options):
    warnings.filterwarnings("ignore", message=".*converge")
    harness.header("Call", "Input", "Ours", "With proof", "Fastest peer", "Peer's time", "Ratio")
    for name in harness.chosen(options, CASES):
        (label, call, proves, peers), note, make = CASES[name]
        data = make()
        ours = harness.warm(call, data, **{"prove": False} if proves else {})[0]
        proved = harness.duration(harness.warm(call, data)[0]) if proves else ""
        seconds, peer = min((harness.warm(run, data)[0], peer) for peer, run in peers.items())
        shape = "{:,} × {:,}".format(*data.shape)
        harness.row(
            label,
            f"{shape}, {note}" if note else shape,
            harness.duration(ours),
            proved,
            peer,
            harness.duration(seconds),
            "" if peers is GRAM else harness.ratio(seconds, ours),
        )


if __name__ == "__main__":
    harness.main(__doc__, [survey])
