"""Blocks and topics as saved results: their fields, their tables, and what a certificate fixes."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from .._blocks.results import StopReason
from .._core.inputs import Table, as_count, names_at
from .._core.progress import ProgressCallback
from .._core.result import Status, weakest
from .._core.suitability import WeightingWarning
from ..check import Certificate
from ..check.exports import asked_name, relative_gap, require
from . import blocks_groups, blocks_page, blocks_report
from .batches import batches_of
from .blocks_page import FEATURES
from .blocks_report import Words, heaviest_first
from .job import finite
from .kind import JobKind, Record, Settings, Solved
from .tables import Rows

_SCALARS = (
    "strength",
    "p_value",
    "background",
    "status",
    "gap",
    "theta",
    "objective",
    "lower_bound",
)


def _solve(data: list[Table], settings: Settings, progress: ProgressCallback | None) -> Any:
    from .._blocks.api import find_blocks

    options: Settings = settings | {"batch": batches_of(data[0])}
    if (groups := options.pop("groups", None)) is not None:
        as_count("the number of groups", groups)
    if near := options.get("near"):
        options["near"], groups = _columns(near, data[0].col_names), None
    if image_shape := options.pop("image_shape", None):
        from ..plot._features import pixel_axis

        pixel_axis(data[0].values.shape, image_shape)  # A wrong shape fails before the search.
    # The notes on the file have said the same, in the commands' words.
    with warnings.catch_warnings(action="ignore", category=WeightingWarning):
        found = find_blocks(data[0], progress=progress, **options)
        if groups and options["n_blocks"] is None and _findings(found) < groups:
            # Each group needs a block to describe it, even one that chance could explain.
            options |= {"n_blocks": len(found) - _findings(found) + groups, "p_values": True}
            options.pop("checkpoint", None)
            found = find_blocks(data[0], progress=progress, **options)
    return found


def _columns(typed: list[str], names: list[str] | None) -> list[str | int]:
    """Commas part the names too, and columns that have none go by their numbers."""
    parts = [
        part for text in typed for part in ([text] if text in (names or ()) else text.split(","))
    ]
    return [int(part) if names is None and part.isdecimal() else part for part in parts]


def _findings(blocks: Any) -> int:
    return sum(not block.background for block in blocks)


def _certificate(blocks: Any) -> Certificate | None:
    """If the time for proofs ran out, the last block has none, but an earlier one may."""
    return next((block.certificate for block in reversed(blocks) if block.certificate), None)


def _answer(solved: Solved) -> Record:
    entries = [
        {
            "strength": finite(block.strength),
            "p_value": finite(block.p_value),
            "background": bool(block.background),
            "status": str(block.status),
            "gap": finite(block.gap),
            "theta": float(block.theta),
            "objective": finite(block.objective),
            "lower_bound": float(block.lower_bound),
            "sign": int(block.sign),
            "separation": finite(block.separation),
            "stability": finite(block.stability),
            "cleared": bool(block.cleared),
            "rows": block.rows.tolist(),
            "cols": block.cols.tolist(),
            "row_names": block.row_names,
            "col_names": block.col_names,
            "row_weights": _unit(block.u[block.rows]),
            "col_weights": _unit(block.v[block.cols]),
            "col_loadings": h[block.cols].tolist(),
        }
        for block, h in zip(solved.result, solved.result.H, strict=True)
    ]
    reason = solved.result.stop_reason
    found: Record = {"stop_reason": str(reason), "stop_code": reason.code, "blocks": entries}
    if outliers := solved.result.outliers:
        found["outliers"] = {name: part.tolist() for name, part in vars(outliers).items()}
    if missing := solved.result.missing:
        found["missing"] = missing
    if batches := batches_of(solved.data[0]):
        found["batches"] = batches
    return found | blocks_groups.answer(solved)


def stop_reason_of(record: Record) -> StopReason:
    """Release 0.1 saved only the wording. Raises ValueError for a reason that is not known."""
    by_code = {reason.code: reason for reason in StopReason}
    return by_code.get(str(record.get("stop_code"))) or StopReason(record.get("stop_reason", ""))


def _unit(weights: np.ndarray) -> list[float]:
    return (weights / np.linalg.norm(weights)).tolist()


def _certified(certificate: Certificate, data: list[Table], record: Record) -> Record:
    require(certificate.problem == "blocks", "the certificate is not about blocks")
    entries = []
    for index, claim in enumerate(certificate.claim["blocks"]):
        entry = {name: claim[name] for name in ("status", "theta", "objective", "lower_bound")}
        entry["gap"] = relative_gap(claim["objective"], claim["lower_bound"])
        entry["strength"] = 1 / claim["objective"]
        if any("cleared" in block for block in record["blocks"]):  # Release 0.1 did not save it.
            entry["cleared"] = claim["deflation"] == "clear"
        if "sign" in claim or any("sign" in block for block in record["blocks"]):
            entry["sign"] = {"high": 1, "low": -1, None: 0}[claim.get("sign")]
        if record["version"] > 1:
            entry["col_loadings"] = certificate.arrays[f"block{index}/h"].tolist()
        for side, vector, names in (
            ("row", "u", data[0].row_names),
            ("col", "v", data[0].col_names),
        ):
            indices, weights = (
                certificate.arrays[f"block{index}/{n}"] for n in (f"{side}s", vector)
            )
            require(weights.shape[1] == 1, f"block {index + 1} is not of rank one")
            entry |= {f"{side}s": indices.tolist(), f"{side}_weights": _unit(weights[:, 0])}
            # The same matrix in another format may have names where the first had none, or none.
            if names and any(block[f"{side}_names"] for block in record["blocks"]):
                entry[f"{side}_names"] = names_at(names, indices)
        entries.append(entry)
    asked = record["settings"].get("theta")
    require(
        asked in (None, *(entry["theta"] for entry in entries)), "no block has the stated theta"
    )
    uncovered = {"status": str(Status.UNPROVED), "gap": None, "lower_bound": 0.0}
    entries += [uncovered] * (len(record["blocks"]) - len(entries))
    gaps = [entry["gap"] for entry in entries]
    missing = int(certificate.claim.get("missing", 0))
    return {
        **({"missing": missing} if missing or "missing" in record else {}),
        "blocks": entries,
        "status": str(weakest(Status(entry["status"]) for entry in entries)),
        "gap": None if None in gaps else max(gaps),
        "settings": {"weighting": asked_name(certificate.claim["weighting"])},
    }


def _tables(words: Words, record: Record) -> dict[str, Rows]:
    blocks = list(enumerate(record["blocks"], 1))
    scalars: tuple[str, ...] = (
        (*_SCALARS, "sign", "separation") if record["version"] > 1 else _SCALARS
    )
    scalars += ("stability",) * any("stability" in block for _, block in blocks)
    overview: Rows = [(words.block, f"{words.row}s", f"{words.col}s", *scalars)]
    overview += [(n, len(b["rows"]), len(b["cols"]), *map(b.get, scalars)) for n, b in blocks]
    tables = {f"{words.block}s.csv": overview}
    for side, noun in (("row", words.row), ("col", words.col)):
        members: Rows = [(words.block, "index", "name", "weight")]
        for number, block in blocks:
            members += [(number, *member) for member in heaviest_first(block, side)]
        tables[f"{noun}s.csv"] = members
    return tables


def kind_in_words(words: Words) -> JobKind:
    return JobKind(
        name=f"{words.block}s",
        version=2,
        files=(
            *(f"{noun}s.csv" for noun in (words.block, words.row, words.col)),
            FEATURES,
            *blocks_groups.files(words),
        ),
        solve=_solve,
        answer=_answer,
        tables=partial(_tables, words),
        extras=partial(blocks_groups.extras, words),
        certified=_certified,
        unchecked={
            "blocks": f"unproved {words.block}s",
            "p_value": "p-values",
            "background": f"which {words.block}s are background",
            "separation": "separations",
            "stability": "stabilities",
            "outliers": "the list of outliers",
            "batches": "the list of batches",
            "groups": "the groups and labels, which are estimates",
            "labels": "the groups and labels, which are estimates",
            "left_out": f"how many {words.col}s the weighting left out",
            "stop_reason": "why the search stopped",
            "stop_code": "why the search stopped",
        },
        lead=partial(blocks_report.lead, words),
        summary=partial(blocks_report.summary, words),
        details=partial(blocks_groups.listings, words),
        present=partial(blocks_page.present, words),
        certificate=_certificate,
        reader="matrix" if words.block == "block" else "texts",
        takes_chunks=words.block == "block",
    )


BLOCKS = kind_in_words(Words("block", "row", "column"))
