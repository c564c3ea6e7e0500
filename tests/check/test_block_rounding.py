"""Each quantity that the theorem for blocks needs, against exact arithmetic."""

from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from check import exact
from check.forgery import STORAGES, evidence, forge, two_blocks
from check.stores import lazy

from planted._blocks.checking import COMPILED
from planted._data import chunks
from planted.check import Chunks, both_ways, products
from planted.check.blocks import (
    Residual,
    Solution,
    Witness,
    bounds,
    check_witness,
    dual,
    sparse_clip,
)
from planted.check.blocks import residual as residuals
from planted.check.blocks.kantorovich import Measured, Side, measure, require_exact_optimum
from planted.check.data import canonical, padded
from planted.check.errors import Rejected

storages = pytest.mark.parametrize("storage", STORAGES)
signs = pytest.mark.parametrize("signed", [False, True])
ROWS, COLS = np.array([1, 2, 5]), np.array([0, 3])


def in_parallel(matrix):
    rows, cols = matrix.shape
    return chunks.ParallelChunks([matrix], [slice(0, rows)], cols, sp.issparse(matrix))


@pytest.fixture(params=[dual.PLAIN, COMPILED], ids=["plain", "compiled"])
def kernels(request, monkeypatch):
    monkeypatch.setattr(dual.witness_operator, "__defaults__", (request.param,))


both_kernels = pytest.mark.usefixtures("kernels")


@pytest.fixture(autouse=True, params=["whole", "in pieces", "lazy"])
def pieces(request, monkeypatch):
    """Each test runs again with small matrices cut up as large ones are, and as those on disk."""
    if request.param == "lazy":
        monkeypatch.setattr(Chunks, "whole", lazy)
    if request.param == "in pieces":
        monkeypatch.setattr(Chunks, "whole", in_parallel)
        monkeypatch.setattr(chunks, "_ONE_CHUNK_ENTRIES", 0)
        monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES", 16)
        monkeypatch.setattr(chunks, "_TWO_CHUNK_ENTRIES_PER_COLUMN", 0)
    if request.param != "whole":
        monkeypatch.setattr(products, "TILE_PRODUCTS", 1)
        monkeypatch.setattr(products, "_LEAST_TILE_ROWS", 2)
        monkeypatch.setattr(both_ways, "_LONG_SUM", 1)
        monkeypatch.setattr(both_ways, "PARTIAL_SUMS", 2)
        monkeypatch.setattr(residuals, "_TILE_ENTRIES", 4)


def random_residual(rng, storage, signed, shape=(7, 6)):
    data = rng.uniform(-signed, 1, shape) * (rng.random(shape) < 0.6)
    residual = Residual.of(canonical(storage(data)))
    if not signed:
        return residual
    left, right = (rng.standard_normal((side, 2)) for side in shape)
    return replace(residual, left=left, right=right)


def random_solution(rng, rank=1, shape=(7, 6)):
    u, v = rng.standard_normal((ROWS.size, rank)), rng.standard_normal((COLS.size, rank))
    u, v = u / np.linalg.norm(u), v / np.linalg.norm(v)
    return Solution(0.3, ROWS, COLS, padded(u, ROWS, shape[0]), padded(v, COLS, shape[1]))


def times(residual, x, transposed=False):
    """One of the residual's two products, beside a positive vector on the other side."""
    other = np.ones((residual.shape[transposed], 1))
    return residual.products(x, other)[1] if transposed else residual.products(other, x)[0]


def operator_is_within_its_error(residual, solution, witness):
    operator = dual.witness_operator(residual, solution, witness)
    expected = exact.witness_matrix(residual, solution, witness)
    if witness.pinned:
        level = Fraction(witness.tau) / Fraction(solution.theta)
        expected = expected - level * exact.low_rank(solution.u, solution.v)
    return exact.squared_length(exact.held(operator) - expected) <= Fraction(operator.error) ** 2


