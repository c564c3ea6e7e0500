"""The room that is left for rounding is no room to make a block, at any scale."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from check.forgery import THETA, evidence, forge

import planted
from planted.check import Certificate, chunks_of, verify
from planted.check.blocks import Background, Excess, Residual, Searched, check_witness
from planted.check.digest import digest
from planted.check.weighting import CLAIMED_WEIGHTINGS, apply_weighting

FIRST, SECOND = (np.arange(6), np.arange(6)), (np.arange(10, 15), np.arange(10, 15))


def noise():
    return np.random.default_rng(0).uniform(-0.1, 0.1, (24, 20))


def with_blocks(first, second=0.0, offset=0.0):
    A = noise() + offset
    A[np.ix_(*FIRST)] += first
    A[np.ix_(*SECOND)] += second
    return A


class Author:
    """Writes a certificate for whatever residual it is told to, with a witness of its own."""

    def __init__(self, data, model, weighting=None):
        weighted = apply_weighting(data, CLAIMED_WEIGHTINGS[weighting])
        searched = Searched.of(weighted.chunks, CLAIMED_WEIGHTINGS[weighting])
        fit = Background.fit(searched.chunks, searched.largest, model, searched.members(None))
        self.data, self.excess = data, Excess(searched, model, None, fit)
        self.claim = {"weighting": weighting, "background": model, "blocks": []}
        self.arrays = {f"weighting/{name}": table for name, table in weighted.tables.items()}

    def shift(self, **tables):
        self.excess = replace(self.excess, background=replace(self.excess.background, **tables))

    def add(self, lines, status="proved", u=None, amplitude=1):
        """`u` changes the block's own, and `amplitude` multiplies its fit."""
        residual, fit = self.excess.residual(), self.excess.background
        claim, arrays = claimed(residual, lines, status, u)
        u, v = (np.zeros(side) for side in residual.shape)
        u[lines[0]], v[lines[1]] = arrays["u"][:, 0], arrays["v"][:, 0]
        factor = fit.factor(self.excess._times, THETA, u, v)
        factor = replace(factor, amplitudes=factor.amplitudes * amplitude, w=factor.w * amplitude)
        arrays |= {name: getattr(factor, name) for name in ("left", "right", "amplitudes")}
        arrays |= {"w": factor.w[lines[0]] * 2.0**residual.exponent, "h": factor.h[lines[1]]}
        self.arrays |= {f"block{len(self.claim['blocks'])}/{key}": x for key, x in arrays.items()}
        self.claim["blocks"].append(claim | {"deflation": "refit"})
        self.excess = replace(self.excess, background=fit.adding(factor))
        return self

    def certificate(self, **changes):
        tables = {f"background/{name}": x for name, x in (self.excess.tables | changes).items()}
        return Certificate("blocks", digest(self.data), self.claim, self.arrays | tables)

    def verdict(self, **changes):
        return verify(self.data, self.certificate(**changes))


def claimed(residual, lines, status="proved", u=None):
    """The claim and evidence for a block of this residual."""
    matrix = residual.stored.to_memory() - residual.left @ residual.right.T
    # The forger's search wants entries of ordinary size.
    unit = 2.0 ** np.frexp(np.abs(matrix).max())[1]
    forged = forge(matrix / unit, *lines)
    [claim], arrays = forged.claim["blocks"], forged.arrays
    claim["tau"] *= unit
    claim["norm_bound"] *= 1.01 * unit
    arrays["block0/fine_left"] = arrays["block0/fine_left"] * unit
    if u is not None:
        level, own = claim["tau"] / THETA, arrays["block0/u"]
        arrays["block0/fine_left"][np.ix_(*lines)] += level * own @ arrays["block0/v"].T
        claim |= {"pinned": False, "norm_bound": level * (1 + 1e-9)}
        arrays["block0/u"] = u(own) / np.linalg.norm(u(own))
    bounds = check_witness(residual, *evidence(forged, residual.shape), 1e-12)
    claim |= {"status": status, "objective": bounds.upper * (1 + 1e-9)}
    claim["lower_bound"] = bounds.lower * (1 - 1e-9)
    return claim, {name.removeprefix("block0/"): array for name, array in arrays.items()}


