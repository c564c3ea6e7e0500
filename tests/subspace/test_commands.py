"""`planted sparse-vector` and `planted sparse-basis`, their pictures, and the examples."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg as la
from matplotlib import pyplot

import planted
from planted.check.errors import Rejected
from planted.cli import main
from planted.jobs.kind import Solved
from planted.jobs.subspace import SPARSE_VECTOR
from planted.models import planted_subspace

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = planted_subspace(60, 4, 0.1)
NAMES = [f"item{index}" for index in range(60)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(MODEL.basis, NAMES, list("abcd")).to_csv("basis.csv")
    pd.DataFrame(la.null_space(MODEL.basis.T).T, columns=NAMES).to_csv("equations.csv", index=False)


def run(line):
    return main(line.split())


@pytest.mark.parametrize(("file", "flag"), [("basis.csv", ""), ("equations.csv", "--null-space")])
def test_a_saved_vector_is_rechecked(file, flag, capsys):
    assert run(f"sparse-vector {file} {flag} -o out") == 0
    assert "exactly 6 of 60 entries: proved" in " ".join(capsys.readouterr().out.split())
    table = pd.read_csv("out/vectors.csv")
    assert table["name"].tolist() == [NAMES[index] for index in MODEL.support]
    assert abs(table["value"] @ MODEL.vector[MODEL.support]) == pytest.approx(1)
    assert NAMES[MODEL.support[0]] in Path("out/report.html").read_text()
    assert Path("out/coefficients.csv").exists() == (not flag)
    assert run(f"verify {file} out") == 0

    saved = Path("out/result.json").read_text()
    for alter in (
        lambda record: record["vectors"][0]["values"].reverse(),
        lambda record: record["vectors"][0]["support"].reverse(),
        lambda record: record["vectors"][0].update(coefficients=[1, 0, 0, 0]),
        lambda record: record["settings"].update(null_space=not flag),
        lambda record: record.update(lower_bound=7),
    ):
        record = json.loads(saved)
        alter(record)
        Path("out/result.json").write_text(json.dumps(record))
        assert run(f"verify {file} out") == 1


def test_an_estimate_and_nothing_are_answers(capsys):
    np.save("null.npy", planted_subspace(60, 4, n_sparse=0).basis)
    assert run("sparse-vector null.npy --json -o none") == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["status"], record["vectors"]) == ("nothing", [])
    assert run("sparse-vector basis.csv --method degree4") == 0
    assert "It is not exact" in " ".join(capsys.readouterr().out.split())
    assert run("verify null.npy none") == 2


def test_one_huge_row_does_not_excuse_wrong_values_in_the_others():
    basis = MODEL.basis.copy()
    basis[MODEL.support[0]] *= 1e15
    table = planted.Table(basis)
    found = planted.sparsest_vector(table)
    solved = Solved([table], {"null_space": False}, found)
    record = SPARSE_VECTOR.answer(solved)
    assert SPARSE_VECTOR.certified(found.certificate, [table], record)
    record["vectors"][0]["values"][1] *= -1
    with pytest.raises(Rejected, match="values"):
        SPARSE_VECTOR.certified(found.certificate, [table], record)


def test_a_basis_is_saved():
    model = planted_subspace(200, 3, 0.2, n_sparse=3)
    np.save("codes.npy", model.basis)
    assert run("sparse-basis codes.npy -o out") == 0
    entries, coefficients = (pd.read_csv(f"out/{name}.csv") for name in ("vectors", "coefficients"))
    assert entries.groupby("vector").size().tolist() == [40, 40, 40]
    first = model.basis @ coefficients.query("vector == 1")["coefficient"].to_numpy()
    listed = entries.query("vector == 1")
    np.testing.assert_allclose(first[listed["index"]], listed["value"])


def test_pictures_show_the_result():
    figure = planted.plot.sparse_vector(planted.sparsest_vector(MODEL.basis))
    assert [len(line.get_xdata()) for line in figure.axes[0].lines] == [6, 54]
    figure = planted.plot.sparse_basis(planted.sparse_basis(MODEL.basis))
    assert figure.axes[0].images[0].get_array().shape == (4, 60)
    pyplot.close("all")
    with pytest.raises(planted.InputError, match="no vector"):
        planted.plot.sparse_vector(planted.sparsest_vector(np.zeros((5, 2))))


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("plane_through_outliers", "z = 0.5000 x -0.2500 y +0.1000, with 600 outliers: proved"),
        (
            "implicit_equation",
            "-1.5000 s +0.3000 rate +1.0000 s·rate = 0, the simplest of 2 independent equations: "
            "proved",
        ),
    ],
)
def test_the_examples_run(name, output, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert capsys.readouterr().out.strip() == output