@storages
@signs
@pytest.mark.parametrize("pinned", [False, True])
@both_kernels
def test_the_witness_operator_is_within_its_stated_error(storage, signed, pinned):
    rng = np.random.default_rng(0)
    for tau in (1e-9, 0.05, 0.4, 30.0):
        for rank, scale in ((0, 1), (1, 1), (3, 1e-9), (3, 0.3), (3, 1e9)):
            left, right = scale * rng.standard_normal((7, rank)), rng.standard_normal((6, rank))
            witness = Witness(tau, pinned, 1.0, left, right)
            residual = random_residual(rng, storage, signed)
            assert operator_is_within_its_error(residual, random_solution(rng), witness)


@storages
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("pinned", [False, True])
@both_kernels
def test_a_one_sided_witness_is_within_its_stated_error(storage, sign, pinned):
    """The data may be far beyond the witness, on the side that does not bind."""
    rng = np.random.default_rng(0)
    for tau, scale, offset in ((1e-9, 1e-9, 0), (0.05, 0.3, 0), (0.05, 0.3, 1), (0.4, 1e9, 1)):
        residual, solution = random_residual(rng, storage, True), random_solution(rng)
        if not offset:
            data = -sign * rng.random((7, 6))
            data[np.ix_(ROWS, COLS)] *= 1e-9
            residual = Residual.of(canonical(storage(data)))
        solution = replace(solution, u=sign * np.abs(solution.u), v=np.abs(solution.v), sign=sign)
        left, right = scale * rng.standard_normal((7, 3)), rng.standard_normal((6, 3))
        witness = Witness(tau, pinned, 1.0, left, right)
        assert operator_is_within_its_error(residual, solution, witness)


@signs
@pytest.mark.parametrize("tile", [4, 2**17])
def test_a_witness_worked_out_row_by_row_is_within_its_stated_error(monkeypatch, signed, tile):
    monkeypatch.setattr(sparse_clip, "_LONG_ROW_PRODUCTS", 0)
    monkeypatch.setattr(sparse_clip, "_TILE_ENTRIES", tile)
    rng = np.random.default_rng(8)
    for rank in (0, 1, 3):
        left, right = rng.standard_normal((7, rank)), rng.standard_normal((6, rank))
        residual, witness = (
            random_residual(rng, sp.csr_array, signed),
            Witness(0.2, True, 1, left, right),
        )
        assert operator_is_within_its_error(residual, random_solution(rng), witness)


@signs
@pytest.mark.parametrize("sign", [0, 1, -1])
@pytest.mark.parametrize("stores_block", [False, True])
@both_kernels
def test_a_pinned_block_is_the_same_as_entries_and_as_terms(
    monkeypatch, signed, sign, stores_block
):
    monkeypatch.setattr(dual, "_SPARSE_COST", 0 if stores_block else 1e9)
    rng = np.random.default_rng(7)
    for tau, scale in ((1e-9, 1), (0.05, 1e-9), (0.4, 0.3), (0.4, 1e9)):
        residual, solution = random_residual(rng, sp.csr_array, signed), random_solution(rng)
        if sign:
            solution = replace(solution, u=sign * abs(solution.u), v=abs(solution.v), sign=sign)
        left, right = scale * rng.standard_normal((7, 3)), rng.standard_normal((6, 3))
        witness = Witness(tau, True, 1.0, left, right)
        assert operator_is_within_its_error(residual, solution, witness)
        rank = dual.witness_operator(residual, solution, witness).left.shape[1]
        assert (rank == 3 + 2) == stores_block


@storages
@signs
@pytest.mark.parametrize(("theta", "cancelled"), [(3e-9, 0.0), (0.3, 1e9)])
@both_kernels
def test_a_high_level_or_cancelling_factors_count_as_error(storage, signed, theta, cancelled):
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((7, 1)), rng.standard_normal((6, 1))
    left, right = np.hstack([cancelled * left, (0.1 - cancelled) * left]), np.hstack([right, right])
    residual, solution = random_residual(rng, storage, signed), random_solution(rng)
    witness = Witness(0.4, True, 1.0, left, right)
    assert operator_is_within_its_error(residual, replace(solution, theta=theta), witness)


