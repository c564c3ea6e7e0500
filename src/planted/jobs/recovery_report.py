"""What the terminal and the report say about pursuit, completion and robust PCA."""

from .._text import counted, printable
from ..report import Card, Film, Listing, Members, Picture, Ranking, Section
from .kind import Presentation, Record, Solved
from .recovery_tables import CORRUPTIONS, MOST_CELLS, corruptions, is_written_out, label, nonzeros

FRAMES = "frames.png"
_MOST_LINES, _MOST_LISTED = 12, 5000

_MEANINGS = {
    "proved": "An independent check confirmed that this is the only optimum of the convex problem, "
    "up to the data's rounding. It does not say that the optimum is the truth.",
    "bounded": "The check confirmed that no answer has an objective lower by more than the gap.",
    "unproved": "The best answer found; no check was made of it.",
    "nothing": "The data is zero, or no larger than its noise.",
}
_GAP = (
    "The objective measures how complicated an answer is, and how far it misses any noisy data. "
    "The gap is the most by which it may exceed the least possible, as a share of itself."
)


def _outcome(record: Record) -> str:
    fit = "exactly" if record["exact"] else f"to a noise of about {record['noise']:.3g}"
    if not record["exact"] and not record["noise"]:
        fit = "only roughly"
    if record["status"] == "bounded":
        return f"{fit}: bounded, with a gap of {record['gap']:.2g}."
    return (
        f"{fit}: {'proved to be the only optimum' if record['status'] == 'proved' else 'unproved'}."
    )


def _outliers(record: Record) -> str:
    count = len(record.get("outliers", ()))
    return f" Taken as missing, being huge: {counted(count, 'measurement')}." if count else ""


def _glossary(record: Record) -> dict[str, str]:
    terms = {record["status"]: _MEANINGS[record["status"]]}
    return terms | ({"gap": _GAP} if record["status"] == "bounded" else {})


def pursuit_lead(record: Record) -> str:
    if record["status"] == "nothing":
        return (
            "No column stands out from the noise. If the data is exact, give --noise 0."
            + _outliers(record)
        )
    size = f"{len(record['support']):,} of {record['length']:,}"
    lead = f"A solution with {size} entries nonzero fits {_outcome(record)}"
    if "refit" in record:
        columns = counted(len(record["refit"]["support"]), "column")
        lead += f" Least squares on {columns} is the better estimate, and no proof covers it."
    if "intercept" in record:
        lead += f" Its intercept is {record.get('refit', record)['intercept']:.6g}."
    return lead + _outliers(record)


def _ranked(record: Record, most: int) -> Ranking:
    top = sorted(nonzeros(record.get("refit", record)), key=lambda entry: -abs(entry[2]))[:most]
    names = [str(at) if name is None else name for at, name, _ in top]
    size = len(record.get("refit", record)["support"])
    return Ranking("Columns", names, [value for *_, value in top], "value", size)


def pursuit_summary(record: Record) -> Listing:
    top, name = _ranked(record, _MOST_LINES), "refit" if "refit" in record else "solution"
    rows = [[printable(n, 48), f"{x:.6g}"] for n, x in zip(top.names, top.weights, strict=True)]
    headings, text = ["Column", "Value"] if rows else [], f"The largest entries of the {name}."
    return Listing("Summary", text, headings, rows, ("Value",), _glossary(record))


def present_pursuit(solved: Solved, record: Record) -> Presentation:
    from ..plot import _recovery as plot

    if not record["support"]:
        return Presentation([])
    text, shown = "Every other entry is zero.", record.get("refit", record)
    if not record["exact"]:
        text += " The penalty shrinks these." if shown is record else " These are the refit's."
    picture = Picture("Solution", text, lambda ax: plot.spikes(solved.result, ax=ax), (10, 3.6))
    card = Card(
        "Solution", counted(len(shown["support"]), "nonzero"), [_ranked(record, _MOST_LISTED)]
    )
    members = Members(
        "Entries", "The largest come first.", [card], unknown="names no nonzero entry"
    )
    return Presentation([picture, members])


