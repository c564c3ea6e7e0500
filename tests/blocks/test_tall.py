"""A tall matrix is searched on samples of its rows, and a large store is read only a few times."""

import numpy as np
import pytest
import scipy.sparse as sp

import planted
from planted._blocks.rules.automatic import tuning
from planted._blocks.rules.automatic.sampled import SampledTheta
from planted._blocks.setup import set_up
from planted._data import sources


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    for name, value in (
        ("SAMPLE_ROWS", 600), ("SAMPLE_GROWTH", 1), ("SAMPLE_ENTRIES", 2**17), ("HEAVY_ROWS", 300),
    ):  # fmt: skip
        monkeypatch.setattr(tuning, name, value)
    monkeypatch.setattr(sources, "_LEAST_IN_PIECES", 0)


def supports(blocks):
    return [(block.rows.tolist(), block.cols.tolist()) for block in blocks]


def large_and_tiny():
    A = np.random.default_rng(0).standard_normal((12_000, 100))
    A[:1200, :20] += 3
    A[5000:5012, 50:70] += 4
    return A, [([*range(1200)], [*range(20)]), ([*range(5000, 5012)], [*range(50, 70)])]


def cells():
    rng = np.random.default_rng(0)
    means = np.outer(rng.lognormal(0, 0.3, 5000), rng.lognormal(-1.5, 0.3, 400))
    for at in range(3):
        means[1000 * at : 1000 * at + 1000, 20 * at : 20 * at + 20] *= 12
    return sp.csr_array(rng.poisson(means).astype(np.float32))


def test_a_block_that_an_even_sample_misses_is_found_and_proved():
    A, truth = large_and_tiny()
    assert isinstance(set_up(A).rule, SampledTheta)
    blocks = planted.find_blocks(A)
    assert supports(blocks) == truth
    assert blocks.status == "proved"
    assert planted.verify(A, blocks.certificate)
    demanded = planted.find_blocks(A, 3, prove=False)
    assert supports(demanded)[:2] == truth
    assert len(demanded) == 3


@pytest.mark.parametrize("seed", range(3))
def test_equal_blocks_are_all_found_though_a_sample_ranks_them_by_chance(seed):
    rng = np.random.default_rng(seed)
    A, rows = rng.random((6000, 120)), np.sort(rng.permutation(6000)[:1600].reshape(8, -1))
    for at, own in enumerate(rows):
        A[own, 12 * at : 12 * at + 12] += 1
    truth = [(own.tolist(), [*range(12 * at, 12 * at + 12)]) for at, own in enumerate(rows)]
    assert sorted(supports(planted.find_blocks(A, prove=False))) == sorted(truth)


@pytest.mark.parametrize("noise", ["standard_normal", "standard_exponential", "random"])
def test_tall_noise_has_no_block(noise):
    assert not planted.find_blocks(
        getattr(np.random.default_rng(1), noise)((6000, 60)), prove=False
    )


def test_a_sampled_run_resumes(tmp_path):
    A, truth = large_and_tiny()
    for count in (1, 2, 3):
        resumed = planted.find_blocks(A, count, prove=False, checkpoint=tmp_path)
    assert supports(resumed) == supports(planted.find_blocks(A, 3, prove=False))
    assert supports(resumed)[:2] == truth


class Counted:
    def __init__(self, matrix):
        self.matrix, self.shape, self.rows_read = matrix, matrix.shape, 0

    def __getitem__(self, place):
        part = self.matrix[place]
        self.rows_read += part.shape[0]
        return part


@pytest.mark.parametrize("memory", [2**22, 2**26])
def test_stored_counts_give_the_same_blocks_in_few_passes(memory):
    counts = cells()
    expected = planted.find_blocks(counts, weighting="counts", prove=False)
    assert sorted(block.cols.tolist() for block in expected) == [
        [*range(first, first + 20)] for first in (0, 20, 40)
    ]
    store = Counted(counts)
    chunks = planted.chunks_of(store, memory=memory)
    events = []
    blocks = planted.find_blocks(chunks, weighting="counts", prove=False, progress=events.append)
    assert [(event.stage, event.done) for event in events[:2]] == [("passes", 0), ("passes", 1)]
    assert supports(blocks) == supports(expected)
    assert store.rows_read <= 15 * counts.shape[0]


def test_passes_are_reported_during_a_proof(monkeypatch):
    # A pass that has to compile a kernel would be long enough to repeat its report.
    monkeypatch.setattr("planted._data.passes._QUIET_SECONDS", 1e6)
    events = []
    chunks = planted.chunks_of(cells(), memory=2**22)
    planted.find_blocks(chunks, 1, weighting="counts", progress=events.append)
    stages = [event.stage for event in events]
    assert "passes" in stages[stages.index("proofs") : stages.index("blocks")]
    counts = [event.done for event in events if event.stage == "passes"]
    assert counts == [*range(len(counts))]


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN|missing"), (-1, "negative")])
def test_bad_counts_in_float32_are_refused(value, message):
    counts = cells()
    counts.data[-1] = value
    with pytest.raises(planted.InputError, match=message):
        planted.find_blocks(counts, weighting="counts")
