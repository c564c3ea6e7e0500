"""What counts as a word, and which words are ignored."""

import re
import unicodedata
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from stop_words import AVAILABLE_LANGUAGES, LANGUAGE_MAPPING, get_stop_words

from ..check import InputError
from .files import listed, quoted

Splitter: TypeAlias = Callable[[str], list[str]]

_WORD_OF_RELEASE_0_1 = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]){2,}")
_JOINERS = "\u200c\u200d"  # Persian and Indic scripts have them within words.
_HAN, _KANA, _HANGUL = "\u3400-\u9fff\U00020000-\U000323af", "\u3040-\u30ff", "\uac00-\ud7a3"
# Runs too long to be one word: of Chinese or Japanese; of Thai, Lao, Burmese or Khmer.
_UNSPACED = re.compile(
    f"(?=.*[{_HAN}])[{_HAN}{_KANA}]{{6}}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{{20}}"
)
# Apostrophes split words, which leaves these stumps of "don't" and "we've".
_ENGLISH_STUMPS = {"ll", "ve", "don", "didn", "doesn", "isn", "wasn", "aren", "couldn", "wouldn"}


def splitter(texts: list[str], legacy: bool) -> Splitter:
    """Finds the words of a text, in lower case.

    A word is a run of letters, digits and combining marks that has a letter, with any number that
    a hyphen joins to it: p53, covid-19. One character is a word only in Chinese or Korean.
    """
    if legacy:
        return lambda text: _WORD_OF_RELEASE_0_1.findall(unicodedata.normalize("NFC", text).lower())
    # `re` has no class for marks, so those in the texts are listed.
    characters = set().union(*(_folded(text) for text in texts if not text.isascii()))
    marks = "".join(sorted(c for c in characters if unicodedata.category(c)[0] == "M"))
    run = re.compile(rf"\w[\w{marks}]*(?:(?:[{_JOINERS}]+|(?<!\d)-(?=\d))[\w{marks}]+)*")
    is_word = re.compile(rf"(?=..)[\d-]*+[^\W\d]|[{_HAN}{_HANGUL}]").match
    return lambda text: list(filter(is_word, run.findall(_folded(text))))


def _folded(text: str) -> str:
    text = text.lower().replace("_", " ")
    return text if text.isascii() else unicodedata.normalize("NFC", text.replace("\xad", ""))


def refuse_unspaced(words: np.ndarray, totals: np.ndarray) -> None:
    """Without spaces, a clause is taken for a word."""
    sizes = totals * np.array(list(map(len, words)))
    clauses = np.array([not word.isascii() and bool(_UNSPACED.search(word)) for word in words])
    if 3 * sizes[clauses].sum() > sizes.sum():
        raise InputError(
            f"the texts have no spaces between words, as in {quoted(words[clauses][0])}; split "
            "them first, with a tool such as jieba for Chinese, fugashi for Japanese or PyThaiNLP"
        )


def stop_words(asked: str, words: set[str], split: Splitter, notes: list[str]) -> set[str]:
    """The words that --stop-words stands for, given the texts' `words`."""
    items = [item for item in map(str.strip, asked.lower().split(",")) if item]
    if len(items) == 1:  # In a list, "de" and "it" are words.
        items = [LANGUAGE_MAPPING.get(items[0], items[0])]
    single = [item for item in items if item not in ("none", *AVAILABLE_LANGUAGES)]
    absent = [item for item in single if not words.intersection(split(item))]
    if single == items and len(items) == 1:
        if absent:
            raise InputError(
                f"--stop-words {asked!r} is neither a word of the texts nor a language with a "
                f"list: {', '.join(sorted(set(AVAILABLE_LANGUAGES)))}. Give the words themselves, "
                "separated by commas"
            )
        notes.append(f"{asked!r} is not a language with a list, so only that word is ignored.")
    elif absent:
        notes.append(f"Neither languages with a list nor words of the texts: {listed(absent)}.")
    lists = (_of_language(item, split) for item in items if item in AVAILABLE_LANGUAGES)
    return set().union(*lists, (_folded(item) for item in single))


def stop_words_of_release_0_1(asked: str, split: Splitter) -> set[str]:
    items = {word.strip() for word in asked.lower().split(",")}
    english = _of_language("english", split) if "english" in items else set()
    return items - {"english", "none"} | english


def language_note(totals: dict[str, int], ignored: set[str], split: Splitter) -> list[str]:
    """A note if another language's stop words would take out far more than those ignored."""
    total = sum(totals.values())

    def share(words: set[str]) -> float:
        return sum(totals.get(word, 0) for word in words) / total

    shares = {name: share(_of_language(name, split) - ignored) for name in AVAILABLE_LANGUAGES}
    best = max(shares, key=shares.__getitem__)
    if best == "english" or shares[best] < max(0.2, share(ignored)):
        return []
    return [f"The texts seem to be in {best.title()}; give --stop-words {best}."]


def _of_language(name: str, split: Splitter) -> set[str]:
    if name == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return set(ENGLISH_STOP_WORDS) | _ENGLISH_STUMPS
    # "aujourd'hui" is split as the texts are, but the parts of a phrase are words of their own.
    listed_words = {_folded(word) for word in get_stop_words(name)}
    return listed_words.union(*(split(word) for word in listed_words if "'" in word))
