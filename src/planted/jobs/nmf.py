"""`BlockNMF` as a saved result."""

from dataclasses import dataclass

import numpy as np

from .._core.inputs import Table
from .._core.progress import ProgressCallback
from .._core.weighting import weigh
from .._text import counted, printable
from ..report import Listing
from .kind import Estimate, JobKind, Record, Settings, Solved
from .tables import Labelled, table_bytes

_LEADING = 7


@dataclass(frozen=True)
class Factors(Estimate):
    W: np.ndarray
    H: np.ndarray
    error: float


def _solve(data: list[Table], settings: Settings, progress: ProgressCallback | None) -> Factors:
    from ..estimators import BlockNMF

    values = weigh(data[0].values, settings["weighting"]).values
    model = BlockNMF(settings["n_components"], random_state=settings["rng"])
    W = model.fit_transform(values)
    return Factors(W, model.components_, model.reconstruction_err_)


def _names(names: list[str] | None, count: int) -> list[str]:
    return names or list(map(str, range(count)))


def _answer(solved: Solved) -> Record:
    W, H = solved.result.W, solved.result.H
    names = _names(solved.data[0].col_names, H.shape[1])
    sizes = np.bincount(W.argmax(axis=1)[W.any(axis=1)], minlength=len(H))
    leading = ([names[at] for at in np.argsort(-h, kind="stable")[:_LEADING] if h[at]] for h in H)
    factors = [
        {"size": size, "columns": columns}
        for size, columns in zip(sizes.tolist(), leading, strict=True)
    ]
    return {"error": solved.result.error, "factors": factors}


def _extras(solved: Solved, record: Record) -> dict[str, bytes]:
    [table], W, H = solved.data, solved.result.W, solved.result.H
    numbers = [str(number + 1) for number in range(len(H))]
    return {
        "W.csv": table_bytes(Labelled(W, _names(table.row_names, len(W)), numbers)),
        "H.csv": table_bytes(Labelled(H, numbers, _names(table.col_names, H.shape[1]))),
    }


def _lead(record: Record) -> str:
    factors = counted(len(record["factors"]), "nonnegative factor")
    return f"With {factors}, the error's norm is {record['error']:.4g}. No proof covers them."


def _summary(record: Record) -> Listing:
    rows = [
        [str(number), f"{factor['size']:,}", ", ".join(printable(n, 32) for n in factor["columns"])]
        for number, factor in enumerate(record["factors"], 1)
    ]
    text = "Each row is counted under the factor in which it weighs most."
    return Listing("Summary", text, ["Factor", "Rows", "Top columns"], rows, ("Factor", "Rows"))


NMF = JobKind(
    name="factors",
    files=("W.csv", "H.csv"),
    solve=_solve,
    answer=_answer,
    extras=_extras,
    lead=_lead,
    summary=_summary,
)
