"""A weighted claim is checked against the raw counts, through stored tables."""

from dataclasses import replace

import numpy as np
import pytest
from check.forgery import STORAGES, THETA, readdressed

import planted
from planted.check import verify
from planted.check.data import canonical, entries
from planted.check.fields import Fields
from planted.check.weighting import apply_weighting

tables = pytest.mark.parametrize("name", ["count_weights", "row_scales", "col_scales"])


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.6, (16, 20))
    counts[:6, :3] += rng.integers(10, 30, (6, 3))
    counts[-1], counts[:, -1] = 0, 0
    return counts


@pytest.fixture(scope="module")
def certificate(counts):
    block = planted.find_block(counts, theta=THETA, weighting="tfidf")
    assert block.status == "proved"
    return block.certificate


def with_table(certificate, name, change):
    key = f"weighting/{name}"
    return replace(certificate, arrays=certificate.arrays | {key: change(certificate.arrays[key])})


@pytest.mark.parametrize("storage", STORAGES)
def test_the_tables_give_the_specified_matrix(counts, certificate, storage):
    frequencies = np.log(np.maximum(counts, 1)) + (counts > 0)
    expected = frequencies * (1 + np.log(17 / (1 + (counts > 0).sum(axis=0))))
    expected[:-1] /= np.linalg.norm(expected[:-1], axis=1, keepdims=True)
    stored = Fields(certificate.arrays, "the file").group("weighting")
    weighted = entries(apply_weighting(canonical(storage(counts)), "tfidf", stored).values)
    np.testing.assert_allclose(weighted[weighted != 0], expected[expected != 0], rtol=1e-14)
    assert "tfidf-weighted" in verify(storage(counts), certificate).claim


@pytest.mark.parametrize("direction", [-np.inf, np.inf])
def test_a_log_that_differs_in_the_last_bit_is_accepted(
    monkeypatch, counts, certificate, direction
):
    log = np.log
    monkeypatch.setattr(np, "log", lambda x: np.nextafter(log(x), direction))
    assert verify(counts, certificate).ok


@tables
@pytest.mark.parametrize("factor", [1 + 1e-12, 1 - 1e-12, 0, -1, np.nan, np.inf])
def test_a_tampered_entry_is_rejected(counts, certificate, name, factor):
    for position in (0, -1):

        def change(table, position=position):
            table = table.copy()
            table[position] *= factor
            return table

        assert "weighting" in verify(counts, with_table(certificate, name, change)).reason


@tables
def test_a_table_of_the_wrong_length_is_rejected(counts, certificate, name):
    assert name in verify(counts, with_table(certificate, name, lambda table: table[1:])).reason


def test_changes_that_cancel_are_rejected(counts, certificate):
    changed = with_table(certificate, "col_scales", lambda table: 2 * table)
    changed = with_table(changed, "row_scales", lambda table: table / 2)
    assert "column scales" in verify(counts, changed).reason


def test_a_weighted_proof_is_not_a_proof_for_the_raw_counts(counts, certificate):
    arrays = {name: a for name, a in certificate.arrays.items() if name.startswith("block")}
    claim = certificate.claim | {"weighting": None}
    assert not verify(counts, replace(certificate, claim=claim))
    assert not verify(counts, replace(certificate, claim=claim, arrays=arrays))


@pytest.mark.parametrize("scale", [0.5, -1])
def test_data_that_is_not_counts_is_rejected(counts, certificate, scale):
    data = counts * scale
    assert "at least 1" in verify(data, readdressed(certificate, data)).reason
