"""Certificates written to mislead, and data on which the solver could mislead itself."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg as la
import scipy.sparse as sp
from subspace.oracles import exact_rank, minimal_supports

import planted
from planted.check import Certificate
from planted.check.data import canonical
from planted.check.digest import digest
from planted.check.subspace import proof
from planted.check.subspace.frame import work_of
from planted.check.subspace.proof import TESTS

BOOST = 2.0**60


def forged(data, status, bound, groups=(), *, null_space=False, weights=None, **given):
    """A certificate with groups given as (rows, test, bound), and by default every column kept."""
    d = data.shape[1]
    arrays = {"col_scales": np.ones(d), "kept": np.arange(d), "table": np.empty((d, 0))}
    for name, values in given.items():
        arrays[name] = np.array(values, int if name in ("kept", "support") else float)
    for index, (rows, _, _) in enumerate(groups):
        arrays[f"group{index}/rows"] = np.array(rows)
        arrays[f"group{index}/weights"] = np.ones(len(rows)) if weights is None else weights
    claim = {"null_space": null_space, "has_vector": "support" in given, "drops_dust": False}
    claim |= {"status": status, "lower_bound": bound}
    claim["groups"] = [{"test": test, "support": size} for _, test, size in groups]
    return Certificate("subspace", digest(canonical(data)), claim, arrays)


def judged(data, *claim, **evidence):
    return planted.verify(data, forged(data, *claim, **evidence))


def assert_rejected(verdict, reason):
    assert not verdict.ok, verdict.claim
    assert reason in verdict.reason


# A long row in which the boosted columns are zero keeps the others from counting as hidden.
ROW_LENGTHS = pytest.mark.parametrize(
    ("length", "reason"), [(1, "hide a column"), (2**12, "above its rounding level")]
)


@ROW_LENGTHS
def test_column_scales_do_not_prove_the_sum_of_two_sparse_vectors(length, reason):
    first, second = np.zeros((2, 16))
    first[:2], second[2:5] = 1, 1
    basis = np.column_stack([first + second, first, np.arange(16)])
    assert minimal_supports(basis) == [(0, 1)]
    basis[0] *= length
    verdict = judged(
        basis,
        *("proved", 5, [(range(5, 16), "exhaustive", 11)]),
        coefficients=[1, 0],
        support=range(5),
        col_scales=[1, 1, BOOST],
        kept=[0, 2],
        table=[[1], [0]],
    )
    assert_rejected(verdict, reason)


@ROW_LENGTHS
def test_column_scales_do_not_make_zeros(length, reason):
    t = np.arange(1.0, 9)
    basis = np.vstack([[length, 0, 0], np.column_stack([t * t, np.ones(8), t])])
    assert len(minimal_supports(basis)[0]) == 7
    verdict = judged(
        basis,
        *("proved", 1, [(range(1, 9), "exhaustive", 7)]),
        coefficients=[1, 0, 0],
        support=[0],
        col_scales=[1, BOOST, BOOST],
    )
    assert_rejected(verdict, reason)


def test_column_scales_do_not_make_a_null_vector():
    verdict = judged(
        np.array([[1.0, 0, 1], [1, 1, 0]]),
        *("proved", 2),
        null_space=True,
        coefficients=[1, -1],
        support=[0, 2],
        col_scales=[1, BOOST, 1],
        kept=[0, 1],
        table=[[1], [0]],
    )
    assert_rejected(verdict, "above its rounding level")


@ROW_LENGTHS
def test_column_scales_do_not_drop_an_independent_column(length, reason):
    t = np.arange(1.0, 7)
    basis = np.vstack([[0, length, length], [1, 1, 0], np.column_stack([np.ones(6), t, t])])
    assert exact_rank(basis) == 3
    verdict = judged(
        basis,
        *("bounded", 1, [(range(8), "exhaustive", 1)]),
        col_scales=[BOOST, 1, 1],
        kept=[0, 1],
        table=[[0], [1]],
    )
    assert_rejected(verdict, reason)


def test_faint_entries_of_a_null_vector_are_not_nonzeros():
    verdict = judged(
        la.block_diag([[1.0, -1]], np.eye(3)),
        *("proved", 5),
        null_space=True,
        coefficients=[1, 1, 1e-300, 1e-300, 1e-300],
        support=range(5),
        kept=[0, 2, 3, 4],
        table=[[-1], [0], [0], [0]],
    )
    assert_rejected(verdict, "support is at rounding level")


def test_faint_entries_of_a_span_are_not_nonzeros():
    basis = la.block_diag(np.ones((2, 1)), np.column_stack([np.ones(12), np.arange(1, 13)]))
    assert minimal_supports(basis) == [(0, 1)]
    verdict = judged(
        basis,
        *("proved", 5, [(range(2, 11), "exhaustive", 8)]),
        coefficients=[1, 0, 1e-13],
        support=[0, 1, 11, 12, 13],
    )
    assert_rejected(verdict, "support is at rounding level")


def test_column_scales_do_not_make_faint_entries_clear():
    basis = np.array([[1, 0, 0], [0, 1, 1 + 2.0**-45], [0, 1, 1], [0, 2, 2]])
    evidence = {"coefficients": [1, 1, -1], "support": [0, 1], "col_scales": [1, BOOST, BOOST]}
    assert_rejected(judged(basis, "bounded", 1, **evidence), "support is at rounding level")


def test_noise_in_a_null_spaces_table_is_not_nonzeros():
    equations = np.column_stack([la.hadamard(4), np.full(4, 64.0)])
    assert not (equations @ [64, 0, 0, 0, -1]).any()
    verdict = judged(
        equations,
        *("bounded", 5, [(range(5), "exhaustive", 5)]),
        null_space=True,
        weights=np.array([1 / 64, 1e10, 1e10, 1e10, 1]),
        kept=range(4),
        table=[[64], [1e-10], [1e-10], [1e-10]],
    )
    assert_rejected(verdict, "full rank")


def test_the_sentence_names_a_dropped_column_and_the_move():
    """The exact rank is 2, so the claim holds only of the nearby matrix, and must say so."""
    n = 2.0**24 - 1
    basis = np.array([[n, n - 1], [n + 1, n], [n, n - 1], [n, n - 1]])
    assert exact_rank(basis) == 2
    evidence = {"coefficients": [1], "support": range(4), "kept": [0], "table": [[(n - 1) / n]]}
    verdict = judged(basis, "proved", 4, **evidence)
    assert "with 1 of 2 columns kept, after one particular move of each row" in verdict.claim


def test_a_small_group_cannot_ask_for_millions_of_subsets():
    verdict = judged(np.ones((26, 1)), "bounded", 10, [(range(26), "exhaustive", 10)])
    assert_rejected(verdict, "too many subsets")


def peak_memory(data, *claim, **evidence):
    tracemalloc.start()
    verdict = judged(data, *claim, **evidence)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdict.ok
    return peak


@pytest.mark.parametrize("test", ["coherence", "exhaustive"])
def test_a_group_holds_one_square_matrix(test):
    n = 2048
    assert peak_memory(np.ones((n, 1)), "bounded", 2, [(range(n), test, 2)]) < 1.5 * 8 * n * n


def one_column_of_many(n, d):
    data = sp.csr_array((np.ones(n), (np.arange(n), np.zeros(n, int))), shape=(n, d))
    return data, {"kept": [0], "table": np.zeros((1, d - 1))}


def test_very_wide_sparse_data_is_refused():
    data, evidence = one_column_of_many(2, 2**21)
    verdict = judged(data, "bounded", 1, [(range(2), "coherence", 1)], **evidence)
    assert_rejected(verdict, "too many columns")


def test_a_groups_dropped_columns_are_never_dense_at_once():
    n, d = 2**14, 2**9
    data, evidence = one_column_of_many(n, d)
    assert (
        peak_memory(data, "bounded", 1, [(range(n), "exhaustive", 1)], **evidence) < 8 * n * d / 4
    )


@pytest.mark.parametrize(
    ("dtype", "unit"),
    [(np.float64, 1), (np.float32, 1), (np.float64, 2.0**-1000), (np.float64, 2.0**1000)],
)
def test_one_row_does_not_make_a_negligible_column_sparse(dtype, unit):
    basis = np.random.default_rng(0).standard_normal((200, 4))
    basis[0, 1:] = 0
    basis = (basis * [1e-14, 1, 1, 1] * unit).astype(dtype)
    groups = [(range(1, 200), "coherence", 2)]
    verdict = judged(basis, "proved", 1, groups, coefficients=[1, 0, 0, 0], support=[0])
    assert_rejected(verdict, "hide a column")
    assert planted.sparsest_vector(basis).status == "nothing"


@pytest.mark.parametrize("chunks", [1, 2, 7])
def test_a_columns_sum_may_overflow(chunks):
    data = np.random.default_rng(0).uniform(1, 1.9, (40, 2)) * 2.0**1023
    certificate = forged(data, "bounded", 2, [(range(40), "exhaustive", 2)])
    assert planted.verify(np.array_split(data, chunks), certificate)


def test_a_column_with_rounding_errors_for_zeros_is_still_sparse():
    basis = np.random.default_rng(0).standard_normal((200, 4))
    basis[3:, 0] *= 1e-17
    result = planted.sparsest_vector(basis)
    assert (result.status, result.support.tolist()) == ("proved", [0, 1, 2])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_balancing_does_not_magnify_a_columns_rounding_errors(dtype):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        basis = rng.standard_normal((200, 6))
        basis[12:, 0] *= 1e-17
        result = planted.sparsest_vector((basis * 10.0 ** rng.uniform(-8, 8, 6)).astype(dtype))
        assert (result.exact, result.support.tolist()) == (True, list(range(12))), seed


def in_unequal_units(seed, null_space, decades, dtype):
    """A sparse matrix whose sparsest vector is on the first six entries."""
    rng = np.random.default_rng(seed)
    data = rng.standard_normal((60, 5))
    data[6:, 0] = 0
    if null_space:
        data = la.null_space(data.T).T
        data = la.solve(data[:, 5:], data)
        data[np.abs(data) < 1e-12] = 0
    else:
        data[:, 1:] *= rng.random((60, 4)) < 0.6
        data = data @ (np.eye(5) + np.eye(5, k=1) + 0.3 * np.eye(5, k=-1))
    return (data * 10.0 ** rng.uniform(-decades, decades, data.shape[1])).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("decades", [2, 8])
@pytest.mark.parametrize("null_space", [False, True])
def test_unequal_column_units_do_not_change_the_support(null_space, decades, dtype):
    for seed in range(10):
        data = in_unequal_units(seed, null_space, decades, dtype)
        result = planted.sparsest_vector(data, null_space=null_space)
        assert (result.exact, result.support.tolist()) == (True, list(range(6))), seed
        # A null vector can move only one column, whose unit may be too large for some rows.
        if result.certificate or not (null_space and decades == 8):
            assert result.status == "proved", seed
            assert planted.verify(data, result.certificate)


@pytest.mark.parametrize("seed", range(4))
def test_delta_holds_in_the_datas_own_units(seed):
    """No move shorter than |b·x| / ‖x‖ makes a row's product zero."""
    data = in_unequal_units(seed, False, 8, np.float32)
    certificate = planted.sparsest_vector(data).certificate
    delta = Fraction(planted.verify(data, certificate).delta)
    exact = np.vectorize(Fraction, otypes=[object])
    x = exact(certificate.arrays["coefficients"] * certificate.arrays["col_scales"])
    for row in exact(data[6:].astype(np.float64)):
        assert (row @ x) ** 2 <= delta**2 * (row @ row) * (x @ x)