@storages
@both_kernels
def test_a_clip_that_rounding_hides_counts_as_error(storage):
    residual = Residual.of(canonical(storage(np.full((7, 6), 0.5))))
    witness = Witness(0.5, False, 1.0, np.full((7, 1), -(2.0**-60)), np.ones((6, 1)))
    solution = random_solution(np.random.default_rng(0))
    assert operator_is_within_its_error(residual, solution, witness)


@pytest.mark.parametrize("pinned", [False, True])
@both_kernels
def test_the_staircase_misses_no_clipped_zero(monkeypatch, pinned):
    monkeypatch.setattr(sparse_clip, "_TILE_ENTRIES", 16)
    monkeypatch.setattr(sparse_clip, "TILE_PRODUCTS", 16)
    rng, shape = np.random.default_rng(1), (45, 20)
    for rank in (1, 2):
        left, right = (rng.standard_normal((side, rank)) ** 3 for side in shape)
        residual = random_residual(rng, sp.csr_array, False, shape)
        witness = Witness(0.2, pinned, 1.0, left, right)
        assert operator_is_within_its_error(residual, random_solution(rng, 1, shape), witness)


@storages
@signs
@pytest.mark.parametrize("transposed", [False, True])
def test_residual_products_are_within_their_stated_errors(storage, signed, transposed):
    rng = np.random.default_rng(2)
    for _ in range(4):
        residual = random_residual(rng, storage, signed)
        matrix = exact.residual_matrix(residual)
        matrix = matrix.T if transposed else matrix
        x = rng.standard_normal((matrix.shape[1], 1))
        cancelling = np.linalg.svd(matrix[:3].astype(float))[2][-2:].T
        for vector in (x, np.abs(x), -np.abs(x), x * (x > 0), x * 1e-320, cancelling):
            product, error = times(residual, vector, transposed)
            actual = np.abs(exact.rational(product) - matrix @ exact.rational(vector))
            assert (actual <= exact.rational(error)).all()
            assert error.max() < 1e-12


@storages
@pytest.mark.parametrize("transposed", [False, True])
def test_a_long_sum_whose_every_step_rounds_down(monkeypatch, storage, transposed):
    monkeypatch.setattr(both_ways, "PARTIAL_SUMS", 16)
    row = np.full((1, 4001), 2.0**-53)
    row[0, :16] = 1
    residual = Residual.of(canonical(storage(row.T if transposed else row)))
    product, error = times(residual, np.ones((4001, 1)), transposed)
    assert abs(Fraction(product.item()) - exact.rational(row).sum()) <= error.item()
    assert error.item() < 16 * 300 * 2.0**-53


@storages
def test_a_sum_over_many_rows_errs_as_one_over_their_root(storage):
    # In each run of a hundred rows, and among the runs, every step rounds down.
    column = np.full((100, 100), 2.0**-106)
    column[:, 0], column[0] = 2.0**-53, 2.0**-53
    column[0, 0] = 1
    residual = Residual.of(canonical(storage(column.reshape(-1, 1))))
    product, error = times(residual, np.ones((column.size, 1)), True)
    assert abs(Fraction(product.item()) - exact.rational(column).sum()) <= error.item()
    assert error.item() < 210 * 2.0**-53


@storages
@pytest.mark.parametrize("transposed", [False, True])
def test_signed_data_that_cancels_counts_at_its_full_size(storage, transposed):
    row = np.array([[1, 2.0**-60, -1]])
    residual = Residual.of(canonical(storage(row.T if transposed else row)))
    product, error = times(residual, np.ones((3, 1)), transposed)
    assert abs(product.item() - 2.0**-60) <= error.item() > 2.0**-52


