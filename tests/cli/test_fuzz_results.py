"""Seeded damage to result folders of every kind: `verify` gives a verdict, or one line of error.

Set PLANTED_FUZZ_ROUNDS for a longer search.
"""

import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

ROUNDS = int(os.environ.get("PLANTED_FUZZ_ROUNDS", 12))
ODD_VALUES = [
    *(None, True, -1, 0, 1, 10**9, 10**400, 0.5, 1e308, float("inf"), float("nan"), "", "proved"),
    *([], [[]], [None], [10**9], ["x"], {}, {"memory": "1MiB"}, {"fill": "x"}, {"drop": 5}),
    *({"separator": 5}, {"path": "x"}, {"transpose": True}, {"stop_words": 1}, "texts", "matrix"),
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


def places(node):
    """Each container in a JSON value, with a key. Long lists count as their ends."""
    keys = (
        list(node) if isinstance(node, dict) else [0, -1] if isinstance(node, list) and node else []
    )
    for key in keys:
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize(
    ("command", "files"),
    [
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
    ],
)
def test_a_damaged_result_never_crashes_verify(planted, command, files):
    data_files()
    assert planted(f"{command} {files} -o out").status == 0
    assert planted(f"verify {files} out").status == 0
    rng, result, statuses = random.Random(command), Path("out/result.json"), set()
    whole = {path: path.read_bytes() for path in (result, *sorted(Path("out").glob("*.csv")))}
    for _ in range(ROUNDS):
        if rng.random() < 0.8:
            record = json.loads(whole[path := result])
            node, key = rng.choice(list(places(record)))
            node[key] = rng.choice(ODD_VALUES)
            if rng.random() < 0.15:
                del node[key]
            result.write_text(json.dumps(record))
        else:
            path, raw = rng.choice(list(whole.items()))
            at = rng.randrange(len(raw))
            junk = rng.choice([b"", b'"', b"\n", b",", b"\xff", b"\0", b"[" * 10**5, b"9" * 5000])
            path.write_bytes(raw[:at] + junk + raw[at + rng.choice([1, len(raw)]) :])
        outcome = planted(f"verify {files} out")
        assert outcome.status in (0, 1) or outcome.error
        statuses.add(outcome.status)
        path.write_bytes(whole[path])
    assert statuses - {0}
