"""A failure that is neither a rejection nor bad input has an exit status of its own."""

import pytest

from planted.jobs import job, recheck


@pytest.mark.parametrize("error", [OSError, RuntimeError, ValueError, ImportError, EOFError])
def test_a_crash_is_not_a_rejection(planted, saved, monkeypatch, error):
    def crash(*_):
        raise error("two\nlines")

    monkeypatch.delenv("PLANTED_TRACEBACK", raising=False)
    monkeypatch.setattr(recheck, "read_record", crash)
    monkeypatch.setattr(job, "render", crash)
    outcome = planted("verify data.csv out")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (3, "", 1)
    assert error.__name__ in outcome.err
    monkeypatch.setenv("PLANTED_TRACEBACK", "1")
    outcome = planted("blocks data.csv -k 1 --theta 0.15 -o other")
    assert (outcome.status, "in crash" in outcome.err) == (3, True)


def test_a_crash_in_the_checker_is_not_blamed_on_the_folder(planted, saved, monkeypatch):
    monkeypatch.setattr(recheck, "verify", lambda *_: [][0])
    assert planted("verify data.csv out").status == 3
