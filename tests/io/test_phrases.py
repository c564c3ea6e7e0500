"""Common phrases as words."""

from collections import Counter
from itertools import pairwise
from math import log

import numpy as np
import pytest

from planted.io import read_texts

FILLERS = [f"w{number}" for number in range(60)]


def among_fillers(*pieces, count=30):
    rng = np.random.default_rng(0)
    return [
        " ".join(f"{' '.join(rng.choice(FILLERS, 8))} {piece}" for piece in pieces)
        for _ in range(count)
    ]


def phrases_of(table):
    return {word for word in table.col_names if " " in word}


def test_a_phrase_takes_the_place_of_its_words():
    texts = among_fillers("New York", "Bank of England", "chief\nexecutive officer", "york")
    table = read_texts(texts, phrases=True)
    totals = dict(zip(table.col_names, table.values.sum(axis=0), strict=True))
    found = {word: total for word, total in totals.items() if word not in FILLERS}
    assert found == dict.fromkeys(
        ["new york", "bank of england", "chief executive officer", "york"], 30
    )
    assert not phrases_of(read_texts(texts))


@pytest.mark.parametrize("gap", [". ", ", ", " 12 ", "\n\n", "\r\n\r\n", " - ", " of the "])
def test_no_phrase_spans_a_gap(gap):
    assert not phrases_of(read_texts(among_fillers(f"oil{gap}gas"), phrases=True))


def test_a_phrase_must_be_in_several_texts_and_not_be_a_stop_word():
    texts = [*among_fillers("crude oil"), "hong kong " * 20, "hong, kong", *["kong, hong"] * 5]
    assert phrases_of(read_texts(texts, phrases=True)) == {"crude oil"}
    assert not phrases_of(read_texts(texts, phrases=True, stop_words="english,crude oil"))


def test_the_score_is_normalised_pointwise_mutual_information():
    texts = [
        f"a{n} b{n}" if copy < 5 + n else f"a{n}, b{n}" for n in range(15) for copy in range(25)
    ]
    words = Counter(" ".join(texts).replace(",", "").split())
    pairs, total = Counter(p for t in texts if "," not in t for p in pairwise(t.split())), 750
    scores = {
        f"{a} {b}": log(count * total / (words[a] * words[b])) / -log(count / total)
        for (a, b), count in pairs.items()
    }
    expected = {phrase for phrase, score in scores.items() if score >= 0.5}
    assert 0 < len(expected) < len(scores)
    assert phrases_of(read_texts(texts, phrases=True)) == expected


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_a_vocabulary_is_enough_to_count_the_same_again(seed, tokenizer):
    rng = np.random.default_rng(seed)
    pieces = ["aa bb", "bb cc", "aa bb cc dd", "cc of ee", "dd ee", "ff gg", "gg .", *FILLERS]
    texts = [" ".join(rng.choice(pieces, 12)) for _ in range(60)]
    table = read_texts(texts, phrases=True, tokenizer=tokenizer)
    assert len(phrases_of(table)) > 2
    assert (table.values != 0).sum(axis=0)[[" " in word for word in table.col_names]].min() >= 5
    again = read_texts(texts[:9], vocabulary=table, phrases=bool(tokenizer), tokenizer=tokenizer)
    assert np.array_equal(again.values.toarray(), table.values[:9].toarray())