@pytest.mark.parametrize("offset", [0, 1e6, 1e8])
def test_honest_claims_pass(offset):
    assert Author(with_blocks(3, 2, offset), "level").add(FIRST).add(SECOND).verdict()


def test_a_high_level_is_no_room_to_make_a_block_of_noise():
    author = Author(noise() + 1e9, "level")
    right = author.excess.background.right.copy()
    right[:3] *= 1 - 2e-9
    author.shift(right=right)
    author.add((np.arange(24), np.arange(3)), "bounded")
    assert "too weak beside" in author.verdict().reason


def test_a_high_level_is_no_room_to_take_a_block_twice():
    author = Author(with_blocks(1, offset=1e9), "level")
    author.add(FIRST, "bounded", amplitude=0).add(FIRST, "bounded")
    assert "amplitudes" in author.verdict().reason


def test_a_strong_block_is_no_room_to_leave_some_of_it_behind():
    author = Author(with_blocks(1e7), "level").add(FIRST, amplitude=1 - 5e-7)
    assert author.verdict()
    assert "too weak beside" in author.add(FIRST, "bounded").verdict().reason


def test_a_nearly_optimal_block_cannot_leave_a_ghost():
    """Its gap is of second order in the change, and what its fit leaves is of first."""
    author = Author(with_blocks(1e4), "level")
    author.add(FIRST, "bounded", lambda u: u * (1 + 0.003 * np.array([[1, 1, 1, -1, -1, -1]]).T))
    assert author.verdict().gap < 1e-5
    assert "too weak beside" in author.add(FIRST).verdict().reason


@pytest.mark.parametrize(("push", "lines"), [(0, (1, 1)), (5e-7, (4, 20))])
def test_a_ghost_of_a_factor_at_a_given_theta_is_pointed_out(push, lines):
    """Release 0.1 promised only six digits of a factor, so this cannot be rejected."""
    A, everything = noise() - 1e7, (np.arange(24), np.arange(20))
    residual, (left, values, right) = Residual.of(A), np.linalg.svd(A)
    w, h = values[0] * left[:, 0] * 2.0**-residual.exponent, right[0]
    w[:4] *= 1 + push
    first, arrays = claimed(residual, everything)
    residual = residual.deflated(*everything, w, h, False)
    second, later = claimed(residual, tuple(map(np.arange, lines)), "bounded")
    arrays = {f"block0/{name}": x for name, x in (arrays | {"w": w, "h": h}).items()}
    arrays |= {f"block1/{name}": x for name, x in later.items()}
    claim = {"weighting": None, "blocks": [first | {"deflation": "subtract"}, second]}
    verdict = verify(A, Certificate("blocks", digest(A), claim, arrays))
    assert verdict
    assert ("Block 2 may be an artefact" in verdict.claim) == bool(push)


@pytest.mark.parametrize("weighting", ["zscore", "logged"])
def test_a_centred_weighting_needs_the_background_that_takes_in_its_centres(weighting):
    """Otherwise the claim is about the uncentred matrix, where the columns' means are a block."""
    A = np.tile([[1.0, -1], [-1, 1]], (12, 10))
    A[:, :4] += 5
    author = Author(A, "level", weighting).add((np.arange(24), np.arange(4)), "bounded")
    assert "background is additive" in author.verdict().reason


def test_the_former_counts_weighting_has_no_background():
    author = Author(np.ceil(10 * with_blocks(3, offset=0.3)), "additive", "counts")
    assert "no background" in author.add(FIRST, "bounded").verdict().reason


@pytest.mark.parametrize("side", ["row_scales", "col_scales"])
def test_a_matrix_without_caps_has_scales_of_exactly_one(side):
    author = Author(with_blocks(3), "additive").add(FIRST, "bounded")
    assert author.verdict()
    assert side in author.verdict(**{side: author.excess.tables[side] + 1e-13}).reason


