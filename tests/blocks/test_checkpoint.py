"""A run that is continued from its checkpoint is the run that was never stopped."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

import planted
from planted import Certificate
from planted.models import planted_blocks

DIGITS = load_digits().data[:400]
COUNTS = planted_blocks(
    (400, 300), (30, 20), 4, strength=3, noise="poisson", noise_level=0.05
).matrix


class Killed(Exception):
    pass


def stopped(A, after, folder, **options):
    def kill(progress):
        if progress.done == after:
            raise Killed

    with pytest.raises(Killed):
        planted.find_blocks(A, checkpoint=folder, progress=kill, **options)


@pytest.mark.parametrize(
    ("A", "options"),
    [
        (DIGITS, {"n_blocks": 5, "p_values": True}),
        (DIGITS, {"n_blocks": 5, "weighting": "zscore", "prove": False}),
        (COUNTS, {}),
        (COUNTS, {"n_blocks": 4, "theta": 0.04, "weighting": "tfidf"}),
    ],
)
def test_the_result_is_the_same_to_the_last_bit(tmp_path, A, options):
    expected, counts = planted.find_blocks(A, **options), []
    for after in (1, 3):
        stopped(A, after, tmp_path / "run", **options)
    found = planted.find_blocks(A, checkpoint=tmp_path / "run", progress=counts.append, **options)
    assert counts[0].done == 3
    assert np.array_equal(found.W, expected.W)
    assert np.array_equal(found.H, expected.H)
    for name in ("status", "gap", "theta", "p_value", "objective", "background", "cleared"):
        assert [getattr(b, name) for b in found] == [getattr(b, name) for b in expected]
    assert found.stop_reason == expected.stop_reason
    if expected.certificate:
        assert found.certificate.claim == expected.certificate.claim
        assert planted.verify(A, found.certificate).ok


def test_fewer_or_more_blocks_may_be_asked_for(tmp_path):
    planted.find_blocks(COUNTS, 2, checkpoint=tmp_path)
    for count in (1, 4, 3):
        found = planted.find_blocks(COUNTS, count, checkpoint=tmp_path)
        assert np.array_equal(found.W, planted.find_blocks(COUNTS, count).W)


@pytest.mark.parametrize(
    ("A", "options", "cause"),
    [
        (2 * COUNTS, {}, "matrix"),
        (COUNTS, {"rng": 1}, "rng"),
        (COUNTS, {"size": 2, "prove": False}, "size and prove"),
        (COUNTS, {"n_blocks": 3}, "stopping rule"),
    ],
)
def test_another_run_is_refused_and_nothing_is_lost(tmp_path, A, options, cause):
    stopped(COUNTS, 1, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(planted.InputError, match=f"another {cause}"):
        planted.find_blocks(A, checkpoint=tmp_path, **options)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(planted.InputError, match="not a checkpoint"):
            planted.find_blocks(COUNTS, checkpoint=path)


def test_a_saved_proof_is_not_believed(tmp_path):
    stopped(COUNTS, 1, tmp_path)
    saved = Certificate.load(tmp_path / "block-1.npz")
    claim = saved.claim["value"][1]["proof"][1]["ruling"][1]["claim"]
    claim["lower_bound"] = claim["objective"] * (1 + 1e-9)
    saved.save(tmp_path / "block-1.npz")
    with pytest.raises(planted.InputError, match="rejects a saved proof"):
        planted.find_blocks(COUNTS, checkpoint=tmp_path)


@pytest.mark.parametrize("damage", ["missing", "cut", "emptied", "places"])
def test_a_damaged_checkpoint_is_named(tmp_path, damage):
    stopped(COUNTS, 2, tmp_path)
    path = tmp_path / "block-2.npz"
    if damage == "missing":
        path.unlink()
    elif damage == "cut":
        path.write_bytes(path.read_bytes()[:-100])
    elif damage == "places":
        state = Certificate.load(tmp_path / "state.npz")
        arrays = {name: x + 300 * (x.dtype == np.uint32) for name, x in state.arrays.items()}
        replace(state, arrays=arrays).save(tmp_path / "state.npz")
    else:
        replace(Certificate.load(path), arrays={}).save(path)
    with pytest.raises(planted.InputError, match=r"checkpoint .* is damaged"):
        planted.find_blocks(COUNTS, checkpoint=tmp_path)
