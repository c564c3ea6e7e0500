"""With no options: the automatic θ, the stopping rule, and backgrounds."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

import planted
from planted.models import planted_blocks

NOISES = {"uniform": (1, 1), "gaussian": (3, 1), "poisson": (3, 0.02)}
SHAPE = (150, 120)


def found_exactly(blocks, truth):
    found = {(tuple(block.u != 0), tuple(block.v != 0)) for block in blocks}
    return len(blocks) == len(truth.rows) and found == set(
        zip(map(tuple, truth.rows), map(tuple, truth.cols), strict=True)
    )


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("shape", "block"), [((300, 300), (22, 22)), ((1200, 120), (70, 14))])
@pytest.mark.parametrize("count", [1, 5])
def test_planted_blocks_are_found_exactly_and_then_it_stops(noise, shape, block, count):
    strength, level = NOISES[noise]
    truth = planted_blocks(shape, block, count, strength=strength, noise=noise, noise_level=level)
    blocks = planted.find_blocks(truth.matrix)
    assert found_exactly(blocks, truth)
    assert all(block.p_value < 0.01 for block in blocks)
    assert planted.verify(truth.matrix, blocks.certificate).ok


def test_the_holes_that_large_blocks_leave_are_not_structure():
    truth = planted_blocks((300, 300), (55, 55), 5)
    assert found_exactly(planted.find_blocks(truth.matrix, prove=False), truth)


def test_a_high_baseline_does_not_hide_a_block():
    truth = planted_blocks((300, 300), (25, 25))
    assert found_exactly([planted.find_block(truth.matrix + 10)], truth)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random(SHAPE),
        lambda rng: rng.standard_normal(SHAPE),
        lambda rng: rng.standard_cauchy(SHAPE),
        lambda rng: rng.lognormal(0, 1.5, SHAPE),
        lambda rng: sp.csr_array(rng.poisson(0.05, SHAPE)),
        lambda rng: np.pad(rng.random(SHAPE), 60),
    ],
)
def test_noise_holds_nothing(draw):
    statuses = [planted.find_blocks(draw(np.random.default_rng(seed))).status for seed in range(20)]
    assert statuses.count("nothing") >= 19


@pytest.mark.parametrize("rate", [0.2, 10])
@pytest.mark.parametrize("seed", range(4))
def test_unequal_totals_give_at_most_two_backgrounds(rate, seed):
    rng = np.random.default_rng(seed)
    means = rate * np.outer(rng.lognormal(0, 0.6, SHAPE[0]), rng.lognormal(0, 0.9, SHAPE[1]))
    blocks = planted.find_blocks(rng.poisson(means))
    assert [block.background for block in blocks] in ([True], [True, True])


def test_a_block_is_found_under_a_background():
    rng = np.random.default_rng(0)
    truth = planted_blocks((300, 200), (30, 25), strength=12, noise_level=0)
    means = 10 * np.outer(rng.lognormal(0, 0.3, 300), rng.lognormal(0, 0.3, 200))
    blocks = planted.find_blocks(rng.poisson(means + truth.matrix))
    assert blocks[0].background
    assert found_exactly([block for block in blocks if not block.background], truth)


def test_parts_of_figures_come_out_exactly():
    # A body in every figure, and three limbs that each take one of four positions.
    positions = np.indices((4, 4, 4)).reshape(3, -1).T
    limbs = np.repeat(np.hstack([np.eye(4)[column] for column in positions.T]), 5, axis=1)
    blocks = planted.find_blocks(np.hstack([np.ones((64, 15)), limbs, np.zeros((64, 300))]))
    assert [block.background for block in blocks] == [True] + [False] * 12
    parts = [list(range(15)), *(list(range(first, first + 5)) for first in range(15, 75, 5))]
    assert sorted(block.cols.tolist() for block in blocks) == parts


def test_each_topic_is_returned_once_and_has_many_words():
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, 61)
    topics = np.hstack([np.kron(np.eye(4), zipf / zipf.sum()), np.full((4, 600), 1 / 600)]) / 2
    counts = sp.csr_array(rng.multinomial(60, np.repeat(topics, [200, 150, 100, 50], axis=0)))
    blocks = planted.find_blocks(counts, 4, weighting="tfidf")
    assert sorted(blocks.H.argmax(axis=1) // 60) == [0, 1, 2, 3]
    assert min(block.cols.size for block in blocks) >= 10


@pytest.mark.parametrize("scale", [1e-120, 3.7, 1e9])
def test_the_rule_does_not_depend_on_the_scale(scale):
    A = load_digits().data[:400]
    plain, scaled = (planted.find_blocks(M, 4, prove=False) for M in (A, A * scale))
    for first, second in zip(plain, scaled, strict=True):
        assert second.theta == pytest.approx(first.theta, rel=1e-3)
        assert np.array_equal(first.cols, second.cols)


def test_size_gives_smaller_or_larger_blocks():
    A = load_digits().data[:600]
    runs = [planted.find_blocks(A, 5, size=size, prove=False) for size in (0.3, 1, 3)]
    areas = [sum(b.rows.size * b.cols.size for b in run if not b.background) for run in runs]
    assert areas[0] < areas[1] < areas[2]


def test_the_path_has_a_plateau_at_the_planted_block():
    path = planted.theta_path(planted_blocks((200, 200), (20, 20), strength=2).matrix)
    sizes = [(block.rows.size, block.cols.size) for block in path]
    assert sizes[0] == (200, 200)
    assert sizes.count((20, 20)) >= 4
    assert all(np.diff([block.strength for block in path]) < 0)


def test_p_values_are_measured_on_request():
    blocks = planted.find_blocks(planted_blocks(SHAPE, (20, 20)).matrix, 2, p_values=True)
    assert blocks[0].p_value < 0.01 < blocks[1].p_value
    assert blocks[0].null_strengths.max() < blocks[0].strength


@pytest.mark.parametrize("theta", [None, 0.1])
def test_a_block_that_holds_most_of_the_matrix_is_not_background(theta):
    A = sp.block_diag([np.full((30, 20), 9), np.full((15, 10), 5)])
    blocks = planted.find_blocks(A, theta=theta)
    assert (blocks[0].rows.size, blocks[0].background) == (30, False)


@pytest.mark.parametrize("seed", range(6))
def test_rare_genes_and_housekeeping_genes_do_not_end_a_run(seed):
    rng, sizes = np.random.default_rng(seed), [240, 160, 120, 80]
    types, dividing = np.repeat(range(4), sizes), rng.random(600) < 0.1
    programmes = [*(types == index for index in range(4)), dividing]
    rates = np.tile(rng.gamma(0.3, 0.5, 1000), (600, 1))
    for index, cells in enumerate(programmes):
        rates[:, 30 * index : 30 * index + 30] = np.where(
            cells[:, None], rng.uniform(2, 6, 30), 0.02
        )
    counts = sp.csr_array(rng.poisson(rates * rng.lognormal(0, 0.25, (600, 1))))
    blocks = [b for b in planted.find_blocks(counts, weighting="counts") if not b.background]
    assert len(blocks) == 5
    for cells in programmes:
        assert max(np.linalg.norm(block.u[cells]) for block in blocks) > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_cells_of_one_type_give_only_backgrounds(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.3, 0.5, 1000) * rng.lognormal(0, 0.25, (600, 1)))
    blocks = planted.find_blocks(sp.csr_array(counts), weighting="counts", prove=False)
    assert all(block.background for block in blocks)


@pytest.mark.parametrize("seed", range(4))
def test_a_block_that_needs_more_copies_gets_them(seed):
    assert len(planted.find_blocks(load_digits().data, prove=False, rng=seed)) >= 7
