"""Matrices with no structure, of many kinds. Each takes a generator, and names its weighting."""

import numpy as np
import scipy.sparse as sp


def _shape(rng):
    return [(200, 150), (600, 60), (40, 800), (30, 25), (500, 400)][rng.integers(5)]


def _totals(rng):
    rows, cols = _shape(rng)
    return np.outer(rng.lognormal(0, 0.6, rows), rng.lognormal(0, 0.9, cols))


def _binary(rng):
    rows, cols = _shape(rng)
    effects = rng.normal(size=(rows, 1)) + rng.normal(rng.uniform(-2, 1), 1.2, cols)
    return (rng.logistic(size=(rows, cols)) < effects) * 1.0


def _cells(rng, depth, dispersion):
    genes = rng.lognormal(0, 1.6, 3000)
    means = np.outer(rng.lognormal(np.log(depth), 0.5, 600), genes / genes.sum())
    return sp.csr_array(rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape)))


def _texts(rng, lengths):
    zipf = 1 / np.arange(1, 2001)
    return sp.csr_array(rng.multinomial(lengths, zipf / zipf.sum()))


def _intensities(rng):
    levels = rng.normal(8, 2, 1000) + rng.normal(0, 0.3, (60, 1))
    noise = rng.standard_t(5, levels.shape) * rng.lognormal(-1, 0.4, 1000)
    return levels + noise * rng.lognormal(0, 0.2, (60, 1))


def _unequal_variances(rng):
    deviations = _totals(rng)
    return deviations * rng.standard_normal(deviations.shape)


NOISES = {
    "Uniform": (None, lambda rng: rng.random(_shape(rng))),
    "Gaussian": (None, lambda rng: rng.standard_normal(_shape(rng))),
    "Student, 3": (None, lambda rng: rng.standard_t(3, _shape(rng))),
    "Cauchy": (None, lambda rng: rng.standard_cauchy(_shape(rng))),
    "Lognormal": ("zscore", lambda rng: rng.lognormal(0, 1.5, _shape(rng))),
    "Unequal variances": (None, _unequal_variances),
    "Sparse counts, unequal totals": (None, lambda rng: rng.poisson(0.2 * _totals(rng))),
    "Dense counts, unequal totals": (None, lambda rng: rng.poisson(10 * _totals(rng))),
    "Binary, row and column effects": (None, _binary),
    "Shallow cells": ("counts", lambda rng: _cells(rng, 200, 0.2)),
    "Overdispersed cells": ("counts", lambda rng: _cells(rng, 3000, 0.5)),
    "Deep cells": ("counts", lambda rng: _cells(rng, 50_000, 0.1)),
    "Texts of six words": ("tfidf", lambda rng: _texts(rng, np.full(2000, 6))),
    "Texts of many lengths": (
        "tfidf",
        lambda rng: _texts(rng, rng.lognormal(3.5, 1, 800).astype(int) + 1),
    ),
    "Log intensities": ("logged", _intensities),
}
