"""The names that a page's script lists and searches, as JSON of bounded size."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .._text import printable, significant
from .page import Card, Members, Ranking

MOST_CARDS = 500
_NAME_LENGTH = 200
_SHARE_OF_OTHERS = 1 / 3


def first_cards(cards: list[Card]) -> list[Card]:
    """If there are too many, each keeps as many of those inside it as all can."""
    cards = cards[:MOST_CARDS]
    most = MOST_CARDS
    while sum(1 + min(len(card.inside), most) for card in cards) > MOST_CARDS:
        most -= 1
    return [replace(card, inside=card.inside[:most]) for card in cards]


def flattened(cards: list[Card]) -> list[Card]:
    return [each for card in cards for each in (card, *card.inside)]


def names_json(members: Members, room: int) -> str:
    """The rankings in the order of the page, with the longest cut until all fit in `room` bytes."""
    shown = flattened(first_cards(members.cards))
    rankings = [ranking for card in shown for ranking in card.rankings]
    others = [Ranking(phrase, names) for phrase, names in members.others]
    rest = _fitted(others, int(_SHARE_OF_OTHERS * room))
    lists = _fitted(rankings, room - _size(rest))
    is_whole = len(shown) == len(flattened(members.cards)) and all(
        len(entry["names"]) == entry["total"] for entry in (*lists, *rest)
    )
    return _as_json({"lists": lists, "others": rest, "whole": is_whole, "unknown": members.unknown})


def _fitted(rankings: list[Ranking], room: int) -> list[dict[str, Any]]:
    # No name takes under four bytes, so a longer list need not be tried.
    most = max((len(ranking.names) for ranking in rankings), default=0)
    while most and 4 * sum(min(len(ranking.names), most) for ranking in rankings) > room:
        most = int(0.9 * most)
    while True:
        lists = [_listed(ranking, most) for ranking in rankings]
        if not most or (size := _size(lists)) <= room:
            return lists
        most = int(most * min(0.9, room / size))


def _listed(ranking: Ranking, most: int) -> dict[str, Any]:
    weights = ranking.weights[:most]
    are_counts = all(float(weight).is_integer() and abs(weight) < 1e7 for weight in weights)
    spell: Callable[[float], str] = "{:.0f}".format if are_counts else significant
    return {
        "title": ranking.title,
        "measure": ranking.measure,
        "total": ranking.total or len(ranking.names),
        "names": [printable(name, _NAME_LENGTH) for name in ranking.names[:most]],
        "weights": [spell(weight).replace(",", "") for weight in weights],
    }


def _as_json(value: object) -> str:
    # With "<" escaped, no name can close the script element that holds the lists.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def _size(value: object) -> int:
    return len(_as_json(value).encode())
