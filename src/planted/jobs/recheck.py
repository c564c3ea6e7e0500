"""Rechecks a result folder: certificate against data, result.json against both, tables last."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._core.result import Status
from ..check import Certificate, InputError, Verdict, verify
from ..check.errors import Rejected, require
from .folder import CERTIFICATE, RESULT, read_record
from .kind import kind_named
from .placement import IN_MEMORY, Placement
from .tables import Labelled, Rows, as_stored, read_table

# Enough for a table that a spreadsheet saved again, and for another machine's rounding.
_TOLERANCE = 1e-9
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@np.errstate(all="ignore")  # An absurd number fails the comparison that it reaches.
def recheck(paths: list[Path], folder: Path, placement: Placement) -> Verdict:
    """The verdict on everything in `folder` that its certificate speaks of.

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
        if (
            record["status"] in (Status.UNPROVED, Status.NOTHING)
            and CERTIFICATE not in record["files"]
        ):
            raise InputError(
                f"the result in {folder} has the status {record['status']!r} and no certificate, "
                "so there is nothing to recheck"
            )
        if len(paths) != len(record["inputs"]):
            names = " ".join(entry["name"] for entry in record["inputs"])
            raise InputError(f"give the files that the result was made from, in order: {names}")
        certificate = Certificate.load(folder / CERTIFICATE)
        entries = zip(paths, record["inputs"], strict=True)
        data = [kind.read_again(path, entry, placement) for path, entry in entries]
        verdict = verify(data[0] if len(data) == 1 else tuple(data), certificate)
        if verdict.ok:
            shapes = {"inputs": [{"shape": list(table.values.shape)} for table in data]}
            _compare(shapes | kind.certified(certificate, data, record), record, "")
            for name, rows in kind.tables(record).items():
                _compare_table(rows, read_table(folder / name), name)
    except Rejected as rejection:
        return Verdict(ok=False, reason=str(rejection))
    except InputError:
        raise
    except _MALFORMED as cause:
        raise InputError(
            f"{folder / RESULT} does not follow the format of its version: {cause!r}"
        ) from cause
    return verdict


def _compare(true: Any, saved: Any, place: str) -> None:
    """Reject unless `saved` has every field of `true`, with the same value."""
    if isinstance(true, dict) and isinstance(saved, dict):
        for name, value in true.items():
            require(name in saved, f"{RESULT} lacks {place}.{name}")
            _compare(value, saved[name], f"{place}.{name}")
    elif isinstance(true, list) and isinstance(saved, list):
        require(
            len(true) == len(saved),
            f"{RESULT} has {len(saved)} entries in {place[1:]}, and should have {len(true)}",
        )
        for index, (item, saved_item) in enumerate(zip(true, saved, strict=True)):
            _compare(item, saved_item, f"{place}[{index}]")
    elif not _same(true, saved):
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
