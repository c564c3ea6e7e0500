"""What spares a proof's work: forecasts, giving up, and what one block learns from the last."""

import numpy as np
import pytest
import scipy.sparse as sp

import planted
from planted._blocks.matrix.box import Box
from planted._blocks.matrix.dense import DenseMatrix
from planted._blocks.polish import polish
from planted._blocks.prepare import prepare
from planted._blocks.proof import prover
from planted._blocks.proof.aim import is_hopeless
from planted._blocks.proof.dual_search import DualSearch
from planted._blocks.proof.witness import Dual, PinnedSet, box_overflow
from planted._linalg.operators import LowRank


def with_a_row_at(excess):
    """A block of level 3/4 at θ = 1/2, and one more row whose mean is that plus `excess`."""
    data = np.zeros((6, 5))
    data[:2, :2], data[2, :2] = 1.5, 0.75 + excess
    return data


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("excess", [1e-7, 1e-9])
def test_the_forecast_of_room_agrees_with_the_checker(storage, excess):
    data = with_a_row_at(excess)
    data[:3, 2] = 0.75 - 2 * excess  # Nor can this column's slack make up for that row's weight.
    prepared = prepare(storage(data), None, proving=True)
    pair = polish(prepared.matrix, 0.5, np.ones(5), sign=1)
    room = prepared.referee.least_room(0.5, pair.factors, pair.value, 1)
    nothing = LowRank.zero((6, 5), np.float64)
    fine = PinnedSet.of_pair(prepared.matrix, 0.5, pair).multipliers(nothing)

    def status(claimed):
        dual = Dual(0.5 * pair.value, True, pair.value * (1 - claimed), nothing, fine)
        return prepared.referee.judge(0.5, pair.factors, pair.value, dual, 1).status

    assert (status(room), status(room / 3)) == ("proved", "bounded")


def test_no_room_is_enough_where_a_row_is_on_the_point_of_joining():
    prepared = prepare(with_a_row_at(-1e-15), None, proving=True)
    pair = polish(prepared.matrix, 0.5, np.ones(5), sign=1)
    assert prepared.referee.least_room(0.5, pair.factors, pair.value, 1) == np.inf


@pytest.mark.parametrize(
    ("misses", "hopeless"),
    [
        ((84, 39, 26, 21, 18, 16, 14), True),
        ((106, 60, 18, 9, 5.7, 3.8), False),
        ((90, 25, 7.5, 2.9, 3.8, 3.1), False),
        ((9, 4, 1.6, 1.5, 1.4, 1.3), False),
        ((11.5, 11.1, 10.3), False),
    ],
)
def test_only_a_wide_miss_that_closes_slowly_is_hopeless(misses, hopeless):
    assert is_hopeless([-miss / 100 for miss in misses]) == hopeless


def test_a_search_at_its_limit_of_rank_looks_where_it_is_told():
    matrix = DenseMatrix(np.diag(np.append(np.full(39, 2.0), 5.0)))
    search, axes = DualSearch((40, 40), np.random.default_rng(0), 1, 16), np.eye(40, dtype="f")
    search.start_from(LowRank(-axes[:, :16], axes[:, :16]))
    search.drop_momentum()
    search.look_along(axes[:, -1:])
    norm = search.observe(lambda guess: box_overflow(matrix, Box(0.5, 1), guess), 1, 1)
    assert norm == pytest.approx(4.5, rel=1e-4)


def test_blocks_after_one_that_noise_swamps_go_straight_to_a_bound(monkeypatch):
    tried, certify = [], prover.certify_as_is
    monkeypatch.setattr(prover, "certify_as_is", lambda *given: tried.append(1) or certify(*given))
    noise = np.random.default_rng(0).random((700, 600))
    blocks = planted.find_blocks(noise, 4)
    assert len(tried) < len(blocks) == 4
    assert planted.verify(noise, blocks.certificate).ok
    assert max(block.gap for block in blocks) < 1.2 * blocks[0].gap
