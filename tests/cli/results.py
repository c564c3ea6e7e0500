"""Small inputs for every kind of result that has a certificate, and a way to forge a result."""

import json
from pathlib import Path

import numpy as np

from planted.jobs.kind import kind_named
from planted.jobs.tables import table_bytes

COMMANDS = [
    ("blocks -k 2 --theta 0.2", "blocks.npy"),
    ("topics -k 1 --theta 0.2", "texts.txt"),
    ("sparse-vector", "basis.npy"),
    ("pursuit", "A.npy b.npy"),
    ("complete", "holed.npy"),
    ("robust-pca", "corrupt.npy"),
    ("clique", "graph.npy"),
    ("clique --bipartite", "graph.npy"),
    ("clusters -k 2", "graph.npy"),
    ("tensor", "cube.npy"),
]


def data_files():
    rng = np.random.default_rng(0)
    groups = np.kron(np.eye(2), np.ones((4, 4)))
    basis, design = rng.normal(size=(30, 3)), rng.normal(size=(12, 20))
    basis[3:, 0] = 0
    corrupt = np.outer(*rng.uniform(1, 2, (2, 14)))
    holed = np.where(np.eye(14), np.nan, corrupt)
    corrupt[2, 3] += 9
    arrays = {"blocks": groups * 5 + rng.random((8, 8)), "graph": groups - np.eye(8)}
    arrays |= {"basis": basis, "A": design, "b": design[:, 3], "holed": holed, "corrupt": corrupt}
    for name, array in (arrays | {"cube": np.ones((3, 3, 3))}).items():
        np.save(f"{name}.npy", array)
    Path("texts.txt").write_text("cat dog fur\n" * 4 + "tax law fee\n" * 3)


def forge(change):
    """Change out/result.json, and write the tables that go with it."""
    record = json.loads(Path("out/result.json").read_text())
    change(record)
    Path("out/result.json").write_text(json.dumps(record))
    for name, rows in kind_named(record["kind"]).tables(record).items():
        Path("out", name).write_bytes(table_bytes(rows))
