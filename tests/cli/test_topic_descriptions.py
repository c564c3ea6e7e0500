"""Coherence, excerpts and phrases in a saved result of topics."""

import json
from itertools import combinations
from math import log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from planted import InputError, load
from planted._blocks.coherence import coherences
from planted.io import read_texts

OWN = [
    ["prime minister", *(f"vote{n}" for n in range(13))],
    ["world cup", *(f"goal{n}" for n in range(6))],
]
START = '=HYPERLINK("x")\r\n <script>\x1b\ud800 because '
SEARCH = "--n-blocks 2 --theta 0.08"


def write_texts(name="a.jsonl", seed=0):
    rng, fillers = np.random.default_rng(seed), [f"w{n}" for n in range(200)]
    texts = [
        START * (n % 2) + ", ".join([*rng.choice(OWN[n % 2], 14), *rng.choice(fillers, 25)])
        for n in range(60)
    ]
    Path(name).write_text("\n".join(json.dumps({"text": text}) for text in texts))
    return texts


def record_of(folder):
    return json.loads(Path(folder, "result.json").read_text())


def test_coherence_is_the_mean_npmi_of_the_ten_leading_words(planted):
    texts = [set(text.replace(",", "").split()) for text in write_texts()]
    shown = planted(f"topics a.jsonl {SEARCH} --stop-words hyperlink,script,because -o out").out

    def chance(*words):
        return np.mean([text >= set(words) for text in texts])

    expected = [
        np.mean(
            [
                log(chance(a, b) / chance(a) / chance(b)) / -log(chance(a, b))
                for a, b in combinations(words[:10], 2)
            ]
        )
        for _, words in pd.read_csv("out/words.csv").groupby("topic")["name"]
    ]
    assert len(expected) == 2
    assert pd.read_csv("out/topics.csv")["coherence"].tolist() == pytest.approx(expected)
    assert "Coherence" in shown
    assert all(f" {score:.2f} " in shown for score in expected)
    topics = load("out")
    assert topics.coherence(read_texts("a.jsonl", vocabulary=topics)) == pytest.approx(expected)
    with pytest.raises(InputError, match="own words"):
        topics.coherence(read_texts("a.jsonl", stop_words="none"))


def test_the_ends_of_coherence():
    counts = np.array([[2, 1, 0, 1, 1], [0, 0, 3, 1, 1]])
    scores = coherences(counts, [[0, 1], [0, 2], [0, 3], [3, 4], [0]])
    assert scores == pytest.approx([1, -1, 0, 0, np.nan], nan_ok=True)


def test_excerpts_are_the_leading_texts_and_stay_text(planted):
    texts = write_texts()
    planted(f"topics a.jsonl {SEARCH} -o out")
    table = pd.read_csv("out/excerpts.csv")
    leading = pd.read_csv("out/documents.csv").groupby("topic").head(3)
    assert table["name"].tolist() == leading["name"].tolist()
    for row, excerpt in zip(table["index"], table["excerpt"], strict=True):
        if row % 2:
            assert excerpt.startswith('\'=HYPERLINK("x") <script>\\x1b\\ud800 because ')
        else:
            assert excerpt == f"{texts[row][:199]}…"
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;\\x1b\\ud800 because" in page
    assert "<script>\\x1b" not in page
    verdict = planted("verify a.jsonl out")
    assert verdict.status == 0
    assert "excerpts" not in verdict.out


@pytest.mark.parametrize(("field", "value"), [("coherence", 0.99), ("excerpts", ["a", "b", "c"])])
def test_verify_works_both_out_again(planted, field, value):
    write_texts()
    planted(f"topics a.jsonl {SEARCH} -o out")
    record = record_of("out")
    record["blocks"][1][field] = value
    Path("out/result.json").write_text(json.dumps(record))
    verdict = planted("verify a.jsonl out")
    assert verdict.status == 1
    assert f"as blocks[1].{field}" in verdict.out + verdict.err


def test_no_excerpts_holds_for_every_file_and_for_later_proofs(planted):
    write_texts()
    planted(f"topics a.jsonl {SEARCH} --no-prove -o with")
    planted(f"topics a.jsonl {SEARCH} --no-prove --no-excerpts -o without")
    for folder in ("with", "without"):
        assert planted(f"prove a.jsonl {folder}").status == 0
        assert planted(f"verify a.jsonl {folder}").status == 0
        quoting = {file.name for file in Path(folder).iterdir() if b"because" in file.read_bytes()}
        assert quoting == (
            {"result.json", "report.html", "excerpts.csv"} if folder == "with" else set()
        )


def test_phrases_are_verified_and_found_in_new_texts(planted):
    write_texts()
    planted(f"topics a.jsonl {SEARCH} --phrases -o out")
    assert {"prime minister", "world cup"} <= set(pd.read_csv("out/words.csv")["name"])
    verdict = planted("verify a.jsonl out")
    assert verdict.status == 0
    assert "read with --phrases" in verdict.out
    Path("new.txt").write_text("The World Cup\nA cup for the world\nThe prime minister\n")
    assert planted("apply out new.txt -o new").status == 0
    labels = record_of("out")["labels"]
    assert record_of("new")["labels"] == [labels[1], None, labels[0]]


def test_a_result_never_chooses_the_vocabulary(planted):
    write_texts()
    planted(f"topics a.jsonl {SEARCH} -o out")
    record = record_of("out")
    record["inputs"][0]["options"] = {"vocabulary": read_texts("a.jsonl").col_names}
    Path("out/result.json").write_text(json.dumps(record))
    assert "an option in result.json" in planted("verify a.jsonl out").error
