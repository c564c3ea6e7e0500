"""Topics as a saved result: blocks, each with its coherence and excerpts of its leading texts.

Both follow from a topic's members and the texts, so `verify` works them out again.
"""

from dataclasses import replace
from typing import Any

from .._blocks.coherence import LEADING_WORDS, coherences
from .._core.inputs import Table
from .._core.progress import ProgressCallback
from ..check import Certificate
from .blocks import kind_in_words
from .blocks_report import Words, heaviest_first
from .job import finite
from .kind import Record, Settings, Solved
from .tables import Labelled, Rows

EXCERPTS = "excerpts.csv"
_LEADING_TEXTS = 3
_BLOCKS = kind_in_words(Words("topic", "document", "word"))


def _solve(data: list[Table], settings: Settings, progress: ProgressCallback | None) -> Any:
    return _BLOCKS.solve(data, {k: x for k, x in settings.items() if k != "excerpts"}, progress)


def _described(topics: list[Record], table: Table) -> list[Record]:
    def leading(topic: Record, side: str, most: int) -> list[int]:
        return [index for index, _, _ in heaviest_first(topic, side, most)]

    scores = coherences(table.values, (leading(topic, "col", LEADING_WORDS) for topic in topics))
    texts = table.excerpts or []
    return [
        {
            "coherence": finite(score),
            "excerpts": [texts[row] for row in leading(topic, "row", _LEADING_TEXTS)],
        }
        for topic, score in zip(topics, scores, strict=True)
    ]


def _answer(solved: Solved) -> Record:
    record = _BLOCKS.answer(solved)
    topics = record["blocks"]
    for topic, description in zip(topics, _described(topics, solved.data[0]), strict=True):
        if not solved.settings.get("excerpts"):
            del description["excerpts"]
        topic |= description
    return record


def _certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    true = _BLOCKS.certified(certificate, data, record)
    # The saved weights break ties as the saved ranking did. They are compared with the true ones.
    pairs = [
        (entry, saved)
        for entry, saved in zip(true["blocks"], record["blocks"], strict=False)
        if all(side in entry and entry[side] == saved.get(side) for side in ("rows", "cols"))
        and ("coherence" in saved or "excerpts" in saved)
    ]
    descriptions = _described([saved for _, saved in pairs], data[0])
    for (entry, saved), description in zip(pairs, descriptions, strict=True):
        entry |= {name: value for name, value in description.items() if name in saved}
    return true


def _has(record: Record, field: str) -> bool:
    """Release 0.1 saved neither field."""
    return any(field in topic for topic in record["blocks"])


def _excerpts(record: Record) -> list[tuple[int, int, str | None, str]]:
    return [
        (number, index, name, excerpt)
        for number, topic in enumerate(record["blocks"], 1)
        for (index, name, _), excerpt in zip(
            heaviest_first(topic, "row", _LEADING_TEXTS), topic["excerpts"], strict=True
        )
    ]


def _tables(record: Record) -> dict[str, Rows | Labelled]:
    tables: dict[str, Any] = dict(_BLOCKS.tables(record))
    if _has(record, "coherence"):
        cells = ["coherence", *(topic["coherence"] for topic in record["blocks"])]
        lines = zip(tables["topics.csv"], cells, strict=True)
        tables["topics.csv"] = [(*line, cell) for line, cell in lines]
    if _has(record, "excerpts"):
        tables[EXCERPTS] = [("topic", "index", "name", "excerpt"), *_excerpts(record)]
    return tables


TOPICS = replace(
    _BLOCKS,
    files=(*_BLOCKS.files, EXCERPTS),
    solve=_solve,
    answer=_answer,
    tables=_tables,
    certified=_certified,
)
