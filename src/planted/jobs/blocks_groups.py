"""The estimates that a saved result holds beside its blocks: groups, markers and a model."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.inputs import Table
from .._text import printable
from ..report import Listing
from .blocks_report import Words, heaviest_first
from .kind import Record, Solved
from .tables import Rows, table_bytes

if TYPE_CHECKING:
    from pandas import DataFrame

MODEL, LABELS, GROUPS, LEFT_OUT = "model.npz", "labels.csv", "groups.csv", "left_out.csv"
MARKERS, GROUP_MARKERS = "markers.csv", "group_markers.csv"
_MOST_MARKERS = 50
_SHOWN_BLOCKS, _SHOWN_MARKERS = 8, 7


def files(words: Words) -> tuple[str, ...]:
    return MODEL, LABELS, GROUPS, LEFT_OUT, MARKERS, GROUP_MARKERS, f"{words.block}s.gmt"


def answer(solved: Solved) -> Record:
    """Groups are numbered from 1, as blocks are."""
    blocks, k = solved.result, solved.settings.get("groups")
    if not blocks.has_labels:
        return {}
    labels, markers = blocks.labels(k), group_markers(solved)
    groups = [
        {
            "size": int(np.count_nonzero(labels == label)),
            "blocks": (indices + 1).tolist(),
            "markers": markers["name"][markers["group"] == label].tolist()[:10],
        }
        for label, indices in enumerate(blocks.groups(k))
    ]
    return {"groups": groups, "labels": numbered(labels), "left_out": blocks.left_out.size or None}


def numbered(labels: np.ndarray) -> list[int | None]:
    return [label + 1 if label >= 0 else None for label in labels.tolist()]


def group_markers(solved: Solved) -> "DataFrame":
    """It takes passes over the data, and both the record and the tables need it."""
    if GROUP_MARKERS not in solved.cache:
        k = solved.settings.get("groups")
        solved.cache[GROUP_MARKERS] = solved.result.markers(solved.data[0], _MOST_MARKERS, k)
    return solved.cache[GROUP_MARKERS]


def extras(words: Words, solved: Solved, record: Record) -> dict[str, bytes]:
    from .._blocks.labels.stored import as_arrays

    blocks, table = solved.result, solved.data[0]
    if not blocks.has_labels:
        return {}
    tables: dict[str, Rows] = {
        LABELS: labels_table(table, record["labels"]),
        GROUPS: [("group", f"{words.row}s", f"{words.block}s", "markers")],
        MARKERS: _as_rows(blocks.top(_MOST_MARKERS), words.block),
        GROUP_MARKERS: _as_rows(group_markers(solved), "group"),
    }
    for number, group in enumerate(record["groups"], 1):
        inside = " ".join(map(str, group["blocks"]))
        tables[GROUPS].append((number, group["size"], inside, ", ".join(group["markers"])))
    if blocks.left_out.size:
        names = table.col_names
        lines = ((col, names[col] if names else None) for col in blocks.left_out.tolist())
        tables[LEFT_OUT] = [("index", "name"), *lines]
    model = io.BytesIO()
    np.savez(model, allow_pickle=False, **as_arrays(blocks._fitted, blocks.W, blocks.H))
    found = {name: table_bytes(rows) for name, rows in tables.items()} | {MODEL: model.getvalue()}
    if table.col_names and blocks:
        found[f"{words.block}s.gmt"] = _gene_sets(words, record, group_markers(solved))
    return found


def labels_table(table: Table, labels: list[int | None]) -> Rows:
    names: Any = table.row_names or [None] * len(labels)
    return [("index", "name", "group"), *zip(range(len(labels)), names, labels, strict=True)]


def _as_rows(markers: "DataFrame", noun: str) -> Rows:
    cells = markers.astype(object).where(markers.notna(), None)
    lines = ((first + 1, *rest) for first, *rest in cells.itertuples(index=False))
    return [(noun, "rank", "index", *markers.columns[3:]), *lines]


def _gene_sets(words: Words, record: Record, markers: "DataFrame") -> bytes:
    """The GMT format: a set's name, a description and its members, with tabs between."""
    sets: list[list[Any]] = [
        [f"{words.block}_{number}", block["status"], *(m[1] for m in heaviest_first(block, "col"))]
        for number, block in enumerate(record["blocks"], 1)
    ]
    for label, names in markers.groupby("group")["name"]:
        sets.append([f"group_{label + 1}", "markers", *names])
    return "".join("\t".join(map(printable, line)) + "\n" for line in sets).encode()


def shown_groups(record: Record) -> list[Record]:
    """The groups, if there are several. A run with a given θ must ask for them."""
    groups, settings = record.get("groups", []), record["settings"]
    return (
        [] if len(groups) < 2 or (settings.get("theta") and not settings.get("groups")) else groups
    )


def listings(words: Words, record: Record) -> list[Listing]:
    words = words.known_from(record)
    if not (groups := shown_groups(record)):
        return []

    def inside(numbers: list[int]) -> str:
        others = len(numbers) - _SHOWN_BLOCKS
        return ", ".join(map(str, numbers[:_SHOWN_BLOCKS])) + f" and {others} more" * (others > 0)

    numeric = ("Group", f"{words.row.capitalize()}s")
    rows = [
        [
            str(number),
            f"{group['size']:,}",
            inside(group["blocks"]),
            ", ".join(printable(name, 32) for name in group["markers"][:_SHOWN_MARKERS]),
        ]
        for number, group in enumerate(groups, 1)
    ]
    text = (
        f"Each {words.row} is in one group, and each {words.block} is listed with the group that "
        f"holds most of it. Groups are estimates built on the {words.block}s: no proof covers them."
    )
    headings = [*numeric, f"{words.block.capitalize()}s inside", f"Top {words.col}s"]
    links = {"Group": "group", headings[2]: "block"}
    return [Listing("Groups", text, headings, rows, numeric, links=links)]
