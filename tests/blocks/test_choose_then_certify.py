"""Proving changes a run only by handing back a strictly better block at the same θ."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

import planted
from planted._blocks.polish import polish
from planted._blocks.search import Search

DIGITS = load_digits().data


@pytest.mark.parametrize(
    ("A", "options"),
    [
        (DIGITS, {}),
        (DIGITS[:500], {"n_blocks": 8, "weighting": "zscore", "p_values": True}),
        (sp.csr_array(DIGITS[:500]), {"n_blocks": 8, "theta": 0.03}),
        (np.kron(np.eye(4), np.ones((5, 5))), {"n_blocks": 4, "theta": 0.2}),
    ],
)
def test_proofs_leave_the_blocks_the_same_to_the_last_bit(A, options):
    plain, proved = (planted.find_blocks(A, prove=prove, **options) for prove in (False, True))
    assert planted.verify(A, proved.certificate).ok
    assert np.array_equal(plain.W, proved.W)
    assert np.array_equal(plain.H, proved.H)
    for name in ("theta", "p_value", "background", "cleared"):
        assert [getattr(b, name) for b in plain] == [getattr(b, name) for b in proved]
    assert plain.stop_reason == proved.stop_reason


@pytest.mark.parametrize("side", [60, 200])
def test_a_better_block_is_handed_back_and_tested_afresh(monkeypatch, side):
    A = np.random.default_rng(0).random((side, side))
    A[:12, :12] += 6
    A[20:32, 20:32] += 3

    def second_best(search, matrix, theta):
        return polish(matrix, theta, (np.arange(side) == 20) * 1.0)

    monkeypatch.setattr(Search, "best", second_best)
    missed, found = (
        planted.find_block(A, theta=1 / 12, p_values=True, prove=prove) for prove in (False, True)
    )
    assert missed.rows.tolist() == list(range(20, 32))
    assert (found.rows.tolist(), found.status) == (list(range(12)), "proved")
    assert found.theta == missed.theta
    assert found.p_value < missed.p_value


def test_each_block_is_reported_when_it_is_found_and_again_with_its_status():
    events = []
    blocks = planted.find_blocks(DIGITS[:300], 2, progress=events.append)
    assert [(event.stage, event.done, event.result.status) for event in events] == [
        ("proofs", 0, "unproved"),
        ("blocks", 1, blocks[0].status),
        ("proofs", 1, "unproved"),
        ("blocks", 2, blocks[1].status),
    ]
    assert np.array_equal(events[2].result.rows, blocks[1].rows)


def test_a_stop_reason_has_a_code_and_prints_as_its_wording():
    reason = planted.find_blocks(np.zeros((3, 3))).stop_reason
    assert (reason.code, f"{reason}") == ("exhausted", "nothing is left of the matrix")
