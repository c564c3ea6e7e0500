"""What a `progress=` callback receives."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeAlias

from .._data.passes import counting_passes
from ..check import InputError
from .result import Result


@dataclass(frozen=True)
class Progress:
    """A call has finished `done` of `total` steps of `stage`. `total` is None when unknown.

    In `find_blocks`, `result` is the latest block: unproved at the stage "proofs", while its proof
    is sought, and with its status at the stage "blocks". Before and between those, each read of
    data that is on disk or on a cluster counts as one of the "passes". A long one repeats its
    report every few seconds.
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


def reporting_passes(progress: ProgressCallback | None) -> AbstractContextManager[None]:
    report = as_callback(progress)
    return counting_passes(lambda count: report(Progress("passes", count, None)))
