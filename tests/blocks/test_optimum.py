"""At a given θ, every method agrees with an independent solver and with the paper."""

import numpy as np
import pytest
import scipy.sparse as sp
from blocks.oracle import PAPER_EXAMPLE, compare, instance, optimum

import planted
from planted.models import planted_blocks


@pytest.mark.parametrize("seed", range(70))
def test_clarabel_confirms_the_bounds_and_the_support(seed):
    block, _ = compare(seed)
    assert block.status in ("proved", "bounded")


@pytest.mark.parametrize("method", ["auto", "proximal-point", "sdp"])
@pytest.mark.parametrize("theta", [0.1, 0.5, 2])
def test_the_papers_example(method, theta):
    block = planted.find_block(PAPER_EXAMPLE, theta=theta, method=method)
    assert (block.status, block.rows.tolist(), block.cols.tolist()) == ("proved", [0, 1], [0, 1])
    if theta == 0.5:
        assert block.objective == pytest.approx(1.09276393, abs=1e-8)


@pytest.mark.parametrize(("size", "side"), [(400, 30), (400, 80), (1024, 32)])
@pytest.mark.parametrize("seed", range(3))
def test_the_papers_theorem(size, side, seed):
    A, rows, cols = planted_blocks((size, size), (side, side), rng=seed)
    block = planted.find_block(A, theta=1 / side)
    assert block.status == "proved"
    assert np.array_equal(block.u != 0, rows[0])
    assert np.array_equal(block.v != 0, cols[0])


def test_the_objective_is_that_of_the_returned_vectors():
    A = np.random.default_rng(0).standard_normal((30, 20))
    block = planted.find_block(A, theta=0.1)
    X = np.outer(block.u, block.v) / (block.u @ A @ block.v)
    assert np.linalg.norm(block.u) == pytest.approx(1, abs=1e-14)
    assert block.objective == pytest.approx(np.linalg.norm(X, "nuc") + 0.1 * np.abs(X).sum(), 1e-10)


@pytest.mark.parametrize("theta", [1e-9, 1e-4, 1e3, 1e6, 1e9])
def test_extreme_thetas_give_the_whole_matrix_or_the_largest_entry(theta):
    A = np.random.default_rng(1).random((30, 20)) + 0.1
    block = planted.find_block(A, theta=theta)
    assert block.gap < 1e-5
    if theta < 1:
        assert (block.rows.size, block.cols.size) == A.shape
    else:
        assert (*block.rows, *block.cols) == np.unravel_index(A.argmax(), A.shape)


@pytest.mark.parametrize("method", ["proximal-point", "sdp"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_the_papers_methods_give_the_same_run(method, storage):
    A = storage(
        planted_blocks((30, 24), (7, 6), 2, strength=3, noise="gaussian", noise_level=0.4).matrix
    )
    ours, theirs = (planted.find_blocks(A, 2, theta=0.12, method=m) for m in ("auto", method))
    assert theirs.status == "proved"
    assert planted.verify(A, theirs.certificate).ok
    np.testing.assert_allclose(theirs.W @ theirs.H, ours.W @ ours.H, atol=1e-9)


@pytest.mark.parametrize("method", ["proximal-point", "sdp"])
@pytest.mark.parametrize("seed", [2, 5, 9, 12])
def test_the_papers_methods_bound_what_is_not_tight(method, seed):
    A, theta, _ = instance(seed)
    block = planted.find_block(A, theta=theta, method=method)
    assert block.lower_bound <= optimum(A, theta)[0] * (1 + 1e-6) <= block.objective * (1 + 2e-6)


def test_the_kantorovich_test_stops_the_splitting_early():
    A = planted_blocks((100, 100), (14, 14)).matrix

    def steps(prove):
        seen = []
        planted.find_block(
            A, theta=1 / 14, method="proximal-point", prove=prove, progress=seen.append
        )
        return max(event.done for event in seen if event.stage == "splitting steps")

    assert steps(True) < steps(False)


@pytest.mark.parametrize("method", ["proximal-point", "sdp"])
def test_a_slow_method_refuses_a_large_matrix(method):
    with pytest.raises(planted.InputError, match='use method="auto"'):
        planted.find_block(sp.eye_array(5000), theta=0.1, method=method)
