"""The checker accepts true claims about subspaces, and no others."""

import copy
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import scipy.linalg as la
from subspace.oracles import exact_rank, minimal_supports, sparse_columns

import planted
from planted._subspace.groups import propose
from planted.check import Certificate
from planted.check.digest import digest
from planted.check.errors import Rejected
from planted.check.subspace import frame as tests
from planted.check.subspace.proof import TESTS
from planted.models import planted_subspace


@pytest.fixture(scope="module")
def proved():
    basis = planted_subspace(300, 8, 0.1, orthonormal=False).basis
    return basis, planted.sparsest_vector(basis).certificate


def altered(certificate, claim=None, **arrays):
    claim = copy.deepcopy(certificate.claim) | (claim or {})
    return replace(certificate, claim=claim, arrays=certificate.arrays | arrays)


def forged(basis, x, support, groups, status, lower_bound):
    """A certificate for the vector basis @ x, with groups given as (rows, claim)."""
    d = basis.shape[1]
    arrays = {"col_scales": np.ones(d), "kept": np.arange(d), "table": np.empty((d, 0))}
    arrays |= {"coefficients": x / np.abs(x).max(), "support": support}
    for index, (rows, _) in enumerate(groups):
        arrays |= {f"group{index}/rows": rows, f"group{index}/weights": np.ones(rows.size)}
    claim = {"null_space": False, "has_vector": True, "status": status, "lower_bound": lower_bound}
    claim["drops_dust"] = False
    claim["groups"] = [group for _, group in groups]
    return Certificate("subspace", digest(basis), claim, arrays)


@pytest.mark.parametrize(("density", "d"), [(0.05, 100), (0.1, 50)])
def test_proved_by_default(density, d, tmp_path):
    model = planted_subspace(2000, d, density)
    result = planted.sparsest_vector(model.basis)
    assert (result.status, result.gap, result.lower_bound) == ("proved", 0, model.support.size)
    result.certificate.save(tmp_path / "proof.npz")
    verdict = planted.verify(model.basis, tmp_path / "proof.npz")
    assert verdict.ok
    assert (verdict.gap, verdict.failure_probability) == (0, 0)
    assert 0 < verdict.delta < 1e-12


def test_a_dense_vector_is_bounded():
    basis = planted_subspace(400, 30, 0.3).basis
    result = planted.sparsest_vector(basis)
    assert result.status == "bounded"
    assert 1 < result.lower_bound < 120
    assert result.gap == planted.verify(basis, result.certificate).gap
    assert result.gap == pytest.approx(1 - result.lower_bound / 120)


def test_a_budget_of_no_time_leaves_it_unproved(proved):
    result = planted.sparsest_vector(proved[0], prove=0)
    assert (result.status, result.exact, result.gap) == ("unproved", True, np.inf)
    assert planted.sparsest_vector(proved[0], prove=30).status == "proved"


@pytest.mark.parametrize("seed", range(30))
def test_certified_bounds_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    basis = rng.integers(-2, 3, (11, 3)) * (rng.random((11, 3)) < rng.uniform(0.4, 1))
    basis = basis @ np.triu(rng.integers(1, 4, (3, 3))).astype(float)
    supports = minimal_supports(basis)
    for data, null_space in (basis, False), (la.null_space(basis.T).T, True):
        found = planted.sparsest_vector(data, null_space=null_space)
        assert found.lower_bound <= len(supports[0])
        assert found.status != "proved" or [tuple(found.support)] == supports
        assert found.certificate is None or planted.verify(data, found.certificate)
    detection = planted.detect_sparse_vector(basis, method="degree4")
    assert detection.min_support == len(supports[0])
    assert planted.verify(basis, detection.certificate)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("seed", range(12))
def test_each_bound_holds_in_exact_arithmetic(test, seed):
    rng = np.random.default_rng(seed)
    width = 2 + seed % 3
    rows = rng.integers(-2, 3, (9, width)) * 2.0 ** rng.integers(-9, 9, (9, 1))
    group = propose(test, np.arange(9), rows, np.zeros(9), rows, rng)
    zeros = 9 - group.claim["support"] + 1
    assert all(exact_rank(rows[list(kept)]) == width for kept in combinations(range(9), zeros))


@pytest.mark.parametrize(("count", "width"), [(200, 6), (60, 12)])
def test_the_degree_4_eigenvalue_is_checked_sharply(count, width):
    rows = np.random.default_rng(0).standard_normal((count, width))
    frame = tests.Frame.of(rows, np.zeros(count), np.ones(count))
    projector = rows @ np.linalg.pinv(rows)
    h = projector.diagonal()
    top = np.linalg.eigvalsh(projector**2 - np.outer(h, h) / width)[-1]
    tests.require_quartic_below(frame, top * (1 + 1e-8))
    with pytest.raises(Rejected):
        tests.require_quartic_below(frame, top * (1 - 1e-11))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("test", TESTS)
def test_the_sum_of_two_sparse_vectors_is_never_proved(test, dtype):
    rng = np.random.default_rng(0)
    pair = sparse_columns(300, [3, 4], rng, overlap=False)
    # The sum is a column, so its zeros are exact. Only rounding hides the other vector.
    others = np.column_stack([pair[:, 0], rng.standard_normal((300, 2))])
    basis = np.column_stack([pair.sum(axis=1), others @ rng.standard_normal((3, 3))])
    basis = basis.astype(dtype).astype(np.float64)
    support, zeros = np.flatnonzero(basis[:, 0]), np.flatnonzero(basis[:, 0] == 0)
    group = {"test": test, "support": 8} | ({"eigenvalue": 0.05} if test == "quartic" else {})
    rows = zeros[: 14 if test == "exhaustive" else None]
    certificate = forged(basis, np.eye(4)[0], support, [(rows, group)], "proved", 7)
    assert "full rank" in planted.verify(basis, certificate).reason
    result = planted.sparsest_vector(basis)
    np.testing.assert_array_equal(result.support, np.flatnonzero(pair[:, 0]))


