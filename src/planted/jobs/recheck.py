"""Rechecks a result folder: certificate against data, result.json against both, tables last."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from .._core.result import Status
from .._core.verify import verify
from .._text import qualified
from ..check import Certificate, InputError, Verdict
from ..check.exports import Rejected, require
from .folder import CERTIFICATE, RESULT, read_record, relying_on
from .kind import JobKind, Record, kind_named
from .placement import IN_MEMORY, Placement
from .scope import Input, unchecked_fields, unchecked_files
from .tables import Labelled, Rows, as_stored, read_table

# Enough for a table that a spreadsheet saved again, and for another machine's rounding.
_TOLERANCE = 1e-9


@dataclass(frozen=True, kw_only=True)
class FolderVerdict(Verdict):
    """A verdict on a result folder. Its `claim` includes the options and all that is `unchecked`.

    Attributes:
        inputs: For each data file, its `name`, the reading `options` that were applied, its `shape`
            and the reader's `notes`. The author's notes play no part.
        unchecked: A phrase for each thing in the folder that the verdict does not vouch for.
    """

    inputs: list[Record] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


@np.errstate(all="ignore")  # An absurd number fails the comparison that it reaches.
def recheck(paths: list[Path], folder: Path, placement: Placement, **labels: str) -> FolderVerdict:
    """The verdict on everything in `folder` that its certificate speaks of.

    Args:
        labels: The first data file's `row_labels` and `col_labels`, if the user has them.

    Raises:
        InputError: A file is missing or unreadable, or the result has no certificate.
    """
    record = read_record(folder)
    kind = kind_named(record["kind"])
    if not kind.takes_chunks:
        if placement != Placement(memory="auto"):
            raise InputError(
                f"a result of `{kind.name}` is rechecked in memory; leave out --memory and "
                "--scheduler"
            )
        placement = IN_MEMORY
    try:
        with relying_on(folder / RESULT):
            _require_evidence(record, paths, folder)
            certificate = Certificate.load(folder / CERTIFICATE)
            inputs = [
                Input.read(kind, path, entry, placement, {} if place else labels)
                for place, (path, entry) in enumerate(zip(paths, record["inputs"], strict=True))
            ]
        data = [given.without_replaced_names() for given in inputs]
        verdict = verify(data[0] if len(data) == 1 else tuple(data), certificate)
        require(verdict.ok, verdict.reason)
        with relying_on(folder / RESULT):
            unchecked = _compare_record(kind, record, certificate, inputs)
            tables = kind.tables(record)
            for name, rows in tables.items():
                _compare_table(rows, read_table(folder / name), name)
            readings = [given.reading() for given in inputs if given.options]
    except Rejected as rejection:
        return FolderVerdict(ok=False, reason=str(rejection))

    compared = [folder / name for name in (RESULT, CERTIFICATE, *tables)]
    unchecked += unchecked_files(folder, [*paths, *map(Path, labels.values()), *compared])
    verdict = replace(verdict, claim=qualified(verdict.claim, readings, unchecked))
    entries = [given.entry() for given in inputs]
    return FolderVerdict(**asdict(verdict), inputs=entries, unchecked=unchecked)


def _require_evidence(record: Record, paths: list[Path], folder: Path) -> None:
    if record["status"] in (Status.UNPROVED, Status.NOTHING) and CERTIFICATE not in record["files"]:
        raise InputError(
            f"the result in {folder} has the status {record['status']!r} and no certificate, "
            "so there is nothing to recheck"
        )
    if len(paths) != len(record["inputs"]):
        names = " ".join(entry["name"] for entry in record["inputs"])
        raise InputError(f"give the files that the result was made from, in order: {names}")


def _compare_record(
    kind: JobKind, record: Record, certificate: Certificate, inputs: list[Input]
) -> list[str]:
    """Reject unless result.json agrees with the certificate. Returns what that leaves unchecked."""
    data = [given.without_replaced_names() for given in inputs]
    entries = [{"shape": list(table.values.shape), "reader": kind.reader} for table in data]
    true = {"inputs": entries} | kind.certified(certificate, data, record)
    _compare(true, record, "", _same)
    if taken := {name for given in inputs for name in given.replaced_names()}:
        _require_no_name_moved(
            kind.certified(certificate, [given.table for given in inputs], record), record, taken
        )
    label_files = [phrase for given in inputs for phrase in given.unchecked_label_files()]
    return [*label_files, *unchecked_fields(kind, true, record)]


def _require_no_name_moved(true: Record, record: Record, taken: set[str]) -> None:
    """A label file that is not at hand may rename a line, but not to the name of another."""
    try:
        _compare(true, record, "", lambda own, saved: _same(own, saved) or saved not in taken)
    except Rejected as rejection:
        raise Rejected(
            f"{rejection}; if a label file moved that name, give the file with --row-labels or "
            "--col-labels"
        ) from None


def _compare(true: Any, saved: Any, place: str, same: Callable[[Any, Any], bool]) -> None:
    """Reject unless `saved` has every field of `true`, with the same value."""
    if isinstance(true, dict) and isinstance(saved, dict):
        for name, value in true.items():
            require(name in saved, f"{RESULT} lacks {place}.{name}")
            _compare(value, saved[name], f"{place}.{name}", same)
    elif isinstance(true, list) and isinstance(saved, list):
        require(
            len(true) == len(saved),
            f"{RESULT} has {len(saved)} entries in {place[1:]}, and should have {len(true)}",
        )
        for index, (item, saved_item) in enumerate(zip(true, saved, strict=True)):
            _compare(item, saved_item, f"{place}[{index}]", same)
    elif not same(true, saved):
        raise Rejected(
            f"{RESULT} has {saved!r:.60} as {place[1:]}, but the certificate and the data give "
            f"{true!r:.60}"
        )


def _same(true: Any, saved: Any) -> bool:
    if isinstance(true, float) and type(saved) in (int, float):
        return math.isclose(true, saved, rel_tol=_TOLERANCE)
    return type(true) is type(saved) and true == saved


def _compare_table(true: Rows | Labelled, saved: list[list[str]], name: str) -> None:
    length = len(true.values) + 1 if isinstance(true, Labelled) else len(true)
    require(length == len(saved), f"{name} has {len(saved)} lines, and should have {length}")
    line_of = true.line if isinstance(true, Labelled) else true.__getitem__
    headings = line_of(0)
    for at, saved_row in enumerate(saved):
        if len(headings) != len(saved_row):
            raise Rejected(f"line {at + 1} of {name} has the wrong number of cells")
        if at and isinstance(true, Labelled) and _is_exactly(true, at - 1, saved_row):
            continue
        for heading, cell, text in zip(
            headings, map(as_stored, line_of(at)), saved_row, strict=True
        ):
            if str(cell) != text and not (isinstance(cell, float) and _same(cell, _number(text))):
                raise Rejected(
                    f"line {at + 1} of {name} has {text!r:.60} as its {heading}, but the result "
                    f"has {cell!r:.60}"
                )


def _is_exactly(true: Labelled, row: int, saved: list[str]) -> bool:
    """A shortcut past a line that is as it was written."""
    with suppress(ValueError):
        same_label = saved[0] == as_stored(true.row_labels[row])
        return same_label and np.array_equal(np.array(saved[1:], np.float64), true.values[row])
    return False


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
