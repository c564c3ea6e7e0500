"""Certificates that break the specification are rejected, without a crash or a great cost."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from check.forgery import STORAGES, altered, proved_run, unchecked, with_checked_bounds

from planted import verify
from planted._data import chunks, workers
from planted.check import InputError
from planted.check.blocks import Residual, SparseClip, dual, evidence
from planted.check.errors import Rejected

NUMBERS = ["theta", "objective", "lower_bound", "tau", "norm_bound"]
FLOATS = ["u", "v", "w", "h", "coarse_left", "coarse_right", "fine_left", "fine_right"]
JUNK = [None, "1", [], [1.0], {}, 10**400, -1, math.nan, math.inf, -math.inf, np.ones(2)]


def full_run(signed=False, storage=np.asarray):
    """A valid certificate in which no array is empty."""
    data, certificate = proved_run(signed, storage)
    arrays = {
        name: np.pad(array, ((0, 0), (0, 1))) if name.endswith(("left", "right")) else array
        for name, array in certificate.arrays.items()
    }
    certificate = replace(certificate, arrays=arrays)
    assert verify(data, certificate).ok
    return data, certificate


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("name", [*NUMBERS, "status", "pinned", "deflation"])
def test_junk_in_a_scalar(name, index):
    data, certificate = proved_run()
    for value in [*JUNK, True if name in NUMBERS else 1]:
        if (name, index) == ("deflation", 1) and value is None:
            continue  # The last block need not have one.
        assert name in verify(data, altered(certificate, index, **{name: value})).reason


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("name", FLOATS)
def test_nan_infinity_or_a_huge_number_in_an_array(name, index):
    data, certificate = full_run()
    for value in (math.nan, math.inf, -math.inf, 1e31, -1e31):
        for position in (0, -1):
            array = certificate.arrays[f"block{index}/{name}"].copy()
            array.flat[position] = value
            assert "holds NaN" in verify(data, altered(certificate, index, **{name: array})).reason


@pytest.mark.parametrize("name", [*FLOATS, "rows", "cols"])
def test_an_array_of_the_wrong_type_or_shape(name):
    data, certificate = full_run()
    array = certificate.arrays[f"block0/{name}"]
    retyped = [array.astype(kind) for kind in (complex, object, bool, str, np.float16, np.int8)]
    reshaped = [array[1:], array[:0], array[None], array.ravel()[:1].reshape(()), array[..., :0]]
    for value in (*retyped, *reshaped, array.tolist(), np.ma.array(array), None):
        assert not verify(data, altered(certificate, **{name: value}))


@pytest.mark.parametrize(
    "rows", [[-14, 1, 2, 3], [0, 1, 2, 14], [0, 1, 1, 3], [1, 0, 2, 3], [0, 2**63 - 1, -(2**63), 3]]
)
def test_indices_must_increase_within_range(rows):
    data, certificate = proved_run()
    assert "rows" in verify(data, altered(certificate, rows=np.array(rows))).reason


def test_a_missing_field():
    data, certificate = proved_run()
    for name in certificate.arrays:
        arrays = {key: array for key, array in certificate.arrays.items() if key != name}
        assert "lacks" in verify(data, replace(certificate, arrays=arrays)).reason
    for name in certificate.claim["blocks"][0]:
        changed = altered(certificate)
        del changed.claim["blocks"][0][name]
        assert "lacks" in verify(data, changed).reason


def test_an_unknown_field():
    data, certificate = proved_run()
    changed = [altered(certificate), replace(certificate, claim=certificate.claim | {"note": 1})]
    changed[0].claim["blocks"][1]["note"] = 1
    for name in ("note", "block0/note", "block2/u", "weighting/row_scales"):
        changed.append(replace(certificate, arrays=certificate.arrays | {name: np.ones(1)}))
    assert all("unknown fields" in verify(data, each).reason for each in changed)


def test_junk_in_the_outer_fields():
    data, certificate = proved_run()
    for value in JUNK:
        for name in ("problem", "digest", "claim", "arrays"):
            assert not verify(data, replace(certificate, **{name: value}))
        for change in ({"blocks": value}, {"blocks": [value]}, {"weighting": [value]}):
            assert not verify(data, replace(certificate, claim=certificate.claim | change))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("signed", [False, True])
def test_extreme_values_in_range_never_give_a_false_bound(storage, signed):
    data, certificate = full_run(signed, storage)
    rng, first = np.random.default_rng(0), certificate.claim["blocks"][0]
    sizes = [5e-324, 1e-160, 2.0**-100, 1e-9, 1.0, 1e9, 2.0**100]
    for _ in range(60):
        changes = {"status": "bounded", "pinned": bool(rng.integers(2))}
        changes |= {name: rng.choice(sizes[2:]) for name in ("tau", "norm_bound")}
        for name in rng.choice(FLOATS, 3):
            shape = certificate.arrays[f"block0/{name}"].shape
            changes[name] = rng.choice(sizes) * rng.choice([-1.0, 0.0, 1.0, 1.0], shape)
        assert not verify(data, altered(certificate, lower_bound=first["objective"], **changes))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_data_that_is_not_finite_is_an_input_error(storage, value):
    data, certificate = proved_run()
    data = data.copy()
    data[3, 2] = value
    with pytest.raises(InputError, match="row 3, column 2"):
        verify(storage(data), certificate)


def test_something_that_is_not_a_certificate_is_an_input_error():
    with pytest.raises(InputError, match="expected a certificate"):
        verify(np.eye(2), None)


def nearly_empty(side, support=1, rank=1, left=(), right=()):
    """A large sparse matrix with one entry, and evidence that repeats one row throughout."""
    data = sp.csr_array(([1.0], ([0], [0])), shape=(side, side))
    indices, u = np.arange(support), np.ones((support, rank))
    factors = (np.tile(np.array(row, float), (side, 1)) for row in (left, right))
    return data, unchecked(data, indices, indices, u, u, *factors)


def test_a_rank_that_would_fill_memory_at_full_length():
    assert "rank is too large" in verify(*nearly_empty(100_000, support=200, rank=200)).reason


def test_signed_factors_that_would_fill_memory_at_full_length(monkeypatch):
    monkeypatch.setattr(evidence, "_MAX_FACTOR_ENTRIES", 1000)
    side, first = 100, np.array([0])
    residual = Residual.of(sp.csr_array(([-1.0], ([0], [0])), shape=(side, side)))
    factors, w = np.broadcast_to(0.0, (side, 64)), np.eye(side, 1)[:, 0]
    assert residual.deflated(first, first, -w, w, False).left.shape == (side, 1)
    with pytest.raises(Rejected, match="too many factors"):
        replace(residual, left=factors, right=factors).deflated(first, first, -w, w, False)


def test_a_support_too_large_to_multiply_out():
    assert "support is too large" in verify(*nearly_empty(9000, support=9000, rank=2)).reason


def test_a_large_support_is_multiplied_out_in_little_memory():
    data, certificate = nearly_empty(4000, support=4000, rank=2)
    tracemalloc.start()
    try:
        certificate = with_checked_bounds(data, certificate)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert certificate.claim["blocks"][0]["objective"] == pytest.approx(4000 + 4000**2 / 4)
    assert peak < 4000**2 * 8 / 4


def test_a_witness_that_would_make_sparse_data_dense(monkeypatch):
    monkeypatch.setattr(dual, "max_clipped_zeros", lambda _: 1000)
    assert "clips too many" in verify(*nearly_empty(100, left=[1], right=[1])).reason


def test_the_chunks_share_one_allowance_of_clipped_zeros(monkeypatch):
    monkeypatch.setattr(chunks, "_ONE_CHUNK_ENTRIES", 0)
    monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES", 4)
    monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES_PER_COLUMN", 0)
    monkeypatch.setattr(dual, "max_clipped_zeros", lambda _: 1000)
    kept, clip = [], SparseClip.__call__

    def recorded(*arguments):
        kept.append(clip(*arguments))
        return kept[-1]

    # Every chunk ends before the first is looked at, as when the first is slow.
    monkeypatch.setattr(workers, "_TASKS_AT_ONCE", 1000)
    monkeypatch.setattr(SparseClip, "__call__", recorded)
    data, one, ones = sp.eye_array(100).tocsr(), np.ones((1, 1)), np.ones((100, 1))
    assert "clips too many" in verify(data, unchecked(data, [0], [0], one, one, ones, ones)).reason
    assert 0 < sum(part.nnz for part in kept) <= 1100


def test_a_witness_whose_staircase_is_the_whole_of_a_huge_matrix():
    # Every entry of L is zero, but no norm says so.
    assert "too many zeros" in verify(*nearly_empty(100_000, left=[1, 1], right=[1, -1])).reason
