"""What the terminal and the report say about blocks and topics."""

from collections import Counter
from dataclasses import dataclass
from heapq import nlargest
from typing import Any

from .._text import counted, printable
from ..report import Group, Listing, Members, Picture, Ranking, Section
from .kind import Presentation, Record, Solved

FEATURES = "features.png"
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
    outliers = record.get("outliers", {})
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
    if near := record["settings"].get("near"):
        return f"{found} {_around(words, blocks[0], near)}"
    if len(blocks) == record["settings"]["n_blocks"]:
        return found
    return f"{found} Stopped: {record['stop_reason']}."


def summary(words: Words, record: Record) -> Listing:
    blocks, topics = record["blocks"], words.block == "topic"
    numbers = {
        words.block.capitalize(): [str(number + 1) for number in range(len(blocks))],
        f"{words.row.capitalize()}s": [f"{len(block['rows']):,}" for block in blocks],
        f"{words.col.capitalize()}s": [f"{len(block['cols']):,}" for block in blocks],
        "Strength": [_significant(block["strength"]) for block in blocks],
    }
    if any(block.get("separation") for block in blocks):
        numbers["Separation"] = [f"{block['separation'] or 0:.1f}" for block in blocks]
    if any(block.get("stability") for block in blocks):
        numbers["Stability"] = [f"{block['stability'] or 0:.2f}" for block in blocks]
    if any(block["p_value"] is not None for block in blocks):
        numbers["p-value"] = [_p_value(block["p_value"]) for block in blocks]
    columns = numbers | {"Status": [_status(block) for block in blocks]}
    sides = (
        [("col", words.col, 7), ("row", words.row, 1)]
        if topics
        else [("row", words.row, 3), ("col", words.col, 4)]
    )
    for side, noun, most in sides:
        if blocks and blocks[0][f"{side}_names"]:
            columns[f"Top {noun}{'s' * (most > 1)}"] = [
                _top_names(block, side, most) for block in blocks
            ]
    text = (
        f"A {words.block} is a set of {words.row}s and {words.col}s whose values are large and "
        f"follow one pattern. Each is found in what the earlier ones leave, so they may overlap."
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    headings = list(columns) if rows else []
    return Listing("Summary", text, headings, rows, tuple(numbers), _glossary(words, blocks))


def _top_names(block: Record, side: str, most: int) -> str:
    names = (name for _, name, _ in heaviest_first(block, side, 2 * most))
    return ", ".join(printable(name, 32) for name in list(dict.fromkeys(names))[:most])


def _significant(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= number < 1e7 else f"{number:#.3g}".rstrip(".")


def _p_value(p_value: float | None) -> str:
    # Far tails come from a fitted curve, so their digits would mean nothing.
    return "" if p_value is None else "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def _status(block: Record) -> str:
    status = block["status"]
    if status == "bounded":
        status += f" (gap {100 * block['gap']:.2g}%)"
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
            f"the strongest {noun} at this size penalty. It does not say that the {noun} matters.",
        ),
        "bounded": (
            "bounded" in statuses,
            f"The check confirmed that no {noun} is stronger by more than the gap.",
        ),
        "unproved": ("unproved" in statuses, f"The best {noun} found; no check was made of it."),
        "background": (
            any(block["background"] for block in blocks),
            f"Explained by some {words.row}s and {words.col}s being larger than others overall.",
        ),
    }
    return {term: meaning for term, (applies, meaning) in terms.items() if applies}


def present(words: Words, solved: Solved, record: Record) -> Presentation:
    from .. import plot
    from ..plot import _features, _heatmap

    blocks, table, noun = solved.result, solved.data[0], words.block
    if not blocks:
        return Presentation([])

    def of_first(most: int) -> str:
        return f" Only {most} {noun}s are drawn." if len(blocks) > most else ""

    def draw_heatmap(ax: Any) -> None:
        plot.heatmap(table, blocks, weighting=solved.settings["weighting"], ax=ax)
        ax.set(xlabel=f"{words.col}s, by {noun}", ylabel=f"{words.row}s, by {noun}")

    sections: list[Section] = []
    pictures = {}
    if shape := solved.settings.get("image_shape"):
        pictures[FEATURES] = Picture(
            "Images",
            "Each block's pixels are yellow to red as they weigh more, or blue if negative, over "
            f"the mean of its heaviest images in grey.{of_first(_features.MOST_BLOCKS)}",
            lambda ax: plot.features(table, blocks, shape, ax=ax),
            _features.figure_size(len(blocks), shape),
        )
        sections.append(pictures[FEATURES])
    text = (
        f"Each outline is a {noun}, with its heaviest {words.row}s and {words.col}s first. One "
        f"that is in several {noun}s is drawn once for each. Large {noun}s and the rest of the "
        f"matrix are sampled, so sizes are not to scale.{of_first(_heatmap.MOST_BLOCKS)}"
    )
    if hidden := len(_heatmap.backdrop(blocks)):
        first = f"first {noun}" if hidden == 1 else f"first {hidden} {noun}s"
        them = "it" if hidden == 1 else "them"
        text += (
            f" The {first} would hide the others, so the colours show the difference from {them}."
        )
    sections.append(Picture("Heat map", text, draw_heatmap, (10, 7)))
    if any(block.null_strengths is not None for block in blocks):
        text = (
            f"Each {noun}'s strength, as a multiple of what the same search typically reaches in "
            f"randomised data. A {noun} well above the grey marks is more than noise."
        )
        sections.append(
            Picture(
                "Against chance",
                text,
                lambda ax: plot.strengths(blocks, ax=ax).set_xlabel(noun),
                (10, 3.2),
            )
        )
    return Presentation([*sections, _members(words, record)], pictures)


def _members(words: Words, record: Record) -> Members:
    def ranking(block: Record, side: str, noun: str) -> Ranking:
        members = heaviest_first(block, side)
        names = [f"{noun} {index}" if name is None else name for index, name, _ in members]
        return Ranking(counted(len(members), noun), names, [weight for *_, weight in members])

    sides = [("row", words.row), ("col", words.col)][:: -1 if words.block == "topic" else 1]
    groups = [
        Group(
            f"{words.block.capitalize()} {number}",
            f"strength {_significant(block['strength'])}, {_status(block)}",
            [ranking(block, *side) for side in sides],
        )
        for number, block in enumerate(record["blocks"], 1)
    ]
    first = record["blocks"][0]
    text = f"A weight says how strongly a {words.row} or {words.col} takes part."
    if not (first["row_names"] and first["col_names"]):
        text += " Those without a name are numbered from 0."
    return Members(f"{words.row.capitalize()}s and {words.col}s", text, groups)
