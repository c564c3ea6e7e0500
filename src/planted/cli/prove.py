"""`planted prove`."""

from pathlib import Path

from .options import SCALE, Scale, Switch
from .terminal import answer, note, progress_bar


def prove(
    file: Path,
    folder: Path,
    /,
    *,
    proof_seconds: float | None = None,
    json: Switch = False,
    scale: Scale = SCALE,
) -> int:
    """Add proofs to blocks or topics that were saved without them.

    The blocks stay as they are. The result's files are replaced together, or not at all.

    Args:
        file: The data that the result was made from.
        folder: The result folder.
        proof_seconds: A time budget for proofs, in place of the default amount of work.
        json: Print JSON instead of a table.
    """
    from .._core.result import Status
    from ..jobs.blocks_prove import SavedRun
    from ..jobs.job import as_json
    from ..jobs.placement import Placement
    from .run import deliver

    saved = SavedRun.open(file, folder)
    if Status.UNPROVED not in saved.statuses:
        note(f"{folder} has no unproved block, and was left alone.")
        if json:
            answer(as_json({key: x for key, x in saved.record.items() if key != "files"}))
        return 0
    saved.destination.check()
    placement = Placement(scale.memory, scale.scheduler)
    with placement.ready():
        with progress_bar("Reading"):
            table = saved.read(placement)
        with progress_bar("Proving") as progress:
            job = saved.proved(table, True if proof_seconds is None else proof_seconds, progress)
        deliver(job, saved.destination, None, as_table=not json)
    return 0
