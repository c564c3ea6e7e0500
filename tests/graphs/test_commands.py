"""`planted clique` and `planted clusters`, from files to a folder that `verify` accepts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planted.cli import main
from planted.models import planted_clique

A, NODES = planted_clique(30, 10, p=0.25)
PAIRS = np.argwhere(np.triu(A))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [f"00{u}\t00{v}" for u, v in [*PAIRS, *PAIRS[:3, ::-1], (4, 4)]]
    Path("edges.tsv").write_text("\n".join(["source\ttarget", *lines]))
    lines = [f"e {u + 1} {v + 1}" for u, v in PAIRS]
    Path("graph.clq").write_text("\n".join([f"p edge 30 {len(PAIRS)}", *lines]))
    np.save("graph.npy", A)


def run(line):
    return main(line.split())


@pytest.mark.parametrize(
    ("file", "names"),
    [("edges.tsv", [f"00{n}" for n in NODES]), ("graph.clq", [str(n + 1) for n in NODES])],
)
def test_a_clique_keeps_its_names(file, names, capsys):
    assert run(f"clique {file} --json") == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["status"], record["upper_bound"], record["names"]) == ("proved", 10, names)


@pytest.mark.parametrize(
    ("command", "file", "table", "field"),
    [
        ("clique", "graph.npy", "nodes.csv", "nodes"),
        ("clique --bipartite", "edges.tsv", "columns.csv", "col_names"),
        ("clusters -k 3", "graph.clq", "nodes.csv", "densities"),
    ],
)
def test_a_saved_result_is_rechecked(command, file, table, field):
    assert run(f"{command} {file} -o out") == 0
    assert "<img" in Path("out/report.html").read_text()
    assert "index" in pd.read_csv(f"out/{table}")
    assert run(f"verify {file} out") == 0
    record = json.loads(Path("out/result.json").read_text())
    for change in ({field: record[field][::-1]}, {"upper_bound": record["upper_bound"] - 1}):
        Path("out/result.json").write_text(json.dumps(record | change))
        assert run(f"verify {file} out") == 1


@pytest.mark.parametrize("command", ["clique", "clique --bipartite", "clusters -k 2"])
def test_results_without_a_certificate_are_saved(command, capsys):
    np.save("empty.npy", np.zeros((4, 4)))
    assert run(f"{command} empty.npy -o out") == 0
    assert json.loads(Path("out/result.json").read_text())["status"] == "nothing"
    assert run(f"{command} graph.npy --no-prove") == 0
    assert "unproved" in capsys.readouterr().out


def test_people_see_clusters_from_1_and_programs_keep_theirs_from_0(capsys):
    assert run("clusters graph.npy -k 3 --no-prove -o out") == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:4]] == list("123")
    nodes = pd.read_csv("out/nodes.csv").sort_values("index")
    assert list(nodes) == ["cluster", "index", "name", "number"]
    labels = json.loads(Path("out/result.json").read_text())["labels"]
    assert nodes["cluster"].tolist() == (nodes["number"] - 1).tolist() == labels


@pytest.mark.parametrize("version", [1, 2])
def test_stored_clusters_still_verify(version):
    stored = Path(__file__).parents[1] / "fixtures" / "clusters"
    assert main(["verify", str(stored / "friends.txt"), str(stored / f"version-{version}")]) == 0


def test_a_directed_graph_is_refused(capsys):
    np.save("directed.npy", np.triu(A))
    assert run("clique directed.npy") == 2
    assert "not symmetric" in capsys.readouterr().err
