"""A small named matrix with two blocks, and a way to run the command in this process."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planted.cli import main


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def error(self):
        """The one line that a refusal prints."""
        assert self.status == 2
        assert self.err.count("\n") == 1
        assert self.err.startswith("planted: ")
        return self.err


@pytest.fixture
def planted(capsys, tmp_path, monkeypatch):
    """Runs a command line, given as one string or as its words, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *words):
        capsys.readouterr()
        status = main([*line.split(), *map(str, words)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def frame():
    """Blocks on rows 0-7 x columns 0-5, and on rows 10-15 x columns 8-12."""
    values = np.random.default_rng(0).uniform(0, 0.5, (24, 16))
    values[:8, :6] += 9
    values[10:16, 8:13] += 6
    return pd.DataFrame(values, [f"gene{i}" for i in range(24)], [f"s{j}" for j in range(16)])


@pytest.fixture
def saved(planted, frame):
    """The folder of a result for data.csv."""
    frame.to_csv("data.csv")
    assert planted("blocks data.csv -k 2 --theta 0.15 -o out").status == 0
    return Path("out")