def test_a_tie_is_bounded_and_the_same_on_each_run():
    rng = np.random.default_rng(0)
    pair = sparse_columns(200, [10, 10], rng)
    basis = np.hstack([pair, rng.standard_normal((200, 3))]) @ rng.standard_normal((5, 5))
    first, second = planted.sparsest_vector(basis), planted.sparsest_vector(basis)
    assert (first.status, first.support.size) == ("bounded", 10)
    np.testing.assert_array_equal(first.vector, second.vector)
    assert not planted.verify(basis, altered(first.certificate, {"status": "proved"}))


def test_noise_above_rounding_level_is_refused():
    model = planted_subspace(300, 8, 0.1, noise=1e-9)
    x = model.vector @ model.basis
    verdict = planted.verify(model.basis, forged(model.basis, x, model.support, [], "bounded", 1))
    assert "rounding level" in verdict.reason


def test_a_negligible_column_is_not_a_sparse_vector():
    basis = np.random.default_rng(0).standard_normal((50, 3))
    basis[:, 0] *= 1e-14
    basis[7, 0] = 1e-9
    certificate = forged(basis, np.eye(3)[0], np.array([7]), [], "bounded", 1)
    assert "hide a column" in planted.verify(basis, certificate).reason


def test_altered_claims_are_rejected(proved):
    basis, good = proved
    assert planted.verify(basis, good)
    support, rows, group = (
        good.arrays["support"],
        good.arrays["group0/rows"],
        good.claim["groups"][0],
    )
    twice = {f"group1/{name}": good.arrays[f"group0/{name}"] for name in ("rows", "weights")}
    mixed = np.sort(np.r_[rows[1:], support[0]])
    fewer = {"kept": np.arange(7), "table": np.zeros((7, 1)), "coefficients": np.ones(7)}
    for reason, certificate in [
        ("stand clear|rounding level", altered(good, support=support[1:])),
        ("stand clear", altered(good, support=np.union1d(support, rows[:1]))),
        ("stand clear|rounding", altered(good, coefficients=good.arrays["coefficients"] + 1e-9)),
        ("stated support", altered(good, {"groups": [group | {"support": rows.size}]})),
        ("share a row", altered(good, {"groups": [group, group]}, **twice)),
        ("on and off", altered(good, **{"group0/rows": mixed})),
        ("full rank", altered(good, **{"group0/weights": np.zeros(rows.size)})),
        ("lower bound", altered(good, {"lower_bound": support.size + 1})),
        ("status", altered(good, {"groups": []})),
        ("no groups", altered(good, {"groups": [], "status": "bounded", "lower_bound": 1})),
        ("powers of two", altered(good, col_scales=np.full(8, 3.0))),
        ("stand clear|rounding level", altered(good, **fewer)),
        ("null space", altered(good, {"null_space": True})),
        ("unit columns", altered(good, {"drops_dust": True})),
        ("unknown fields", altered(good, extra=np.zeros(1))),
    ]:
        verdict = planted.verify(basis, certificate)
        assert not verdict.ok
        assert any(part in verdict.reason for part in reason.split("|")), verdict.reason
    assert "other data" in planted.verify(basis[::-1], good).reason
    assert "other data" in planted.verify(basis, replace(good, digest=np.zeros(2))).reason


@pytest.mark.parametrize("null_space", [False, True])
def test_damaged_fields_are_rejected_without_an_exception(null_space):
    basis = planted_subspace(40, 4, 0.1).basis
    data = la.null_space(basis.T).T if null_space else basis
    good = planted.sparsest_vector(data, null_space=null_space).certificate
    for name, array in good.arrays.items():
        damages = [np.full(array.shape, np.nan), array[..., None], np.zeros(0, array.dtype)]
        for damaged in damages[not array.size :]:
            assert not planted.verify(data, altered(good, **{name: damaged}))
    for value in (None, "x", -1, float("nan"), [[]], 10**30):
        for name in good.claim:
            assert not planted.verify(data, altered(good, {name: value}))
        for name in good.claim["groups"][0]:
            groups = [good.claim["groups"][0] | {name: value}, *good.claim["groups"][1:]]
            assert not planted.verify(data, altered(good, {"groups": groups}))


def test_a_null_space_cannot_be_made_smaller():
    """Keeping a dependent column would hide a vector, and with it a rival."""
    rng = np.random.default_rng(0)
    equations = la.null_space(sparse_columns(12, [3, 5], rng, overlap=False).T).T
    equations = np.vstack([equations, equations[:2] + equations[2:4]])
    good = planted.sparsest_vector(equations, null_space=True).certificate
    dropped = good.arrays["support"][np.abs(good.arrays["coefficients"]).argmax()]
    kept = np.delete(np.arange(12), dropped)
    table = np.linalg.lstsq(equations[:, kept], equations[:, [dropped]])[0]
    arrays = {name: good.arrays[name] for name in ("col_scales", "support", "coefficients")}
    claim = good.claim | {"groups": [], "status": "proved", "lower_bound": 3}
    certificate = replace(good, claim=claim, arrays=arrays | {"kept": kept, "table": table})
    assert "full rank" in planted.verify(equations, certificate).reason
