"""Stop words: those that were asked for, or those of the texts' language."""

from collections.abc import Collection, Mapping

from stop_words import AVAILABLE_LANGUAGES, LANGUAGE_MAPPING, get_stop_words

from ...check import InputError
from ..files import listed
from .vocabulary import Splitter, folded

# Apostrophes split words, which leaves these stumps of "don't" and "we've".
_ENGLISH_STUMPS = {"ll", "ve", "don", "didn", "doesn", "isn", "wasn", "aren", "couldn", "wouldn"}
# In English news, posts and titles, no other language's list has over 0.03 of the words.
_LEAST_SHARE, _DOMINANT_SHARE, _ENGLISH_SHARE = 0.07, 0.2, 0.05
# "War", "man" and "die" are English too, so it takes more distinct words than a chance few.
_FEW_WORDS, _MANY_WORDS = 5, 15
# The Turkish list was saved in the wrong code page.
_TURKISH = str.maketrans("ýþð", "ışğ")


def stop_words(asked: str, words: Collection[str], split: Splitter, notes: list[str]) -> set[str]:
    """The words that --stop-words stands for, given the texts' `words`."""
    items = [item for item in map(str.strip, asked.lower().split(",")) if item]
    if len(items) == 1:  # In a list, "de" and "it" are words.
        items = [LANGUAGE_MAPPING.get(items[0], items[0])]
    single = [item for item in items if item not in ("none", *AVAILABLE_LANGUAGES)]
    absent = [item for item in single if not any(w in words for w in (item, *split(item)))]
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
    return expanded([item for item in items if item != "none"], split)


def expanded(items: Collection[str], split: Splitter) -> set[str]:
    """Each language's stop words, and the other items themselves."""
    return set().union(
        *(_of_language(x, split) if x in AVAILABLE_LANGUAGES else {folded(x)} for x in items)
    )


def stop_words_of_release_0_1(asked: str, split: Splitter) -> set[str]:
    items = {word.strip() for word in asked.lower().split(",")}
    english = _of_language("english", split) if "english" in items else set()
    return items - {"english", "none"} | english


def languages_of(totals: Mapping[str, int], split: Splitter) -> list[str]:
    """Each language whose own stop words are a good part of the texts; failing any, English."""
    total, found = sum(totals.values()), []
    lists = {
        name: _of_language(name, split) & totals.keys() for name in sorted(AVAILABLE_LANGUAGES)
    }

    def share(words: set[str]) -> float:
        return sum(totals[word] for word in words) / total

    english, taken = lists.pop("english"), set[str]()
    while True:
        best = max(lists, key=lambda name: share(lists[name] - english - taken))
        own = lists[best] - english - taken
        dominates = share(own) >= max(_DOMINANT_SHARE, 2 * share(english - lists[best]))
        if share(own) < _LEAST_SHARE or len(own) < (_FEW_WORDS if dominates else _MANY_WORDS):
            break
        found.append(best)
        taken |= lists[best]
    return found if found and share(english - taken) < _ENGLISH_SHARE else [*found, "english"]


def _of_language(name: str, split: Splitter) -> set[str]:
    if name == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return set(ENGLISH_STOP_WORDS) | _ENGLISH_STUMPS
    # The Hebrew list has quotes and commas around its words.
    listed_words = {folded(word).strip('", ') for word in get_stop_words(name)}
    if name == "turkish":
        listed_words = {word.translate(_TURKISH) for word in listed_words}
    # "aujourd'hui" is split as the texts are, but the parts of a phrase are words of their own.
    return listed_words.union(*(split(word) for word in listed_words if "'" in word))
