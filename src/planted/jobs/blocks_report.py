"""What the terminal and the report both say about blocks and topics."""

import math
from collections import Counter
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

from .._blocks.coherence import LEADING_WORDS
from .._text import counted, printable, significant
from ..report import Listing
from .kind import Record

_TRY_A_WEIGHTING = (
    " If the data is raw, try --weighting counts (cells x genes), tfidf (texts x words), logged "
    "(expression on a log scale) or zscore (columns in different units)."
)


@dataclass(frozen=True)
class Words:
    """What a block, a row and a column are called."""

    block: str
    row: str
    col: str

    def known_from(self, record: Record) -> "Words":
        """The words for people, where the settings say what the data is. Files keep their names."""
        settings, shape = record["settings"], record["inputs"][0]["shape"]
        if image_shape := settings.get("image_shape"):
            sides = ("image", "pixel")[:: 1 if math.prod(image_shape) == shape[1] else -1]
            return Words(self.block, *sides)
        if self.block == "topic" or settings.get("weighting") == "tfidf":
            return Words(self.block, "text", "word")
        return Words(self.block, "cell", "gene") if settings.get("weighting") == "counts" else self


def heaviest_first(
    block: Record, side: str, most: int | None = None
) -> list[tuple[int, Any, float]]:
    """The index, name and weight of a block's rows, for `side` "row", or columns, for "col"."""
    indices = block[f"{side}s"]
    names = block[f"{side}_names"] or [None] * len(indices)
    weights = block[f"{side}_weights"]
    if side == "col":  # Version 1 had no loadings.
        weights = block.get("col_loadings", weights)
    members = zip(indices, names, weights, strict=True)
    return nlargest(most or len(indices), members, key=lambda member: abs(member[2]))


def lead(words: Words, record: Record) -> str:
    words, outliers = words.known_from(record), record.get("outliers", {})
    nouns = {"rows": words.row, "cols": words.col, "cells": "value"}
    aside = [counted(len(outliers[side]), nouns[side]) for side in nouns if outliers.get(side)]
    text = _found(words, record) + f" Set aside as outliers: {', '.join(aside)}." * bool(aside)
    if missing := record.get("missing"):
        text += f" Filled {counted(missing, 'missing value')}; any proof is for the filled matrix."
    return text


def _around(words: Words, block: Record, near: list[str]) -> str:
    """A status compares the block with all others, and not only with those around the columns."""
    strongest = f"the strongest {words.block} of all at its size penalty"
    standing = {
        "proved": f"It is also {strongest}.",
        "bounded": f"It need not be {strongest}, and the gap is measured from that one.",
        "unproved": "Nothing is claimed about how it compares with others.",
    }[block["status"]]
    held = block["col_names"] or list(map(str, block["cols"]))
    absent = [
        part for text in near if text not in held for part in text.split(",") if part not in held
    ]
    lacks = f", and lacks {printable(', '.join(absent), 80)}" * bool(absent)
    return f"It was sought around {printable(', '.join(near), 80)}{lacks}. {standing}"


def _found(words: Words, record: Record) -> str:
    blocks, (rows, cols) = record["blocks"], record["inputs"][0]["shape"]
    matrix = f"{counted(rows, words.row)} and {counted(cols, words.col)}"
    if left_out := record.get("left_out"):
        matrix += f" (the weighting left out {left_out:,})"
    if all(block["background"] for block in blocks):
        cause = "only background was found" if blocks else record["stop_reason"]
        advice = "" if record["settings"].get("weighting") else _TRY_A_WEIGHTING
        return f"No {words.block} in {matrix}: {cause}.{advice}"
    statuses = Counter(block["status"] for block in blocks)
    parts = [f"{count} {status}" for status, count in statuses.items()]
    if len(parts) == 1:
        parts = [f"{'all ' * (len(blocks) > 1)}{blocks[0]['status']}"]
    found = f"{counted(len(blocks), words.block)} in {matrix}: {', '.join(parts)}."
    if background := sum(block["background"] for block in blocks):
        found += f" Of these, {background} {'is' if background == 1 else 'are'} only background."
    if near := record["settings"].get("near"):
        return f"{found} {_around(words, blocks[0], near)}"
    if len(blocks) == record["settings"]["n_blocks"]:
        return found
    return f"{found} Stopped: {record['stop_reason']}."