def test_a_high_level_is_no_room_to_choose_what_an_outlier_becomes():
    A = with_blocks(3, offset=1e8)
    A[20, 18] += 1000
    author = Author(A, "level").add(FIRST)
    [value] = author.excess.tables["cell_values"]
    assert author.verdict()
    assert "cell_values" in author.verdict(cell_values=np.array([value * (1 + 5e-9)])).reason


def test_a_small_file_cannot_ask_for_a_table_of_rows_by_batches():
    A = np.random.default_rng(0).random((20_000, 2))
    certificate = Author(A, "additive").certificate(batches=np.arange(len(A)) % 256)
    certificate.claim["blocks"].append({})
    tracemalloc.start()
    reason = verify(A, certificate).reason
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "left" in reason
    assert peak < 30 * A.nbytes


def awkward(kind):
    """Data on which rounding could decide a rule, and a weighting for it."""
    rng = np.random.default_rng(1)
    if kind == "constant lines":
        A = np.full((9, 10), 1e6 + 0.1) / 3
        A[:, 2] *= 1000
        A[4:6, 5:7] += 1
        return A, None
    if kind == "nearly equal counts":
        A = np.eye(30) + 1e9
        A[:10, :10] += 5
        A[15:22, 15:22] += 3
        return A, "tfidf"
    if kind == "like columns":
        return 1e4 * rng.normal(size=(60, 1)) + rng.normal(size=(60, 3)), "logged"
    A = rng.random((60, 40)) * (rng.random((60, 40)) < 0.2)
    A[:12, :10] += 3
    if kind == "huge":
        return A * 1e200, "zscore"
    A[:, 39] = 2e5 + rng.random(60)
    return A, "logged"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "kind",
    ["constant lines", "nearly equal counts", "like columns", "huge", "a high column"],
)
def test_an_honest_claim_holds_however_its_storage_rounds(kind):
    A, weighting = awkward(kind)
    certificate = planted.find_blocks(A, 3, weighting=weighting).certificate
    for storage in (np.asarray, sp.csr_array):
        for step in (2, 3, 7, len(A)):
            verdict = verify(
                [storage(A[at : at + step]) for at in range(0, len(A), step)], certificate
            )
            assert verdict, verdict.reason


def test_rows_that_differ_by_little_more_than_rounding_are_not_capped():
    A = 1e11 + np.random.default_rng(1).poisson(3, (60, 2))
    A[7] = 0
    assert (Searched.of(apply_weighting(A, "logged").chunks, "logged").row_scales == 1).all()


def test_a_line_on_its_threshold_is_kept_in_every_storage():
    for seed in range(20):
        A = np.random.default_rng(seed).normal(size=(30, 12))
        A[:, 0] = 0
        A[:, 0] = A[:, A.var(axis=0).argsort()[-2]] * 6.003**0.5
        for step in (2, 7, 30):
            chunks = chunks_of([A[at : at + step] for at in range(0, 30, step)])
            assert 0 in Searched.of(chunks, None).cols


@pytest.mark.parametrize("first", [5.0, -5.0])
def test_the_residual_above_a_background_knows_its_largest_entry(first):
    data = 1e7 * with_blocks(first)
    residual = Author(data, "additive").excess.residual()
    stored = residual.stored.to_memory()
    assert (residual.least, residual.greatest) == (stored.min(), stored.max())
    assert np.abs(stored - residual.left @ residual.right.T).max() <= residual.largest


def test_each_fit_holds_no_more_than_its_certificate_states():
    rng = np.random.default_rng(0)
    excess = Author(noise(), "level").excess
    fit = excess.background
    for _ in range(40):
        u, v = (x / np.linalg.norm(x) for x in map(rng.standard_normal, noise().shape))
        fit = fit.adding(fit.factor(excess._times, THETA, u, v))
    last = fit.factors[-1]
    assert max(map(np.size, vars(last).values())) == last.amplitudes.size
    terms = np.column_stack([np.outer(part.left, part.right).ravel() for part in fit.factors])
    wanted = np.linalg.solve(terms.T @ terms, [part.correlation for part in fit.factors])
    np.testing.assert_allclose(last.amplitudes, wanted, atol=1e-7)
