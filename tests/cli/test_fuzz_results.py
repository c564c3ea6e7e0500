"""Seeded damage to result folders of every kind: `verify` gives a verdict, or one line of error.

Set PLANTED_FUZZ_ROUNDS for a longer search.
"""

import json
import os
import random
from pathlib import Path

import pytest
from cli.results import COMMANDS, data_files

ROUNDS = int(os.environ.get("PLANTED_FUZZ_ROUNDS", 12))
ODD_VALUES = [
    *(None, True, -1, 0, 1, 10**9, 10**400, 0.5, 1e308, float("inf"), float("nan"), "", "proved"),
    *([], [[]], [None], [10**9], ["x"], {}, {"memory": "1MiB"}, {"fill": "x"}, {"drop": 5}),
    *({"separator": 5}, {"path": "x"}, {"transpose": True}, {"stop_words": 1}, "texts", "matrix"),
]


def places(node):
    """Each container in a JSON value, with a key. Long lists count as their ends."""
    keys = (
        list(node) if isinstance(node, dict) else [0, -1] if isinstance(node, list) and node else []
    )
    for key in keys:
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize(("command", "files"), COMMANDS)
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