def two_sparse_vectors(faintness):
    """Column 0 has two nonzeros. Column 2 has two others, and is faint elsewhere."""
    dense = np.column_stack([np.zeros(12), np.ones(12), np.arange(1, 13) * faintness])
    return np.vstack([[1, 0, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1], dense])


@pytest.mark.parametrize("chunks", [1, 5])
@pytest.mark.parametrize(("faintness", "share"), [(1e-4, 1e-9), (1e-7, 1e-6), (1e-10, 1e-3)])
def test_a_sparse_vector_plus_a_trace_of_another_is_not_proved(faintness, share, chunks):
    basis = two_sparse_vectors(faintness)
    groups = [(range(4, 16), "exhaustive", 5)]
    certificate = forged(basis, "proved", 4, groups, coefficients=[1, 0, share], support=range(4))
    verdict = planted.verify(np.array_split(basis, chunks), certificate)
    assert_rejected(verdict, "sparser vector on part of the support")


def test_the_vector_without_the_trace_is_proved():
    result = planted.sparsest_vector(two_sparse_vectors(1e-4))
    assert (result.status, result.support.tolist()) == ("proved", [0, 1])


def test_a_null_vector_plus_a_trace_of_a_near_one_is_not_proved():
    equations = la.block_diag([[1.0, -1]], [[1, -1], [1, -1.001]])
    assert exact_rank(equations) == 3
    assert not (equations @ [1, 1, 0, 0]).any()
    verdict = judged(
        equations,
        *("proved", 4),
        null_space=True,
        coefficients=[1, 1, 1e-9, 1e-9],
        support=range(4),
        kept=[0, 2, 3],
        table=[[-1], [0], [0]],
    )
    assert_rejected(verdict, "sparser vector on part of the support")