def summary(words: Words, record: Record) -> Listing:
    words, blocks, topics = words.known_from(record), record["blocks"], words.block == "topic"
    numbers = {
        words.block.capitalize(): [str(number + 1) for number in range(len(blocks))],
        f"{words.row.capitalize()}s": [f"{len(block['rows']):,}" for block in blocks],
        f"{words.col.capitalize()}s": [f"{len(block['cols']):,}" for block in blocks],
        "Strength": [significant(block["strength"]) for block in blocks],
    }
    if any(block.get("separation") for block in blocks):
        numbers["Separation"] = [f"{block['separation'] or 0:.1f}" for block in blocks]
    if any(block.get("stability") for block in blocks):
        numbers["Stability"] = [f"{block['stability'] or 0:.2f}" for block in blocks]
    if any(block["p_value"] is not None for block in blocks):
        numbers["p-value"] = [_p_value(block["p_value"]) for block in blocks]
    if any("coherence" in block for block in blocks):
        scores = (block["coherence"] for block in blocks)
        numbers["Coherence"] = ["" if score is None else f"{score:.2f}" for score in scores]
    columns = numbers | {"Status": [_status(block) for block in blocks]}
    sides = (
        [("col", words.col, 7), ("row", words.row, 1)]
        if topics
        else [("row", words.row, 3), ("col", words.col, 4)]
    )
    for side, noun, most in sides:
        if blocks and blocks[0][f"{side}_names"]:
            columns[f"Top {noun}{'s' * (most > 1)}"] = [
                top_names(block, side, most) for block in blocks
            ]
    text = (
        f"A {words.block} is a set of {words.row}s and {words.col}s whose values are large and "
        f"follow one pattern. Each is found in what the earlier ones leave, so they may overlap."
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    headings = list(columns) if rows else []
    title, links = f"{words.block.capitalize()}s", {words.block.capitalize(): "block"}
    return Listing(title, text, headings, rows, tuple(numbers), _glossary(words, blocks), links)


def top_names(block: Record, side: str, most: int) -> str:
    names = (name for _, name, _ in heaviest_first(block, side, 2 * most))
    return ", ".join(printable(name, 32) for name in list(dict.fromkeys(names))[:most])


def _p_value(p_value: float | None) -> str:
    # Far tails come from a fitted curve, so their digits would mean nothing.
    return "" if p_value is None else "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def gap_in_words(block: Record) -> str:
    return f"{100 * block['gap']:.2g}%".replace("1e+02", "100")


def _status(block: Record) -> str:
    status = block["status"]
    if status == "bounded":
        status += f" (gap {gap_in_words(block)})"
    return status + ", low" * (block.get("sign") == -1) + ", background" * block["background"]


def _glossary(words: Words, blocks: list[Record]) -> dict[str, str]:
    noun, statuses = words.block, {block["status"] for block in blocks}
    tested = any(block["p_value"] is not None for block in blocks)
    varied = len({block["theta"] for block in blocks}) > 1
    penalty = " The penalty is chosen for each, so a later one may be stronger." * varied
    terms = {
        "Strength": (
            blocks,
            f"How much of the data a {noun} holds, less a penalty for its size.{penalty}",
        ),
        "Size penalty": (
            blocks,
            f"A charge, θ, that grows with a {noun}'s {words.row}s and {words.col}s. Without it a "
            f"{noun} would take in all of the data, and a higher one gives a smaller {noun}.",
        ),
        "Separation": (
            any(block.get("separation") for block in blocks),
            f"How far its {words.row}s stand from the others. A clear-cut {noun} has more than a "
            "slice of a gradient does.",
        ),
        "Stability": (
            any(block.get("stability") for block in blocks),
            f"From 0 to 1, how well its {words.col}s come back in separate quarters of the "
            f"{words.row}s. No proof covers it.",
        ),
        "Coherence": (
            any("coherence" in block for block in blocks),
            f"How often its {LEADING_WORDS} leading words share a {words.row} (NPMI): 1 if always, "
            "0 if as by chance, and -1 if never.",
        ),
        "low": (
            any(block.get("sign") == -1 for block in blocks),
            "Its values are below the background, and not above it.",
        ),
        "p-value": (
            blocks,
            f"The chance of so strong a {noun} in randomised data. Small means more than noise."
            if tested
            else f"Not measured. --p-values tests each {noun} against randomised data.",
        ),
        "proved": (
            "proved" in statuses,
            f"An independent check confirmed that exactly these {words.row}s and {words.col}s are "
            f"the strongest {noun} in what the earlier ones leave, at its own size penalty. It "
            f"does not say that the {noun} matters.",
        ),
        "bounded": (
            "bounded" in statuses,
            f"An independent check confirmed that in what the earlier ones leave, no {noun} at "
            "this size penalty is stronger by more than the gap.",
        ),
        "gap": (
            "bounded" in statuses,
            f"The most by which this {noun} may fall short of the strongest, as a share of that "
            "one's strength. It may well be the strongest itself.",
        ),
        "unproved": ("unproved" in statuses, f"The best {noun} found; no check was made of it."),
        "background": (
            any(block["background"] for block in blocks),
            f"Explained by some {words.row}s and {words.col}s being larger than others overall.",
        ),
    }
    return {term: meaning for term, (applies, meaning) in terms.items() if applies}
