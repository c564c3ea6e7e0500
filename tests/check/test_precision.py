"""Rounded data is told from exact data by its values, in any units and any chunks."""

from dataclasses import replace

import numpy as np
import pytest

import planted
from planted.check.digest import digest
from planted.check.precision import Precision


def ledgers(top):
    """Column 0 has 8 nonzeros, and the last two columns differ in one row."""
    rng = np.random.default_rng(0)
    basis = rng.integers(-top, top, (120, 5)).astype(float)
    basis[:, 0] = 0
    basis[10:18, 0] = rng.integers(top // 2, top, 8)
    basis[:, 4] = basis[:, 3] + np.eye(120)[0]
    return basis


@pytest.mark.parametrize("top", [3 * 10**6, 10**7])
@pytest.mark.parametrize("unit", [0.5, 2.0**-30, 64, (1, 0.5, 1, 1, 1), (4, 1, 0.125, 2, 2)])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_power_of_two_changes_no_sparsest_vector(top, unit, kind):
    basis = (ledgers(top) * unit).astype(kind)
    found = planted.sparsest_vector(basis)
    assert (found.status, found.support.tolist()) == ("proved", [0])
    assert planted.verify(basis, found.certificate).delta < 1e-11


def test_a_move_that_no_rounding_explains_is_called_one():
    basis = ledgers(10**6) / 2
    near = basis.copy()
    near[0, 4] = near[0, 3]
    fake = replace(planted.sparsest_vector(near).certificate, digest=digest(basis))
    assert "the data as given may have a sparser vector" in planted.verify(basis, fake).claim


@pytest.mark.parametrize(
    ("values", "rounded"),
    [
        (np.random.default_rng(0).normal(size=200), True),
        (np.random.default_rng(0).uniform(280, 310, 200), True),
        (np.random.default_rng(0).lognormal(25, 4, 200), True),
        (np.array([0.3, 0.6, 0.9, 1]), True),
        (np.array([1, -1, 0.5, 2, 0]), False),
        (ledgers(10**7).ravel() / 4, False),
        ((ledgers(10**6) * 2.0 ** np.arange(-20, 30, 10)).ravel(), False),
    ],
)
def test_the_verdict_on_float32_values_is_the_same_in_pieces(values, rounded):
    pieces = np.array_split(values.astype(np.float32), 4)
    assert Precision.of(pieces).is_rounded == rounded
    assert Precision.joined([Precision.of([piece]) for piece in pieces]).is_rounded == rounded
    assert not Precision.of(
        [*(piece.astype(float) for piece in pieces), np.array([0.1])]
    ).is_rounded
