"""With no options: the automatic θ, the stopping rule, and backgrounds."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

import planted
from planted._blocks.matrix.sparse import SparseMatrix
from planted._blocks.rules.automatic.leads import Leads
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
def test_unequal_totals_are_fitted_and_give_no_block(rate, seed):
    rng = np.random.default_rng(seed)
    means = rate * np.outer(rng.lognormal(0, 0.6, SHAPE[0]), rng.lognormal(0, 0.9, SHAPE[1]))
    blocks = planted.find_blocks(rng.poisson(means))
    assert blocks.status == "nothing"


def test_a_block_is_found_under_a_background():
    rng = np.random.default_rng(0)
    truth = planted_blocks((300, 200), (30, 25), strength=12, noise_level=0)
    means = 10 * np.outer(rng.lognormal(0, 0.3, 300), rng.lognormal(0, 0.3, 200))
    A = rng.poisson(means + truth.matrix)
    blocks = planted.find_blocks(A)
    assert found_exactly(blocks, truth)
    assert "in proportion to the totals" in planted.verify(A, blocks.certificate).claim


def test_parts_of_figures_come_out_exactly():
    # A body in every figure, and three limbs that each take one of four positions.
    positions = np.indices((4, 4, 4)).reshape(3, -1).T
    limbs = np.repeat(np.hstack([np.eye(4)[column] for column in positions.T]), 5, axis=1)
    blocks = planted.find_blocks(np.hstack([np.ones((64, 15)), limbs, np.zeros((64, 300))]))
    parts = [list(range(first, first + 5)) for first in range(15, 75, 5)]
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


def one_block(seed):
    A = np.random.default_rng(seed).standard_normal((300, 200))
    A[:30, :20] += 3
    return A


def shapes(blocks):
    return [(b.rows.tolist(), b.cols.tolist(), b.sign) for b in blocks]


ONE_BLOCK = [(list(range(30)), list(range(20)), 1)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("place", "change", "aside"),
    [
        (np.s_[:], lambda x: x + 100, ([], [], [])),
        (np.s_[250], lambda x: 5, ([], [], [])),
        (np.s_[:, 150], lambda x: 5, ([], [], [])),
        (np.s_[:, 150], lambda x: 100 * x, ([], [150], [])),
        (np.s_[250], lambda x: 1e6 * x, ([250], [], [])),
        (np.s_[200, 100], lambda x: -999, ([], [], [[200, 100]])),
        (np.s_[200, 100], lambda x: 9.97e36, ([], [], [[200, 100]])),
    ],
)
def test_no_level_line_or_cell_hides_a_block(seed, storage, place, change, aside):
    A = one_block(seed)
    A[place] = change(A[place])
    blocks = planted.find_blocks(storage(A))
    assert (shapes(blocks), blocks.status) == (ONE_BLOCK, "proved")
    outliers = blocks.outliers
    assert (outliers.rows.tolist(), outliers.cols.tolist(), outliers.cells.tolist()) == aside
    assert ("set aside" in planted.verify(A, blocks.certificate).claim) == any(aside)
    assert (blocks.W @ blocks.H)[:30, :20].mean() == pytest.approx(3, abs=0.3)


def test_a_low_block_has_a_negative_fit():
    blocks = planted.find_blocks(10 - one_block(0))
    assert shapes(blocks) == [(*ONE_BLOCK[0][:2], -1)]
    assert (blocks.W @ blocks.H)[:30, :20].mean() == pytest.approx(-3, abs=0.3)


def test_a_block_of_both_signs_is_one_block():
    A = np.random.default_rng(0).standard_normal((300, 200))
    A[:30, :20] += 3 * np.outer(np.resize([1, -1], 30), np.resize([1, -1], 20))
    assert shapes(planted.find_blocks(A)) == [(*ONE_BLOCK[0][:2], 0)]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_block_is_exact_beside_a_large_one(seed):
    A = np.random.default_rng(seed).random((300, 200))
    A[:100, :60] += 1
    A[100:110, 60:68] += 1
    blocks = planted.find_blocks(A, prove=False)
    assert [(b.rows.size, b.cols.size) for b in blocks] == [(100, 60), (10, 8)]


@pytest.mark.parametrize("seed", range(3))
def test_duplicates_and_short_texts_are_not_blocks(seed):
    rng, zipf = np.random.default_rng(seed), 1 / np.arange(1, 1001)
    assert not planted.find_blocks(rng.standard_normal((1000, 50))[:, np.r_[0, 0:49]])
    assert not planted.find_blocks(rng.standard_normal((150, 200)).repeat(2, axis=0))
    assert not planted.find_blocks(rng.multinomial(6, zipf / zipf.sum(), 2000), weighting="tfidf")


def test_the_blocks_depend_on_neither_seed_nor_order_nor_storage():
    A, rng = load_digits().data[:900], np.random.default_rng(0)
    rows, cols = rng.permutation(900), rng.permutation(64)
    first = shapes(planted.find_blocks(A, prove=False))[:6]
    assert len(first) == 6
    assert shapes(planted.find_blocks(sp.csr_array(A), rng=1))[:6] == first
    moved = planted.find_blocks(A[rows][:, cols], prove=False, rng=2)
    assert [(sorted(rows[b.rows]), sorted(cols[b.cols]), b.sign) for b in moved[:6]] == first


def test_separation_tells_a_clear_cut_block_from_a_slice_of_a_gradient():
    rng = np.random.default_rng(0)
    gradient = np.outer(rng.standard_normal(300), np.repeat([2, 0], [20, 180]))
    sliced = planted.find_block(gradient + rng.standard_normal((300, 200)), prove=False)
    assert sliced.separation < 3.5 < 8 < planted.find_block(one_block(0), prove=False).separation


def test_batches_are_background():
    rng, batch = np.random.default_rng(1), np.resize(["a", "b", "c"], 300)
    A = one_block(0) + 4 * rng.standard_normal((3, 200))[np.arange(300) % 3]
    blocks = planted.find_blocks(A, batch=batch)
    assert (shapes(blocks), blocks.status) == (ONE_BLOCK, "proved")
    assert "3 batches" in planted.verify(A, blocks.certificate).claim


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"batch": [0, 1]}, "one label for each of 300 rows"),
        ({"batch": [None] + [1] * 299}, "no label for 1 rows"),
        ({"batch": range(300)}, "300 labels"),
        ({"batch": [1] * 300, "theta": 0.1}, "not both"),
    ],
)
def test_bad_batches_are_refused(options, cause):
    with pytest.raises(planted.InputError, match=cause):
        planted.find_blocks(one_block(0), **options)


def test_texts_that_were_filed_twice_neither_are_topics_nor_hide_them():
    rng = np.random.default_rng(0)
    shares = np.ones((300, 3000))
    shares[:20, :30] = 30
    counts = rng.multinomial(100, shares / shares.sum(axis=1, keepdims=True))
    counts[-10:] = counts[-20:-10]
    [topic] = planted.find_blocks(counts, weighting="tfidf", prove=False)
    assert np.linalg.norm(topic.u[:20]) > 0.95


def test_a_batch_that_is_a_finding_is_pointed_out():
    with pytest.warns(UserWarning, match="cannot be told apart"):
        assert not planted.find_blocks(one_block(0), batch=np.arange(300) < 30)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_lone_block_among_zeros_is_found(storage, noise):
    A = np.zeros((100, 80))
    A[:20, :10] = 1 + noise * np.random.default_rng(0).random((20, 10))
    blocks = planted.find_blocks(storage(A))
    assert shapes(blocks) == [(list(range(20)), list(range(10)), 1)]
    assert blocks.status == "proved"
    assert planted.verify(A, blocks.certificate)


def test_a_few_empty_lines_do_not_make_the_rest_a_block():
    assert shapes(planted.find_blocks(np.pad(one_block(0) + 10, (0, 40)))) == ONE_BLOCK


def test_the_best_leads_are_the_strongest_of_many_small_blocks():
    A = sp.random_array((6000, 3000), density=0.003, rng=0, format="lil")
    for at in range(300):
        A[10 * at : 10 * at + 10, 6 * at : 6 * at + 6] = 1.2 if at in (50, 170, 290) else 1
    leads = Leads.of(SparseMatrix.of(A.tocsr()))
    starts = leads.starts(np.argsort(-leads.values(0.05)), 0.05).dense()
    assert set(list(dict.fromkeys(starts.argmax(axis=0) // 6))[:3]) == {50, 170, 290}


@pytest.mark.parametrize("weighting", [None, "tfidf"])
def test_a_p_value_does_not_depend_on_the_order_of_the_lines(weighting):
    rng = np.random.default_rng(0)
    A = rng.poisson(0.1, (300, 200)) if weighting else rng.standard_normal((300, 200))
    A[:10, :8] += 1 if weighting else 2
    moved = A[rng.permutation(300)][:, rng.permutation(200)]
    options = {"weighting": weighting, "prove": False, "p_values": True}
    first, second = (planted.find_blocks(M, 1, **options)[0].p_value for M in (A, moved))
    assert first < 0.5
    assert second == pytest.approx(first, rel=0.05, abs=0)


@pytest.mark.parametrize("seed", [107, 108, 118])
def test_a_clear_edge_keeps_its_weakest_member(seed):
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(0, 0.3, 600), rng.lognormal(0, 0.7, 1000))
    for at in range(3):
        means[150 * at : 150 * at + 150, 10 * at : 10 * at + 10] *= 8
    blocks = planted.find_blocks(rng.poisson(means), weighting="counts", prove=False)
    assert [(block.rows.size, block.cols.size) for block in blocks] == [(150, 10)] * 3


def test_a_weak_block_whose_rows_stand_apart_follows_a_strong_one():
    A = np.random.default_rng(0).standard_normal((1000, 3000))
    A[:100, :50] += 2
    A[100:300, 50:80] += 0.8
    _, weak = planted.find_blocks(A, prove=False)
    assert np.linalg.norm(weak.u[100:300]) > 0.95
