"""`planted verify`."""

from dataclasses import asdict
from pathlib import Path

from .options import SCALE, Scale, Switch
from .terminal import answer, progress_bar

_RISK = "The check is randomised: it accepts a false claim with probability at most 1e-12."
_REST = (
    "The rest of the result agrees with the certificate and the data. The proof is about the "
    "optimisation problem, not about whether the structure matters."
)


def verify(
    *paths: Path,
    row_labels: str | None = None,
    col_labels: str | None = None,
    json: Switch = False,
    scale: Scale = SCALE,
) -> int:
    """Recheck a saved result against its data.

    The exit status is 0 if the certificate holds and the result's tables agree with it, 1 if not,
    2 if a file is missing or unreadable, and 3 after an unexpected failure. The verdict states the
    reading options that were applied, and all that was not checked.

    Args:
        paths: The data file or files, and then the result folder.
        row_labels: The file of row names that the result was made with, to check them too.
        col_labels: The same for columns.
        json: Print JSON instead of a sentence.
    """
    from .._text import printable
    from ..check import InputError
    from ..jobs.job import as_json, finite
    from ..jobs.placement import Placement
    from ..jobs.recheck import recheck

    if len(paths) < 2:
        raise InputError("give the data and then the result folder: planted verify FILE DIR")
    placement = Placement(scale.memory, scale.scheduler)
    files = {"row_labels": row_labels, "col_labels": col_labels}
    labels = {name: file for name, file in files.items() if file is not None}
    with placement.ready(), progress_bar("Rechecking"):
        verdict = recheck(list(paths[:-1]), paths[-1], placement, **labels)
    if json:
        answer(as_json(asdict(verdict) | {"gap": finite(verdict.gap)}))
    elif verdict.ok:
        lines = [f"Accepted. {verdict.claim}"]
        lines += [f"{entry['name']}: {note}" for entry in verdict.inputs for note in entry["notes"]]
        lines += [_RISK] if verdict.failure_probability else []
        answer("".join(f"{printable(line)}\n" for line in (*lines, _REST)))
    else:
        answer(f"Rejected: {printable(verdict.reason)}.\n")
    return 0 if verdict.ok else 1
