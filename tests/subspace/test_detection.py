"""The decision problem: power, calibration, and the proved least support."""

import numpy as np
import pytest
from subspace.oracles import awkward_null

import planted
from planted._subspace import significance
from planted.models import planted_subspace

METHODS = ["auto", "partial-trace", "degree4"]


@pytest.mark.parametrize("method", METHODS)
def test_a_planted_vector_is_detected(method):
    model = planted_subspace(1000, 20, 0.05)
    result = planted.detect_sparse_vector(model.basis, method=method)
    assert (result.detected, result.status) == (True, "bounded")
    assert result.p_value < 1e-3
    assert 1 < result.min_support <= 50


def test_the_search_detects_what_the_spectral_test_cannot():
    basis = planted_subspace(600, 110, 0.25).basis
    assert planted.detect_sparse_vector(basis, prove=False).p_value == 0
    assert planted.detect_sparse_vector(basis, method="degree4", prove=False).p_value > 0.01


def test_a_random_subspace_keeps_its_certificate():
    basis = planted_subspace(2000, 20, n_sparse=0).basis
    result = planted.detect_sparse_vector(basis, alpha=0.001)
    assert (result.detected, result.status) == (False, "nothing")
    assert result.min_support >= 513
    verdict = planted.verify(basis, result.certificate)
    assert (verdict.ok, verdict.delta, verdict.gap) == (True, 0, result.gap)
    assert f"at least {result.min_support} nonzeros" in verdict.claim


@pytest.mark.parametrize("method", ["partial-trace", "degree4"])
def test_p_values_are_uniform_on_awkward_nulls(method, monkeypatch):
    monkeypatch.setattr(significance, "_DRAWS", (19,))
    nulls = (awkward_null(seed, shapes=((60, 8), (100, 12))) for seed in range(200))
    p = np.array(
        [planted.detect_sparse_vector(b, method=method, prove=False).p_value for b in nulls]
    )
    for level in (0.05, 0.2, 0.5):
        assert abs(np.mean(p <= level) - level) < 3 * (level * (1 - level) / p.size) ** 0.5


@pytest.mark.parametrize("method", METHODS)
def test_rows_of_one_length_are_no_evidence(method):
    rows = np.random.default_rng(3).standard_normal((400, 4))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert planted.detect_sparse_vector(rows, method=method, prove=False).p_value > 0.02
