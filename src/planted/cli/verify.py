"""`planted verify`."""

from dataclasses import asdict
from pathlib import Path

from .options import SCALE, Scale, Switch
from .terminal import answer, progress_bar

_RISK = "The check is randomised: it accepts a false claim with probability at most 1e-12.\n"


def verify(*paths: Path, json: Switch = False, scale: Scale = SCALE) -> int:
    """Recheck a saved result against its data.

    The exit status is 0 if the certificate holds and the result's tables agree with it, 1 if not,
    and 2 if a file is missing or unreadable.

    Args:
        paths: The data file or files, and then the result folder.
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
    with placement.ready(), progress_bar("Rechecking"):
        verdict = recheck(list(paths[:-1]), paths[-1], placement)
    if json:
        answer(as_json(asdict(verdict) | {"gap": finite(verdict.gap)}))
    elif verdict.ok:
        answer(
            f"Accepted. {verdict.claim}\n{_RISK if verdict.failure_probability else ''}"
            "The saved tables agree with the certificate. The proof is about the optimisation "
            "problem, not about whether the structure matters.\n"
        )
    else:
        answer(f"Rejected: {printable(verdict.reason)}.\n")
    return 0 if verdict.ok else 1
