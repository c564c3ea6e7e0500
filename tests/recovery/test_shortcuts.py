"""The shortcuts of large problems lose no answer: 16-bit products, and the tests for noise."""

import numpy as np
import pytest
from recovery.cases import error

import planted
from planted import models
from planted._recovery.pursuit.rough import Quantised, RoughCopy


@pytest.mark.parametrize("rows", [1, 6, 7, 8])
def test_quantised_products_have_four_digits(rows):
    rng = np.random.default_rng(rows)
    A = rng.normal(size=(rows, 37)) * np.geomspace(1, 30, rows)[:, None]
    x, y, rough = rng.normal(size=37), rng.normal(size=rows), Quantised(A)
    found = rough.times(x), rough.correlations(y), *rough.residual(y, x)
    for product, exact in zip(found, (A @ x, y @ A, y - A @ x, (y - A @ x) @ A), strict=True):
        assert np.linalg.norm(product - exact) < 3e-4 * np.linalg.norm(exact)


@pytest.mark.parametrize("order", "CF")
def test_a_short_column_keeps_its_digits(order):
    rng = np.random.default_rng(0)
    A, y = np.asarray(rng.normal(size=(513, 1030)), order=order), rng.normal(size=513)
    A[:, 3] *= 1e-7
    lengths = np.linalg.norm(A, axis=0)
    misses = RoughCopy(A).of(A, lengths).correlations(y) - y @ A
    assert np.abs(misses / lengths).max() < 1e-3


@pytest.mark.parametrize("order", "CF")
def test_a_large_matrix_is_proved_bounded_or_refused(order):
    A, b, x = models.planted_signal((402, 1400), 90)
    A = np.asarray(A, order=order)
    exact, lasso = planted.basis_pursuit(A, b), planted.basis_pursuit(A, b, noise=0.003)
    assert (exact.status, lasso.status) == ("proved", "bounded")
    assert error(exact, x) < 1e-10
    assert lasso.gap < 1e-9
    A[5, 7] = np.nan
    with pytest.raises(planted.InputError, match="row 5, column 7"):
        planted.basis_pursuit(A, b)


def test_a_wrong_16_bit_copy_cannot_reach_the_check(monkeypatch):
    A, b, x = models.planted_signal((402, 1400), 10)
    # With this column the planted vector is not the optimum. The copy does not show it.
    rough, spare = Quantised(A), int(np.flatnonzero(x == 0)[0])
    A[:, spare] = 1.1 * b / np.abs(x).sum()
    A.flags.writeable = False
    monkeypatch.setattr(RoughCopy, "of", lambda *_: rough)
    result = planted.basis_pursuit(A, b)
    assert planted.verify((A, b), result.certificate)
    assert result.status == "bounded" or result.support.tolist() == [spare]
    assert np.abs(result.x).sum() * (1 - result.gap) <= np.abs(x).sum() / 1.1


def stages(solver, *data):
    seen = []
    return solver(*data, progress=seen.append), [(step.stage, step.done) for step in seen]


@pytest.mark.parametrize(
    ("solver", "data"),
    [
        (planted.basis_pursuit, models.planted_signal((200, 600), 15, noise=0.05)[:2]),
        (planted.robust_pca, models.planted_corruption((160, 140), 3, noise=0.05)[:1]),
        (planted.complete_matrix, models.planted_completion((160, 140), 2, noise=0.05)[:1]),
    ],
)
def test_white_noise_is_measured_without_the_exact_convex_program(solver, data):
    result, steps = stages(solver, *data)
    assert result.noise == pytest.approx(0.05, rel=0.2)
    most = {planted.basis_pursuit: 0, planted.robust_pca: 1, planted.complete_matrix: 6}
    assert steps.count(("convex", 0)) <= most[solver]
    assert ("polish", 0) not in steps


@pytest.mark.parametrize(("sensing", "k"), [("gaussian", 96), ("bernoulli", 88)])
def test_equal_entries_near_the_transition_are_not_taken_for_noise(sensing, k):
    for seed in range(5):
        A, _, x = models.planted_signal((250, 500), k, sensing=sensing, rng=seed)
        free, demanded = (planted.basis_pursuit(A, A @ np.sign(x), noise=n) for n in (None, 0))
        assert (error(free, np.sign(x)) < 1e-9) == (error(demanded, np.sign(x)) < 1e-9)


def test_many_weak_directions_are_not_taken_for_noise():
    matrix, low_rank, _ = models.planted_corruption((150, 150), 24, 0.02)
    result = planted.robust_pca(matrix + 3)
    assert (result.status, result.rank) == ("proved", 25)
    assert error(result, low_rank + 3) < 1e-10


def test_many_small_corruptions_are_not_taken_for_noise():
    matrix, low_rank, _ = models.planted_corruption((200, 200), 2, 0.42, size=0.01)
    assert error(planted.robust_pca(matrix), low_rank) < 1e-10
