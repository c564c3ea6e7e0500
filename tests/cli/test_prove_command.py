"""`planted prove` adds proofs to a saved result, and changes nothing else."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from planted import Progress, find_block
from planted._blocks.polish import polish
from planted._blocks.proof.prover import Prover
from planted._blocks.search import Search
from planted.cli.terminal import progress_bar

UNCHANGED = ("rows", "cols", "row_names", "col_names", "theta", "p_value", "background")


def record(folder="out"):
    return json.loads(Path(folder, "result.json").read_text())


def edit(change):
    change(saved := record())
    Path("out/result.json").write_text(json.dumps(saved))


def as_first_released(saved):
    del saved["stop_code"]
    for block in saved["blocks"]:
        del block["cleared"]


def files():
    return {path: path.read_bytes() for path in Path("out").iterdir()}


def fields(saved, names):
    return [[block[name] for name in names] for block in saved["blocks"]]


@pytest.fixture
def unproved(planted, frame):
    frame.to_csv("data.csv")
    assert planted("blocks data.csv --no-prove -o out").status == 0
    return files()


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize(
    "options", ["-k 6 --p-values", "-k 3 --theta 0.03", "-k 3 --weighting zscore --transpose"]
)
def test_the_saved_blocks_get_proofs_that_verify(planted, options, released):
    np.save("a.npy", load_digits().data[:400])
    planted(f"blocks a.npy {options} --no-prove -o out")
    before = record()
    if released:
        edit(as_first_released)
    assert planted("prove a.npy out").status == 0
    after, names = record(), (*UNCHANGED, "cleared")
    assert fields(after, names) == fields(before, names)
    assert (after["stop_code"], after["blocks"][0]["status"]) == ("requested", "proved")
    assert after["gap"] < 0.1
    assert planted("verify a.npy out").status == 0


def released_result(name):
    """The release saved these without proofs, and without saying which blocks it had cleared."""
    shutil.copytree(Path(__file__).parents[1] / "fixtures/unproved-of-release-0.1" / name, "out")
    Path("out/data.npy").rename("a.npy")


def test_a_background_that_was_cleared_is_cleared_again(planted):
    released_result("totals")
    assert planted("prove a.npy out").status == 0
    assert fields(record(), ("background", "cleared")) == [[True, True], *[[False, True]] * 2]


def test_a_later_block_that_overlaps_a_background_shows_that_it_was_cleared(planted):
    released_result("overlaps")
    first, _, later, _ = record()["blocks"]
    assert first["background"]
    assert all({*first[side]} & {*later[side]} for side in ("rows", "cols"))
    assert planted("prove a.npy out").status == 0
    assert fields(record(), ["cleared"]) == [[True]] * 4


def test_topics_are_proved_too(planted):
    Path("texts.txt").write_text("cat dog fur\n" * 4 + "tax law fee\n" * 3)
    planted("topics texts.txt -k 2 --theta 0.2 --stop-words fur --no-prove -o out")
    assert json.loads(planted("prove texts.txt out --json").out)["status"] == "proved"
    assert planted("verify texts.txt out").status == 0


def test_names_from_a_label_file_are_kept(planted, frame):
    frame.to_csv("data.csv")
    Path("names.txt").write_text("".join(f"row{index}\n" for index in range(24)))
    planted("blocks data.csv --row-labels names.txt --no-prove -o out")
    assert planted("prove data.csv out").status == 0
    assert record()["blocks"][0]["row_names"][0] == "row0"
    assert planted("verify data.csv out --row-labels names.txt").status == 0


@pytest.mark.parametrize("side", [40, 200])
def test_a_saved_block_that_is_not_the_best_stays_and_is_bounded(planted, monkeypatch, side):
    A = np.random.default_rng(0).random((side, side))
    A[:12, :12] += 6
    A[20:32, 20:32] += 5
    np.save("a.npy", A)
    with monkeypatch.context() as patch:
        start = (np.arange(side) == 20) * 1.0
        patch.setattr(Search, "best", lambda _, matrix, theta: polish(matrix, theta, start))
        planted("blocks a.npy -k 1 --theta 0.08 --no-prove -o out")
    assert planted("prove a.npy out").status == 0
    [block] = record()["blocks"]
    assert (block["rows"], block["status"]) == (list(range(20, 32)), "bounded")
    optimum = find_block(A, theta=0.08).objective
    assert 0.99 * optimum < block["lower_bound"] <= optimum
    assert planted("verify a.npy out").status == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: 2 * frame, "saved strength"),
        (lambda frame: frame[1:], "is 23 x 16"),
        (lambda frame: frame.add_prefix("other"), "other names"),
    ],
)
def test_other_data_is_refused(planted, frame, unproved, change, cause):
    change(frame).to_csv("other.csv")
    assert cause in planted("prove other.csv out").error
    assert files() == unproved


@pytest.mark.parametrize(
    "damage",
    [{"rows": [99]}, {"row_weights": None}, {"theta": -1}, {"col_names": [1]}, {"status": "best"}],
)
def test_a_damaged_result_is_refused(planted, unproved, damage):
    edit(lambda saved: saved["blocks"][0].update(damage))
    assert "does not follow the format" in planted("prove data.csv out").error


def test_ctrl_c_leaves_the_folder_alone(planted, unproved, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Prover, "record", interrupt)
    assert (planted("prove data.csv out").status, files()) == (130, unproved)


def test_no_proof_is_lost(planted, saved):
    before = files()
    assert "left alone" in planted("prove data.csv out").err
    assert files() == before
    edit(lambda result: result["blocks"][1].update(status="unproved"))
    before = files()
    assert "would become unproved" in planted("prove data.csv out --proof-seconds 0").error
    assert files() == before


def test_another_kind_of_result_is_refused(planted):
    Path("edges.csv").write_text("from,to\na,b\nb,c\na,c\n")
    assert planted("clique edges.csv --no-prove -o out").status == 0
    assert "only blocks and topics" in planted("prove edges.csv out").error


def test_a_terminal_shows_a_block_before_its_status(frame, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    block = find_block(frame)
    with progress_bar("Searching") as progress:
        progress(Progress("proofs", 0, None, block))
        assert "1 8 x 6 proving... s" in " ".join(capsys.readouterr().err.split())
        progress(Progress("blocks", 1, None, block))
    assert "1 8 x 6 proved s" in " ".join(capsys.readouterr().err.split())
