"""The steps of a search for a witness."""

from collections.abc import Iterator

from .._core.effort import Effort
from .._core.progress import Progress, ProgressCallback


def reported(stage: str, usual: int, effort: Effort, progress: ProgressCallback) -> Iterator[int]:
    """Count the steps that the effort allows, and report each."""
    for step in effort.steps(usual):
        progress(Progress(stage, step, None))
        yield step
