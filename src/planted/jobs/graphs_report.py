"""What the terminal and the report say about a clique, a biclique and clusters."""

from collections.abc import Sequence

import numpy as np

from .._data.adapters import as_stored
from .._text import counted, printable
from ..report import Card, Listing, Members, Picture, Ranking
from .kind import Presentation, Record, Solved

_MOST_NAMED = 8
_MOST_CLUSTERS = 100
_MOST_LISTED = 50_000

_MEANINGS = {
    "proved": "An independent check confirmed that no answer is better. It does not say that this "
    "one matters: a random graph has a best answer too.",
    "bounded": "The check confirmed the answer and the bound. A better answer may exist, or the "
    "bound may be loose.",
    "unproved": "The best answer found; no check was made of it.",
}
_CLOSEST = "Edges are dark. The answer is outlined, and the rest come closest to joining it."
_NO_EDGES = "The graph has no edges."

Member = tuple[int, str | None]


def members(indices: Sequence[int], names: Sequence[str] | None) -> list[Member]:
    return [(index, names[at] if names else None) for at, index in enumerate(indices)]


def cluster_members(record: Record) -> list[list[Member]]:
    groups: list[list[Member]] = [[] for _ in record["densities"]]
    nodes = members(range(len(record["labels"])), record["names"])
    for label, node in zip(record["labels"], nodes, strict=True):
        if groups:
            groups[label].append(node)
    return groups


def _shown(member: Member) -> str:
    return str(member[0]) if member[1] is None else member[1]


def _first(group: list[Member]) -> str:
    names = [printable(_shown(member), 24) for member in group[:_MOST_NAMED]]
    return ", ".join(names + ["..."] * (len(group) > _MOST_NAMED))


def _outcome(record: Record, best: str, bound: str) -> str:
    if record["status"] == "bounded":
        return f"bounded, and none has more than {bound.format(record['upper_bound'])}"
    return f"proved to be {best}" if record["status"] == "proved" else "unproved"


def _summary(record: Record, text: str, headings: list[str], rows: list[list[str]]) -> Listing:
    if record["status"] == "nothing":
        return Listing("Summary", "Nothing to show.", [], [])
    glossary = {record["status"]: _MEANINGS[record["status"]]}
    return Listing(
        "Summary",
        text,
        headings,
        rows,
        ("Cluster", "Nodes", "Density"),
        glossary,
        {"Cluster": "cluster"},
    )


def _ranking(
    title: str, group: list[Member], weights: np.ndarray, measure: str, most: int
) -> Ranking:
    ranked = sorted(group, key=lambda member: -weights[member[0]])[:most]
    values = [float(weights[at]) for at, _ in ranked]
    return Ranking(title, list(map(_shown, ranked)), values, measure, len(group))


