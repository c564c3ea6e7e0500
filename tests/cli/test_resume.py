"""A run that is killed or interrupted goes on from its last block, to the same result."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from planted._blocks import api, greedy

LINE = "blocks data.csv -k 3 --theta 0.15"
STATE = Path("out/planted-checkpoint")

# It says when the second block is saved, and then waits to be stopped.
PAUSING = """
import sys
from planted._blocks import api
from planted.cli import main

def pause(progress):
    if (progress.stage, progress.done) == ("blocks", 2):
        print("paused", flush=True)
        sys.stdin.read()

find_blocks = api.find_blocks
api.find_blocks = lambda data, progress, **options: find_blocks(data, progress=pause, **options)
sys.exit(main())
"""


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.fixture
def interrupt(planted, monkeypatch):
    """Runs a command line, with Ctrl-C after its first block."""
    find_blocks = api.find_blocks

    def ctrl_c(progress):
        if (progress.stage, progress.done) == ("blocks", 1):
            raise KeyboardInterrupt

    def run(line):
        with monkeypatch.context() as patch:
            patch.setattr(
                api, "find_blocks", lambda A, progress, **kw: find_blocks(A, progress=ctrl_c, **kw)
            )
            outcome = planted(line)
        assert (outcome.status, "--resume" in outcome.err) == (130, True)

    return run


@pytest.fixture
def unfinished(frame, interrupt):
    frame.to_csv("data.csv")
    interrupt(f"{LINE} -o out")
    return files(STATE)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_a_stopped_process_is_continued(planted, frame, monkeypatch, name, status):
    frame.to_csv("data.csv")
    words = [sys.executable, "-c", PAUSING, *LINE.split(), "-o", "out"]
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"paused\n"
        process.send_signal(getattr(signal, name))
        assert process.wait() == status
    assert Path("out/result.json").exists() == (name == "SIGINT")

    searches, next_block = [], greedy.next_block
    monkeypatch.setattr(
        greedy, "next_block", lambda *run, **kw: searches.append(1) or next_block(*run, **kw)
    )
    assert (planted(f"{LINE} -o out --resume").status, len(searches)) == (0, 1)
    assert not STATE.exists()
    assert planted("verify data.csv out").status == 0
    assert planted(f"{LINE} -o unbroken").status == 0
    for file in ("result.json", "blocks.csv", "rows.csv", "columns.csv"):
        assert files("out")[file] == files("unbroken")[file]


def test_topics_are_continued_too(planted, interrupt):
    Path("texts.txt").write_text("cat dog fur\n" * 4 + "tax law fee\n" * 3)
    interrupt(line := "topics texts.txt -k 2 --theta 0.2 -o out")
    assert "Continuing" in planted(f"{line} --resume").err
    assert len(json.loads(Path("out/result.json").read_text())["blocks"]) == 2


@pytest.mark.parametrize("option", ["", "--overwrite"])
def test_leftover_state_is_neither_used_nor_lost_unasked(planted, unfinished, option):
    assert "give --resume" in planted(f"{LINE} -o out {option}").error
    assert files(STATE) == unfinished


def test_state_from_other_data_or_options_is_refused_and_kept(planted, frame, unfinished):
    (frame + 1).to_csv("other.csv")
    for line, cause in ((f"{LINE} --seed 1", "another"), (LINE.replace("data", "other"), "matrix")):
        outcome = planted(f"{line} -o out --resume")
        assert (outcome.status, cause in outcome.err.splitlines()[-1]) == (2, True)
    assert files(STATE) == unfinished


def test_the_users_files_among_the_state_survive(planted, unfinished):
    (STATE / "block-notes.txt").write_text("mine")
    assert planted(f"{LINE} -o out --resume").status == 0
    assert files(STATE) == {"block-notes.txt": b"mine"}


def test_resume_needs_a_folder_and_replaces_no_finished_result(planted, saved):
    assert "needs -o" in planted(f"{LINE} --resume").error
    before = files("out")
    outcome = planted(f"{LINE} -o out --resume")
    assert (outcome.status, "--overwrite" in outcome.err, files("out")) == (2, True, before)
    assert "no unfinished run" in planted(f"{LINE} -o fresh --resume").err
    assert Path("fresh/result.json").exists()
