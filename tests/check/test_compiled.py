"""The compiled loops that a run hands to the checker, against rationals and the plain ones."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from check import exact, stores
from check.forgery import STORAGES, evidence, forge, two_blocks

import planted
from planted._blocks import checking
from planted._blocks.checking import COMPILED, clip
from planted._data import workers
from planted._data.cluster import dask_chunks
from planted.check import norms
from planted.check.blocks import Residual, Solution, Witness, check_witness, dual
from planted.check.data import canonical, padded
from planted.check.errors import Rejected
from planted.check.norms import MatrixBall
from planted.check.rounding import UNIT, gamma

both_kernels = pytest.mark.parametrize("kernels", [dual.PLAIN, COMPILED], ids=["plain", "compiled"])


def patchy(rng, shape, density=0.5):
    return rng.standard_normal(shape) * (rng.random(shape) < density)


def is_near(computed, wanted, allowed):
    return (np.abs(exact.rational(computed) - wanted) <= exact.rational(allowed)).all()


@both_kernels
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("rows", "cols", "rank", "probes"),
    [(1, 1, 0, 8), (7, 17, 1, 8), (8, 9, 3, 8), (19, 8, 9, 8), (267, 5, 1, 8), (5, 4, 2, 3)],
)
def test_a_step_adds_up_the_right_products(kernels, storage, rows, cols, rank, probes):
    rng = np.random.default_rng(rows)
    matrix, left, right = patchy(rng, (rows, cols)), *(patchy(rng, (n, rank)) for n in (rows, cols))
    x, previous, inner = (rng.standard_normal((n, probes)) for n in (cols, cols, rank))
    sums = kernels.step.there_and_back(storage(matrix), x, left, inner)
    image = exact.low_rank(matrix, x.T) + exact.low_rank(left, inner.T)
    size, rounding = abs(matrix) @ abs(x) + abs(left) @ abs(inner), gamma(rows + cols + rank)
    for computed, factor in ((sums.of_stored, matrix), (sums.of_left, left)):
        assert is_near(computed, exact.rational(factor.T) @ image, rounding * abs(factor.T) @ size)
    assert sums.of_squares == pytest.approx(float(exact.squared_length(image)), rel=1e-13)

    result, inner, squares = kernels.step.following(sums, right, x, 0.3, previous)
    own = np.stack([x, previous], axis=-1), np.array([sums.of_squares, 0.3])
    wanted = exact.low_rank(right, sums.of_left.T) + exact.rational(sums.of_stored)
    wanted -= exact.rational(own[0]) @ exact.rational(own[1])
    allowed = gamma(rank + 1) * (abs(right) @ abs(sums.of_left) + abs(sums.of_stored))
    assert is_near(result, wanted, allowed + 4 * UNIT * abs(own[0]) @ own[1])
    allowed = gamma(cols) * abs(right.T) @ abs(result)
    assert is_near(inner, exact.low_rank(right.T, result.T), allowed)
    assert squares == pytest.approx(float(exact.squared_length(exact.rational(result))), rel=1e-13)


@pytest.mark.parametrize("storage", STORAGES)
def test_the_compiled_norm_test_refuses_the_last_false_limit(storage):
    rng = np.random.default_rng(0)
    for shape in ((11, 4), (3, 10), (9, 9)):
        factors = (rng.standard_normal((side, 2)) for side in shape)
        operator = MatrixBall(storage(patchy(rng, shape)), *factors, 0.0, step=COMPILED.step)
        limit = exact.last_false_limit(exact.held(operator))
        for shortfall in (0, 1e-12, 0.5):
            with pytest.raises(Rejected):
                norms.require(
                    norms.lanczos_norm_test(
                        norms.Recurrence(operator, 8), limit * (1 - shortfall), 1e-13
                    ),
                    "",
                )
        assert norms.lanczos_norm_test(norms.Recurrence(operator, 8), limit * (1 + 1e-9), 1e-13)


def block_of(rng, shape, sign, rows=9, cols=5):
    lines = [
        np.sort(rng.permutation(n)[:count]) for n, count in zip(shape, (rows, cols), strict=True)
    ]
    u, v = (padded(rng.random((len(at), 1)), at, n) for at, n in zip(lines, shape, strict=True))
    return Solution(0.3, *lines, (sign or 1) * u, v, sign)


def spilled(matrix):
    return stores.lazy(matrix, 37, workers.Workers(0))


def on_dask(matrix):
    return dask_chunks(da.from_array(matrix.toarray(), (50, -1)).map_blocks(sp.csr_array), "A")


@pytest.mark.parametrize("store", [canonical, stores.lazy, spilled, on_dask])
@pytest.mark.parametrize(("sign", "pinned", "rank"), [(0, True, 2), (1, True, 21), (-1, False, 8)])
def test_the_compiled_witness_is_the_plain_one(monkeypatch, store, sign, pinned, rank):
    monkeypatch.setattr(clip, "_BATCH", 50)
    monkeypatch.setattr(workers, "_FILED_BYTES_PER_SECOND", np.inf)
    rng, shape = np.random.default_rng(rank), (131, 70)
    residual = Residual.of(store(sp.csr_array(patchy(rng, shape, 0.1))))
    witness = Witness(0.5, pinned, 1.0, *(0.4 * patchy(rng, (n, rank), 0.9) ** 3 for n in shape))
    solution = block_of(rng, shape, sign, 40, 9)
    plain, compiled = (
        dual.witness_operator(residual, solution, witness, k) for k in (dual.PLAIN, COMPILED)
    )
    stored = compiled.chunks.to_memory()
    assert stored.nnz == np.count_nonzero(stored.toarray()) > 100
    assert abs(stored - plain.chunks.to_memory()).max() < 1e-12
    on_block = compiled.restricted(solution.rows, solution.cols).chunks.to_memory()
    assert np.array_equal(
        on_block.toarray(), stored.toarray()[np.ix_(solution.rows, solution.cols)]
    )
    norm = np.linalg.norm(stored.toarray() + plain.left @ plain.right.T, 2)
    assert norms.lanczos_norm_test(norms.Recurrence(compiled, 8), 1.01 * norm, 1e-13)
    with pytest.raises(Rejected):
        norms.lanczos_norm_test(norms.Recurrence(compiled, 8), 0.999 * norm, 1e-13)


@pytest.mark.parametrize("sign", [0, 1, -1])
@pytest.mark.parametrize("cancelled", [0, 1e2, 1e5, 1e9])
@pytest.mark.parametrize("scale", [1, 2.0**-80, 2.0**60])
def test_the_screen_misses_no_entry_that_float32_would_put_in_the_box(sign, cancelled, scale):
    rng, shape = np.random.default_rng(0), (10, 35)
    # Every entry is just outside the box, beneath two terms that cancel.
    left = np.column_stack([np.resize([1.0, -1.0], 10), *[cancelled * rng.random(10)] * 2])
    noise = rng.random(35)
    right = np.column_stack([np.full(35, 1 + 1e-10 + 1e-14 * cancelled), noise, -noise])
    residual = Residual.of(sp.csr_array(([1.0], ([0], [0])), shape=shape))
    witness = Witness(scale, False, 1.0, left * scale**2, right / scale)
    operator = dual.witness_operator(residual, block_of(rng, shape, sign), witness, COMPILED)
    clipped = operator.chunks.to_memory().toarray()[:, 1:] != 0
    assert (clipped == (left[:, :1] * sign <= 0)).all()


def test_the_compiled_clip_keeps_to_the_allowance(monkeypatch):
    monkeypatch.setattr(dual, "max_clipped_zeros", lambda _: 1000)
    residual, ones = Residual.of(sp.eye_array(100).tocsr()), np.ones((100, 1))
    solution = block_of(np.random.default_rng(0), (100, 100), 0)
    with pytest.raises(Rejected, match="clips too many"):
        dual.witness_operator(residual, solution, Witness(0.5, False, 1.0, ones, ones), COMPILED)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("lead", [1e-2, 0, -1e-9])
def test_a_forgery_is_rejected_with_compiled_loops(monkeypatch, storage, lead):
    monkeypatch.setattr(norms, "_CHOLESKY_WORK", 0)
    monkeypatch.setattr(norms, "_CHOLESKY_SPARSE_ENTRIES", 0)
    block = two_blocks()[:4, :4]
    data = sp.block_diag([block * (1 + lead), block, block / 2]).toarray()
    solution, witness = evidence(forge(data, np.arange(4), np.arange(4)), data.shape)

    def is_proved(limit):
        claimed = replace(witness, norm_bound=limit)
        try:
            residual = Residual.of(canonical(storage(data)))
            return not check_witness(residual, solution, claimed, 1e-12, COMPILED).obstacle
        except Rejected:
            return False

    limits = witness.norm_bound, witness.tau / solution.theta * (1 - 1e-9)
    assert any(map(is_proved, limits)) == (lead > 0)


def test_a_run_uses_the_compiled_loops_and_verify_does_not(monkeypatch):
    calls, clipped = [], COMPILED.clip.__call__
    monkeypatch.setattr(checking, "_SMALL_ENTRIES", 0)
    monkeypatch.setattr(COMPILED.clip, "__call__", lambda *a: calls.append(1) or clipped(*a))
    data = sp.block_diag([two_blocks(), 0.1 * sp.eye_array(300)], format="csr")
    block = planted.find_block(data, theta=0.25)
    assert block.status == "proved"
    assert calls
    calls.clear()
    assert planted.verify(data, block.certificate)
    assert not calls