def test_a_sparser_vector_that_leaves_the_support_shows_in_delta():
    """Column 0 has three nonzeros, so the claim holds of the nearby matrix alone."""
    basis = two_sparse_vectors(1e-4)
    basis[4] = -1e-9, 0, 1
    groups = [(range(4, 16), "exhaustive", 5)]
    verdict = judged(basis, "proved", 4, groups, coefficients=[1, 0, 1e-9], support=range(4))
    assert verdict.delta == pytest.approx(1.2e-12, rel=0.01, abs=0)
    assert "after one particular move" in verdict.claim


def test_a_sparser_vector_in_a_dropped_column_shows_in_the_sentence():
    """The last column has two nonzeros, and Lemma 3 does not see it."""
    basis = two_sparse_vectors(1e-4)[:, [0, 1, 2, 0]]
    basis[2:4, 0] = 1e-9
    evidence = {"coefficients": [1, 0, 0], "kept": range(3), "table": [[1], [0], [-1e-9]]}
    groups = [(range(4, 16), "exhaustive", 5)]
    verdict = judged(basis, "proved", 4, groups, support=range(4), **evidence)
    assert verdict.delta == pytest.approx(1.2e-12, rel=0.01, abs=0)
    assert "with 3 of 4 columns kept, after one particular move" in verdict.claim


