"""What a `progress=` callback receives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from ..check import InputError


@dataclass(frozen=True)
class Progress:
    """A call has finished `done` of `total` steps of `stage`. `total` is None when unknown."""

    stage: str
    done: int
    total: int | None


ProgressCallback: TypeAlias = Callable[[Progress], object]


def as_callback(progress: ProgressCallback | None) -> ProgressCallback:
    if progress is None:
        return lambda _: None
    if not callable(progress):
        raise InputError(f"progress must be a function of one argument, not {progress!r}")
    return progress