@pytest.mark.parametrize("transposed", [False, True])
def test_a_long_sum_with_a_factor_whose_every_step_rounds_down(monkeypatch, transposed):
    monkeypatch.setattr(both_ways, "PARTIAL_SUMS", 16)
    long, one = np.full((601, 1), 2.0**-53), np.ones((1, 1))
    long[:16] = 1
    left, right = (long, one) if transposed else (one, long)
    residual = replace(Residual.of(np.zeros((len(left), len(right)))), left=left, right=right)
    product, error = times(residual, np.ones((601, 1)), transposed)
    assert abs(Fraction(product.item()) + exact.rational(long).sum()) <= error.item()
    assert error.item() < 16 * 60 * 2.0**-53


@storages
@signs
@pytest.mark.parametrize("scale", [2.0**-40, 1])
def test_no_entry_of_a_residual_is_above_its_largest(storage, signed, scale):
    rng = np.random.default_rng(9)
    for sign in (1, -1):
        data = canonical(storage(sign * scale * rng.random((7, 6))))
        residual = Residual.of(data, -sign * scale * rng.random(6) if signed else None)
        largest = np.abs(exact.residual_matrix(residual)).max()
        assert largest <= residual.largest <= largest * (1 + signed + 1e-12)


@storages
@pytest.mark.parametrize("scale", [2.0**-40, 1, 2.0**40])
@both_kernels
def test_centres_that_cancel_the_data_count_as_error(storage, scale):
    rng = np.random.default_rng(5)
    data, centres = scale * (1e4 + rng.standard_normal((7, 6))), scale * (1e4 + rng.random(6))
    residual, solution = Residual.of(canonical(storage(data)), centres), random_solution(rng)
    matrix = (exact.rational(data) - exact.rational(centres)) / Fraction(2) ** residual.exponent
    assert (exact.residual_matrix(residual) == matrix).all()
    assert not residual.nonnegative
    for x, side, transposed in ((solution.v, matrix, False), (solution.u, matrix.T, True)):
        product, error = times(residual, x, transposed)
        assert (np.abs(exact.rational(product) - side @ exact.rational(x)) <= error).all()
    unit = scale * 2.0**-residual.exponent
    for pinned in (False, True):
        factors = unit * rng.standard_normal((7, 2)), rng.standard_normal((6, 2))
        witness = Witness(0.4 * unit, pinned, 1.0, *factors)
        assert operator_is_within_its_error(residual, solution, witness)


@storages
@signs
def test_the_witness_products_are_within_their_stated_error(monkeypatch, storage, signed):
    monkeypatch.setattr(dual, "_TILE_ENTRIES", 16)
    rng, shape = np.random.default_rng(6), (20, 6)
    residual, solution = (
        random_residual(rng, storage, signed, shape),
        random_solution(rng, 1, shape),
    )
    witness = Witness(0.4, False, 1.0, *(rng.standard_normal((side, 2)) for side in shape))
    operator = dual.witness_operator(residual, solution, witness)
    matrix = exact.witness_matrix(residual, solution, witness)
    assert exact.squared_length(matrix) <= Fraction(operator.size + operator.error) ** 2
    u, v = (rng.standard_normal((side, 1)) * (rng.random((side, 1)) < 0.7) for side in shape)
    for (product, allowed), side, x in zip(
        operator.products(u, v), (matrix, matrix.T), (v, u), strict=True
    ):
        error = exact.rational(product) - side @ exact.rational(x)
        assert exact.length(error) <= allowed * np.linalg.norm(x) < 1e-11


@storages
@pytest.mark.parametrize("cleared", [False, True])
@pytest.mark.parametrize("scale", [1, 2.0**13])
def test_deflation_follows_the_specification(storage, cleared, scale):
    data = scale * two_blocks()[:7, :6]
    block = np.ix_(ROWS, COLS)
    left, values, right = np.linalg.svd(data[block])
    w, h = values[0] * np.abs(left[:, 0]), np.abs(right[0])
    expected = data.copy()
    expected[block] = 0 if cleared else np.maximum(data[block] - np.outer(w, h), 0)
    factor = ROWS, COLS, padded(w, ROWS, 7), padded(h, COLS, 6)
    residual = Residual.of(canonical(storage(data.copy())))
    rest = residual.deflated(*factor, cleared)
    assert (exact.residual_matrix(rest) == exact.rational(expected)).all()
    assert (exact.residual_matrix(residual) == exact.rational(data)).all()
    with pytest.raises(Rejected, match="only nonnegative"):
        replace(residual, nonnegative=False).deflated(*factor, True)


