"""Small data and an accepted certificate, for every problem and most of their variants."""

from functools import cache

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from check.forgery import THETA, proved_run, two_blocks

import planted
from planted import models


def _weighted(weighting):
    counts = sp.csr_array(np.ceil(10 * two_blocks()))
    return counts, planted.find_blocks(counts, 2, theta=THETA, weighting=weighting).certificate


def _above(model, weighting=None, batch=None):
    """A default run's certificate. Its data has an empty row, and over a level, outliers too."""
    rng = np.random.default_rng(0)
    data = rng.uniform(1, 2, (17, 14))
    data[:4, :4] += 9
    data[5:9, 5:9] += 6
    if model == "level":
        data[5:9, 5:9] -= 12
        data[12, 11], data[:, 13] = 500, rng.choice([-30, 30], 17)
    elif not weighting:
        data += 30 * np.outer(rng.uniform(1, 3, 17), rng.uniform(1, 3, 14))
    data[14] = 0
    data = np.ceil(3 * data) if weighting else data
    certificate = planted.find_blocks(data, 2, weighting=weighting, batch=batch).certificate
    assert (certificate.claim["background"], len(certificate.claim["blocks"])) == (model, 2)
    return data, certificate


def _solved(solve, *data, **options):
    return data if len(data) > 1 else data[0], solve(*data, **options).certificate


def _clusters(**model):
    graph = models.planted_clusters(18, 2, **model).adjacency
    return graph, planted.find_clusters(graph, 2).certificate


def _with_fill_value():
    A, b, _ = models.planted_signal((20, 40), 2)
    b[3] = 9.96921e36
    return _solved(planted.basis_pursuit, A, b)


_MAKERS = {
    "blocks": proved_run,
    "blocks, signed and sparse": lambda: proved_run(True, sp.csr_array),
    "blocks, tfidf": lambda: _weighted("tfidf"),
    "blocks, counts": lambda: _weighted("counts"),
    "blocks, zscore": lambda: _weighted("zscore"),
    "blocks, level": lambda: _above("level"),
    "blocks, proportional": lambda: _above("proportional"),
    "blocks, tfidf above a background": lambda: _above("additive", "tfidf"),
    "blocks, counts in batches": lambda: _above("additive", "counts", np.arange(17) % 2),
    "blocks, logged": lambda: _above("additive", "logged"),
    "subspace": lambda: _solved(planted.sparsest_vector, models.planted_subspace(80, 3).basis),
    "subspace, detection": lambda: _solved(
        planted.detect_sparse_vector, models.planted_subspace(80, 3).basis
    ),
    "subspace, null space": lambda: _solved(
        planted.sparsest_vector,
        scipy.linalg.null_space(models.planted_subspace(40, 2).basis.T).T,
        null_space=True,
    ),
    "pursuit, nothing": lambda: _solved(
        planted.basis_pursuit, *models.planted_signal((20, 40), 2)[:2], noise=100.0
    ),
    "pursuit": lambda: _solved(planted.basis_pursuit, *models.planted_signal((20, 40), 2)[:2]),
    "pursuit, noisy": lambda: _solved(
        planted.basis_pursuit, *models.planted_signal((20, 40), 2, noise=0.01)[:2], noise=0.01
    ),
    "pursuit, intercept": lambda: _solved(
        planted.basis_pursuit, *models.planted_signal((20, 40), 2, noise=0.01)[:2], intercept=True
    ),
    "pursuit, fill value": _with_fill_value,
    "completion, offsets": lambda: _solved(
        planted.complete_matrix,
        models.planted_completion((14, 14), 1, 5, noise=0.01).matrix,
        noise=0.01,
        offsets=True,
    ),
    "completion": lambda: _solved(
        planted.complete_matrix, models.planted_completion((20, 20), 1, 7).matrix
    ),
    "completion, noisy": lambda: _solved(
        planted.complete_matrix,
        models.planted_completion((20, 20), 1, 7, noise=0.01).matrix,
        noise=0.01,
    ),
    "low-rank": lambda: _solved(
        planted.recover_low_rank, *models.planted_measurements((6, 6), 1, 33)[:2]
    ),
    "robust-pca": lambda: _solved(
        planted.robust_pca, models.planted_corruption((30, 30), 1, 0.03).matrix
    ),
    "clique": lambda: _solved(planted.find_clique, models.planted_clique(30, 10).adjacency),
    "clique, hard": lambda: _solved(planted.find_clique, models.planted_clique(40, 2).adjacency),
    "biclique": lambda: _solved(
        planted.find_biclique, models.planted_biclique((20, 20), (8, 8)).adjacency
    ),
    "clusters": lambda: _clusters(p_in=0.95, p_out=0.05),
    "clusters, bounded": lambda: _clusters(p_in=0.5, p_out=0.5),
    "tensor-pca": lambda: _solved(planted.tensor_pca, models.planted_spike(5, 30).tensor),
}
NAMES = list(_MAKERS)


@cache
def example(name):
    """The data as `verify` takes it, and its certificate. Neither may be written to."""
    data, certificate = _MAKERS[name]()
    assert certificate.problem == name.partition(",")[0]
    return data, certificate