def _by_degree(title: str, solved: Solved, group: list[Member], axis: int) -> Ranking:
    nonzeros = (as_stored(solved.data[0]) != 0).sum(axis=axis)
    return _ranking(title, group, nonzeros, "degree", _MOST_LISTED // 2)


def _listed(card: Card) -> Members:
    text = "A node's degree is its number of edges in the whole graph."
    return Members("Members", text, [card], unknown=f"is not in the {card.title.lower()}")


def clique_lead(record: Record) -> str:
    if not record["nodes"]:
        return _NO_EDGES
    outcome = _outcome(record, "a largest one", "{:,} nodes")
    return f"A clique of {counted(len(record['nodes']), 'node')}: {outcome}."


def clique_summary(record: Record) -> Listing:
    group = members(record["nodes"], record["names"])
    text = "Every two of these nodes are joined, and no other node is joined to them all."
    return _summary(record, text, ["Nodes", "Members"], [[f"{len(group):,}", _first(group)]])


def present_clique(solved: Solved, record: Record) -> Presentation:
    from ..plot import _graphs as plot

    if not record["nodes"]:
        return Presentation([])
    graph, group = solved.data[0], members(record["nodes"], record["names"])
    picture = Picture(
        "Edges", _CLOSEST, lambda ax: plot.clique_edges(graph, solved.result, ax=ax), (7, 7)
    )
    clique = Card("Clique", record["status"], [_by_degree("Nodes", solved, group, 1)])
    return Presentation([picture, _listed(clique)])


def _sides(record: Record) -> dict[str, list[Member]]:
    return {
        "Rows": members(record["rows"], record["row_names"]),
        "Columns": members(record["cols"], record["col_names"]),
    }


def biclique_lead(record: Record) -> str:
    rows, cols = len(record["rows"]), len(record["cols"])
    least = [record["settings"].get(name, 1) for name in ("min_rows", "min_cols")]
    sides = "at least {:,} x {:,}".format(*least) if max(least) > 1 else ""
    if not rows:
        return f"No biclique of {sides} was found." if sides else _NO_EDGES
    outcome = _outcome(record, "a largest one", "{:,} edges")
    among = f"among those of {sides}, " if sides else ""
    return f"A {rows:,} x {cols:,} biclique, with {counted(rows * cols, 'edge')}: {among}{outcome}."


def biclique_summary(record: Record) -> Listing:
    rows = [[side, f"{len(group):,}", _first(group)] for side, group in _sides(record).items()]
    text = "Each of these rows is joined to each of these columns."
    return _summary(record, text, ["Side", "Nodes", "Members"], rows)


def present_biclique(solved: Solved, record: Record) -> Presentation:
    from ..plot import _graphs as plot

    if not record["rows"]:
        return Presentation([])
    graph, found = solved.data[0], solved.result
    picture = Picture(
        "Edges", _CLOSEST, lambda ax: plot.biclique_edges(graph, found, ax=ax), (7, 7)
    )
    rankings = [
        _by_degree(side, solved, group, axis)
        for (side, group), axis in zip(_sides(record).items(), (1, 0), strict=True)
    ]
    return Presentation([picture, _listed(Card("Biclique", record["status"], rankings))])


def clusters_lead(record: Record) -> str:
    if not record["densities"]:
        return "All pairs of nodes have the same weight, so no partition is better than another."
    outcome = _outcome(record, "the only best partition", "{:.6g}")
    clusters = counted(len(record["densities"]), "cluster")
    return f"{clusters}, with a sum of densities of {record['objective']:.6g}: {outcome}."


def clusters_summary(record: Record) -> Listing:
    rows = [
        [str(label + 1), f"{len(group):,}", f"{record['densities'][label]:.4g}", _first(group)]
        for label, group in enumerate(cluster_members(record)[:_MOST_CLUSTERS])
    ]
    text = "A cluster's density is the mean, over its nodes, of their weight within it."
    text += f" The first {len(rows)} clusters are shown." * (len(rows) < len(record["densities"]))
    return _summary(record, text, ["Cluster", "Nodes", "Density", "Members"], rows)


def present_clusters(solved: Solved, record: Record) -> Presentation:
    from ..plot import _graphs as plot

    if not record["densities"]:
        return Presentation([])
    graph, found = solved.data[0], solved.result
    text = f"The clusters are outlined. At most {plot.MOST_NODES} nodes are drawn, evenly spaced."
    picture = Picture("Weights", text, lambda ax: plot.cluster_weights(graph, found, ax=ax), (7, 7))
    matrix, groups, cards = as_stored(graph), cluster_members(record), []
    for number, group in enumerate(groups, 1):
        inside = matrix @ (found.labels == number - 1).astype(np.float64)
        size = counted(len(group), "node")
        ranking = _ranking("Nodes", group, inside, "weight inside", _MOST_LISTED)
        cards.append(Card(f"Cluster {number}", size, [ranking], f"cluster-{number}"))
    text = "A node's weight inside is the sum of its edges' weights within its own cluster."
    return Presentation([picture, Members("Members", text, cards, unknown="is not in the graph")])
