"""What counts as a word."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeAlias

import numpy as np

from ...check import InputError
from ..files import quoted

Splitter: TypeAlias = Callable[[str], list[str]]

_WORD_OF_RELEASE_0_1 = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]){2,}")
_JOINERS = "\u200c\u200d"  # Persian and Indic scripts have them within words.
_HAN, _KANA, _HANGUL = "\u3400-\u9fff\U00020000-\U000323af", "\u3040-\u30ff", "\uac00-\ud7a3"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED_SCRIPTS = _HAN + _KANA + _SOUTHEAST_ASIAN
# Runs too long to be one word: of Chinese or Japanese; of Thai, Lao, Burmese or Khmer.
_UNSPACED = re.compile(f"(?=.*[{_HAN}])[{_HAN}{_KANA}]{{6}}|[{_SOUTHEAST_ASIAN}]{{20}}")
GAP = ""
"""What stands among a text's words for punctuation or a number, which no phrase spans."""


def splitter(texts: list[str], legacy: bool, gaps: bool = False) -> Splitter:
    """Finds the words of a text, in lower case.

    A word is a run of letters, digits and combining marks that has a letter, with any number that
    a hyphen joins to it: p53, covid-19. One character is a word only in Chinese or Korean.
    """
    if legacy:
        return lambda text: _WORD_OF_RELEASE_0_1.findall(unicodedata.normalize("NFC", text).lower())
    # `re` has no class for marks, so those in the texts are listed.
    characters = set().union(*(folded(text) for text in texts if not text.isascii()))
    marks = "".join(sorted(c for c in characters if unicodedata.category(c)[0] == "M"))
    run = re.compile(rf"\w[\w{marks}]*(?:(?:[{_JOINERS}]+|(?<!\d)-(?=\d))[\w{marks}]+)*")
    is_word = re.compile(rf"(?=..)[\d-]*+[^\W\d]|[{_HAN}{_HANGUL}]").match
    if not gaps:
        return lambda text: list(filter(is_word, run.findall(folded(text))))
    # A line may end within a phrase, but a paragraph may not.
    piece = re.compile(rf"{run.pattern}|[^\w\s-]|\s-|-\s|--|\n\s*\n")
    return lambda text: [word if is_word(word) else GAP for word in piece.findall(folded(text))]


def checked(tokenizer: Callable[[str], Iterable[str]]) -> Splitter:
    """A caller's tokenizer. Most return spaces and punctuation too, and those become gaps."""
    if not callable(tokenizer):
        raise InputError("tokenizer must be a function from a text to its words, as str.split is")

    @cache
    def word(token: str) -> str:
        is_gap = all(c.isspace() or unicodedata.category(c)[0] == "P" for c in token)
        return GAP if is_gap else str(token).strip()

    def split(text: str) -> list[str]:
        found = tokenizer(text)
        if isinstance(found, Iterable) and not isinstance(found, str):
            found = list(found)
        if not (isinstance(found, list) and all(isinstance(token, str) for token in found)):
            raise InputError(f"tokenizer must return a list of strings, not {found!r:.60}")
        return list(map(word, found))

    return split


def folded(text: str) -> str:
    text = text.lower().replace("_", " ")
    if text.isascii():
        return text
    # Lowering the Turkish İ leaves a second dot on the i.
    return unicodedata.normalize("NFC", text.replace("\xad", "").replace("i\u0307", "i"))


def refuse_unspaced(words: np.ndarray, totals: np.ndarray) -> None:
    """Without spaces, a clause is taken for a word."""
    sizes = totals * np.array(list(map(len, words)))
    clauses = np.array([not word.isascii() and bool(_UNSPACED.search(word)) for word in words])
    if 3 * sizes[clauses].sum() > sizes.sum():
        raise InputError(
            f"the texts have no spaces between words, as in {quoted(words[clauses][0])}; split "
            "them first, or give read_texts a tokenizer, with a tool such as jieba for Chinese, "
            "fugashi for Japanese or PyThaiNLP"
        )
