"""Output appears whole or not at all, replaces nothing unasked, and survives Ctrl-C."""

import errno
import json
import sys
from pathlib import Path

import pytest

from planted import Certificate
from planted._blocks import api

LINE = "blocks data.csv -k 1 --theta 0.15"


def contents():
    """Everything under the current folder, hidden files included, but for a run's saved state."""
    state = [*Path().rglob("planted-checkpoint"), *Path().rglob("planted-checkpoint/*")]
    paths = set(Path().rglob("*")).difference(state)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def block_count():
    return len(json.loads(Path("out/result.json").read_text())["blocks"])


def test_an_earlier_result_is_replaced_only_when_asked(planted, saved):
    (saved / "notes.txt").write_text("mine")
    before = contents()
    assert "--overwrite" in planted(f"{LINE} -o out").error
    assert contents() == before
    assert planted(f"{LINE} -o out --overwrite --no-prove").status == 0
    assert block_count() == 1
    assert (saved / "notes.txt").read_text() == "mine"
    assert not (saved / "certificate.npz").exists()


@pytest.mark.parametrize("name", ["rows.csv", "result.json", "report.html"])
def test_the_users_own_file_is_never_replaced(planted, frame, name):
    frame.to_csv("data.csv")
    Path(name).write_text('{"files": ["data.csv"]}')
    before = contents()
    assert name in planted(f"{LINE} -o . --overwrite").error
    assert contents() == before


def test_a_result_can_join_other_files_or_start_new_folders(planted, frame):
    frame.to_csv("data.csv")
    for folder in (".", "deep/er"):
        assert planted(f"{LINE} -o {folder}").status == 0
        assert planted(f"verify data.csv {folder}").status == 0
    assert "is a file" in planted(f"{LINE} -o data.csv").error
    assert "cannot write" in planted(f"{LINE} -o data.csv/out").error


def test_overwriting_spares_the_input_and_whatever_is_outside(planted, saved):
    Path("outside.txt").write_text("mine")
    Path("data.csv").rename("out/data.csv")
    record = json.loads((saved / "result.json").read_text())
    record["files"] += ["../outside.txt", "data.csv"]
    (saved / "result.json").write_text(json.dumps(record))
    assert planted("blocks out/data.csv -k 1 --theta 0.15 -o out --overwrite").status == 0
    assert Path("outside.txt").exists()
    assert Path("out/data.csv").exists()


@pytest.mark.parametrize("folder", ["out", "new/out"])
def test_a_full_disk_changes_nothing_and_the_answer_is_still_shown(
    planted, saved, monkeypatch, folder
):
    save = Certificate.save

    def full(certificate, path):
        if path.name == "certificate.npz":
            raise OSError(errno.ENOSPC, "No space left on device")
        save(certificate, path)

    monkeypatch.setattr(Certificate, "save", full)
    before = contents()
    outcome = planted(f"{LINE} -o {folder} --overwrite")
    assert outcome.status == 2
    assert outcome.err.endswith(
        f"planted: cannot write to {Path(folder)}: No space left on device\n"
    )
    assert "1 block in" in outcome.out
    assert contents() == before | dict.fromkeys([Path(folder), Path(Path(folder).parts[0])], False)
    monkeypatch.setattr(Certificate, "save", save)
    assert "Continuing" in planted(f"{LINE} -o {folder} --overwrite --resume").err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_an_error(planted, saved, monkeypatch):
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert "No space left" in planted("verify data.csv out").error


@pytest.mark.parametrize("moves", [0, 3, 9])
def test_ctrl_c_while_replacing_restores_the_earlier_result(planted, saved, monkeypatch, moves):
    rename, count = Path.rename, iter(range(100))

    def interrupted(source, target):
        rename(source, target)
        if next(count) == moves:
            raise KeyboardInterrupt

    before = contents()
    monkeypatch.setattr(Path, "rename", interrupted)
    assert planted(f"{LINE} -o out --overwrite").status == 130
    assert contents() == before


@pytest.mark.parametrize("finished", [0, 1])
def test_ctrl_c_keeps_the_blocks_found_so_far(planted, frame, monkeypatch, finished):
    find_blocks = api.find_blocks

    def interrupt(progress):
        if (progress.stage, progress.done) == ("blocks", finished):
            raise KeyboardInterrupt

    def with_ctrl_c(data, progress, **options):
        if not finished:
            raise KeyboardInterrupt
        return find_blocks(data, progress=interrupt, **options)

    monkeypatch.setattr(api, "find_blocks", with_ctrl_c)
    frame.to_csv("data.csv")
    outcome = planted("blocks data.csv -k 2 --theta 0.15 -o out")
    assert (outcome.status, "interrupted" in outcome.out + outcome.err) == (130, True)
    assert Path("out").exists() == bool(finished)
    if finished:
        assert (block_count(), planted("verify data.csv out").status) == (1, 0)


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(planted, frame, monkeypatch):
    frame.to_csv("data.csv")
    assert "Searching" not in planted(LINE).err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    outcome = planted(LINE)
    assert "blocks: 1 of 1" in outcome.err
    assert "\x1b" not in outcome.out
