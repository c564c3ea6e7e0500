"""Each weighting matches its usual definition, and verifies against the raw data alone."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.stats import zscore
from sklearn.feature_extraction.text import TfidfTransformer

import planted
from planted.models import planted_blocks

COUNTS = planted_blocks(
    (60, 2100), (15, 200), 2, strength=4, noise="poisson", noise_level=0.3
).matrix.toarray()
COUNTS[-1], COUNTS[:, -1] = 0, 0


def floored(deviations):
    varying = np.sort(deviations[deviations > 0])[::-1]
    return np.maximum(deviations, varying[min(2000, varying.size // 2)])


def single_cell(counts):
    totals = counts.sum(axis=1, keepdims=True)
    logs = np.log1p(np.median(totals[totals > 0]) * counts / np.maximum(totals, 1))[:, :-1]
    variances = logs.var(axis=0)
    means = logs.mean(axis=0).clip(max=np.sort(logs.mean(axis=0))[-200])
    hats = np.maximum(1 - abs(2 * np.log2(means) - np.arange(-20, 10)[:, None]), 0)
    trend = np.exp(hats @ np.log(variances) / (hats.sum(axis=1) + 1e-300) @ hats)
    excess = (variances - trend) / np.sqrt(trend)
    kept = excess >= np.sort(excess)[-2000]
    return np.pad(kept * logs / floored(np.sqrt(variances)), [(0, 0), (0, 1)])


DEFINITIONS = {
    "tfidf": lambda counts: TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray(),
    "counts": single_cell,
    "logged": lambda counts: (counts - counts.mean(axis=0)) / floored(counts.std(axis=0)),
    "zscore": lambda counts: np.pad(zscore(counts[:, :-1]), [(0, 0), (0, 1)]),
}
every_weighting = pytest.mark.parametrize("name", DEFINITIONS)


@every_weighting
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_weighted_run_is_the_run_on_the_weighted_matrix(name, storage):
    blocks = planted.find_blocks(storage(COUNTS), 2, theta=0.01, weighting=name)
    expected = planted.find_blocks(DEFINITIONS[name](COUNTS), 2, theta=0.01)
    np.testing.assert_allclose(blocks.W @ blocks.H, expected.W @ expected.H, atol=1e-8)
    for raw in (COUNTS, sp.csc_array(COUNTS)):
        verdict = planted.verify(raw, blocks.certificate)
        assert f"{name}-weighted" in verdict.claim
        assert 0 < verdict.delta < 1e-11


@every_weighting
def test_no_table_can_be_changed(name):
    certificate = planted.find_block(COUNTS, theta=0.01, weighting=name).certificate
    tables = [key for key in certificate.arrays if key.startswith("weighting/")]
    assert len(tables) >= 2
    for key in tables:
        for factor in (1 + 1e-10, 0, np.nan):
            table = certificate.arrays[key].copy()
            table[np.abs(table).argmax()] *= factor
            forged = replace(certificate, arrays=certificate.arrays | {key: table})
            assert "weighting" in planted.verify(COUNTS, forged).reason


def test_counts_allows_a_logarithm_that_differs_in_the_last_bit(monkeypatch):
    certificate = planted.find_block(COUNTS, theta=0.01, weighting="counts").certificate
    log1p = np.log1p
    monkeypatch.setattr(np, "log1p", lambda x: np.nextafter(log1p(x), np.inf))
    assert planted.verify(COUNTS, certificate).ok


@pytest.mark.parametrize("name", ["counts", "logged", "zscore"])
@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_data_may_have_any_scale(name, scale):
    plain, scaled = (
        planted.find_block(A, theta=0.01, weighting=name) for A in (COUNTS, COUNTS * scale)
    )
    assert scaled.objective == pytest.approx(plain.objective, rel=1e-6)


@pytest.mark.parametrize(("name", "value"), [("tfidf", 0.5), ("tfidf", -1), ("counts", -1)])
def test_data_that_is_not_counts_is_refused(name, value):
    with pytest.raises(planted.InputError, match="needs counts"):
        planted.find_block(np.array([[1, value], [2, 3]]), weighting=name)


@pytest.mark.parametrize("offset", [3e4, 3e5])
@pytest.mark.parametrize("seed", range(4))
def test_a_claim_holds_in_either_storage_when_products_cancel(offset, seed):
    A = offset + planted_blocks((40, 30), (10, 8), strength=3, noise="gaussian", rng=seed).matrix
    for made, checked in ((A, sp.csr_array(A)), (sp.csr_array(A), A)):
        block = planted.find_block(made, theta=0.1, weighting="zscore")
        assert planted.verify(checked, block.certificate).ok


def test_counts_keeps_a_rare_types_markers_over_genes_that_are_only_abundant():
    rng = np.random.default_rng(0)
    means = np.tile(rng.gamma(0.5, 2, 5000), (600, 1))
    means[:, :20], means[:12, :20] = 0.002, 5
    certificate = planted.find_block(rng.poisson(means), theta=0.05, weighting="counts").certificate
    assert certificate.arrays["weighting/col_scales"][:20].all()
