"""The scalar bounds and the two norm tests, against exact arithmetic."""

import math
from copy import deepcopy
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from check import exact
from scipy.stats import chi

from planted.check import norms, rounding
from planted.check.errors import Rejected
from planted.check.norms import MatrixBall


def plain(matrix, error=0.0):
    return MatrixBall(matrix, np.empty((matrix.shape[0], 0)), np.empty((matrix.shape[1], 0)), error)


def lanczos(operator, limit):
    try:
        return any(
            norms.lanczos_norm_test(norms.Recurrence(operator, probes), limit, 1e-13)
            for probes in (8, 32)
        )
    except Rejected:
        return False


def example(kind, rng):
    shape = [(6, 4), (3, 7), (5, 5), (1, 6)][rng.integers(4)]
    matrix = rng.standard_normal(shape)
    left, right = (rng.standard_normal((side, 2)) for side in shape)
    match kind:
        case "dense":
            return plain(matrix)
        case "tiny":
            return plain(matrix * 1e-28)
        case "huge":
            return plain(matrix * 1e28)
        case "repeated":
            return plain(np.kron(np.eye(3), matrix[:2, :3]))
        case "nearly repeated":
            return plain(np.linalg.qr(rng.standard_normal((6, 4)))[0])
        case "sparse":
            return MatrixBall(sp.csr_array(matrix * (matrix > 0)), left, right, 0.0)
        case "cancelling":
            return MatrixBall(matrix - 1e5 * left @ right.T, 1e5 * left, right, 0.0)


both_tests = pytest.mark.parametrize("accepts", [norms.cholesky_norm_test, lanczos])


@pytest.mark.parametrize(
    "kind", ["dense", "tiny", "huge", "repeated", "nearly repeated", "sparse", "cancelling"]
)
def test_norm_tests_refuse_the_last_false_limit_and_accept_one_just_over(kind):
    rng = np.random.default_rng(0)
    for _ in range(12):
        operator = example(kind, rng)
        limit = exact.last_false_limit(exact.held(operator))
        for accepts in (norms.cholesky_norm_test, lanczos):
            for shortfall in (0, 1e-15, 1e-12, 1e-6, 0.5):
                assert not accepts(operator, limit * (1 - shortfall))
            assert accepts(operator, limit * (1 + (1e-6 if kind == "cancelling" else 1e-11)))


@both_tests
def test_a_norm_equal_to_the_limit_is_not_below_it(accepts):
    assert not accepts(plain(np.ones((4, 4))), 4.0)
    assert not accepts(plain(np.eye(5)), 1.0)


@both_tests
def test_the_operators_error_counts_against_the_limit(accepts):
    operator = plain(np.diag([1.0, 0.5, 0.25]), error=1e-3)
    assert not accepts(operator, 1.001)
    assert accepts(operator, 1.05)


@both_tests
@pytest.mark.parametrize("limit", [0.0, -5.0, math.nan])
def test_a_limit_must_be_positive(accepts, limit):
    assert not accepts(plain(np.eye(3)), limit)


@both_tests
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e200, 1.3407807929942585e154])
def test_nan_and_overflow_fail(accepts, value):
    matrix = np.eye(3)
    matrix[2, 1] = value
    with np.errstate(all="ignore"):
        assert not accepts(plain(matrix), 10.0)
        assert not accepts(plain(np.eye(3), error=abs(value)), 10.0)


def test_one_large_singular_value_is_found_among_many_just_below_the_limit():
    values = np.linspace(0, 0.999, 400)
    assert norms.require_norm_below(plain(sp.diags_array(values).tocsr()), 1.0, 1e-12) == 1e-12
    values[123] = 1
    with pytest.raises(Rejected, match="norm"):
        norms.require_norm_below(plain(sp.diags_array(values).tocsr()), 1.0, 1e-12)


def test_a_very_wide_matrix_leaves_room_for_its_error():
    wide = sp.csr_array(([1.0, 0.5], ([0, 1], [0, 1])), shape=(2, 40_000))
    assert norms.require_norm_below(plain(wide, error=1e-6), 1.0002, 1e-12) == 1e-12
    with pytest.raises(Rejected, match="norm"):
        norms.require_norm_below(plain(wide, error=1e-6), 1 + 5e-7, 1e-12)


def test_a_small_matrix_is_checked_without_chance():
    assert norms.require_norm_below(plain(np.eye(4)), 1.01, 1e-12) == 0


def test_a_frobenius_norm_below_the_limit_is_enough_with_its_error():
    row = sp.csr_array(([3.0, 4.0], ([0, 0], [0, 1])), shape=(400, 400))
    assert norms.require_norm_below(plain(row), 5 + 1e-12, 1e-12) == 0
    left, right = np.eye(400, 1), row[[0]].toarray().T
    for operator, limit in (
        (plain(row), 5.0),
        (plain(row, error=1.0), 6.0),
        (MatrixBall(row, left, right, 0.0), 10.0),
    ):
        with pytest.raises(Rejected, match="norm"):
            norms.require_norm_below(operator, limit, 1e-12)