def matrix_lead(record: Record) -> str:
    model = f"A matrix of rank {record['rank']}"
    if any(record["col_offsets"]):
        model += ", plus row and column offsets,"
    if "corrupt" in record:
        count = record["corrupt"]
        model += f", plus {count:,} corrupt {'entry' if count == 1 else 'entries'},"
    sentences = [f"{model} fits {_outcome(record)}"]
    if "convex" in record:
        sentences = [
            f"{model} is the refit, which no proof covers.",
            f"The convex optimum, of rank {record['convex']['rank']}, fits {_outcome(record)}",
        ]
    if record["status"] == "nothing":
        sentences = ["No low-rank part stands out. If the data is exact, give --noise 0."]
    thin = {"row": len(record["thin_rows"]), "column": len(record["thin_cols"])}
    if sides := " and ".join(counted(count, noun) for noun, count in thin.items() if count):
        verb = "has" if sum(thin.values()) == 1 else "have"
        sentences.append(f"{sides} {verb} fewer observations than the rank.")
    if record["unknown"]:
        sentences.append(f"Entries that no chain of observations reaches: {record['unknown']:,}.")
    if record.get("corrupt", 0) > (listed := len(record.get("corrupt_values", ()))):
        sentences.append(f"{CORRUPTIONS} lists only the largest {listed:,}.")
    if not is_written_out(record):
        sentences.append(f"With over {MOST_CELLS:,} entries, it is saved as factors only.")
    return " ".join(sentences) + _outliers(record)


def matrix_summary(record: Record) -> Listing:
    rows = [[str(k), f"{s:.6g}"] for k, s in enumerate(record["s"][:_MOST_LINES], 1)]
    headings = ["Component", "Singular value"] if rows else []
    text = "The largest singular values of the low-rank matrix."
    return Listing("Summary", text, headings, rows, tuple(headings), _glossary(record))


def present_matrix(solved: Solved, record: Record) -> Presentation:
    from ..plot import _recovery as plot

    found, lines = solved.result, f"At most {plot.MOST_LINES} rows and columns are drawn."
    text = f"The model's entries, with unknown ones in grey. {lines}"
    sections: list[Section] = [
        Picture("Matrix", text, lambda ax: plot.fitted_entries(found, ax=ax))
    ]
    if found.rank:
        text = "With noise, the penalty shrinks them all, and leaves a tail of small ones."
        text = "Those of the refit." if found.refitted else text
        size = (10, 3)
        sections.append(
            Picture("Singular values", text, lambda ax: plot.singular_values(found, ax=ax), size)
        )
    return Presentation(sections)


def present_robust(solved: Solved, record: Record) -> Presentation:
    from ..plot import _recovery as plot

    found, pictures = solved.result, {}
    opening: list[Section] = []
    if shape := solved.settings.get("image_shape"):
        text = "Evenly spaced frames: the two parts together, the background, and what moves."
        pictures[FRAMES] = Picture(
            "Frames", text, lambda ax: plot.frames(found, shape, ax=ax), (11, 5.5)
        )
        text = "From left to right: the two parts together, the background, and what moves."
        opening.append(Film("Frames", text, plot.film(found, shape)))
    sections = present_matrix(solved, record).sections
    if top := corruptions(record)[:_MOST_LISTED]:
        text = "The data less the low-rank part and any noise. Clean entries are white."
        sections.append(Picture("Sparse part", text, lambda ax: plot.corruptions(found, ax=ax)))
        names = [f"{label(record, 'row', i)}, {label(record, 'col', j)}" for i, j, _ in top]
        values = [value for *_, value in top]
        ranking = Ranking("Row, column", names, values, "value", record["corrupt"])
        card = Card("Corruptions", f"{record['corrupt']:,} in all", [ranking])
        sections.append(Members("Corruptions", "The largest come first.", [card]))
    return Presentation(sections, pictures, opening)
