"""What spares a proof's work: forecasts, giving up, and what one block learns from the last."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp

import planted
from planted._blocks.matrix.box import Box
from planted._blocks.matrix.dense import DenseMatrix
from planted._blocks.polish import polish
from planted._blocks.prepare import prepare
from planted._blocks.proof import prover
from planted._blocks.proof.aim import HURRIED, PATIENT, Aim, is_hopeless
from planted._blocks.proof.bound import CROWD_RANK, NOISE_RANK
from planted._blocks.proof.certify import Swamp
from planted._blocks.proof.dual_search import DualSearch
from planted._blocks.proof.seen import Seen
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


def aims(shortfalls, patience):
    """Each round's aim, until the search gives up."""
    aim, values = Aim(), []
    for shortfall in shortfalls:
        values.append(aim.value)
        aim.note(shortfall, patience)
        if aim.spent:
            break
    return values


@pytest.mark.parametrize("patience", [HURRIED, PATIENT])
def test_the_aim_is_held_while_the_miss_closes_quickly(patience):
    assert aims(0.7 ** np.arange(20), patience) == [Aim().value] * 20


def test_a_stalled_search_eases_its_aim_and_then_gives_up():
    hurried, patient = (aims([0.01] * 50, patience) for patience in (HURRIED, PATIENT))
    assert len(hurried) < len(patient) < 12
    assert patient[0] < patient[-1] < 1


def test_a_miss_too_wide_for_an_easier_aim_ends_the_search_at_once():
    assert len(set(aims([0.5] * 50, PATIENT))) == 1


@pytest.mark.parametrize(
    ("rank", "theta", "value", "covered"),
    [
        (CROWD_RANK, 0.1, 9.0, True),
        (CROWD_RANK, 0.1, 10.2, False),
        (NOISE_RANK, 0.1, 10.2, True),
        (CROWD_RANK, 0.2, 9.0, False),
        (CROWD_RANK, 0.05, 11.0, False),
    ],
)
def test_only_a_block_with_no_more_room_is_given_up_untried(rank, theta, value, covered):
    assert Swamp(0.1, 10.0, rank).covers(theta, SimpleNamespace(value=value)) == covered


@pytest.mark.parametrize("seed", range(5))
def test_a_witness_has_more_room_along_its_weak_directions(seed):
    rng, values = np.random.default_rng(seed), np.linspace(0.99, 0.5, 8)
    basis, left, mix = (np.linalg.qr(rng.standard_normal((side, 8)))[0] for side in (30, 20, 8))
    seen = Seen.of(basis @ mix, left * values @ mix)
    assert seen.norm == pytest.approx(0.99)
    assert abs(seen.leading(1)[:, 0] @ basis[:, 0]) == pytest.approx(1)
    np.testing.assert_allclose(seen.margins(basis, 1, 0.01), np.minimum(1 - values, 0.12))
    # For mixed vectors, margins that are raised to the least may overshoot by as much.
    right = basis @ np.linalg.qr(rng.standard_normal((8, 8)))[0]
    grown = basis * values @ basis.T + right * seen.margins(right, 1, 0.01) @ right.T
    assert np.linalg.norm(grown, 2) <= 1.01


def test_a_warm_start_loses_its_parts_along_the_block():
    rng, matrix = np.random.default_rng(0), DenseMatrix(with_a_row_at(0.1))
    pair = polish(matrix, 0.5, np.ones(5), sign=1)
    guess = LowRank(rng.standard_normal((6, 3)), rng.standard_normal((5, 3)))
    cleared = PinnedSet.of_pair(matrix, 0.5, pair).cleared(guess).to_dense()
    left, right = (np.eye(x.size) - np.outer(x, x) for x in (pair.u, pair.v))
    np.testing.assert_allclose(cleared, left @ guess.to_dense() @ right, atol=1e-12)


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
