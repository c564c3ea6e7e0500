"""`planted tensor`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planted import InputError
from planted.cli import main
from planted.io import read_matrix
from planted.models import planted_components

MODEL = planted_components(5, 3)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("T.npy", MODEL.tensor)
    np.savetxt("T.csv", MODEL.tensor.reshape(5, 25), delimiter=",")


def test_the_printed_command_rechecks_a_component(capsys):
    assert main(["tensor", "T.npy", "-o", "out"]) == 0
    recheck = capsys.readouterr().err.split("Recheck: planted")[1].split()
    assert recheck[:3] == ["verify", "T.npy", "out"]
    assert not list(Path("out").glob("*.npy"))
    assert main(recheck) == main(["verify", "T.csv", "out"]) == 0
    record = json.loads(Path("out/result.json").read_text())
    Path("out/result.json").write_text(json.dumps(record | {"vector": record["vector"][::-1]}))
    assert main(recheck) == 1


def test_any_form_of_the_tensor_rechecks_a_result_from_a_table(capsys):
    np.save("tall.npy", MODEL.tensor.reshape(5, 25).T)
    np.save("fortran.npy", np.asfortranarray(MODEL.tensor))
    np.save("other.npy", 2 * MODEL.tensor)
    np.save("brick.npy", np.ones((5, 5, 4)))
    assert main(["tensor", "tall.npy", "--transpose", "-o", "out"]) == 0
    for name, status in {"tall": 0, "T": 0, "fortran": 0, "other": 1, "brick": 2}.items():
        assert main(["verify", f"{name}.npy", "out"]) == status
    assert "brick.npy: the tensor has shape (5, 5, 4)" in capsys.readouterr().err


def test_a_cube_is_refused_where_a_matrix_is_wanted(capsys):
    message = "a matrix has rows and columns"
    with pytest.raises(InputError, match=message):
        read_matrix("T.npy")
    np.save("graph.npy", np.ones((3, 3)))
    assert main(["clique", "graph.npy", "-o", "out"]) == 0
    for line in ("clique T.npy", "verify T.npy out"):
        assert main(line.split()) == 2
        assert message in capsys.readouterr().err


def test_a_decomposition_is_saved():
    assert main(["tensor", "T.csv", "--rank", "3", "-o", "out"]) == 0
    assert pd.read_csv("out/weights.csv")["weight"].tolist() == pytest.approx(MODEL.weights)
    assert np.allclose(pd.read_csv("out/components.csv")["value"], MODEL.components.ravel())
    assert "<img" in Path("out/report.html").read_text()


@pytest.mark.parametrize("options", [[], ["--rank", "2"]])
def test_a_zero_tensor_is_an_answer(options, capsys):
    np.save("zero.npy", np.zeros((2, 2, 2)))
    assert main(["tensor", "zero.npy", "-o", "out", *options]) == 0
    assert "The tensor is zero." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T.npy --rank 2 --method partial-trace", "either"),
        ("T.npy --transpose", "reading options"),
        ("T.csv --transpose", "d lines of d² numbers"),
        ("missing.npy", "missing.npy"),
    ],
)
def test_bad_usage_is_refused(line, message, capsys):
    assert main(["tensor", *line.split()]) == 2
    assert message in capsys.readouterr().err
