"""Adds proofs to a saved result of blocks or topics."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._blocks.results import StopReason
from .._blocks.saved import SavedBlock, prove_saved
from .._core.inputs import Table, as_number
from .._core.progress import ProgressCallback
from .._core.result import Status, weakest
from ..check import InputError
from ..check.blocks import MAX_THETA, MIN_THETA
from ..check.exports import FORMER_COUNTS
from ..io.options import ReadOptions, TextOptions
from .batches import InBatches
from .blocks import stop_reason_of
from .folder import RESULT, Destination, read_record
from .job import Job, possible_files
from .kind import JobKind, Record, Solved, kind_named
from .placement import Placement
from .scope import Input
from .sources import Source

_SIGNS = {sign: sign for sign in (-1, 0, 1)}


@dataclass(frozen=True)
class SavedRun:
    """A result folder's blocks, and the file that is said to hold their data.

    `kept` has each block's fields that proving does not work out again.
    """

    kind: JobKind
    record: Record
    source: Source
    destination: Destination
    shape: tuple[int, int]
    blocks: list[SavedBlock]
    statuses: list[Status]
    kept: list[dict[str, Any]]
    stop_reason: StopReason

    @classmethod
    def open(cls, path: Path, folder: Path) -> Self:
        record = read_record(folder)
        if record["kind"] not in ("blocks", "topics"):
            raise InputError(
                f"{folder} holds a result of `{record['kind']}`, and only blocks and topics can be "
                "proved later; run that command again without --no-prove"
            )
        kind = kind_named(record["kind"])
        try:
            [entry], entries = record["inputs"], record["blocks"]
            rows, cols = entry["shape"]
            options = {"matrix": ReadOptions, "texts": TextOptions}[entry["reader"]]
            automatic = record["settings"].get("theta") is None
            return cls(
                kind,
                record,
                Source(path, options(**entry["options"])),
                Destination(folder, possible_files(kind), overwrite=True, inputs=[path]),
                (rows, cols),
                [_saved_block(block, (rows, cols), automatic) for block in entries],
                [Status(block["status"]) for block in entries],
                [_kept(block) for block in entries],
                stop_reason_of(record),
            )
        except (AttributeError, LookupError, TypeError, ValueError) as cause:
            raise InputError(
                f"{folder / RESULT} does not follow the format of its version: {cause!r}"
            ) from cause

    def read(self, placement: Placement) -> Table:
        given = Input.read(self.kind, self.source.path, self.record["inputs"][0], placement, {})
        table = given.without_replaced_names()
        if (shape := tuple(table.values.shape)) != self.shape:
            raise InputError(
                f"{self.source.name} is {shape[0]} x {shape[1]}, and the result is for "
                f"{self.shape[0]} x {self.shape[1]}; give the file that it was made from"
            )
        for block, kept in zip(self.blocks, self.kept, strict=True):
            for side, weights in (("row_names", block.u), ("col_names", block.v)):
                names, saved = getattr(table, side), kept[side]
                if names and saved and saved != [names[at] for at in np.flatnonzero(weights)]:
                    raise InputError(
                        f"{self.source.name} has other names than the result; give the file that "
                        "it was made from"
                    )
        return table

    def proved(self, table: Table, prove: bool | float, progress: ProgressCallback | None) -> Job:
        """The result with proofs. Raises InputError if that would say less than the saved one."""
        settings = {"weighting": None, "n_blocks": None} | self.record["settings"]
        if settings["weighting"] == "counts" and self.record["planted"] == "0.1.0":
            settings["definition"] = FORMER_COUNTS
        found = prove_saved(
            table,
            self.blocks,
            self.stop_reason,
            weighting=settings.get("definition", settings["weighting"]),
            above_background=any(
                block.get("separation") is not None for block in self.record["blocks"]
            ),
            batch=self.record.get("batches"),
            prove=prove,
            rng=settings.get("rng", 0),
            progress=progress,
        )
        for number, (block, saved) in enumerate(zip(found, self.statuses, strict=True), 1):
            if weakest([block.status, saved]) != saved:
                raise InputError(
                    f"block {number} is {saved} and would become {block.status}, so the result was "
                    "left alone; allow more time with --proof-seconds"
                )
        blocks = (replace(block, **kept) for block, kept in zip(found, self.kept, strict=True))
        if batches := self.record.get("batches"):
            table = InBatches(**vars(table), batches=batches)
        solved = Solved([table], settings | {"prove": prove}, replace(found, blocks=tuple(blocks)))
        return Job(self.kind, [self.source], solved)


def _saved_block(block: Record, shape: tuple[int, int], automatic: bool) -> SavedBlock:
    u, v = np.zeros(shape[0]), np.zeros(shape[1])
    for side, vector in (("row", u), ("col", v)):
        vector[block[f"{side}s"]] = block[f"{side}_weights"]
        is_unit = abs(np.linalg.norm(vector) - 1) < 1e-9
        if not is_unit or np.flatnonzero(vector).tolist() != block[f"{side}s"]:
            raise ValueError(f"the {side}_weights are not a unit vector on the {side}s")
    theta = as_number("theta", block["theta"], MIN_THETA, MAX_THETA)
    cleared = block.get("cleared", None if automatic else False)
    return SavedBlock(
        theta,
        u,
        v,
        float(block["objective"]),
        bool(block["background"]),
        cleared,
        _SIGNS[block.get("sign", 0)],
    )


def _kept(block: Record) -> dict[str, Any]:
    kept = {"p_value": None if block["p_value"] is None else float(block["p_value"])}
    for name in ("separation", "stability"):
        kept[name] = block.get(name) and float(block[name])
    for side in ("row", "col"):
        names = block[f"{side}_names"]
        if names is not None and [*map(type, names)] != [str] * len(block[f"{side}s"]):
            raise ValueError(f"the {side}_names do not name the {side}s")
        kept[f"{side}_names"] = names
    return kept