def test_entries_that_scaling_makes_subnormal_are_within_the_error():
    data = np.array([[2.0**800, 0], [0, 2.0**-260 / 3]])
    residual = Residual.of(data)
    product, error = times(residual, np.array([[0.0], [1.0]]))
    scaled = Fraction(data[1, 1]) / 2**residual.exponent
    assert 0 < abs(Fraction(product[1, 0]) - scaled) <= error[1, 0]


@storages
@signs
@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("cancellation", [1, 1e-9])
def test_the_objective_is_rounded_up(monkeypatch, storage, signed, rank, cancellation):
    monkeypatch.setattr(bounds, "_TILE_ENTRIES", 4)
    rng = np.random.default_rng(3)
    for _ in range(6):
        residual, solution = random_residual(rng, storage, signed), random_solution(rng, rank)
        along = times(residual, solution.v)[0] * (solution.u != 0)
        if not along.any():
            continue
        along /= np.linalg.norm(along)
        u = solution.u + (cancellation - np.vdot(solution.u, along)) * along
        solution = replace(solution, u=u)
        witness = Witness(0.5, False, 1e3, np.empty((7, 0)), np.empty((6, 0)))
        upper = check_witness(residual, solution, witness, 1e-12).upper

        x = exact.low_rank(u, solution.v)
        pairs = zip(exact.rational(u.T), exact.rational(solution.v.T), strict=True)
        nuclear = sum(exact.length(left) * exact.length(right) for left, right in pairs)
        correlation = (exact.residual_matrix(residual) * x).sum() * Fraction(2) ** residual.exponent
        objective = (nuclear + Fraction(solution.theta) * np.abs(x).sum()) / correlation
        assert objective <= upper <= objective * (1 + 1e-12 / cancellation)


@storages
@signs
@pytest.mark.parametrize(
    ("stretch", "noise", "leak", "shrink"),
    [(0, 0, 0, 0), (4e-10, 0, 0, 2e-10), (4e-10, 0, 0, 0.5), (-4e-10, 1e-4, 0, 0), (0, 0, 1e-2, 0)],
)
def test_the_measured_quantities_bound_the_exact_ones(
    storage, signed, stretch, noise, leak, shrink
):
    rng = np.random.default_rng(4)
    data = storage(two_blocks(signed)[:7, :6])
    residual = Residual.of(canonical(data))
    solution, witness = evidence(forge(data, np.arange(4), np.arange(4)), data.shape)
    u = solution.u * (1 + noise * rng.standard_normal((7, 1)))
    solution = replace(solution, u=u / np.linalg.norm(u) * (1 + stretch))
    left = witness.left + leak * rng.standard_normal(witness.left.shape)
    witness = replace(witness, left=left, tau=witness.tau * (1 - shrink))
    operator = dual.witness_operator(residual, solution, witness)
    norm = np.linalg.norm(exact.held(operator).astype(float), 2)
    witness = replace(witness, norm_bound=norm + 1e-12)
    products = residual.products(solution.u, solution.v)
    measured = measure(solution, witness, operator, *products, residual.largest)

    level = Fraction(witness.tau) / Fraction(solution.theta)
    u, v = (x / exact.length(x) for x in map(exact.rational, (solution.u, solution.v)))
    r = exact.residual_matrix(residual) / level
    y = exact.witness_matrix(residual, solution, witness) / level
    w = y - u @ v.T
    assert exact.norm_is_below(w, measured.second)
    assert np.abs(r).max() <= measured.largest <= np.abs(r).max() + 1e-12
    assert exact.norm_is_below(y, measured.norm)
    for side, own, w_times, r_times in (
        (measured.rows, u, w @ v, r @ v),
        (measured.cols, v, w.T @ u, r.T @ u),
    ):
        inside = own != 0
        assert (side.length, side.count) == (own.size, inside.sum())
        assert side.total[0] <= np.abs(own).sum() <= side.total[1]
        for smaller, larger in (
            (side.smallest, np.abs(own[inside]).min()),
            (exact.length(w_times[inside]), side.defect),
            (exact.length(w_times[~inside]), side.leak),
            (np.abs(r_times[~inside]).max(), side.outside_peak),
        ):
            assert smaller <= larger <= smaller + 1e-8

    lower = check_witness(residual, solution, witness, 1e-12).lower
    assert exact.norm_is_below(y * level, 1 / (Fraction(lower) * 2**residual.exponent))
    assert level * Fraction(lower) * 2**residual.exponent <= 1


