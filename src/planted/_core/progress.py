"""What a `progress=` callback receives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from ..check import InputError
from .result import Result


@dataclass(frozen=True)
class Progress:
    """A call has finished `done` of `total` steps of `stage`. `total` is None when unknown.

    In `find_blocks`, `result` is the latest block: unproved at the stage "proofs", while its proof
    is sought, and with its status at the stage "blocks". Before those, data that is on disk or on a
    cluster is prepared in "passes".
    """

    stage: str
    done: int
    total: int | None
    result: Result | None = None


ProgressCallback: TypeAlias = Callable[[Progress], object]


def as_callback(progress: ProgressCallback | None) -> ProgressCallback:
    if progress is None:
        return lambda _: None
    if not callable(progress):
        raise InputError(f"progress must be a function of one argument, not {progress!r}")
    return progress
