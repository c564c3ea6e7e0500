"""Well-formed certificates whose claims are false, with the best evidence that can be forged."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from check.forgery import (
    STORAGES,
    THETA,
    altered,
    evidence,
    forge,
    proved_run,
    readdressed,
    two_blocks,
    unchecked,
    with_checked_bounds,
)

import planted
from planted.check import both_ways, norms, verify
from planted.check.blocks import Residual, check_claim, check_witness, failure_share
from planted.check.errors import Rejected
from planted.check.fields import Fields

storages = pytest.mark.parametrize("storage", STORAGES)
signs = pytest.mark.parametrize("signed", [False, True])
FOUR = np.arange(4)


def can_be_proved(data, certificate):
    """Whether a forged certificate passes as `proved`, with its true norm bound or another."""
    claim = certificate.claim["blocks"][0]
    assert verify(data, certificate).ok
    level = claim["tau"] / claim["theta"]
    limits = [claim["norm_bound"], *(level * (1 - margin) for margin in (0, 1e-15, 1e-9, 1e-3))]
    return any(
        verify(data, altered(certificate, status="proved", lower_bound=0.0, norm_bound=limit))
        for limit in limits
    )


@storages
@signs
def test_only_the_best_block_can_be_proved(storage, signed):
    data = storage(two_blocks(signed))
    best, second = forge(data, FOUR, FOUR), forge(data, np.arange(5, 9), np.arange(5, 8))
    assert can_be_proved(data, best)
    assert not can_be_proved(data, second)
    assert second.claim["blocks"][0]["lower_bound"] <= best.claim["blocks"][0]["objective"]


@storages
@pytest.mark.parametrize(("rows", "cols"), [(3, 4), (4, 3), (5, 4), (4, 5), (1, 1)])
def test_a_block_with_the_wrong_edge_cannot_be_proved(storage, rows, cols):
    data = storage(two_blocks() + 0.05)
    assert can_be_proved(data, forge(data, FOUR, FOUR))
    assert not can_be_proved(data, forge(data, np.arange(rows), np.arange(cols)))


@storages
@pytest.mark.parametrize("lead", [1e-3, 0, -(2.0**-52), -1e-12, -1e-6])
def test_a_tie_is_not_unique_and_a_close_second_is_not_best(storage, lead):
    block = two_blocks()[:4, :4]
    data = storage(sp.block_diag([block * (1 + lead), block]).toarray())
    assert can_be_proved(data, forge(data, FOUR, FOUR)) == (lead > 0)


@pytest.mark.parametrize("lead", [1e-2, 0])
def test_the_randomised_test_does_not_call_a_tie_unique(lead):
    block = two_blocks()[:4, :4]
    data = sp.block_diag([block * (1 + lead), block, sp.csr_array((260, 260))], format="csr")
    certificate = forge(data, FOUR, FOUR, rounds=0)
    assert 0 < verify(data, certificate).failure_probability <= 1e-12
    assert can_be_proved(data, certificate) == (lead > 0)


def test_the_solver_does_not_call_a_tie_unique():
    data = np.kron(np.eye(2), np.ones((3, 3)))
    block = planted.find_block(data, theta=THETA)
    assert block.status == "bounded"
    assert "not proved" in verify(data, altered(block.certificate, status="proved")).reason


@storages
@pytest.mark.parametrize("excess", [-1e-2, -1e-9, -1e-15, 1e-15, 1e-9, 1e-2])
def test_a_row_on_the_point_of_joining_is_never_proved_on_the_wrong_side(storage, excess):
    # A 4 x 4 block of ones has tau = 1/2, and a constant row joins it exactly when it exceeds tau.
    data = storage(np.vstack([np.ones((4, 4)), np.full((1, 4), 0.5 + excess)]))
    right, wrong = (5, 4) if excess > 0 else (4, 5)
    assert not can_be_proved(data, forge(data, np.arange(wrong), FOUR))
    if abs(excess) > 1e-3:
        assert can_be_proved(data, forge(data, np.arange(right), FOUR))


def with_spectrum(storage, *values):
    """Data, and a pinned certificate at level 1/8 whose W has these singular values, over 8."""
    vectors = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]])[: len(values) + 1].T / 2
    data = storage(np.pad(vectors * [1, *values] @ vectors.T + THETA, (0, 2)) / 8)
    u, nothing = vectors[:, :1], np.zeros((6, 0))
    # A bound on W so near the level leaves Kantorovich's test no room.
    scalars = {"tau": THETA / 8, "pinned": True, "norm_bound": (1 - 1e-8) / 8}
    return data, unchecked(data, FOUR, FOUR, u, u, nothing, nothing, **scalars)


@storages
@pytest.mark.parametrize("randomised", [False, True])
@pytest.mark.parametrize(
    ("second", "proved"), [(0.5, True), (0.95, True), (0.99 - 5e-9, False), (0.9901, False)]
)
def test_the_blocks_own_norm_counts_only_once_it_is_confirmed(
    monkeypatch, storage, randomised, second, proved
):
    if randomised:
        monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
        monkeypatch.setattr(norms, "_CHOLESKY_SPARSE_ENTRIES", 0)
    data, certificate = with_spectrum(storage, second)
    verdict = verify(data, altered(with_checked_bounds(data, certificate), status="proved"))
    assert verdict.ok == proved
    assert verdict.failure_probability <= 5e-13 if proved else "Kantorovich" in verdict.reason


def test_the_chance_of_error_covers_both_tests_of_the_blocks_own_norm(monkeypatch):
    monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
    # The Frobenius norm is enough for the stated bound, but not for 0.9.
    data, certificate = with_spectrum(np.asarray, 0.69, 0.69)
    verdict = verify(data, altered(with_checked_bounds(data, certificate), status="proved"))
    assert verdict.ok
    assert verdict.failure_probability == failure_share(0)


@storages
@pytest.mark.parametrize("pinned", [False, True])
def test_only_the_fallback_that_holds_enters_the_bounds(storage, pinned):
    data, certificate = with_spectrum(storage, 3)
    solution, witness = evidence(certificate, data.shape)
    witness, residual = replace(witness, pinned=pinned, norm_bound=0.1), Residual.of(data)
    bounds = check_witness(residual, solution, witness, 1e-12, fallbacks=[0.12, 0.38, 0.5])
    assert bounds.norm_bound == 0.38
    assert bounds.obstacle
    # The second singular pair has this objective, and the stated block has 8.
    assert bounds.lower <= 16 / 3
    with pytest.raises(Rejected, match="norm"):
        check_witness(residual, solution, witness, 1e-12, fallbacks=[0.12, np.nan])


@storages
@pytest.mark.parametrize("excess", [-1e-3, -1e-9, -1e-15, 1e-15, 1e-9, 1e-3])
def test_a_column_on_the_point_of_joining_beside_a_tiny_weight(storage, excess):
    # At level 1, a column joins a high block exactly when its product with u exceeds θ‖u‖₁.
    u, v = np.array([[0.6], [0.8], [1e-11]]), np.full((4, 1), 0.5)
    data = storage(np.hstack([u @ v.T + THETA, np.full((3, 1), THETA + excess)]))
    left, right = np.zeros((3, 1)), np.eye(5)[:, 4:]
    certificate = unchecked(
        data, np.arange(3), FOUR, u, v, left, right,
        tau=THETA, pinned=True, norm_bound=0.01, sign="high",
    )  # fmt: skip
    certificate = altered(with_checked_bounds(data, certificate), status="proved")
    assert verify(data, certificate).ok == (excess <= -1e-9)


@storages
@signs
@pytest.mark.parametrize("index", [0, 1])
def test_no_field_can_be_changed_to_make_a_false_claim(storage, signed, index):
    data, certificate = proved_run(signed, storage)
    claim = certificate.claim["blocks"][index]
    rows, cols, u, v, w, h = (
        certificate.arrays[f"block{index}/{name}"] for name in ("rows", "cols", "u", "v", "w", "h")
    )
    changes = [
        {"theta": THETA * 1.001},
        {"theta": THETA * 0.999},
        {"theta": 2 * THETA, "tau": 2 * claim["tau"]},
        {"tau": claim["tau"] * 1.001},
        {"tau": claim["tau"] * 0.999},
        {"objective": claim["lower_bound"]},
        {"objective": claim["objective"] * 1.001},
        {"lower_bound": claim["objective"]},
        {"norm_bound": claim["norm_bound"] * 1e-2},
        {"norm_bound": claim["tau"] / THETA},
        {"pinned": False},
        {"deflation": None},
        {"rows": rows + 1},
        {"cols": cols + 1},
        {"rows": rows[1:], "u": u[1:] / np.linalg.norm(u[1:]), "w": w[1:]},
        {"rows": np.append(rows, 13), "u": np.vstack([u, 1e-30]), "w": np.append(w, 0)},
        {"rows": np.append(rows, 13), "u": np.vstack([u, 0]), "w": np.append(w, 0)},
        {"u": -u},
        {"u": u[::-1]},
        {"v": v[::-1]},
        {"u": u * 1.5, "v": v / 1.5},
        {"u": np.hstack([u, u]) / 2, "v": np.hstack([v, v])},
        {"fine_left": np.ones((14, 1)), "fine_right": np.full((11, 1), 9.0)},
        {"coarse_left": np.ones((14, 1)), "coarse_right": np.full((11, 1), 9.0)},
        {"w": w * 1.001},
        {"h": h[::-1]},
        {"w": 0 * w},
        {"w": 1e-200 * w, "h": 1e-200 * h},
    ]
    assert verify(data, certificate).ok
    assert [c for c in changes if verify(data, altered(certificate, index, **c))] == []


def test_an_objective_may_allow_for_unsplit_sums_and_its_gap_shows_that(monkeypatch):
    # The residual is all ones, as the difference of two far larger terms.
    shape, centre = (1, 2**14), 1e8
    residual = Residual.of(np.full(shape, centre + 1), np.full(shape[1], centre))
    u, v, lines = np.ones((1, 1)), np.full((shape[1], 1), 2.0**-7), map(np.arange, shape)
    certificate = unchecked(np.ones(shape), *lines, u, v, u[:, :0], v[:, :0], tau=1.0)
    solution, witness = evidence(certificate, shape)
    with monkeypatch.context() as patch:
        patch.setattr(both_ways, "_LONG_SUM", np.inf)
        unsplit = check_witness(residual, solution, witness, 1e-12)
    split = check_witness(residual, solution, witness, 1e-12)

    def gap(objective):
        stated = altered(certificate, objective=objective, lower_bound=split.lower)
        arrays = Fields(stated.arrays, "the file").group("block0")
        scalars = Fields(stated.claim["blocks"][0], "the claim")
        return check_claim(residual, solution, scalars, arrays, "bounded", 1e-12)[0]

    assert split.rounding > 1e-5
    assert gap(unsplit.upper * (1 + unsplit.rounding)) > gap(split.upper)
    with pytest.raises(Rejected, match="stated objective"):
        gap(split.upper * (1 + 65 * split.rounding))


def test_a_factor_of_nonnegative_data_cannot_be_negative():
    data, certificate = proved_run()
    flipped = {name: -certificate.arrays[f"block0/{name}"] for name in "wh"}
    assert "negative" in verify(data, altered(certificate, **flipped)).reason


def test_blocks_cannot_be_reordered():
    data, certificate = proved_run()
    arrays = {f"block{1 - int(name[5])}{name[6:]}": a for name, a in certificate.arrays.items()}
    claim = certificate.claim | {"blocks": certificate.claim["blocks"][::-1]}
    assert verify(data, replace(certificate, claim=claim, arrays=arrays)).reason[:7] == "block 1"


@storages
def test_a_bound_at_higher_rank_cannot_be_strengthened(storage):
    data = storage(np.kron(np.eye(2), np.ones((3, 3))))
    everything, halves = np.arange(6), np.kron(np.eye(2), np.ones((3, 1)))
    solution = {"rows": everything, "cols": everything, "u": halves, "v": halves}
    certificate = altered(forge(data, everything[:3], everything[:3]), pinned=False, **solution)
    certificate = with_checked_bounds(data, certificate)
    claim, optimum = certificate.claim["blocks"][0], 1 / 3 + THETA
    assert verify(data, certificate).gap < 1e-8
    assert claim["lower_bound"] < optimum < claim["objective"]
    for change in (
        {"status": "proved"},
        {"pinned": True},
        {"objective": optimum * (1 - 1e-15)},
        {"lower_bound": optimum * (1 + 1e-15)},
        {"norm_bound": claim["norm_bound"] * (1 - 1e-8)},
    ):
        assert not verify(data, altered(certificate, **change))


@storages
@signs
def test_a_certificate_fails_for_other_data_even_with_the_digest_rewritten(storage, signed):
    data, certificate = two_blocks(signed), proved_run(signed, storage)[1]
    rival, joined, nudged = data.copy(), data.copy(), data.copy()
    rival[9:, 8:], joined[12], nudged[0, 0] = np.abs(data).max(), data[0], data[0, 0] * 1.001
    others = two_blocks(signed, seed=1), rival, joined, nudged, 2 * data, -data, 0 * data, data.T
    for other in map(storage, (*others, data[:-1], data[::-1])):
        assert verify(other, certificate).reason == "the certificate is for other data"
        assert verify(other, readdressed(certificate, other)).reason.startswith("block")


def test_the_sentence_gives_theta_in_full():
    # The last row is in the optimum at theta = 0.25, and not just above it.
    data = np.vstack([np.ones((4, 4)), np.full((1, 4), 0.5 + 1e-7)])
    theta = 0.2500004
    assert f"At theta = {theta}, " in verify(data, forge(data, FOUR, FOUR, theta)).claim


def test_the_sentence_does_not_understate_the_gap():
    data = two_blocks()
    certificate = forge(data, FOUR, FOUR)
    objective = certificate.claim["blocks"][0]["objective"]
    for gap in (0.010499, 0.0104, 0.0995, 0.249):
        verdict = verify(data, altered(certificate, lower_bound=objective * (1 - gap)))
        assert verdict.gap == pytest.approx(gap)
        assert float(verdict.claim.split("within ")[1].split()[0]) >= gap
        assert "unique" not in verdict.claim


@signs
def test_the_sentence_describes_the_residual_and_each_status(signed):
    data, certificate = proved_run(signed)
    sentence = verify(data, altered(certificate, 1, status="bounded")).claim
    assert ("clipped at zero" in sentence) != signed
    assert "1 proved" in sentence
    assert "1 within" in sentence


def test_the_blocks_shares_of_the_failure_probability_fit_the_budget():
    assert sum(map(failure_share, range(10_000))) < 1e-12
