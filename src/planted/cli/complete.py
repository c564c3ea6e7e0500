"""`planted complete`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .options import EFFORT, OUTPUT, READING, SEARCH, Effort, Output, Reading
from .pursuit import FIT, Fit


def complete(
    file: Path,
    /,
    *,
    fit: Fit = FIT,
    offsets: Annotated[bool | None, Parameter(group=SEARCH)] = None,
    effort: Effort = EFFORT,
    output: Output = OUTPUT,
    reading: Reading = READING,
) -> int:
    """Fill in the missing entries of a low-rank matrix.

    Args:
        file: A table or an array with gaps, or a list of entries such as ratings. Whatever a list
            or a sparse matrix leaves out is missing.
        offsets: Whether noisy data has row and column offsets. By default, held-out entries decide.
    """
    from ..jobs.sources import Source
    from .run import run

    settings = asdict(fit) | {"offsets": offsets} | effort.settings()
    return run("complete", [Source(file, reading)], settings, output)