SIDE = Side(
    length=9, count=4, smallest=0.4, total=(1.9, 1.91), defect=1e-14, leak=1e-14, outside_peak=0.1
)


@pytest.mark.parametrize("which", ["rows", "cols"])
@pytest.mark.parametrize(
    ("second", "changes", "reason"),
    [
        (1.0, {}, "the witness leaves room"),
        (np.nan, {}, "the witness leaves room"),
        (0.5, {"defect": 0.01}, "not stationary"),
        (0.5, {"defect": np.nan}, "not stationary"),
        (1 - 1e-14, {}, "singular"),
        (1 - 1e-8, {}, "Kantorovich"),
        (0.5, {"smallest": 1e-14}, "may be zero"),
        (0.5, {"outside_peak": 0.25 * 1.9}, "joining"),
        (0.5, {"outside_peak": np.nan}, "joining"),
        (0.5, {"outside_peak": 0.25 * 1.9 - 5e-13}, "exact witness"),
        (0.5, {"leak": 0.2}, "exact witness"),
        (0.5, {"leak": np.nan}, "exact witness"),
    ],
)
def test_each_condition_of_the_theorem_is_enforced(which, second, changes, reason):
    measured = Measured(0.25, 0.5, SIDE, SIDE)
    require_exact_optimum(measured)
    with pytest.raises(Rejected, match=reason):
        require_exact_optimum(replace(measured, second=second, **{which: replace(SIDE, **changes)}))


@pytest.mark.parametrize(
    ("changes", "mixed", "one_sided"),
    [
        ({"smallest": 1e-3, "leak": 1e-3}, None, "exact witness"),
        ({"outside_peak": 0.25 * 1.9 - 4e-13}, "exact witness", "joining"),
        ({"outside_peak": 0.25 * 1.9 - 8e-13}, "exact witness", None),
    ],
)
def test_a_sign_changes_the_conditions_on_the_lines_outside(changes, mixed, one_sided):
    side = replace(SIDE, **changes)
    for has_sign, reason in ((False, mixed), (True, one_sided)):
        with pytest.raises(Rejected, match=reason) if reason else nullcontext():
            require_exact_optimum(Measured(0.25, 0.5, side, side, has_sign))


@pytest.mark.parametrize(
    ("changes", "largest", "reason"),
    [
        ({"smallest": 1e-3, "leak": 1e-3}, 1.0, None),
        ({"smallest": 1e-3, "leak": 1e-3}, 1e3, "exact witness"),
        ({"smallest": 1e-3, "leak": 1e-3}, np.nan, "exact witness"),
        ({"smallest": 1e-3, "leak": 1e-3, "outside_peak": 0.47}, 1.0, "exact witness"),
        ({"smallest": 1e-3, "leak": 0.028}, 1.0, "exact witness"),
        ({"outside_peak": 0.25 * 1.9 - 4e-13}, 0.1, None),
        ({"outside_peak": 0.25 * 1.9 - 1e-13}, 0.1, "joining"),
    ],
)
def test_a_bound_on_the_entries_lets_the_slack_stand_in_for_a_tiny_weight(changes, largest, reason):
    side = replace(SIDE, **changes)
    with pytest.raises(Rejected, match=reason) if reason else nullcontext():
        require_exact_optimum(Measured(0.25, 0.5, side, side, True, largest))
