"""The commands, from files to a result folder and back through `verify`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli.conftest import planted  # noqa: F401

from planted import models

pytestmark = pytest.mark.usefixtures("planted")


@pytest.fixture
def run(request):
    return request.getfixturevalue("planted")


def named(values):
    rows, cols = values.shape
    return pd.DataFrame(values, [f"r{i}" for i in range(rows)], [f"c{j}" for j in range(cols)])


def rejected_after(run, files, change):
    path = Path("out/result.json")
    original = path.read_text()
    record = json.loads(original)
    change(record)
    path.write_text(json.dumps(record))
    status = run(f"verify {files} out").status
    path.write_text(original)
    return status == 1


def test_pursuit(run):
    A, b, x = models.planted_signal((30, 70), 4)
    named(A).to_csv("A.csv")
    np.savetxt("b.txt", b)
    outcome = run("pursuit A.csv b.txt -o out")
    assert "4 of 70 entries nonzero fits exactly: proved" in outcome.out
    table = pd.read_csv("out/solution.csv")
    assert table["name"].tolist() == [f"c{j}" for j in np.flatnonzero(x)]
    np.testing.assert_allclose(table["value"], x[x != 0], rtol=1e-10)
    assert run("verify A.csv b.txt out").status == 0
    assert rejected_after(run, "A.csv b.txt", lambda r: r.update(values=[1.0] * 4))
    np.save("b.npy", b[:-1])
    assert "30 measurements" in run("pursuit A.csv b.npy").err


def test_complete_leaves_unreachable_entries_empty(run):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(24, 2)) @ rng.normal(size=(2, 20))
    values = np.where(rng.random(truth.shape) < 0.7, truth, np.nan)
    values[:, 3] = np.nan
    named(values).to_csv("data.csv")
    outcome = run("complete data.csv -o out")
    assert "rank 2 fits exactly: proved" in outcome.out
    completed = pd.read_csv("out/completed.csv", index_col=0)
    assert completed.pop("c3").isna().all()
    np.testing.assert_allclose(completed, np.delete(truth, 3, axis=1), atol=1e-10)
    assert run("verify data.csv out").status == 0
    assert rejected_after(run, "data.csv", lambda r: r.update(s=[2.0, 1.0]))


def test_complete_takes_a_list_of_ratings(run):
    rng = np.random.default_rng(0)
    stars = np.rint(3 + rng.normal(size=(40, 1)) + rng.normal(size=30) + rng.normal(size=(40, 30)))
    users, films = np.nonzero(rng.random(stars.shape) < 0.5)
    ratings = {"user": [f"u{i}" for i in users], "item": [f"f{j}" for j in films]}
    pd.DataFrame(ratings | {"rating": stars[users, films]}).to_csv("ratings.csv", index=False)
    record = json.loads(run("complete ratings.csv --noise 0.5 --offsets --json -o out").out)
    assert record["status"] == "bounded"
    assert np.mean(record["col_offsets"]) == pytest.approx(stars.mean(), abs=0.2)
    assert run("verify ratings.csv out").status == 0


def test_robust_pca(run):
    matrix, _, sparse = models.planted_corruption((30, 36), 1, 0.05)
    np.save("video.npy", matrix)
    assert "proved" in run("robust-pca video.npy --image-shape 6x6 -o out").out
    table = pd.read_csv("out/corruptions.csv")
    assert len(table) == np.count_nonzero(sparse)
    np.testing.assert_allclose(table["value"], sparse[table["row"], table["column"]], atol=1e-10)
    assert Path("out/frames.png").read_bytes().startswith(b"\x89PNG")
    assert run("verify video.npy out").status == 0

    def drop_the_last(record):
        record["corrupt"] -= 1
        for name in ("corrupt_rows", "corrupt_cols", "corrupt_values"):
            record[name].pop()

    assert rejected_after(run, "video.npy", drop_the_last)
    assert "25 pixels" in run("robust-pca video.npy --image-shape 5x5").err


def test_zeros_give_a_report_of_nothing(run):
    np.save("zeros.npy", np.zeros((5, 4)))
    assert "No low-rank part" in run("robust-pca zeros.npy -o out").out
    assert json.loads(Path("out/result.json").read_text())["status"] == "nothing"


@pytest.mark.parametrize("option", ["--noise=0.05", "--noise=0"])
def test_a_bounded_split_with_gaps_is_rechecked(run, option):
    matrix = models.planted_corruption((16, 14), 1, 0.1, missing=0.1, noise=0.05).matrix
    named(matrix).to_csv("data.csv")
    assert "bounded" in run("robust-pca data.csv -o out", option).out
    assert run("verify data.csv out").status == 0
    assert rejected_after(run, "data.csv", lambda record: record.update(lam=0.5))