def test_lanczos_errs_no_more_often_than_it_says(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(np.random, "default_rng", lambda: rng)
    operator, wrong = plain(np.diag([1.0, 0.1, 0.2, 0.05])), 0
    for _ in range(600):
        try:
            wrong += norms.lanczos_norm_test(norms.Recurrence(operator, 1), 1.0, 0.2)
        except Rejected:
            continue
    # The bound is nearly attained here: the mean is about 120, and the deviation 10.
    assert 60 < wrong < 150


def test_many_false_limits_on_one_start_err_no_more_often_than_one(monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(np.random, "default_rng", lambda: rng)
    monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
    operator, wrong = plain(np.diag([1.0, 0.1, 0.2, 0.05])), 0
    for _ in range(300):
        limits = [*np.linspace(0.9, 1, 12), 1.01]
        wrong += norms.first_norm_bound(operator, limits, 0.9)[0] <= 1
    assert wrong <= 300 * chi.cdf(norms.unlikely_overlap(0.45, 8), 8) + 20


@pytest.mark.parametrize("randomised", [False, True])
def test_the_first_true_limit_is_taken_and_no_step_is_repeated(monkeypatch, randomised):
    rng, steps, following = np.random.default_rng(0), [], norms.LanczosStep.following
    monkeypatch.setattr(np.random, "default_rng", lambda: deepcopy(rng))
    monkeypatch.setattr(norms.LanczosStep, "following", lambda *a: steps.append(1) or following(*a))
    if randomised:
        monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
    operator = plain(np.diag(np.linspace(0, 1, 200)))
    risk = norms.require_norm_below(operator, 1.001, 1e-12)
    alone = len(steps)
    assert norms.first_norm_bound(operator, [0.9, 0.99, 1.001, 2], 1e-12) == (1.001, risk)
    assert len(steps) == 2 * alone
    assert bool(alone) == bool(risk) == randomised
    with pytest.raises(Rejected, match="norm"):
        norms.first_norm_bound(operator, [0.9, 1], 1e-12)


@pytest.mark.parametrize("probes", [1, 8, 32])
def test_the_unlikely_overlap_is_that_unlikely(probes):
    assert chi.cdf(norms.unlikely_overlap(1e-13, probes), probes) <= 1e-13


def test_positive_definite_is_never_said_of_a_matrix_that_is_not():
    rng, fooled_plain_cholesky = np.random.default_rng(0), 0
    for _ in range(150):
        factor = rng.standard_normal((5, 4))
        matrix = factor @ factor.T
        if not exact.positive_definite(exact.rational(matrix)):
            assert not norms.is_positive_definite(matrix.copy(), 0.0)
            try:
                fooled_plain_cholesky += np.linalg.cholesky(matrix).size > 0
            except np.linalg.LinAlgError:
                continue
        assert norms.is_positive_definite(matrix + 1e-12 * np.eye(5), 0.0)
    assert fooled_plain_cholesky


@pytest.mark.parametrize("kind", ["dense", "sparse", "cancelling"])
def test_products_are_within_their_stated_error(kind):
    rng = np.random.default_rng(1)
    for _ in range(10):
        operator = example(kind, rng)
        matrix = exact.held(operator)
        u, v = (rng.standard_normal((side, 2)) for side in matrix.shape)
        for (product, allowed), side, x in zip(
            operator.products(u, v), (matrix, matrix.T), (v, u), strict=True
        ):
            error = exact.rational(product) - side @ exact.rational(x)
            assert exact.length(error) <= allowed * np.linalg.norm(x)


@pytest.mark.parametrize("scale", [1.0, 1e-160, 1e-170, 1e-320, 1e100])
def test_norms_are_rounded_up_even_when_squares_underflow(scale):
    rng = np.random.default_rng(2)
    for _ in range(10):
        values = rng.standard_normal((9, 3)) * scale
        matrix = exact.rational(values)
        assert Fraction(rounding.norm_above(values)) ** 2 >= exact.squared_length(matrix)
        for axis, lines in ((0, matrix.T), (1, matrix)):
            for bound, line in zip(rounding.norms_above(values, axis), lines, strict=True):
                assert Fraction(bound) ** 2 >= exact.squared_length(line)
        assert rounding.product_size(values, values) >= exact.squared_length(matrix)


@pytest.mark.parametrize("value", [1.0, -1.0, 2 - 2**-52, 1 + 2**-52, 1e-300, -1e300])
def test_above_and_below_cover_thirty_roundings(value):
    unit = Fraction(rounding.UNIT)
    ends = Fraction(value) / (1 - unit) ** 30, Fraction(value) / (1 + unit) ** 30
    assert rounding.below(value) < min(ends) < max(ends) < rounding.above(value)
