"""The block around given columns, and each block's stability."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import planted
from planted._blocks.rules.automatic import rule

from .storages import on_device, outline


def three_blocks():
    A = np.random.default_rng(0).normal(size=(150, 100))
    A[:30, :20] += 4
    A[50:70, 30:42] += 2.5
    A[100:125, 60:75] -= 2.5
    return pd.DataFrame(A).add_prefix("g")


@pytest.mark.parametrize(
    ("near", "rows", "cols", "status"),
    [
        ("g3", range(30), range(20), "proved"),
        (["g30", 31], range(50, 70), range(30, 42), "bounded"),
        (np.array([60]), range(100, 125), range(60, 75), "proved"),  # the strongest low one
        (["g30", "g31", "g90"], range(50, 70), range(30, 42), "bounded"),
    ],
)
def test_it_is_exact_and_proved_only_if_it_is_the_optimum(near, rows, cols, status):
    A = three_blocks()
    block = planted.find_block(A, near=near)
    assert outline([block]) == [([*rows], [*cols], status, False)]
    assert ("is exactly" in planted.verify(A, block.certificate).claim) == (status == "proved")


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, planted.chunks_of, on_device])
def test_the_gap_is_measured_from_the_strongest_block(storage):
    A = storage(three_blocks().to_numpy())
    block, best = planted.find_block(A, near=30, theta=0.06), planted.find_block(A, theta=0.06)
    assert block.cols.tolist() == [*range(30, 42)]
    assert block.lower_bound <= best.objective < block.objective


def test_a_column_of_noise_has_no_block():
    A = three_blocks()
    assert {planted.find_block(A, near=col).status for col in range(80, 90)} == {"nothing"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"near": "G30"}, "did you mean 'g30'"),
        *(({"near": near}, "indices from 0 to 99") for near in (100, [-1], [True], 1.5, [[1]])),
        ({"near": []}, "empty"),
        ({"near": "g99"}, "'g99' is empty"),
        ({"near": "g99", "weighting": "zscore"}, "left out the column 'g99'"),
        ({"near": 1, "method": "sdp"}, "not both"),
        ({"near": 1, "n_blocks": 2}, "one block"),
    ],
)
def test_bad_columns_are_named(options, message):
    with pytest.raises(planted.InputError, match=message):
        planted.find_blocks(three_blocks().assign(g99=0), **options)


def test_stability_tells_planted_blocks_from_noise_and_changes_none():
    blocks = planted.find_blocks(three_blocks(), 6, prove=False)
    assert all(0.8 < block.stability <= 1 for block in blocks[:3])
    assert all(0 <= block.stability < 0.6 for block in blocks[3:])
    with patch.object(rule, "stability", lambda *_: None):
        assert np.array_equal(planted.find_blocks(three_blocks(), 6, prove=False).W, blocks.W)
