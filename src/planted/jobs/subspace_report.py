"""What the terminal and the report say about a sparse vector and a sparse basis."""

from heapq import nlargest

from .._text import counted, printable
from ..report import Card, Listing, Members, Picture, Ranking
from .kind import Presentation, Record, Solved

_MOST_LINES = 12
_MOST_LISTED = 50_000

_MEANINGS = {
    "proved": "An independent check confirmed that only multiples of this vector are so sparse, up "
    "to the data's rounding. It does not say that the vector matters.",
    "bounded": "The check confirmed the zeros, and that no vector is sparser than the bound.",
    "unproved": "The best vector found; no check was made of it.",
}
_EXACT = "The zeros hold to rounding level, and there are too many of them to be chance."

Entry = tuple[int, str | None, float]


def entries(vector: Record) -> list[Entry]:
    """The index, name and value of each entry on the support."""
    names = vector["names"] or [None] * len(vector["support"])
    return list(zip(vector["support"], names, vector["values"], strict=True))


def _largest(vector: Record, most: int) -> tuple[list[str], list[float]]:
    top = nlargest(most, entries(vector), key=lambda entry: abs(entry[2]))
    return [str(at) if name is None else name for at, name, _ in top], [v for *_, v in top]


def _subspace(record: Record) -> str:
    what = "null space" if record["settings"]["null_space"] else "columns' span"
    return f"the {what}, of dimension {record['rank']:,}"


def vector_lead(record: Record) -> str:
    if not record["vectors"]:
        return f"No vector sparser than chance was found in {_subspace(record)}."
    vector = record["vectors"][0]
    size = f"{len(vector['support']):,} of {record['length']:,} entries"
    if not vector["exact"]:
        return f"In {_subspace(record)}, an estimate stands out at {size}. It is not exact."
    outcome = {
        "proved": "proved to be the only sparsest",
        "bounded": f"bounded, and no vector has fewer than {record['lower_bound']:,}",
        "unproved": "unproved",
    }[record["status"]]
    return f"In {_subspace(record)}, a vector is nonzero at exactly {size}: {outcome}."


def vector_summary(record: Record) -> Listing:
    text = "The largest entries of the vector, which has length 1."
    if not record["vectors"]:
        return Listing("Summary", "No vector to show.", [], [])
    names, values = _largest(record["vectors"][0], _MOST_LINES)
    rows = [[printable(name, 48), f"{v:.6g}"] for name, v in zip(names, values, strict=True)]
    glossary = {record["status"]: _MEANINGS[record["status"]], "exact": _EXACT}
    return Listing("Summary", text, ["Entry", "Value"], rows, ("Value",), glossary)


def basis_lead(record: Record) -> str:
    if not record["vectors"]:
        return f"There is no basis to find in {_subspace(record)}."
    exact = sum(vector["exact"] for vector in record["vectors"])
    return (
        f"A basis of {_subspace(record)}, with {counted(exact, 'exactly sparse vector')} of "
        f"{record['length']:,} entries. A basis is never proved."
    )


def basis_summary(record: Record) -> Listing:
    rows = [
        [
            str(number),
            f"{len(vector['support']):,}",
            "yes" if vector["exact"] else "no",
            ", ".join(printable(name, 32) for name in _largest(vector, 4)[0]),
        ]
        for number, vector in enumerate(record["vectors"], 1)
    ]
    headings = ["Vector", "Nonzeros", "Exact", "Largest entries"] if rows else []
    text = "The sparsest vector comes first. One that is not exact is rotated towards sparsity."
    return Listing(
        "Summary",
        text,
        headings,
        rows,
        ("Vector", "Nonzeros"),
        {"Exact": _EXACT},
        {"Vector": "vector"},
    )


def _members(record: Record) -> Members:
    most = max(100, _MOST_LISTED // len(record["vectors"]))
    cards = []
    for number, vector in enumerate(record["vectors"], 1):
        size, state = len(vector["support"]), "exact" if vector["exact"] else "an estimate"
        ranking = Ranking(counted(size, "nonzero"), *_largest(vector, most), "value", size)
        cards.append(Card(f"Vector {number}", state, [ranking], f"vector-{number}"))
    return Members("Entries", "The largest come first.", cards, unknown="names no nonzero entry")


def present_vector(solved: Solved, record: Record) -> Presentation:
    from ..plot import _subspace as plot

    if not record["vectors"]:
        return Presentation([])
    text = "The entries' sizes in falling order. A sparse vector has a cliff at its support's end."
    picture = Picture("Sizes", text, lambda ax: plot.entry_sizes(solved.result, ax=ax), (10, 3.6))
    return Presentation([picture, _members(record)])


def present_basis(solved: Solved, record: Record) -> Presentation:
    from ..plot import _subspace as plot

    if not record["vectors"]:
        return Presentation([])
    text = (
        "Each line is a vector, with zeros in white. Entries are grouped by the vector in which "
        f"they are largest, and at most {plot.MOST_ENTRIES} of them are drawn."
    )
    picture = Picture("Pattern", text, lambda ax: plot.pattern(solved.result, ax=ax), (10, 5))
    return Presentation([picture, _members(record)])
