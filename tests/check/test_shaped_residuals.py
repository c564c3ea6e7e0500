"""An author cannot choose what a block leaves behind for the next one."""

from dataclasses import replace

import numpy as np
import pytest
from check.forgery import STORAGES, THETA, altered, forge, proved_run, with_checked_bounds
from check.stores import lazy

import planted
from planted import verify
from planted.check import norms
from planted.check.blocks import Residual
from planted.check.data import canonical
from planted.check.errors import Rejected

storages = pytest.mark.parametrize("storage", [*STORAGES, lazy])


def pair(block, index):
    left, values, right = np.linalg.svd(block)
    sign = np.sign(right[index].sum())
    return sign * values[index] * left[:, index], sign * right[index]


def deflated(matrix, w, h):
    rows, cols = map(np.arange, matrix.shape)
    return Residual.of(matrix).deflated(rows, cols, w, h, False)


@storages
@pytest.mark.parametrize("index", [1, 3])
def test_a_signed_block_must_lose_its_leading_pair(storage, index):
    data, certificate = proved_run(signed=True)
    w, h = pair(data[:4, :4], index)
    assert verify(storage(data), certificate)
    reason = verify(storage(data), altered(certificate, w=w, h=h)).reason
    assert reason == "block 1: the factor is not the block's leading singular pair"


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("leak", [0, 1e-9])
def test_a_disconnected_block_must_lose_its_stronger_part(storage, sign, leak):
    """Both parts' pairs are nonnegative, and within the tolerance of positive ones."""
    matrix = canonical(storage(sign * np.kron(np.diag([1.01, 1]), np.ones((2, 2)))))
    first = np.array([1, 1, leak, leak])
    deflated(matrix, sign * 1.01 * first, first)
    with pytest.raises(Rejected, match="leading"):
        deflated(matrix, sign * first[::-1], first[::-1])


def test_a_vanishing_factor_of_a_singular_block():
    null = np.array([1.0, -1])
    with pytest.raises(Rejected, match="leading"):
        deflated(-np.ones((2, 2)), 1e-30 * null, null)


@pytest.mark.parametrize("randomised", [False, True])
@pytest.mark.parametrize("second", [0.5, 0.99, 1])
def test_the_leading_pair_is_told_from_the_next_unless_they_tie(monkeypatch, randomised, second):
    if randomised:
        monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
    left, right = (np.linalg.qr(x)[0] for x in np.random.default_rng(0).normal(size=(2, 30, 12)))
    values = np.append([1, second], np.full(10, 0.45))
    matrix = (left * values) @ right.T
    risk = deflated(matrix, left[:, 0], right[:, 0]).failure_probability
    assert risk == (norms.FAILURE_BUDGET / 2 if randomised else 0)
    if second == 1:
        deflated(matrix, left[:, 1], right[:, 1])
    else:
        with pytest.raises(Rejected, match="leading"):
            deflated(matrix, second * left[:, 1], right[:, 1])


def padded_bound(extra_rows, extra_cols, rank=1):
    """The first block's true bound, with weights of 1e-12 on more lines."""
    data = proved_run()[0]
    honest = forge(data, np.arange(4), np.arange(4))
    claim, arrays = honest.claim["blocks"][0], honest.arrays
    level = claim["tau"] / THETA
    witness = arrays["block0/fine_left"].copy()
    witness[:4, :4] += level * arrays["block0/u"] @ arrays["block0/v"].T
    changes = {"pinned": False, "fine_left": witness, "norm_bound": level * (1 + 1e-9)}
    for lines, side, extra in (("rows", "u", extra_rows), ("cols", "v", extra_cols)):
        changes[lines] = np.array([0, 1, 2, 3, *extra])
        weights = np.append(arrays[f"block0/{side}"], np.full(len(extra), 1e-12))
        changes[side] = np.outer(weights, [1, 1e-12][:rank])
    return data, with_checked_bounds(data, altered(honest, **changes))


def with_deflation(data, certificate, deflation):
    rows, cols = certificate.arrays["block0/rows"], certificate.arrays["block0/cols"]
    w, h = map(np.abs, pair(data[np.ix_(rows, cols)], 0))
    return altered(certificate, w=w, h=h, deflation=deflation)


PADDINGS = [([5, 6, 7, 8], [5, 6, 7]), ([5], []), ([], [5])]


@storages
@pytest.mark.parametrize("deflation", ["subtract", "clear"])
@pytest.mark.parametrize(("padding", "rank"), [*((lines, 1) for lines in PADDINGS), (([], []), 2)])
def test_a_padded_block_cannot_be_taken_out(storage, deflation, padding, rank):
    assert verify(storage(proved_run()[0]), with_deflation(*padded_bound([], []), deflation))
    data, certificate = padded_bound(*padding, rank)
    assert "too weak" in verify(storage(data), with_deflation(data, certificate, deflation)).reason


@pytest.mark.parametrize("padding", PADDINGS)
def test_a_lone_padded_solution_is_not_called_a_block(padding):
    assert "4 x 4 block" in verify(*padded_bound([], [])).claim
    verdict = verify(*padded_bound(*padding))
    assert verdict.gap < 1e-8
    assert verdict.claim.endswith("nothing is claimed about which rows and columns form a block.")


def test_the_last_of_several_blocks_cannot_be_padded():
    data, last = padded_bound(*PADDINGS[0])
    larger = np.pad(data, ((0, 1), (0, 1)))
    larger[-1, -1] = 50
    first = planted.find_blocks(larger, 1, theta=THETA).certificate
    arrays = {
        name.replace("0", "1"): np.pad(array, ((0, 1), (0, 0))) if "_" in name else array
        for name, array in last.arrays.items()
    }
    claim = first.claim | {"blocks": first.claim["blocks"] + last.claim["blocks"]}
    claim["blocks"][1]["objective"] *= 1 + 1e-9
    reason = verify(larger, replace(first, claim=claim, arrays=first.arrays | arrays)).reason
    assert reason.startswith("block 2: the solution has rank above one, or a row")
