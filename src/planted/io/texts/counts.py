"""The matrix of word counts: with the texts' own vocabulary, or with a given one."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import scipy.sparse as sp

from ..._core.inputs import Table, as_count
from ..._text import counted
from ...check import InputError
from ..files import listed
from ..options import TextOptions
from . import ignored, phrases
from .vocabulary import GAP, Splitter, folded, refuse_unspaced, splitter


def count_words(texts: list[str], options: TextOptions, tokenizer: Splitter | None) -> Table:
    least = min(max(len(texts) // 200, 2), 5)
    if options.min_documents is not None:
        least = as_count("min_documents", options.min_documents)
    split = tokenizer or splitter(texts, bool(options.legacy), gaps=options.phrases)
    tokens: Iterable[list[str]] = map(split, texts)
    if options.phrases:
        tokens = [list(map(sys.intern, words)) for words in tokens]
    counts, words = _counted(tokens)
    totals = counts.sum(axis=0)
    if not (options.legacy or tokenizer):
        refuse_unspaced(words, totals)
    keys = words.tolist() if tokenizer is None else list(map(folded, words))
    by_key: Counter[str] = Counter()
    for key, total in zip(keys, totals.tolist(), strict=True):
        by_key[key] += total
    notes: list[str] = []
    stop_words, described = _stop_words(options, by_key, notes)
    left_out = {word for word, key in zip(words, keys, strict=True) if key in stop_words}
    if options.phrases:
        left_out |= {word for word in stop_words if " " in word}
        counts, words = _counted(phrases.with_phrases(list(tokens), left_out, least))
    kept = ((counts != 0).sum(axis=0) >= least) & [word not in left_out for word in words]
    if not kept.any():
        raise InputError(f"no word is in {least} or more texts; give a lower --min-documents")
    notes.append(
        f"Counted {kept.sum():,} words. Left out those in fewer than {least} texts, and the stop "
        f"words {described}."
    )
    if options.phrases:
        notes.append(_phrases_note(words[kept], counts.sum(axis=0)[kept]))
    return Table(counts[:, kept], None, words[kept].tolist(), notes)


def count_in_vocabulary(
    texts: list[str], options: TextOptions, tokenizer: Splitter | None, vocabulary: list[str]
) -> Table:
    from sklearn.feature_extraction.text import CountVectorizer

    # A tokenizer's own words may have spaces.
    known = {word for word in vocabulary if " " in word and (options.phrases or not tokenizer)}
    tokens = map(tokenizer or splitter(texts, bool(options.legacy), gaps=bool(known)), texts)
    counter = CountVectorizer(analyzer=iter, vocabulary=vocabulary)
    counts = sp.csr_array(counter.transform(phrases.joined(tokens, known)))
    note = (
        f"The texts lack {len(vocabulary) - np.unique(counts.indices).size:,} of the "
        f"{counted(len(vocabulary), 'word')} that the result uses. Their other words are ignored."
    )
    return Table(counts, None, vocabulary, [note])


def _counted(tokens: Iterable[list[str]]) -> tuple[sp.csr_array, np.ndarray]:
    from sklearn.feature_extraction.text import CountVectorizer

    # The gap that is added keeps scikit-learn from refusing texts without words. It sorts first.
    counter = CountVectorizer(analyzer=lambda words: [GAP, *words])
    counts = sp.csr_array(counter.fit_transform(tokens))
    if counts.shape[1] == 1:
        raise InputError("the texts have no words")
    return counts[:, 1:], counter.get_feature_names_out()[1:]


def _stop_words(
    options: TextOptions, totals: Mapping[str, int], notes: list[str]
) -> tuple[set[str], str]:
    """The words to ignore, and what a note calls them."""
    asked: str | Collection[str] | None = options.stop_words
    split = splitter([], bool(options.legacy))
    if not (asked is None or isinstance(asked, str)):
        return ignored.expanded([item.lower() for item in asked], split), listed(sorted(asked))
    if options.legacy:
        asked = "english" if asked is None else asked
        return ignored.stop_words_of_release_0_1(asked, split), repr(asked)
    if asked is None:
        asked = ",".join(ignored.languages_of(totals, split))
        if asked != "english":
            languages = asked.title().replace(",", " and ")
            notes.append(f"The texts seem to be in {languages}. (See --stop-words.)")
    return ignored.stop_words(asked, totals, split, notes), repr(asked)


def _phrases_note(words: np.ndarray, totals: np.ndarray) -> str:
    found = [word for word in words[np.argsort(-totals, kind="stable")] if " " in word]
    return f"Counted as one word: {listed(found, 3)}." if found else "No phrase is common."
