"""One block after another: residuals, factors, limits and interruptions."""

import multiprocessing
import os
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import planted
from planted.models import planted_blocks


def data(noise):
    level = 0.1 if noise == "poisson" else 0.5
    A = planted_blocks((90, 70), (14, 11), 3, strength=3, noise=noise, noise_level=level).matrix
    return A.toarray() if sp.issparse(A) else A


def supports(blocks):
    return [(block.rows.tolist(), block.cols.tolist()) for block in blocks]


@pytest.mark.parametrize("noise", ["uniform", "gaussian", "poisson"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_each_block_is_the_optimum_of_the_documented_residual(noise, storage):
    residual = data(noise)
    blocks = planted.find_blocks(storage(residual), 3, theta=0.06)
    assert blocks.status == "proved"
    assert planted.verify(residual, blocks.certificate).ok
    for block, w, h in zip(blocks, blocks.W.T, blocks.H, strict=True):
        alone = planted.find_block(residual, theta=block.theta)
        assert supports([alone]) == supports([block])
        assert alone.objective == pytest.approx(block.objective, rel=1e-9)
        on_block = np.ix_(block.rows, block.cols)
        u, s, vt = np.linalg.svd(residual[on_block])
        np.testing.assert_allclose(
            np.outer(w, h)[on_block], s[0] * np.outer(u[:, 0], vt[0]), atol=1e-9
        )
        residual = residual - np.outer(w, h)
        residual = residual if noise == "gaussian" else np.maximum(residual, 0)


@pytest.mark.parametrize("theta", [0.06, None])
def test_asking_for_more_blocks_keeps_the_earlier_ones(theta):
    A = data("uniform")
    few, many, stopped = (planted.find_blocks(A, n, theta=theta) for n in (2, 6, None))
    assert supports(few) == supports(many)[:2]
    assert supports(stopped) == supports(many)[:3]
    assert planted.verify(A, many[1].certificate).claim.startswith("Of 2 blocks")


def test_results_are_frozen_picklable_and_brief():
    blocks = pickle.loads(pickle.dumps(planted.find_blocks(data("uniform"), 2, theta=0.06)))
    assert repr(blocks) == "Blocks(2 in a 90 x 70 matrix, proved)"
    assert repr(blocks[0]) == "Block(14 x 11, theta=0.06, proved)"
    assert blocks[0].p_value is None
    with pytest.raises(AttributeError):
        blocks[0].theta = 1


@pytest.mark.parametrize("prove", [False, 0])
def test_without_effort_nothing_is_claimed(prove):
    blocks = planted.find_blocks(data("uniform"), 2, theta=0.06, prove=prove)
    assert (blocks.status, blocks.gap, blocks.certificate) == ("unproved", np.inf, None)
    assert supports(blocks) == supports(planted.find_blocks(data("uniform"), 2, theta=0.06))


def test_blocks_after_the_deadline_are_unproved(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("planted._core.effort.time.monotonic", lambda: clock[0])

    def an_hour_passes(_):
        clock[0] += 3600

    blocks = planted.find_blocks(data("uniform"), 3, theta=0.06, prove=60, progress=an_hour_passes)
    assert [block.status for block in blocks] == ["proved", "unproved", "unproved"]
    assert (blocks.status, blocks.gap) == ("unproved", np.inf)


def test_an_interrupt_keeps_the_finished_blocks():
    def interrupt(event):
        if event.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(planted.Interrupted) as caught:
        planted.find_blocks(data("uniform"), 3, progress=interrupt)
    blocks = caught.value.result
    assert (len(blocks), blocks.W.shape) == (2, (90, 2))
    assert planted.verify(data("uniform"), blocks.certificate).ok


@pytest.mark.parametrize("weighting", [None, "tfidf", "counts", "zscore"])
@pytest.mark.parametrize("signed", [False, True])
def test_large_sparse_input_is_never_made_dense(weighting, signed):
    shape = (30_000, 20_000)
    A = planted_blocks(shape, (60, 50), 2, strength=4, noise="poisson", noise_level=1e-4).matrix
    if signed:
        A, weighting = (
            A * np.resize([1, -1], shape[1]),
            weighting if weighting == "zscore" else None,
        )
    planted.find_blocks(sp.csr_array(A)[:300, :300], 2, weighting=weighting)  # compiles
    tracemalloc.start()
    blocks = planted.find_blocks(A, 2, theta=0.015, weighting=weighting)
    assert planted.verify(A, blocks.certificate).ok
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < shape[0] * shape[1] * 8 / 20


def large_run(_=None):
    return supports(planted.find_blocks(planted_blocks((700, 600), (40, 40), 2).matrix, 2))


def test_threads_may_call_at_once():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(large_run, range(3))) == [large_run()] * 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_may_call():
    expected = large_run()
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(large_run()), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
    assert results.get() == expected


@pytest.mark.parametrize("seed", range(40))
def test_odd_matrices_always_get_a_claim_that_verifies(seed):
    rng = np.random.default_rng(seed)
    m, n = (int(2 ** rng.uniform(0, 6)) for _ in range(2))
    A = [
        np.eye(m, n),
        np.triu(np.ones((m, n))),
        np.outer(10 ** rng.uniform(-12, 0, m), 10 ** rng.uniform(-12, 0, n)) * rng.random((m, n)),
        1 + 1e-9 * rng.random((m, n)),
        -1 - rng.poisson(0.3, (m, n)),
    ][seed % 5]
    theta = 10 ** rng.uniform(-3, 1)
    blocks = planted.find_blocks(sp.csr_array(A) if seed % 2 else A, 3, theta=theta)
    assert planted.verify(A, blocks.certificate).gap == blocks.gap < 0.3