@pytest.mark.parametrize("weight", [2.0**-250, -1, 2.0**90])
def test_a_groups_weights_do_not_hide_a_trace(weight):
    verdict = judged(
        two_sparse_vectors(1e-4),
        *("proved", 4, [(range(4, 16), "exhaustive", 5)]),
        weights=np.full(12, float(weight)),
        coefficients=[1, 0, 1e-9],
        support=range(4),
    )
    assert_rejected(verdict, "sparser vector on part of the support")


@pytest.mark.parametrize("test", TESTS)
def test_the_groups_share_one_budget_of_work(test, monkeypatch):
    data = np.random.default_rng(0).standard_normal((400, 2))
    monkeypatch.setattr(proof, "_WORK_PER_ENTRY", 0)
    monkeypatch.setattr(proof, "_FIXED_WORK", 3 * work_of(test, 100, 2, 1))
    groups = [(range(start, start + 100), test, 2) for start in range(0, 400, 100)]
    verdicts = []
    for count in (3, 4):
        certificate = forged(data, "bounded", 2 * count, groups[:count])
        for group in certificate.claim["groups"] if test == "quartic" else []:
            group["eigenvalue"] = 0.2
        verdicts.append(planted.verify(data, certificate))
    assert verdicts[0].ok, verdicts[0].reason
    assert_rejected(verdicts[1], "group 4: the groups together need too much work")


def test_an_endless_effort_stops_at_the_checkers_budget(monkeypatch):
    data = np.random.default_rng(0).standard_normal((6000, 3))
    monkeypatch.setattr(proof, "_FIXED_WORK", 2**25)
    monkeypatch.setattr(proof, "_WORK_PER_ENTRY", 0)
    submitted, add_group = [], proof.Proof.add_group
    monkeypatch.setattr(
        proof.Proof, "add_group", lambda *given: (submitted.append(1), add_group(*given))
    )
    found = planted.detect_sparse_vector(data, method="partial-trace", prove=1e6)
    assert len(submitted) == len(found.certificate.claim["groups"]) + 3
    assert planted.verify(data, found.certificate)
