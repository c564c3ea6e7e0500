"""Common phrases, by the normalised pointwise mutual information of neighbouring words.

The score is Bouma's (2009). A text is then read from the left, taking the longest phrase at each
word. That needs only the list of phrases, so a vocabulary is enough to count new texts alike.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from .vocabulary import GAP

_LEAST_TEXTS = 5
# The second joins a phrase to a word or a phrase: "new york" and "times".
_ROUNDS = 2


def with_phrases(texts: list[list[str]], ignored: set[str], least: int) -> list[list[str]]:
    """Each text's words, with the phrases that `least` or more of the texts have as one word."""
    least, phrases, current = max(least, _LEAST_TEXTS), set[str](), texts
    for _ in range(_ROUNDS):
        phrases |= _collocations(current, ignored, least) - ignored
        current = list(joined(texts, phrases))
    # Phrases take words from each other. One that ends up rare gives its own back.
    while rare := phrases - _in_enough(map(phrases.intersection, current), least):
        phrases -= rare
        current = list(joined(texts, phrases))
    return current


def joined(texts: Iterable[list[str]], phrases: Collection[str]) -> Iterator[list[str]]:
    starts = {phrase[:at] for phrase in phrases for at, c in enumerate(phrase) if c == " "}
    for words in texts:
        result, done = [], 0
        for first in [at for at, word in enumerate(words) if word in starts]:
            run, end = words[first], first + 1
            longest = None
            while first >= done and run in starts and end < len(words):
                run, end = f"{run} {words[end]}", end + 1
                if run in phrases:
                    longest = run, end
            if longest:
                result += [*words[done:first], longest[0]]
                done = longest[1]
        yield result + words[done:]


def _collocations(texts: list[list[str]], ignored: Collection[str], least: int) -> set[str]:
    """The runs of two words, with perhaps a stop word between, whose NPMI is 1/2 or more."""
    totals = Counter(chain.from_iterable(texts))
    length = totals.total() - totals.pop(GAP, 0)
    ends = {word for word, count in totals.items() if count >= least and word not in ignored}
    counts: Counter[tuple[str, ...]] = Counter()
    spread: Counter[tuple[str, ...]] = Counter()
    for words in texts:
        runs = [
            (a, b) if b in ends else (a, b, c)
            for a, b, c in zip(words, words[1:], [*words[2:], GAP], strict=False)
            if a in ends and (b in ends or (c in ends and b in ignored))
        ]
        counts.update(runs)
        spread.update(set(runs))
    # log(p / (p₁ p₂)) ≥ -log(p) / 2, in whole numbers, so that every machine agrees.
    return {
        " ".join(run)
        for run, count in counts.items()
        if spread[run] >= least
        and run[0] != run[-1]
        and count**3 * length >= (totals[run[0]] * totals[run[-1]]) ** 2
    }


def _in_enough(texts: Iterable[set[str]], least: int) -> set[str]:
    return {word for word, count in Counter(chain.from_iterable(texts)).items() if count >= least}
